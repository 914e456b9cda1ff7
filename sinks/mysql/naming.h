/* Rows that were logged without their columns' names. The columns are taken by position from a table on the
 * target that the DDL keeps in step with the source's. */
#pragma once

#include "sinks/sink_help.h"

typedef struct Naming Naming;
typedef struct Session Session;

/* Fails unless that table has as many columns as `logged`, and of the very same types. */
Naming *naming_new(Session *session, const SinkTable *table, const Pb__Table *logged, GError **error);
void naming_free(Naming *naming);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Naming, naming_free)

/* The packed Table of the rows that come out. */
Slice naming_definition(const Naming *naming);
/* False if every row would come out as it is. */
bool naming_changes_rows(const Naming *naming);
/* Appends the row as a source that logs names would have given it, unless a rule drops it. */
bool naming_apply(Naming *naming, const Row *row, Buffer *out, GError **error);
