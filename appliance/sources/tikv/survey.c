/* Puts the definitions that a cluster has at one TSO into statements. */
#include "appliance/sources/mysql/copy/definition.h"
#include "appliance/sources/mysql/copy/inventory_schema.h"
#include "appliance/sources/mysql/copy/sql_mode.h"
#include "appliance/sources/tikv/schema/create_text.h"
#include "appliance/sources/tikv/schema/snapshot.h"
#include "appliance/sources/tikv/tikv.h"
#include "proto/tso.h"

#define LAX_SQL_MODE "ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO"

enum {
    COLLATION_UTF8MB4_BIN = 46,
    MYSQL_VERSION = 80011, /* The one that TiDB says it is. */
};

static bool define(SchemaObject *object, const Buffer *text, GError **error) {
    QueryEvent statement = {.text = buffer_slice(text),
                            .client_collation = COLLATION_UTF8MB4_BIN,
                            .connection_collation = COLLATION_UTF8MB4_BIN,
                            .server_collation = COLLATION_UTF8MB4_BIN};
    return sql_mode_parse(LAX_SQL_MODE, &statement.sql_mode, error) &&
           definition_set(object, &statement, false, MYSQL_VERSION, error);
}

static bool add_databases(const TidbCatalog *catalog, Inventory *inventory, GError **error) {
    g_autoptr(GPtrArray) databases = tidb_catalog_databases(catalog);
    for (guint i = 0; i < databases->len; i++) {
        const TidbDatabase *database = databases->pdata[i];
        SchemaObject *object = inventory_add(inventory, OBJECT_DATABASE, database->name, "");
        g_auto(Buffer) text = {0};
        tidb_create_database_text(database, &text);
        if (object != NULL && !define(object, &text, error))
            return false;
    }
    return true;
}

static bool add_table(const TidbTable *table, Inventory *inventory, GError **error) {
    static const ObjectType types[] = {
        [TIDB_TABLE] = OBJECT_TABLE, [TIDB_VIEW] = OBJECT_VIEW, [TIDB_SEQUENCE] = OBJECT_SEQUENCE};
    SchemaObject *object = inventory_add(inventory, types[table->kind], table->database, table->name);
    if (object == NULL)
        return true;
    if (table->kind == TIDB_SEQUENCE)
        g_warning("the sequence %s is created, but its value is not followed\n"
                  "hint: Set it with SETVAL() on the target before anything draws from it there.",
                  table->span);
    g_auto(Buffer) text = {0};
    return tidb_create_table_text(table, &text, error) && define(object, &text, error);
}

static bool add_tables(const TidbCatalog *catalog, Inventory *inventory, GError **error) {
    g_autoptr(GPtrArray) tables = tidb_catalog_tables(catalog);
    for (guint i = 0; i < tables->len; i++) {
        if (!add_table(tables->pdata[i], inventory, error))
            return false;
    }
    return true;
}

static bool has_rows(const SchemaObject *object) {
    return object->type == OBJECT_TABLE;
}

Pb__Schema *tikv_survey(const Pb__Locate *request, Pb__Mark **start, GError **error) {
    g_autoptr(TableRules) rules = table_rules_new(request->config, error);
    g_autoptr(TikvAddress) address = rules == NULL ? NULL : tikv_address_parse(request->source_uri, error);
    g_autoptr(TikvCluster) cluster = address == NULL ? NULL : tikv_cluster_open(address, error);
    uint64_t ts = 0;
    if (cluster == NULL || !tikv_cluster_now(cluster, &ts, error))
        return NULL;
    g_autoptr(TidbCatalog) catalog = tidb_snapshot_read(cluster, ts, error);
    g_autoptr(Inventory) inventory = inventory_new(false, rules);
    if (catalog == NULL || !add_databases(catalog, inventory, error) ||
        !add_tables(catalog, inventory, error))
        return NULL;
    *start = tso_mark(tikv_cluster_id(cluster), ts);
    return inventory_schema(inventory, has_rows, NULL);
}
