/* A MERGE table's rows lie in its members, and the binlog names whichever table a statement used. */
#pragma once

#include "sinks/mysql/client/db.h"

/* Appends a cascading ForeignKey from the table to each member, so that all are applied in one order. */
bool merge_table_add_members(Db *db, const char *database, const char *table, GArray *keys, GError **error);
