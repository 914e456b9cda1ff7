/* Looks through the body of a CREATE or ALTER TABLE. It can do without a grammar because the words that
 * bring in another table (REFERENCES, RENAME, TABLE, UNION, SELECT) are reserved. */
#include "appliance/sources/mysql/ddl_scan.h"

#define INDEX_NAME_FOLLOWS "KEY INDEX UNIQUE FULLTEXT SPATIAL EXISTS"

typedef struct {
    Scan *scan;
    SqlLexer *lexer;
    bool is_alter;
    Token previous;
    ptrdiff_t depth;
    bool has_query;
    guint final_name; /* The index of the name that the table ends up with. */
    bool at_clause_start;
    bool clause_could_move; /* In a CHANGE or MODIFY that has not been counted yet. */
    unsigned renamed_columns;
    unsigned moved_columns;
    bool clause_adds;
    bool clause_adds_default;
    bool adds;
    bool drops;
} TableBody;

static ScannedName *name_at(const TableBody *body, guint index) {
    return &g_array_index(body->scan->out->names, ScannedName, index);
}

static bool read_union(TableBody *body) {
    sql_lexer_accept_symbol(body->lexer, '=');
    if (!sql_lexer_accept_symbol(body->lexer, '('))
        return true;
    body->depth++;
    body->scan->out->has_references = true;
    return token_is_symbol(sql_lexer_peek(body->lexer), ')') || scan_name_list(body->scan, NAME_MENTIONED);
}

/* Tells NEXTVAL(s) from an index named nextval, and from a prefix of a column with that name. */
static bool at_sequence_call(const TableBody *body, Token token) {
    if (!token_is(token, "NEXTVAL LASTVAL SETVAL") || token_is(body->previous, INDEX_NAME_FOLLOWS))
        return false;
    SqlLexer ahead = *body->lexer;
    return sql_lexer_accept_symbol(&ahead, '(') && !token_is_digits(sql_lexer_next(&ahead));
}

static bool accept_sequence_suffix(SqlLexer *lexer) {
    SqlLexer ahead = *lexer;
    if (!sql_lexer_accept_symbol(&ahead, '.'))
        return false;
    Token suffix = sql_lexer_next(&ahead);
    if (suffix.kind == TOKEN_DOTTED_NAME)
        suffix.kind = TOKEN_WORD;
    if (!token_is(suffix, "NEXTVAL CURRVAL"))
        return false;
    *lexer = ahead;
    return true;
}

/* s.NEXTVAL and db.s.NEXTVAL, as written under sql_mode=ORACLE. */
static bool read_oracle_sequence(TableBody *body, Token first) {
    if (accept_sequence_suffix(body->lexer))
        return scan_add_name(body->scan, NAME_MENTIONED, (Token){.kind = TOKEN_END}, first);
    SqlLexer ahead = *body->lexer;
    if (!sql_lexer_accept_symbol(&ahead, '.'))
        return true;
    Token second = sql_lexer_next(&ahead);
    if (!accept_sequence_suffix(&ahead))
        return true;
    *body->lexer = ahead;
    return scan_add_name(body->scan, NAME_MENTIONED, first, second);
}

static bool read_sequence_use(TableBody *body, Token token) {
    if (token_is(token, "NEXT PREVIOUS") && sql_lexer_accept(body->lexer, "VALUE FOR"))
        return scan_name(body->scan, NAME_MENTIONED);
    if (at_sequence_call(body, token)) {
        sql_lexer_next(body->lexer);
        body->depth++;
        return scan_name(body->scan, NAME_MENTIONED);
    }
    return !token_is_name(token) || read_oracle_sequence(body, token);
}

static bool read_rename(TableBody *body) {
    if (sql_lexer_accept(body->lexer, "COLUMN")) {
        body->renamed_columns++;
        return true;
    }
    if (sql_lexer_accept_any(body->lexer, "INDEX KEY"))
        return true;
    if (!sql_lexer_accept_any(body->lexer, "TO AS"))
        sql_lexer_accept_symbol(body->lexer, '=');
    if (body->final_name != 0) /* Of several, only the last takes effect. */
        name_at(body, body->final_name)->role = NAME_MENTIONED;
    body->final_name = body->scan->out->names->len;
    return scan_name(body->scan, NAME_NEW);
}

static void read_change(TableBody *body) {
    sql_lexer_accept(body->lexer, "COLUMN");
    sql_lexer_accept(body->lexer, "IF EXISTS");
    g_autofree char *old_name = sql_lexer_decode_name(body->lexer, sql_lexer_next(body->lexer));
    g_autofree char *new_name = sql_lexer_decode_name(body->lexer, sql_lexer_peek(body->lexer));
    if (g_strcmp0(old_name, new_name) == 0)
        body->clause_could_move = true;
    else
        body->renamed_columns++;
}

