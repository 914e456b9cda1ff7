#include "appliance/collector/shard/statement.h"

#include "appliance/rules/ddl_events.h"
#include "appliance/rules/ddl_text.h"
#include "proto/span.h"

#define STRICT_MODES (UINT64_C(3) << 21)
#define NO_AUTO_VALUE_ON_ZERO (UINT64_C(1) << 19)

enum {
    COLLATION_UTF8MB4 = 45
};

bool statement_is_like(const Pb__Ddl *ddl) {
    ScanContext context = ddl_scan_context(ddl);
    SqlLexer lexer = ddl_lex_body(ddl, &context);
    sql_lexer_accept_symbol(&lexer, '(');
    return ddl->n_names > 1 && sql_lexer_accept(&lexer, "LIKE");
}

bool statement_only_renames(const Pb__Ddl *ddl) {
    EventSet events = ddl_events(ddl);
    return ddl->n_names == 2 && (events & EVENT_BIT(EVENT_RENAME_TABLE)) != 0 &&
           (events & EVENT_BIT(EVENT_SEVERAL_CHANGES)) == 0;
}

/* Returns whether another follows. */
static bool skip_clause(SqlLexer *lexer) {
    ptrdiff_t depth = 0;
    for (Token token = sql_lexer_next(lexer); token.kind != TOKEN_END; token = sql_lexer_next(lexer)) {
        depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
        if (depth == 0 && token_is_symbol(token, ','))
            return true;
    }
    return false;
}

static SqlLexer lex_clauses(const Pb__Ddl *ddl, const ScanContext *context) {
    SqlLexer lexer = ddl_lex_body(ddl, context);
    if (sql_lexer_accept(&lexer, "WAIT"))
        sql_lexer_next(&lexer);
    sql_lexer_accept(&lexer, "NOWAIT");
    while (token_is(sql_lexer_peek(&lexer), "ALGORITHM LOCK"))
        skip_clause(&lexer);
    return lexer;
}

bool statement_is_for_storage(const Pb__Ddl *ddl) {
    ScanContext context = ddl_scan_context(ddl);
    SqlLexer lexer = lex_clauses(ddl, &context);
    if (sql_lexer_accept(&lexer, "REMOVE PARTITIONING") || sql_lexer_accept(&lexer, "DISCARD TABLESPACE"))
        return true;
    Token first = sql_lexer_next(&lexer);
    return token_is(first, "PARTITION") || token_is(sql_lexer_peek(&lexer), "PARTITION");
}

/* Quoted and folded; NULL if no name comes next. */
static char *read_column(SqlLexer *lexer) {
    g_autofree char *name = sql_lexer_decode_name(lexer, sql_lexer_next(lexer));
    g_autofree char *quoted = name == NULL ? NULL : quote_name(name);
    return quoted == NULL ? NULL : g_utf8_casefold(quoted, -1);
}

static bool has_column(const Pb__Definition *definition, char *name) {
    Pb__TablePart column = PB__TABLE_PART__INIT;
    column.name = name;
    return name != NULL && definition_find(definition, &column) != NULL;
}

/* Gives the column that the clause takes the values from, and any that it puts them into. */
static void read_move(SqlLexer lexer, char **from, char **to) {
    bool renames = sql_lexer_accept(&lexer, "RENAME COLUMN");
    bool changes = !renames && sql_lexer_accept(&lexer, "CHANGE");
    bool drops = !renames && !changes && sql_lexer_accept(&lexer, "DROP") &&
                 !token_is(sql_lexer_peek(&lexer), "INDEX KEY PRIMARY FOREIGN CONSTRAINT CHECK");
    if (!renames && !changes && !drops)
        return;
    sql_lexer_accept(&lexer, "COLUMN");
    sql_lexer_accept(&lexer, "IF EXISTS");
    *from = read_column(&lexer);
    if (renames)
        sql_lexer_accept(&lexer, "TO");
    if (!drops)
        *to = read_column(&lexer);
}

