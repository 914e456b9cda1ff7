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

GPtrArray *table_list_keep_wanted(GPtrArray *spans, const TableRules *rules) {
    if (spans == NULL)
        return NULL;
    GPtrArray *wanted = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < spans->len; i++) {
        if (table_rules_want_span(rules, spans->pdata[i]))
            g_ptr_array_add(wanted, g_steal_pointer(&spans->pdata[i]));
    }
    g_ptr_array_unref(spans);
    return wanted;
}

GPtrArray *table_list_target_names(Db *source, const TableRules *rules, GError **error) {
    GPtrArray *spans = table_list_keep_wanted(table_list_names(source, error), rules);
    for (guint i = 0; spans != NULL && i < spans->len; i++) {
        g_autofree char *span = spans->pdata[i];
        spans->pdata[i] = table_rules_route_span(rules, span);
    }
    return spans;
}

GHashTable *table_list_as_set(const GPtrArray *spans) {
    GHashTable *set = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < spans->len; i++)
        g_hash_table_add(set, spans->pdata[i]);
    return set;
}
