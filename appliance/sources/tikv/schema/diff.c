#include "appliance/sources/tikv/schema/diff.h"

static int compare_ids(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

/* Databases come first. A table that moves to another database leaves its old one before it arrives. */
static int compare_writes(const void *first, const void *second) {
    const MetaWrite *a = first;
    const MetaWrite *b = second;
    if (a->key.table_id != b->key.table_id)
        return compare_ids(a->key.table_id, b->key.table_id);
    if ((a->value.size == 0) != (b->value.size == 0))
        return a->value.size == 0 ? -1 : 1;
    return compare_ids(a->key.database_id, b->key.database_id);
}

static int compare_tables(const void *first, const void *second) {
    return compare_ids((*(const TidbTable *const *)first)->id, (*(const TidbTable *const *)second)->id);
}

static void end_table(SchemaDiff *diff, TidbCatalog *catalog, const TidbTable *table) {
    g_ptr_array_add(diff->before, tidb_table_ref(table));
    tidb_catalog_remove_table(catalog, table->id);
}

/* Its tables vanish with it, some steps before their own keys do. */
static void drop_database(SchemaDiff *diff, TidbCatalog *catalog, const TidbDatabase *database) {
    g_autoptr(GPtrArray) tables = tidb_catalog_tables(catalog);
    for (guint i = 0; i < tables->len; i++) {
        const TidbTable *table = tables->pdata[i];
        if (table->database_id == database->id)
            end_table(diff, catalog, table);
    }
    g_ptr_array_add(diff->dropped_databases, g_strdup(database->name));
    tidb_catalog_remove_database(catalog, database->id);
}

static void apply_database(SchemaDiff *diff, TidbCatalog *catalog, int64_t id, const TidbJson *definition) {
    const TidbDatabase *old = tidb_catalog_database(catalog, id);
    if (definition == NULL) {
        if (old != NULL)
            drop_database(diff, catalog, old);
    } else if (old == NULL) {
        g_ptr_array_add(diff->new_databases, (void *)tidb_catalog_put_database(catalog, definition));
    } else if (!g_str_equal(old->charset, tidb_text(definition, "charset")) ||
               !g_str_equal(old->collation, tidb_text(definition, "collate"))) {
        g_ptr_array_add(diff->altered_databases, (void *)tidb_catalog_put_database(catalog, definition));
    }
}

static void apply_table(SchemaDiff *diff, TidbCatalog *catalog, TidbMetaKey key, const TidbJson *definition) {
    const TidbTable *old = tidb_catalog_table(catalog, key.table_id);
    if (old != NULL && (definition != NULL || old->database_id == key.database_id))
        end_table(diff, catalog, old);
    const TidbDatabase *database = tidb_catalog_database(catalog, key.database_id);
    if (definition == NULL || database == NULL)
        return;
    TidbTable *table = tidb_table_new(database, NULL, definition);
    tidb_catalog_put_table(catalog, table);
    g_ptr_array_add(diff->after, table);
}

static bool apply_write(SchemaDiff *diff, TidbCatalog *catalog, const MetaWrite *write, GError **error) {
    bool is_database = write->key.table_id == 0;
    g_autoptr(TidbJson) definition = NULL;
    if (write->value.size > 0) {
        definition = tidb_json_parse(buffer_slice(&write->value), "a database or table", error);
        if (definition == NULL)
            return false;
        if (tidb_number(definition, "id") != (is_database ? write->key.database_id : write->key.table_id))
            return fail(error, "a definition has another id than its key\n"
                               "hint: Upgrade ringfeed to a version that knows this cluster.");
    }
    const TidbJson *visible = tidb_is_public(definition) ? definition : NULL;
    if (is_database)
        apply_database(diff, catalog, write->key.database_id, visible);
    else
        apply_table(diff, catalog, write->key, visible);
    return true;
}

static SchemaDiff *diff_new(void) {
    SchemaDiff diff = {.new_databases = g_ptr_array_new(),
                       .altered_databases = g_ptr_array_new(),
                       .dropped_databases = g_ptr_array_new_with_free_func(g_free),
                       .before = g_ptr_array_new_with_free_func((GDestroyNotify)tidb_table_unref),
                       .after = g_ptr_array_new_with_free_func((GDestroyNotify)tidb_table_unref)};
    return g_memdup2(&diff, sizeof diff);
}

SchemaDiff *schema_diff_apply(TidbCatalog *catalog, GArray *writes, GError **error) {
    g_autoptr(SchemaDiff) diff = diff_new();
    g_array_sort(writes, compare_writes);
    for (guint i = 0; i < writes->len; i++) {
        const MetaWrite *write = &g_array_index(writes, MetaWrite, i);
        bool is_repeat = i > 0 && compare_writes(write - 1, write) == 0;
        if (!is_repeat && !apply_write(diff, catalog, write, error))
            return NULL;
    }
    g_ptr_array_sort(diff->before, compare_tables);
    return g_steal_pointer(&diff);
}

void schema_diff_free(SchemaDiff *diff) {
    g_ptr_array_unref(diff->new_databases);
    g_ptr_array_unref(diff->altered_databases);
    g_ptr_array_unref(diff->dropped_databases);
    g_ptr_array_unref(diff->before);
    g_ptr_array_unref(diff->after);
    g_free(diff);
}

/* A rename keeps the id. TRUNCATE, EXCHANGE PARTITION and PARTITION BY keep only the name. */
const TidbTable *schema_diff_counterpart(const GPtrArray *others, const TidbTable *table) {
    const TidbTable *namesake = NULL;
    for (guint i = 0; i < others->len; i++) {
        const TidbTable *other = others->pdata[i];
        if (other->id == table->id)
            return other;
        if (table->kind == TIDB_TABLE && other->kind == TIDB_TABLE && g_str_equal(other->span, table->span))
            namesake = other;
    }
    return namesake;
}
