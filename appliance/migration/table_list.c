#include "appliance/migration/table_list.h"

#include "proto/span.h"

GPtrArray *table_list_query(Db *db, const char *sql, GError **error) {
    g_autoptr(DbRows) rows = db_query(db, error, "%s", sql);
    if (rows == NULL)
        return NULL;
    GPtrArray *spans = g_ptr_array_new_with_free_func(g_free);
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;)
        g_ptr_array_add(spans, span_name(row[0], row[1]));
    return spans;
}

GPtrArray *table_list_names(Db *db, GError **error) {
    return table_list_query(
        db,
        "SELECT table_schema, table_name FROM information_schema.tables WHERE table_schema " IS_REPLICATED,
        error);
}

GHashTable *table_list_as_set(const GPtrArray *spans) {
    GHashTable *set = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < spans->len; i++)
        g_hash_table_add(set, spans->pdata[i]);
    return set;
}
