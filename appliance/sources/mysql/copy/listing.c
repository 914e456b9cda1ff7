#include "appliance/sources/mysql/copy/listing.h"

#include "proto/span.h"

/* Only saves the server work: the inventory knows which databases are internal. */
#define NOT_BUILT_IN "NOT IN (_utf8mb4'information_schema', _utf8mb4'performance_schema')"

/* As bytes, because the catalog's collations differ from one view to the next. */
DbRows *listing_read(Db *db, GError **error) {
    return db_query(db, error,
                    "SELECT CAST(schema_name AS BINARY), '', %d FROM information_schema.schemata UNION ALL "
                    "SELECT CAST(table_schema AS BINARY), CAST(table_name AS BINARY), %d "
                    "FROM information_schema.tables UNION ALL "
                    "SELECT CAST(routine_schema AS BINARY), CAST(routine_name AS BINARY), CASE routine_type "
                    "WHEN 'PACKAGE' THEN %d WHEN 'PACKAGE BODY' THEN %d WHEN 'FUNCTION' THEN %d ELSE %d END "
                    "FROM information_schema.routines",
                    OBJECT_DATABASE, OBJECT_TABLE, OBJECT_PACKAGE, OBJECT_PACKAGE_BODY, OBJECT_FUNCTION,
                    OBJECT_PROCEDURE);
}

bool listing_add_to(DbRows *listing, Inventory *inventory) {
    bool has_news = false;
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(listing)) != NULL;)
        has_news |= inventory_add(inventory, (ObjectType)db_number(row[2]), row[0], row[1]) != NULL;
    return has_news;
}

GHashTable *listing_read_estimates(Db *db, GError **error) {
    g_autoptr(DbRows) rows = db_query(db, error,
                                      "SELECT table_schema, table_name, table_rows FROM "
                                      "information_schema.tables WHERE table_schema " NOT_BUILT_IN);
    if (rows == NULL)
        return NULL;
    GHashTable *estimates = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;)
        g_hash_table_insert(estimates, span_name(row[0], row[1]), GSIZE_TO_POINTER(db_number(row[2])));
    return estimates;
}