static bool read_alter_token(TableBody *body, Token token) {
    bool at_clause_start = body->at_clause_start;
    body->at_clause_start = token_is_symbol(token, ',');
    if (token_is(token, "RENAME"))
        return read_rename(body);
    if (token_is(token, "TABLE")) { /* EXCHANGE ... WITH TABLE, CONVERT ... TO TABLE or CONVERT TABLE */
        body->scan->out->may_swap_data |= token_is(body->previous, "WITH");
        return scan_name(body->scan, NAME_SUBJECT);
    }
    if (at_clause_start) {
        body->clause_adds = token_is(token, "ADD");
        body->clause_adds_default = false;
        body->adds |= body->clause_adds;
        body->drops |= token_is(token, "DROP");
        body->clause_could_move = token_is(token, "MODIFY");
        if (token_is(token, "CHANGE"))
            read_change(body);
    } else if (body->clause_could_move && token_is(token, "FIRST AFTER")) {
        body->moved_columns++;
        body->clause_could_move = false;
    }
    return true;
}

/* A partition's VALUES is followed by LESS or IN. */
static bool starts_query(const TableBody *body, Token token) {
    if (!token_is(token, "VALUES"))
        return token_is(token, "SELECT TABLE");
    Token next = sql_lexer_peek(body->lexer);
    return token_is(next, "ROW") || token_is_symbol(next, '(');
}

static bool is_unrepeatable(const TableBody *body, Token token) {
    Token next = sql_lexer_peek(body->lexer);
    if (token_is(token, "CURRENT_USER CURRENT_ROLE") || (token_is(token, "NEXT") && token_is(next, "VALUE")))
        return true;
    return token_is(token, "UUID UUID_SHORT SYS_GUID RAND RANDOM_BYTES SYSDATE NEXTVAL CONNECTION_ID USER") &&
           token_is_symbol(next, '(') && !token_is(body->previous, INDEX_NAME_FOLLOWS);
}

static bool read_token(TableBody *body, Token token) {
    ScannedStatement *out = body->scan->out;
    body->depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
    body->has_query = !body->is_alter && starts_query(body, token);
    out->names_constraint |= token_is(token, "CONSTRAINT CHECK REFERENCES");
    body->clause_adds_default |= body->clause_adds && token_is(token, "DEFAULT");
    out->fills_unlogged_values |= body->clause_adds_default && is_unrepeatable(body, token);
    if (token_is(token, "REFERENCES")) {
        out->has_references = true;
        return scan_unresolved_name(body->scan, NAME_MENTIONED);
    }
    if (token_is(token, "UNION"))
        return read_union(body);
    if (body->lexer->context->is_mariadb && !read_sequence_use(body, token))
        return false;
    return !body->is_alter || body->depth != 0 || read_alter_token(body, token);
}

static bool read_body(TableBody *body) {
    while (!body->has_query) {
        Token token = sql_lexer_next(body->lexer);
        if (token.kind == TOKEN_END)
            break;
        if (!read_token(body, token))
            return false;
        body->previous = token;
    }
    /* A parent without a qualifier is looked for beside the child, where the child ends up. */
    scan_resolve_names(body->scan, name_at(body, body->final_name)->database);
    return true;
}

static bool accept_like(SqlLexer *lexer) {
    SqlLexer ahead = *lexer;
    sql_lexer_accept_symbol(&ahead, '(');
    if (!sql_lexer_accept(&ahead, "LIKE"))
        return false;
    *lexer = ahead;
    return true;
}

StatementKind scan_create_table(Scan *scan) {
    if (!scan_name(scan, NAME_SUBJECT))
        return STATEMENT_UNKNOWN;
    if (accept_like(&scan->lexer))
        return scan_name(scan, NAME_MENTIONED) ? STATEMENT_CREATE_TABLE : STATEMENT_UNKNOWN;
    TableBody body = {.scan = scan, .lexer = &scan->lexer};
    if (!read_body(&body))
        return STATEMENT_UNKNOWN;
    return body.has_query ? STATEMENT_DML : STATEMENT_CREATE_TABLE;
}

static void skip_lock_wait(SqlLexer *lexer) {
    if (!sql_lexer_accept_any(lexer, "WAIT NOWAIT"))
        return;
    while (token_is_digits(sql_lexer_peek(lexer)) || token_is_symbol(sql_lexer_peek(lexer), '.'))
        sql_lexer_next(lexer);
}

StatementKind scan_alter_table(Scan *scan) {
    if (!scan_name(scan, NAME_SUBJECT))
        return STATEMENT_UNKNOWN;
    skip_lock_wait(&scan->lexer);
    TableBody body = {.scan = scan, .lexer = &scan->lexer, .is_alter = true, .at_clause_start = true};
    if (!read_body(&body))
        return STATEMENT_UNKNOWN;
    /* "DROP a, CHANGE b a, ADD b" also keeps the definition and shifts the data each time it runs. */
    bool shifts_columns = body.renamed_columns > 0 && body.adds && body.drops;
    scan->out->may_swap_data |= shifts_columns || body.renamed_columns + body.moved_columns > 1;
    return STATEMENT_ALTER_TABLE;
}
