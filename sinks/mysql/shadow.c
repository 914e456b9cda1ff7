#include "sinks/mysql/shadow.h"

#include "proto/span.h"
#include "sinks/mysql/client/db_errors.h"
#include "sinks/mysql/ddl_session.h"

#define REFERENCES ") REFERENCES "
#define SHADOW_PREFIX "shadow_"

enum {
    KEY_DIGITS = 16
};

/* A parent in the table's own database is printed without that. */
static void qualify_parent(Pb__TablePart *key, const char *table) {
    const char *found = strstr(key->body, REFERENCES);
    if (found == NULL)
        return;
    const char *parent = found + strlen(REFERENCES);
    const char *dot = strstr(parent, "`.`");
    if (dot != NULL && dot < strstr(parent, "` ("))
        return;
    g_autofree char *database = span_database_prefix(table);
    g_autofree char *body =
        g_strdup_printf("%.*s%s%s", (int)(parent - key->body), key->body, database, parent);
    field_set_text(&key->body, body);
}

static void fill_collation(Pb__TablePart *part, const CatalogTable *catalog) {
    for (guint i = 0; i < catalog->columns->len; i++) {
        const CatalogColumn *column = catalog_column(catalog, i);
        if (column->collation != NULL && g_str_equal(column->quoted_name, part->name))
            field_set_text(&part->collation, column->collation);
    }
}

static bool is_missing(Db *db) {
    return db_errno(db) == DB_ERROR_NO_TABLE || db_errno(db) == DB_ERROR_NO_DATABASE;
}

bool shadow_describe(void *session, const char *table, Pb__Definition **definition, GError **error) {
    Db *db = ((Session *)session)->db;
    *definition = NULL;
    g_autoptr(CatalogTable) catalog = catalog_read_table(db, table, error);
    if (catalog == NULL && is_missing(db))
        g_clear_error(error);
    if (catalog == NULL)
        return is_missing(db);
    if (catalog->is_view || catalog->is_sequence)
        return fail(error, "it is a view or a sequence, and only tables can be merged\n"
                           "hint: Leave it out with the filter, or route it to a name of its own.");
    g_autoptr(DbRows) rows = db_query(db, error, "SHOW CREATE TABLE %s", table);
    if (rows == NULL)
        return false;
    MYSQL_ROW row = mysql_fetch_row(rows);
    *definition = definition_parse(row == NULL || row[1] == NULL ? "" : row[1]);
    for (size_t i = 0; i < (*definition)->n_parts; i++) {
        Pb__TablePart *part = (*definition)->parts[i];
        if (part_is_column(part))
            fill_collation(part, catalog);
        else if (part->kind == PB__TABLE_PART__KIND__CONSTRAINT)
            qualify_parent(part, table);
    }
    return true;
}

char *shadow_name(const char *key) {
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    return g_strdup_printf("`ringfeed_meta`.`" SHADOW_PREFIX "%.*s`", KEY_DIGITS, hash);
}

/* One that a crash has left is dropped here. `definition` may be NULL. */
static bool create(Db *db, const char *shadow, const Pb__Definition *definition, GError **error) {
    g_autofree char *text =
        definition == NULL ? g_strdup("DO 0") : definition_create_text(definition, shadow);
    return db_runf(db, error,
                   "SET NAMES utf8mb4, sql_mode = '', foreign_key_checks = 0, "
                   "explicit_defaults_for_timestamp = 1;"
                   "DROP TABLE IF EXISTS %s",
                   shadow) &&
           db_run(db, slice_of_text(text), error);
}

/* A later DDL of the shard may name what its server has named after it. */
static void rename_constraints(Pb__Definition *definition, const char *table) {
    g_autofree char *quoted = quote_name(table);
    const size_t prefix_size = strlen("`" SHADOW_PREFIX) + KEY_DIGITS;
    for (size_t i = 0; i < definition->n_parts; i++) {
        Pb__TablePart *part = definition->parts[i];
        if (part_is_column(part) || !g_str_has_prefix(part->name, "`" SHADOW_PREFIX) ||
            strlen(part->name) <= prefix_size)
            continue;
        g_autofree char *name =
            g_strdup_printf("%.*s%s", (int)strlen(quoted) - 1, quoted, part->name + prefix_size);
        field_set_text(&part->name, name);
    }
}

Pb__Definition *shadow_try(void *session, const char *whole, const ShadowWork *work, GError **error) {
    g_autofree char *shadow = shadow_name(whole);
    g_autoptr(Db) runner = mysql_sink_connect_again(((Session *)session)->sink, error);
    if (runner == NULL)
        return NULL;
    Pb__Definition *after = NULL;
    bool has_run = create(runner, shadow, work->before, error) &&
                   ddl_session_enter(runner, work->ddl, error) &&
                   db_runf(runner, error, "SET foreign_key_checks = 0") &&
                   db_run(runner, slice_of_field(work->ddl->text), error) &&
                   shadow_describe(session, shadow, &after, error);
    db_runf(runner, NULL, "DROP TABLE IF EXISTS %s", shadow);
    if (has_run && after == NULL)
        fail_as(error, RF_ERROR_PASSING, "another connection has dropped %s", shadow);
    if (after != NULL)
        rename_constraints(after, work->table);
    return after;
}

CatalogTable *shadow_read_catalog(MysqlSink *sink, const char *key, const Pb__Definition *definition,
                                  GError **error) {
    /* Constraints' names are unique in a database, and other shadows may have them just now. */
    g_autoptr(Pb__Definition) plain = message_copy(definition);
    for (size_t i = 0; i < definition->n_parts; i++) {
        if (g_str_equal(definition->parts[i]->head, "CONSTRAINT"))
            definition_remove(plain, definition->parts[i]);
    }
    g_autofree char *shadow = shadow_name(key);
    g_autoptr(Db) db = mysql_sink_connect_again(sink, error);
    if (db == NULL || !create(db, shadow, plain, error) || !db_runf(db, error, "SET NAMES binary"))
        return NULL;
    CatalogTable *catalog = catalog_read_table(db, shadow, error);
    db_runf(db, NULL, "DROP TABLE IF EXISTS %s", shadow);
    return catalog;
}
