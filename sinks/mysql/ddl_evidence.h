/* A DDL and the record that it is done are two commits. For a crash of the target between them, this tells
 * whether the DDL ran: evidence is taken before it starts, and differs afterwards unless running it twice is
 * harmless. */
#pragma once

#include "proto/message.h"
#include "sinks/mysql/client/db.h"

/* A hash of what the DDL changes. `token` names this DDL, in letters and digits. The caller frees it. */
char *ddl_evidence_take(Db *db, const Pb__Ddl *ddl, const char *token, GError **error);

/* Tables that swap names may look the same afterwards, so such a RENAME also renames a marker table.
 * Create the marker before taking evidence, and add the clause to the statement. */
bool ddl_needs_marker(const Pb__Ddl *ddl);
bool ddl_marker_create(Db *db, const char *token, GError **error);
void ddl_marker_add_clause(Buffer *sql, const char *token);
bool ddl_marker_drop(Db *db, const char *token, GError **error);
