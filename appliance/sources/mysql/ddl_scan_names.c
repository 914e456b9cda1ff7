/* Reads the names of tables and databases into the result of a scan. */
#include "appliance/sources/mysql/ddl_scan.h"

static void clear_name(void *element) {
    ScannedName *name = element;
    g_free(name->database);
    g_free(name->table);
}

GArray *scan_names(Scan *scan) {
    if (scan->out->names == NULL) {
        scan->out->names = g_array_new(false, false, sizeof(ScannedName));
        g_array_set_clear_func(scan->out->names, clear_name);
    }
    return scan->out->names;
}

static void append_name(Scan *scan, ScannedName name, Token first, Token last) {
    name.offset = (size_t)(first.text.data - scan->text.data);
    name.size = (size_t)(last.text.data - first.text.data) + last.text.size;
    g_array_append_val(scan_names(scan), name);
}

static bool add_name(Scan *scan, NameRole role, Token first, Token table, const char *default_database) {
    bool is_qualified = token_is_name(first);
    ScannedName name = {
        .role = role,
        .database = is_qualified ? sql_lexer_decode_name(&scan->lexer, first) : g_strdup(default_database),
        .table = sql_lexer_decode_name(&scan->lexer, table),
    };
    if (name.table == NULL || (is_qualified && name.database == NULL)) {
        clear_name(&name);
        return false;
    }
    append_name(scan, name, first.kind == TOKEN_END ? table : first, table);
    return true;
}

bool scan_add_name(Scan *scan, NameRole role, Token database, Token table) {
    return add_name(scan, role, database, table, scan->lexer.context->database);
}

static bool read_name(Scan *scan, NameRole role, const char *default_database) {
    Token first = sql_lexer_next(&scan->lexer);
    /* MariaDB also takes ".t", as an unqualified name. */
    if (token_is_symbol(first, '.') || (token_is_name(first) && sql_lexer_accept_symbol(&scan->lexer, '.')))
        return add_name(scan, role, first, sql_lexer_next(&scan->lexer), default_database);
    return add_name(scan, role, (Token){.kind = TOKEN_END}, first, default_database);
}

bool scan_name(Scan *scan, NameRole role) {
    return read_name(scan, role, scan->lexer.context->database);
}

bool scan_unresolved_name(Scan *scan, NameRole role) {
    return read_name(scan, role, NULL);
}

void scan_resolve_names(Scan *scan, const char *database) {
    GArray *names = scan_names(scan);
    for (guint i = 0; i < names->len; i++) {
        ScannedName *name = &g_array_index(names, ScannedName, i);
        if (name->database == NULL)
            name->database = g_strdup(database);
    }
}

bool scan_name_list(Scan *scan, NameRole role) {
    do {
        if (!scan_name(scan, role))
            return false;
    } while (sql_lexer_accept_symbol(&scan->lexer, ','));
    return true;
}

bool scan_database_name(Scan *scan) {
    Token token = sql_lexer_next(&scan->lexer);
    ScannedName name = {.role = NAME_SUBJECT, .database = sql_lexer_decode_name(&scan->lexer, token)};
    if (name.database == NULL)
        return false;
    append_name(scan, name, token, token);
    return true;
}

/* The empty span is just before the next token, where the name could be put. */
void scan_add_default_database(Scan *scan) {
    Token place = sql_lexer_peek(&scan->lexer);
    place.text.size = 0;
    ScannedName name = {.role = NAME_SUBJECT, .database = g_strdup(scan->lexer.context->database)};
    append_name(scan, name, place, place);
}
