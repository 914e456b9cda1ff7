/* Tells the kind of a statement from its first words. */
#include "appliance/sources/mysql/ddl_scan.h"

#define OBJECT_MODIFIERS                                                                                     \
    "ONLINE OFFLINE IGNORE UNIQUE FULLTEXT SPATIAL VECTOR AGGREGATE JSON RELATIONAL DUALITY"
#define DML_MODIFIERS "LOW_PRIORITY HIGH_PRIORITY DELAYED QUICK IGNORE"
#define DML_VERBS "INSERT REPLACE UPDATE DELETE LOAD SELECT DO CALL WITH"
#define DATABASE_OPTIONS "DEFAULT CHARACTER CHAR CHARSET COLLATE COMMENT ENCRYPTION READ"

enum {
    COLLATION_UTF8MB4 = 45
};

typedef enum {
    VERB_CREATE,
    VERB_ALTER,
    VERB_DROP,
} Verb;

static StatementKind kind_if(bool is_readable, StatementKind kind) {
    return is_readable ? kind : STATEMENT_UNKNOWN;
}

static bool ends_statement(Token token) {
    return token.kind == TOKEN_END || token_is_symbol(token, ';');
}

static void skip_all(SqlLexer *lexer, const char *choices) {
    while (token_is(sql_lexer_peek(lexer), choices))
        sql_lexer_next(lexer);
}

static void skip_existence_test(SqlLexer *lexer) {
    if (!sql_lexer_accept(lexer, "IF EXISTS"))
        sql_lexer_accept(lexer, "IF NOT EXISTS");
}

/* For a name that the server spelled itself: it does so in UTF-8, yet logs the client's character set. */
static void switch_to_utf8(SqlLexer *lexer) {
    lexer->charset = charset_of_collation(COLLATION_UTF8MB4);
}

static StatementKind scan_savepoint(Scan *scan, StatementKind kind) {
    switch_to_utf8(&scan->lexer);
    Token name = sql_lexer_next(&scan->lexer);
    if (token_is(name, "SAVEPOINT") && !ends_statement(sql_lexer_peek(&scan->lexer)))
        name = sql_lexer_next(&scan->lexer);
    scan->out->label = sql_lexer_decode_name(&scan->lexer, name);
    return kind_if(scan->out->label != NULL, kind);
}

static StatementKind scan_rollback(Scan *scan) {
    sql_lexer_accept(&scan->lexer, "WORK");
    return sql_lexer_accept(&scan->lexer, "TO") ? scan_savepoint(scan, STATEMENT_ROLLBACK_TO)
                                                : STATEMENT_ROLLBACK;
}

static bool scan_xid(Scan *scan) {
    Token token = sql_lexer_next(&scan->lexer);
    Slice xid = slice_of(token.text.data, 0);
    while (!ends_statement(token) && !token_is(token, "ONE JOIN RESUME SUSPEND")) {
        xid.size = (size_t)(token.text.data - xid.data) + token.text.size;
        token = sql_lexer_next(&scan->lexer);
    }
    if (xid.size == 0)
        return false;
    scan->out->label = g_strndup((const char *)xid.data, xid.size);
    return true;
}

static StatementKind scan_xa(Scan *scan) {
    Token verb = sql_lexer_next(&scan->lexer);
    if (token_is(verb, "START BEGIN"))
        return kind_if(scan_xid(scan), STATEMENT_XA_START);
    if (token_is(verb, "END"))
        return kind_if(scan_xid(scan), STATEMENT_XA_END);
    if (token_is(verb, "COMMIT"))
        return kind_if(scan_xid(scan), STATEMENT_XA_COMMIT);
    return kind_if(token_is(verb, "ROLLBACK") && scan_xid(scan), STATEMENT_XA_ROLLBACK);
}

/* Whether only one table is listed from here up to the first of `enders`. */
static bool lists_one_table(SqlLexer lexer, const char *enders) {
    for (;;) {
        Token token = sql_lexer_next(&lexer);
        if (ends_statement(token) || token_is(token, enders))
            return true;
        if (token_is_symbol(token, ',') || token_is(token, "JOIN STRAIGHT_JOIN USING"))
            return false;
    }
}

