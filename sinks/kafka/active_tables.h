/* The tables that have had a message and still exist, by their names on the source. Their topics get the
 * watermarks, also when a later run sees no change to them. The file beside the checkpoint holds a version
 * byte, then each span and a NUL. Any thread may call. */
#pragma once

#include "proto/error.h"

typedef struct ActiveTables ActiveTables;

ActiveTables *active_tables_load(const char *checkpoint_path, GError **error);
void active_tables_free(ActiveTables *tables);

void active_tables_add(ActiveTables *tables, const char *database, const char *table);
/* An empty `table` stands for all of the database. */
void active_tables_remove(ActiveTables *tables, const char *database, const char *table);

/* Writes the file if they have changed since the last call, and then sets *spans to a new list of them. The
 * first call always counts as a change. */
bool active_tables_save(ActiveTables *tables, GPtrArray **spans, GError **error);
