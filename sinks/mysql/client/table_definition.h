/* Describes a table from the catalog as its table map in the binlog would. */
#pragma once

#include "sinks/mysql/client/collations.h"
#include "sinks/mysql/client/table_key.h"

/* Appends the packed Table. `key` may be NULL. */
bool table_definition_pack(Db *db, Collations *collations, const char *span, const CatalogTable *table,
                           const TableKey *key, Buffer *out, GError **error);