static bool find_changed_table(SqlLexer *lexer, Token verb) {
    skip_all(lexer, DML_MODIFIERS);
    if (token_is(verb, "INSERT REPLACE")) {
        sql_lexer_accept(lexer, "INTO");
        return true;
    }
    if (token_is(verb, "UPDATE"))
        return lists_one_table(*lexer, "SET");
    if (token_is(verb, "DELETE"))
        return (sql_lexer_accept(lexer, "FROM") || sql_lexer_accept(lexer, "HISTORY FROM")) &&
               lists_one_table(*lexer, "WHERE ORDER LIMIT RETURNING");
    return token_is(verb, "LOAD") && sql_lexer_skip_past(lexer, "TABLE").kind != TOKEN_END;
}

static StatementKind scan_dml(Scan *scan, Token verb) {
    if (find_changed_table(&scan->lexer, verb))
        scan_name(scan, NAME_SUBJECT);
    return STATEMENT_DML;
}

static void skip_account(SqlLexer *lexer) {
    sql_lexer_next(lexer);
    if (sql_lexer_accept_symbol(lexer, '(')) /* CURRENT_USER() */
        sql_lexer_accept_symbol(lexer, ')');
    else if (sql_lexer_accept_symbol(lexer, '@') || sql_lexer_peek(lexer).kind == TOKEN_AT_WORD)
        sql_lexer_next(lexer);
}

/* One of the things that may stand between the verb and the type of object. */
static bool skip_modifier(SqlLexer *lexer) {
    if (sql_lexer_accept(lexer, "DEFINER")) {
        sql_lexer_accept_symbol(lexer, '=');
        skip_account(lexer);
        return true;
    }
    if (sql_lexer_accept(lexer, "ALGORITHM") || sql_lexer_accept(lexer, "SQL SECURITY")) {
        sql_lexer_accept_symbol(lexer, '=');
        sql_lexer_next(lexer);
        return true;
    }
    return sql_lexer_accept(lexer, "OR REPLACE") || sql_lexer_accept_any(lexer, OBJECT_MODIFIERS);
}

/* Some option words are not reserved, so a database may be called "comment": then an option follows. */
static bool alter_names_database(SqlLexer lexer) {
    if (!sql_lexer_accept_any(&lexer, "CHARSET COMMENT ENCRYPTION"))
        return !sql_lexer_accept_any(&lexer, DATABASE_OPTIONS);
    return sql_lexer_accept_any(&lexer, DATABASE_OPTIONS) && !ends_statement(sql_lexer_next(&lexer));
}

static StatementKind scan_database(Scan *scan, Verb verb) {
    if (verb != VERB_ALTER)
        return kind_if(scan_database_name(scan),
                       verb == VERB_CREATE ? STATEMENT_CREATE_DATABASE : STATEMENT_DROP_DATABASE);
    if (alter_names_database(scan->lexer))
        return kind_if(scan_database_name(scan), STATEMENT_ALTER_DATABASE);
    scan_add_default_database(scan);
    return STATEMENT_ALTER_DATABASE;
}

static StatementKind scan_table(Scan *scan, Verb verb) {
    if (verb == VERB_DROP)
        return kind_if(scan_name_list(scan, NAME_SUBJECT), STATEMENT_DROP_TABLE);
    return verb == VERB_CREATE ? scan_create_table(scan) : scan_alter_table(scan);
}

static StatementKind scan_index(Scan *scan) {
    sql_lexer_skip_past(&scan->lexer, "ON");
    return kind_if(scan_name(scan, NAME_SUBJECT), STATEMENT_ALTER_TABLE);
}

static StatementKind scan_view(Scan *scan, Verb verb) {
    if (verb != VERB_DROP && !scan->lexer.context->is_mariadb)
        switch_to_utf8(&scan->lexer);
    return kind_if(scan_name_list(scan, NAME_SUBJECT), STATEMENT_VIEW);
}

