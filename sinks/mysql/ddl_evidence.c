#include "sinks/mysql/ddl_evidence.h"

#include "proto/span.h"
#include "sinks/mysql/client/sql_text.h"

#define MARKER_BEFORE "ringfeed_meta.before_%s"
#define MARKER_AFTER "ringfeed_meta.after_%s"

static bool is_subject(const Pb__Ddl *ddl, const Pb__DdlName *wanted) {
    for (size_t i = 0; i < ddl->n_names; i++) {
        const Pb__DdlName *name = ddl->names[i];
        if (name->role == PB__DDL_NAME__ROLE__SUBJECT && g_str_equal(name->database, wanted->database) &&
            g_str_equal(name->table, wanted->table))
            return true;
    }
    return false;
}

bool ddl_needs_marker(const Pb__Ddl *ddl) {
    for (size_t i = 0; i < ddl->n_names; i++) {
        if (!is_subject(ddl, ddl->names[i]))
            return false;
    }
    return ddl->kind == PB__DDL__KIND__RENAME_TABLE;
}

bool ddl_marker_create(Db *db, const char *token, GError **error) {
    return db_runf(db, error,
                   "DROP TABLE IF EXISTS " MARKER_AFTER "; CREATE TABLE IF NOT EXISTS " MARKER_BEFORE
                   " (n INT PRIMARY KEY)",
                   token, token);
}

void ddl_marker_add_clause(Buffer *sql, const char *token) {
    buffer_printf(sql, "\n, " MARKER_BEFORE " TO " MARKER_AFTER, token, token);
}

bool ddl_marker_drop(Db *db, const char *token, GError **error) {
    return db_runf(db, error, "DROP TABLE IF EXISTS " MARKER_BEFORE ", " MARKER_AFTER, token, token);
}

/* Hashes the second column of the answer. That the object is missing or invalid is evidence too. */
static bool hash_answer(Db *db, GChecksum *hash, const char *question, const char *subject, GError **error) {
    g_autoptr(GError) cause = NULL;
    g_autoptr(DbRows) rows = db_query(db, &cause, "%s%s", question, subject);
    if (rows == NULL && !error_is(cause, RF_ERROR_FATAL)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    for (MYSQL_ROW row = NULL; rows != NULL && (row = mysql_fetch_row(rows)) != NULL;) {
        /* A rolled-back insert, or a restart, moves the counter. */
        g_autofree char *text = g_utf8_make_valid(row[1] == NULL ? "" : row[1], -1);
        g_auto(GStrv) parts = g_regex_split_simple(" AUTO_INCREMENT=\\d+", text, 0, 0);
        for (char **part = parts; *part != NULL; part++)
            g_checksum_update(hash, (const guchar *)*part, -1);
    }
    g_checksum_update(hash, (const guchar *)";", 1);
    return true;
}

static bool hash_routine(Db *db, GChecksum *hash, const Pb__DdlName *name, GError **error) {
    g_autofree char *database = sql_literal(name->database);
    g_autofree char *routine = sql_literal(name->table);
    g_autofree char *condition =
        g_strdup_printf("routine_schema = %s AND routine_name = %s ORDER BY 1", database, routine);
    return hash_answer(db, hash,
                       "SELECT routine_type, CONCAT_WS(',', routine_type, routine_definition) FROM "
                       "information_schema.routines WHERE ",
                       condition, error);
}

static bool hash_name(Db *db, GChecksum *hash, const Pb__Ddl *ddl, const Pb__DdlName *name, GError **error) {
    if (name->table[0] == '\0') {
        g_autofree char *database = quote_name(name->database);
        return hash_answer(db, hash, "SHOW CREATE DATABASE ", database, error);
    }
    if (ddl->kind == PB__DDL__KIND__ROUTINE)
        return hash_routine(db, hash, name, error);
    g_autofree char *table = span_name(name->database, name->table);
    return hash_answer(db, hash, "SHOW CREATE TABLE ", table, error) &&
           (!ddl->may_swap_data || hash_answer(db, hash, "CHECKSUM TABLE ", table, error));
}

char *ddl_evidence_take(Db *db, const Pb__Ddl *ddl, const char *token, GError **error) {
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    for (size_t i = 0; i < ddl->n_names; i++) {
        if (ddl->names[i]->role != PB__DDL_NAME__ROLE__MENTIONED &&
            !hash_name(db, hash, ddl, ddl->names[i], error))
            return NULL;
    }
    g_autofree char *marker = g_strdup_printf(MARKER_AFTER, token);
    if (ddl_needs_marker(ddl) && !hash_answer(db, hash, "SHOW CREATE TABLE ", marker, error))
        return NULL;
    return g_strdup(g_checksum_get_string(hash));
}
