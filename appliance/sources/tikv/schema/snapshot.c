#include "appliance/sources/tikv/schema/snapshot.h"

#include "appliance/sources/tikv/schema/meta_key.h"

#include <inttypes.h>

static bool take_field(void *catalog, Slice key, Slice value, GError **error) {
    TidbMetaKey meta;
    if (!tidb_meta_key_read(key, &meta)) /* A database's hash also holds its tables' counters. */
        return true;
    g_autoptr(TidbJson) definition = tidb_json_parse(value, "a database or table", error);
    if (definition == NULL)
        return false;
    if (!tidb_is_public(definition))
        return true;
    const TidbDatabase *database = tidb_catalog_database(catalog, meta.database_id);
    if (meta.table_id == 0) {
        tidb_catalog_put_database(catalog, definition);
    } else if (database != NULL) {
        g_autoptr(TidbTable) table = tidb_table_new(database, NULL, definition);
        tidb_catalog_put_table(catalog, table);
    }
    return true;
}

static bool read_hash(TikvCluster *cluster, uint64_t ts, const char *hash, TidbCatalog *catalog,
                      GError **error) {
    g_auto(TidbKeyRange) range = tidb_hash_range(hash);
    return tikv_cluster_scan(cluster, ts, buffer_slice(&range.start), buffer_slice(&range.end), take_field,
                             catalog, error);
}

TidbCatalog *tidb_snapshot_read(TikvCluster *cluster, uint64_t ts, GError **error) {
    g_autoptr(TidbCatalog) catalog = tidb_catalog_new();
    if (!read_hash(cluster, ts, TIDB_DATABASES_HASH, catalog, error))
        return NULL;
    g_autoptr(GPtrArray) databases = tidb_catalog_databases(catalog);
    for (guint i = 0; i < databases->len; i++) {
        const TidbDatabase *database = databases->pdata[i];
        g_autofree char *hash = g_strdup_printf(TIDB_DATABASE_PREFIX "%" PRId64, database->id);
        if (!read_hash(cluster, ts, hash, catalog, error))
            return NULL;
    }
    return g_steal_pointer(&catalog);
}

static bool read_string(TikvCluster *cluster, uint64_t ts, const char *name, Buffer *value, GError **error) {
    g_auto(TidbKeyRange) range = tidb_string_range(name);
    return tikv_cluster_get(cluster, ts, buffer_slice(&range.start), value, error);
}

/* A step raises the number in a transaction of its own. Its definitions commit later, with its Diff. */
bool tidb_snapshot_read_version(TikvCluster *cluster, uint64_t ts, Buffer *version, GError **error) {
    g_auto(Buffer) number = {0};
    if (!read_string(cluster, ts, "SchemaVersionKey", &number, error))
        return false;
    if (number.size == 0)
        return true;
    g_autofree char *name = g_strconcat("Diff:", buffer_text(&number), NULL);
    g_auto(Buffer) diff = {0};
    if (!read_string(cluster, ts, name, &diff, error))
        return false;
    buffer_printf(version, "%s %s", buffer_text(&number), diff.size == 0 ? "begun" : "committed");
    return true;
}