static StatementKind scan_routine(Scan *scan, Verb verb) {
    if (verb == VERB_CREATE && !scan->lexer.context->is_mariadb)
        switch_to_utf8(&scan->lexer);
    if (!scan_name(scan, NAME_SUBJECT))
        return STATEMENT_UNKNOWN;
    /* A loadable function has no parameter list and belongs to no database. */
    bool has_database = g_array_index(scan->out->names, ScannedName, 0).database[0] != '\0';
    bool is_loadable = verb == VERB_DROP ? !has_database : sql_lexer_accept(&scan->lexer, "RETURNS");
    return is_loadable ? STATEMENT_IGNORED : STATEMENT_ROUTINE;
}

static StatementKind scan_event(Scan *scan, Verb verb) {
    if (!scan_name(scan, NAME_SUBJECT))
        return STATEMENT_UNKNOWN;
    if (verb != VERB_ALTER || !token_is(sql_lexer_skip_past(&scan->lexer, "RENAME DO"), "RENAME"))
        return STATEMENT_EVENT;
    return kind_if(sql_lexer_accept(&scan->lexer, "TO") && scan_name(scan, NAME_NEW), STATEMENT_EVENT);
}

static StatementKind scan_object(Scan *scan, Verb verb) {
    SqlLexer *lexer = &scan->lexer;
    while (skip_modifier(lexer))
        continue;
    Token object = sql_lexer_next(lexer);
    if (token_is(object, "PACKAGE"))
        sql_lexer_accept(lexer, "BODY");
    skip_existence_test(lexer);
    if (token_is(object, "TABLE TABLES SEQUENCE"))
        return scan_table(scan, verb);
    if (token_is(object, "INDEX"))
        return scan_index(scan);
    if (token_is(object, "DATABASE SCHEMA"))
        return scan_database(scan, verb);
    if (token_is(object, "VIEW"))
        return scan_view(scan, verb);
    if (token_is(object, "PROCEDURE FUNCTION PACKAGE LIBRARY"))
        return scan_routine(scan, verb);
    if (token_is(object, "TRIGGER"))
        return kind_if(scan_name(scan, NAME_SUBJECT), STATEMENT_TRIGGER);
    if (token_is(object, "EVENT"))
        return scan_event(scan, verb);
    return kind_if(token_is(object, "TEMPORARY USER ROLE SERVER INSTANCE RESOURCE"), STATEMENT_IGNORED);
}

static StatementKind scan_rename(Scan *scan) {
    if (!sql_lexer_accept_any(&scan->lexer, "TABLE TABLES"))
        return kind_if(sql_lexer_accept(&scan->lexer, "USER"), STATEMENT_IGNORED);
    skip_existence_test(&scan->lexer);
    do {
        if (!scan_name(scan, NAME_SUBJECT))
            return STATEMENT_UNKNOWN;
        sql_lexer_skip_past(&scan->lexer, "TO"); /* WAIT n may come first. */
        if (!scan_name(scan, NAME_NEW))
            return STATEMENT_UNKNOWN;
    } while (sql_lexer_accept_symbol(&scan->lexer, ','));
    return STATEMENT_RENAME_TABLE;
}

static StatementKind scan_truncate(Scan *scan) {
    sql_lexer_accept(&scan->lexer, "TABLE");
    return kind_if(scan_name(scan, NAME_SUBJECT), STATEMENT_TRUNCATE_TABLE);
}

/* MariaDB's ANALYZE UPDATE runs the update. */
static StatementKind scan_analyze(Scan *scan) {
    Token subject = sql_lexer_skip_past(&scan->lexer, "TABLE TABLES " DML_VERBS);
    return token_is(subject, DML_VERBS) ? scan_dml(scan, subject) : STATEMENT_IGNORED;
}

static StatementKind scan_transaction_control(Scan *scan, Token verb) {
    SqlLexer *lexer = &scan->lexer;
    if (token_is(verb, "BEGIN")) { /* With more after it, it opens a compound statement. */
        sql_lexer_accept(lexer, "WORK");
        return kind_if(ends_statement(sql_lexer_next(lexer)), STATEMENT_BEGIN);
    }
    if (token_is(verb, "START"))
        return kind_if(sql_lexer_accept(lexer, "TRANSACTION"), STATEMENT_BEGIN);
    if (token_is(verb, "COMMIT"))
        return STATEMENT_COMMIT;
    if (token_is(verb, "ROLLBACK"))
        return scan_rollback(scan);
    if (token_is(verb, "SAVEPOINT"))
        return scan_savepoint(scan, STATEMENT_SAVEPOINT);
    if (token_is(verb, "RELEASE"))
        return scan_savepoint(scan, STATEMENT_RELEASE_SAVEPOINT);
    return scan_xa(scan);
}

