/* Describes a table from the catalog as its table map in the binlog would. */
#pragma once

#include "appliance/sources/mysql/copy/collations.h"
#include "appliance/sources/mysql/copy/table_key.h"

/* Appends the packed Table. */
bool table_definition_pack(Db *db, Collations *collations, const char *span, const CatalogTable *table,
                           const TableKey *key, Buffer *out, GError **error);
