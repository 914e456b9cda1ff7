#include "appliance/sources/tikv/schema/snapshot.h"

#include "appliance/sources/tikv/codec/keys.h"

#include <inttypes.h>

#define DATABASES_HASH "DBs"
#define DATABASE_PREFIX "DB:"
#define TABLE_PREFIX "Table:"

typedef struct {
    TidbCatalog *catalog;
    const TidbDatabase *database; /* NULL while the databases are listed. */
} Listing;

static bool parse_if_public(Slice text, TidbJson **definition, GError **error) {
    g_autoptr(TidbJson) parsed = tidb_json_parse(text, "a database or table", error);
    if (parsed == NULL)
        return false;
    *definition = tidb_is_public(parsed) ? g_steal_pointer(&parsed) : NULL;
    return true;
}

static bool take_field(void *context, Slice key, Slice value, GError **error) {
    const Listing *listing = context;
    g_auto(Buffer) field = {0};
    if (!tidb_field_key_read(key, &field))
        return fail(error, "a key among the source's definitions cannot be read\n"
                           "hint: Check that the address is that of a TiDB cluster's PD, version 7.5 or later.");
    /* A database's hash also holds its tables' counters. */
    if (!g_str_has_prefix(buffer_text(&field), listing->database == NULL ? DATABASE_PREFIX : TABLE_PREFIX))
        return true;
    g_autoptr(TidbJson) definition = NULL;
    if (!parse_if_public(value, &definition, error))
        return false;
    if (definition != NULL && listing->database == NULL) {
        tidb_catalog_put_database(listing->catalog, definition);
    } else if (definition != NULL) {
        g_autoptr(TidbTable) table = tidb_table_new(listing->database, NULL, definition);
        tidb_catalog_put_table(listing->catalog, table);
    }
    return true;
}

static bool list_hash(TikvCluster *cluster, uint64_t ts, const char *hash, Listing listing, GError **error) {
    g_auto(TidbKeyRange) range = tidb_hash_range(hash);
    return tikv_cluster_scan(cluster, ts, buffer_slice(&range.start), buffer_slice(&range.end), take_field,
                             &listing, error);
}

static char *database_key(int64_t id) {
    return g_strdup_printf(DATABASE_PREFIX "%" PRId64, id);
}

bool tidb_snapshot_read_tables(TikvCluster *cluster, uint64_t ts, const TidbDatabase *database,
                               TidbCatalog *catalog, GError **error) {
    g_autofree char *hash = database_key(database->id);
    return list_hash(cluster, ts, hash, (Listing){catalog, database}, error);
}

TidbCatalog *tidb_snapshot_read(TikvCluster *cluster, uint64_t ts, GError **error) {
    g_autoptr(TidbCatalog) catalog = tidb_catalog_new();
    if (!list_hash(cluster, ts, DATABASES_HASH, (Listing){catalog, NULL}, error))
        return NULL;
    g_autoptr(GPtrArray) databases = tidb_catalog_databases(catalog);
    for (guint i = 0; i < databases->len; i++) {
        if (!tidb_snapshot_read_tables(cluster, ts, databases->pdata[i], catalog, error))
            return NULL;
    }
    return g_steal_pointer(&catalog);
}

static bool read_field(TikvCluster *cluster, uint64_t ts, const char *hash, const char *field,
                       TidbJson **definition, GError **error) {
    g_auto(TidbKeyRange) range = tidb_field_range(hash, field);
    g_auto(Buffer) value = {0};
    *definition = NULL;
    return tikv_cluster_get(cluster, ts, buffer_slice(&range.start), &value, error) &&
           (value.size == 0 || parse_if_public(buffer_slice(&value), definition, error));
}

bool tidb_snapshot_read_database(TikvCluster *cluster, uint64_t ts, int64_t id, TidbJson **definition,
                                 GError **error) {
    g_autofree char *field = database_key(id);
    return read_field(cluster, ts, DATABASES_HASH, field, definition, error);
}

bool tidb_snapshot_read_table(TikvCluster *cluster, uint64_t ts, int64_t database_id, int64_t id,
                              TidbJson **definition, GError **error) {
    g_autofree char *hash = database_key(database_id);
    g_autofree char *field = g_strdup_printf(TABLE_PREFIX "%" PRId64, id);
    return read_field(cluster, ts, hash, field, definition, error);
}

bool tidb_snapshot_read_version(TikvCluster *cluster, uint64_t ts, Buffer *version, GError **error) {
    g_auto(TidbKeyRange) range = tidb_string_range("SchemaVersionKey");
    g_auto(Buffer) value = {0};
    if (!tikv_cluster_get(cluster, ts, buffer_slice(&range.start), &value, error))
        return false;
    buffer_add_slice(version, buffer_slice(&value));
    return true;
}
