/* Describes a table from the catalog as its table map in the binlog would. */
#pragma once

#include "sinks/mysql/client/collations.h"
#include "sinks/mysql/client/table_key.h"

/* Appends the packed Table. `key` may be NULL. */
bool table_definition_pack(Db *db, Collations *collations, const char *span, const CatalogTable *table,
                           const TableKey *key, Buffer *out, GError **error);

/* Whether it is an ENUM or a SET whose members the catalog may have changed. A definition then lists none. */
bool table_definition_lacks_members(const CatalogColumn *column);
/* The members as the catalog spells them: a new array of GString, in the column's character set. */
GPtrArray *table_definition_members(Db *db, const CatalogColumn *column, GError **error);
/* Copies them into a column that has none. */
void table_definition_set_members(Pb__Column *column, const GPtrArray *members);
