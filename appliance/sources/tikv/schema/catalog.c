#include "appliance/sources/tikv/schema/catalog.h"

#include "proto/span.h"

struct TidbCatalog {
    GHashTable *databases; /* By id. */
    GHashTable *tables;    /* By id. */
    GHashTable *by_span;   /* Borrows from `tables`. */
};

static int compare_ids(const void *first, const void *second) {
    int64_t a = *(const int64_t *)first;
    int64_t b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

static GArray *physical_ids_of(const TidbJson *definition, const TidbTable *table) {
    GArray *ids = g_array_new(false, false, sizeof(int64_t));
    const TidbJson *partitioning = tidb_field(definition, "partition");
    if (tidb_flag(partitioning, "enable")) {
        tidb_foreach(partition, partitioning, "definitions") {
            int64_t id = tidb_number(partition, "id");
            g_array_append_val(ids, id);
        }
    } else if (table->kind == TIDB_TABLE) {
        g_array_append_val(ids, table->id);
    }
    g_array_sort(ids, compare_ids);
    return ids;
}

static bool handle_is_only_key(const TidbJson *definition) {
    tidb_foreach(index, definition, "index_info") {
        if (tidb_flag(index, "is_unique") && !tidb_flag(index, "is_primary"))
            return false;
    }
    return tidb_flag(definition, "pk_is_handle") || tidb_flag(definition, "is_common_handle");
}

TidbTable *tidb_table_new(const TidbDatabase *database, const char *name, const TidbJson *definition) {
    TidbTable *table = g_atomic_rc_box_new0(TidbTable);
    table->id = tidb_number(definition, "id");
    table->database_id = database->id;
    table->database = g_strdup(database->name);
    table->name = g_strdup(name == NULL ? tidb_name(definition, "name") : name);
    table->span = span_name(table->database, table->name);
    if (tidb_field(definition, "view") != NULL)
        table->kind = TIDB_VIEW;
    if (tidb_field(definition, "sequence") != NULL)
        table->kind = TIDB_SEQUENCE;
    table->physical_ids = physical_ids_of(definition, table);
    table->handle_is_only_key = handle_is_only_key(definition);
    table->is_ingesting = tidb_number(definition, "mode") != 0;
    table->json = json_dumps(definition, JSON_COMPACT);
    return table;
}

TidbTable *tidb_table_ref(const TidbTable *table) {
    return g_atomic_rc_box_acquire((TidbTable *)table);
}

static void table_clear(void *data) {
    TidbTable *table = data;
    g_free(table->database);
    g_free(table->name);
    g_free(table->span);
    g_array_unref(table->physical_ids);
    free(table->json);
}

void tidb_table_unref(TidbTable *table) {
    if (table != NULL)
        g_atomic_rc_box_release_full(table, table_clear);
}

TidbJson *tidb_table_definition(const TidbTable *table) {
    return json_loads(table->json, JSON_ALLOW_NUL, NULL);
}

static void database_free(void *data) {
    TidbDatabase *database = data;
    g_free(database->name);
    g_free(database->charset);
    g_free(database->collation);
    g_free(database);
}

TidbCatalog *tidb_catalog_new(void) {
    TidbCatalog *catalog = g_new(TidbCatalog, 1);
    catalog->databases = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, database_free);
    catalog->tables =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)tidb_table_unref);
    catalog->by_span = g_hash_table_new(g_str_hash, g_str_equal);
    return catalog;
}

void tidb_catalog_free(TidbCatalog *catalog) {
    g_hash_table_unref(catalog->by_span);
    g_hash_table_unref(catalog->tables);
    g_hash_table_unref(catalog->databases);
    g_free(catalog);
}

const TidbDatabase *tidb_catalog_put_database(TidbCatalog *catalog, const TidbJson *definition) {
    TidbDatabase *database = g_new(TidbDatabase, 1);
    *database = (TidbDatabase){
        .id = tidb_number(definition, "id"),
        .name = g_strdup(tidb_name(definition, "db_name")),
        .charset = g_strdup(tidb_text(definition, "charset")),
        .collation = g_strdup(tidb_text(definition, "collate")),
    };
    g_hash_table_replace(catalog->databases, &database->id, database);
    return database;
}

void tidb_catalog_put_table(TidbCatalog *catalog, const TidbTable *table) {
    TidbTable *kept = tidb_table_ref(table);
    tidb_catalog_remove_table(catalog, kept->id);
    g_hash_table_replace(catalog->tables, &kept->id, kept);
    g_hash_table_replace(catalog->by_span, kept->span, kept);
}

void tidb_catalog_remove_database(TidbCatalog *catalog, int64_t id) {
    g_hash_table_remove(catalog->databases, &id);
}

void tidb_catalog_remove_table(TidbCatalog *catalog, int64_t id) {
    const TidbTable *table = tidb_catalog_table(catalog, id);
    if (table != NULL && tidb_catalog_find(catalog, table->span) == table)
        g_hash_table_remove(catalog->by_span, table->span);
    g_hash_table_remove(catalog->tables, &id);
}

const TidbDatabase *tidb_catalog_database(const TidbCatalog *catalog, int64_t id) {
    return g_hash_table_lookup(catalog->databases, &id);
}

const TidbTable *tidb_catalog_table(const TidbCatalog *catalog, int64_t id) {
    return g_hash_table_lookup(catalog->tables, &id);
}

const TidbTable *tidb_catalog_find(const TidbCatalog *catalog, const char *span) {
    return g_hash_table_lookup(catalog->by_span, span);
}

/* Both kinds of item begin with their id. */
static int compare_items(const void *first, const void *second) {
    return compare_ids(*(void *const *)first, *(void *const *)second);
}

static GPtrArray *list_by_id(GHashTable *items) {
    GPtrArray *list = g_ptr_array_sized_new(g_hash_table_size(items));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, items);
    for (void *item = NULL; g_hash_table_iter_next(&iterator, NULL, &item);)
        g_ptr_array_add(list, item);
    g_ptr_array_sort(list, compare_items);
    return list;
}

GPtrArray *tidb_catalog_databases(const TidbCatalog *catalog) {
    return list_by_id(catalog->databases);
}

GPtrArray *tidb_catalog_tables(const TidbCatalog *catalog) {
    GPtrArray *tables = list_by_id(catalog->tables);
    for (guint i = 0; i < tables->len; i++)
        tidb_table_ref(tables->pdata[i]);
    g_ptr_array_set_free_func(tables, (GDestroyNotify)tidb_table_unref);
    return tables;
}
