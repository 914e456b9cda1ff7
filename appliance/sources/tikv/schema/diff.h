/* Applies one transaction's writes of definitions to a catalog, and tells what users see change. Pure. */
#pragma once

#include "appliance/sources/tikv/schema/catalog.h"
#include "appliance/sources/tikv/schema/meta_key.h"

typedef struct {
    TidbMetaKey key;
    Buffer value; /* Empty for a delete. */
} MetaWrite;

typedef struct {
    /* TidbDatabases, which the catalog lends until it next changes. */
    GPtrArray *new_databases;
    GPtrArray *altered_databases;
    GPtrArray *dropped_databases; /* Their names. */
    /* TidbTables in order of id: the versions that end here, and those that begin. */
    GPtrArray *before;
    GPtrArray *after;
} SchemaDiff;

/* `writes` holds MetaWrites in any order, and may repeat one. After an error the catalog is of no more use.
 */
SchemaDiff *schema_diff_apply(TidbCatalog *catalog, GArray *writes, GError **error);
void schema_diff_free(SchemaDiff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SchemaDiff, schema_diff_free)

/* What the table became, if `others` is a diff's `after`; what it was, if that is its `before`. Or NULL. */
const TidbTable *schema_diff_counterpart(const GPtrArray *others, const TidbTable *table);
