#include "sinks/mysql/foreign_keys.h"

#include "proto/span.h"
#include "sinks/mysql/client/sql_text.h"
#include "sinks/mysql/merge_tables.h"

#define USER_DATABASES "NOT IN ('mysql', 'sys', 'performance_schema', 'information_schema', 'ringfeed_meta')"

/* MariaDB skips a table whose lock it cannot get, with only a warning, so these queries wait. */
static const char *patience(const Db *db) {
    return db->is_mariadb ? "SET STATEMENT lock_wait_timeout = 86400 FOR " : "";
}

static bool read_constraints(Db *db, const char *where, GArray *keys, GError **error) {
    g_autoptr(DbRows) rows = db_query(
        db, error,
        "%sSELECT constraint_schema, table_name, unique_constraint_schema, referenced_table_name, "
        "update_rule NOT IN ('RESTRICT', 'NO ACTION') OR delete_rule NOT IN ('RESTRICT', 'NO ACTION') "
        "FROM information_schema.referential_constraints WHERE constraint_schema %s",
        patience(db), where);
    if (rows == NULL)
        return false;
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        ForeignKey key = {span_name(row[0], row[1]), span_name(row[2], row[3]), db_number(row[4]) != 0};
        g_array_append_val(keys, key);
    }
    return true;
}

static bool read_merges(Db *db, const char *where, GArray *keys, GError **error) {
    g_autoptr(DbRows) rows = db_query(db, error,
                                      "%sSELECT table_schema, table_name FROM information_schema.tables "
                                      "WHERE engine = 'MRG_MyISAM' AND table_schema %s",
                                      patience(db), where);
    if (rows == NULL)
        return false;
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        if (!merge_table_add_members(db, row[0], row[1], keys, error))
            return false;
    }
    return true;
}

/* `where` goes on after the name of the database's column. */
static bool read_where(Db *db, const char *where, GArray *keys, GError **error) {
    return read_constraints(db, where, keys, error) && read_merges(db, where, keys, error);
}

bool foreign_keys_read(Db *db, const GPtrArray *spans, GArray *keys, GError **error) {
    if (spans == NULL)
        return read_where(db, USER_DATABASES, keys, error);
    for (guint i = 0; i < spans->len; i++) {
        g_autofree char *database = NULL;
        g_autofree char *table = NULL;
        if (!span_split(spans->pdata[i], &database, &table))
            continue;
        g_autofree char *database_literal = sql_literal(database);
        g_autofree char *table_literal = sql_literal(table);
        g_autofree char *where = g_strdup_printf("= %s AND table_name = %s", database_literal, table_literal);
        if (!read_where(db, where, keys, error))
            return false;
    }
    return true;
}