static StatementKind scan_statement(Scan *scan) {
    SqlLexer *lexer = &scan->lexer;
    Token verb = sql_lexer_next(lexer);
    while (token_is(verb, "SET") && sql_lexer_accept(lexer, "STATEMENT")) {
        if (sql_lexer_skip_past(lexer, "FOR").kind == TOKEN_END)
            return STATEMENT_UNKNOWN;
        verb = sql_lexer_next(lexer);
    }
    if (token_is(verb, "BEGIN COMMIT ROLLBACK SAVEPOINT RELEASE XA START"))
        return scan_transaction_control(scan, verb);
    if (token_is(verb, "CREATE"))
        return scan_object(scan, VERB_CREATE);
    if (token_is(verb, "ALTER"))
        return scan_object(scan, VERB_ALTER);
    if (token_is(verb, "DROP"))
        return scan_object(scan, VERB_DROP);
    if (token_is(verb, "RENAME"))
        return scan_rename(scan);
    if (token_is(verb, "TRUNCATE"))
        return scan_truncate(scan);
    if (token_is(verb, DML_VERBS) || token_is_symbol(verb, '('))
        return scan_dml(scan, verb);
    if (token_is(verb, "ANALYZE"))
        return scan_analyze(scan);
    if (token_is(verb, "SET"))
        return kind_if(sql_lexer_accept_any(lexer, "PASSWORD ROLE") ||
                           sql_lexer_accept(lexer, "DEFAULT ROLE"),
                       STATEMENT_IGNORED);
    return kind_if(ends_statement(verb) ||
                       token_is(verb, "GRANT REVOKE FLUSH OPTIMIZE REPAIR INSTALL UNINSTALL"),
                   STATEMENT_IGNORED);
}

static size_t size_before(Slice text, const uint8_t *cut) {
    size_t size = (size_t)(cut - text.data);
    while (size > 0 && g_ascii_isspace(text.data[size - 1]))
        size--;
    return size;
}

static size_t runnable_size(Slice text, const ScanContext *context, StatementKind kind) {
    if (text.size == 0 || (kind != STATEMENT_CREATE_TABLE && memchr(text.data, ';', text.size) == NULL))
        return text.size;
    SqlLexer lexer = sql_lexer_start(text, context);
    const uint8_t *cut = NULL;
    for (Token token = sql_lexer_next(&lexer); token.kind != TOKEN_END; token = sql_lexer_next(&lexer)) {
        bool is_surplus =
            token_is_symbol(token, ';') || (kind == STATEMENT_CREATE_TABLE && token_is(token, "START") &&
                                            sql_lexer_accept(&lexer, "TRANSACTION"));
        if (!is_surplus || lexer.in_versioned_comment)
            cut = NULL;
        else if (cut == NULL)
            cut = token.text.data;
    }
    return cut != NULL ? size_before(text, cut) : text.size;
}

void ddl_scan(Slice text, const ScanContext *context, ScannedStatement *out) {
    *out = (ScannedStatement){0};
    Scan scan = {.text = text, .lexer = sql_lexer_start(text, context), .out = out};
    StatementKind kind = scan_statement(&scan);
    if (kind == STATEMENT_UNKNOWN || kind == STATEMENT_IGNORED)
        scanned_statement_clear(out);
    if (kind < STATEMENT_BEGIN || kind > STATEMENT_XA_ROLLBACK)
        scan_names(&scan);
    out->kind = kind;
    out->size = runnable_size(text, context, kind);
}

void scanned_statement_clear(ScannedStatement *statement) {
    if (statement->names != NULL)
        g_array_unref(statement->names);
    g_free(statement->label);
    *statement = (ScannedStatement){0};
}