static int compare_texts(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

char *statement_lineage(const Pb__Ddl *ddl, const Pb__Definition *before, const Pb__Definition *after,
                        bool *resets_values) {
    ScanContext context = ddl_scan_context(ddl);
    SqlLexer lexer = lex_clauses(ddl, &context);
    g_autoptr(GPtrArray) moves = g_ptr_array_new_with_free_func(g_free);
    *resets_values = false;
    do {
        g_autofree char *from = NULL;
        g_autofree char *to = NULL;
        read_move(lexer, &from, &to);
        if (!has_column(before, from) || g_strcmp0(from, to) == 0)
            continue;
        bool stays = has_column(after, from);
        *resets_values |= stays;
        if (to != NULL || stays)
            g_ptr_array_add(moves, g_strconcat(from, ">", to, NULL));
    } while (skip_clause(&lexer));
    g_ptr_array_sort(moves, compare_texts);
    g_ptr_array_add(moves, NULL);
    return g_strjoinv(",", (char **)moves->pdata);
}

/* Where a CREATE TABLE's options begin; 0 if it names a character set among them, or has no columns. */
static size_t find_place_for_collation(const Pb__Ddl *ddl) {
    ScanContext context = ddl_scan_context(ddl);
    SqlLexer lexer = ddl_lex_body(ddl, &context);
    if (ddl->kind != PB__DDL__KIND__CREATE_TABLE || statement_is_like(ddl) ||
        !sql_lexer_accept_symbol(&lexer, '('))
        return 0;
    for (ptrdiff_t depth = 1; depth > 0 && lexer.rest.size > 0;) {
        Token token = sql_lexer_next(&lexer);
        depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
    }
    size_t offset = ddl->text.len - lexer.rest.size;
    return sql_lexer_skip_past(&lexer, "CHARSET CHARACTER CHAR COLLATE").kind == TOKEN_END ? offset : 0;
}

/* A parent without a database would be looked for in the shadow's. */
static void qualify_names(DdlEdit *edit, size_t from, size_t to) {
    for (size_t i = 1; i < edit->ddl->n_names; i++) {
        const Pb__DdlName *name = edit->ddl->names[i];
        g_autofree char *full = span_name(name->database, name->table);
        if (name->offset >= from && name->offset < to)
            ddl_edit_replace(edit, name->offset, name->size, full);
    }
}

Pb__Ddl *statement_for_shadow(const Pb__Ddl *ddl, const char *shadow, const char *collation, GError **error) {
    DdlEdit edit = {.ddl = ddl};
    ddl_edit_replace(&edit, ddl->names[0]->offset, ddl->names[0]->size, shadow);
    size_t offset = find_place_for_collation(ddl);
    qualify_names(&edit, 0, offset);
    if (offset != 0 && collation[0] != '\0') {
        g_autofree char *option = g_strdup_printf(" COLLATE=%s ", collation);
        ddl_edit_replace(&edit, offset, 0, option);
    }
    qualify_names(&edit, offset, SIZE_MAX);
    return ddl_edit_finish(&edit, ddl->database, error);
}

/* Definitions are read in UTC, and spell out what explicit_defaults_for_timestamp would leave to the server.
 */
Pb__Ddl *statement_new(const char *text, uint64_t sql_mode) {
    Pb__Setting explicit_defaults = PB__SETTING__INIT;
    explicit_defaults.name = "explicit_defaults_for_timestamp";
    explicit_defaults.value = 1;
    Pb__Setting *settings[] = {&explicit_defaults};
    Pb__Ddl session = PB__DDL__INIT;
    session.sql_mode = (sql_mode & STRICT_MODES) | NO_AUTO_VALUE_ON_ZERO;
    session.time_zone = "+00:00";
    session.connection_collation = COLLATION_UTF8MB4;
    session.settings = settings;
    session.n_settings = G_N_ELEMENTS(settings);
    return ddl_without_key_checks(ddl_in_session_of(&session, slice_of_text(text)));
}
