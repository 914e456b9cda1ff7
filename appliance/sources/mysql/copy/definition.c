#include "appliance/sources/mysql/copy/definition.h"

#include "appliance/sources/mysql/copy/call_defaults.h"
#include "appliance/sources/mysql/sql_lexer.h"
#include "proto/span.h"

static StatementKind expected_kind(ObjectType type) {
    switch (type) {
    case OBJECT_DATABASE:
        return STATEMENT_CREATE_DATABASE;
    case OBJECT_SEQUENCE:
    case OBJECT_TABLE:
        return STATEMENT_CREATE_TABLE;
    case OBJECT_VIEW:
        return STATEMENT_VIEW;
    default:
        return STATEMENT_ROUTINE;
    }
}

static void set_session(const SchemaObject *object, QueryEvent *statement) {
    g_strlcpy(statement->database, object->database, sizeof statement->database);
    g_strlcpy(statement->time_zone, "+00:00", sizeof statement->time_zone);
    statement->time_us = g_get_real_time();
    statement->settings[0] = (QuerySetting){"foreign_key_checks", 0};
    statement->settings[1] = (QuerySetting){"explicit_defaults_for_timestamp", 1};
    statement->setting_count = 2;
}

static void note_mentioned(SchemaObject *object, GArray *names) {
    for (guint i = 0; i < names->len; i++) {
        const ScannedName *name = &g_array_index(names, ScannedName, i);
        if (name->role == NAME_MENTIONED)
            g_ptr_array_add(object->uses, span_name(name->database, name->table));
    }
}

static void note_use(SchemaObject *object, const SqlLexer *lexer, Token qualifier, Token token) {
    g_autofree char *database =
        qualifier.kind == TOKEN_END ? g_strdup(object->database) : sql_lexer_decode_name(lexer, qualifier);
    g_autofree char *name = sql_lexer_decode_name(lexer, token);
    if (database != NULL && name != NULL)
        g_ptr_array_add(object->uses, span_name(database, name));
}

/* The server prints a view with each table's database before its name. A function may come without. */
static void note_read_by_view(SchemaObject *object, Slice text, const ScanContext *context) {
    SqlLexer lexer = sql_lexer_start(text, context);
    sql_lexer_skip_past(&lexer, "AS");
    for (Token first = sql_lexer_next(&lexer); first.kind != TOKEN_END; first = sql_lexer_next(&lexer)) {
        if (first.kind != TOKEN_QUOTED_NAME)
            continue;
        if (sql_lexer_accept_symbol(&lexer, '.'))
            note_use(object, &lexer, first, sql_lexer_next(&lexer));
        else if (token_is_symbol(sql_lexer_peek(&lexer), '('))
            note_use(object, &lexer, (Token){.kind = TOKEN_END}, first);
    }
}

static bool has_mark_in_members(SqlLexer *lexer) {
    Token token;
    do {
        token = sql_lexer_next(lexer);
        if (token.kind == TOKEN_STRING && memchr(token.text.data, '?', token.text.size) != NULL)
            return true;
    } while (token.kind == TOKEN_STRING || token_is_symbol(token, ','));
    return false;
}

/* Both servers print a member's four-byte characters as question marks. */
static bool has_doubtful_members(Slice text, const ScanContext *context) {
    if (memchr(text.data, '?', text.size) == NULL)
        return false;
    SqlLexer lexer = sql_lexer_start(text, context);
    for (Token token = sql_lexer_next(&lexer); token.kind != TOKEN_END; token = sql_lexer_next(&lexer)) {
        if (token_is(token, "ENUM SET") && sql_lexer_accept_symbol(&lexer, '(') &&
            has_mark_in_members(&lexer))
            return true;
    }
    return false;
}

bool definition_set(SchemaObject *object, QueryEvent *statement, bool is_mariadb, uint32_t server_version,
                    GError **error) {
    set_session(object, statement);
    /* The scanner expects MySQL to spell these names in UTF-8, as in its binlog. Here they are as MariaDB's.
     */
    bool has_own_charset = object->type > OBJECT_TABLE;
    ScanContext context = {
        .database = object->database,
        .charset = charset_of_collation(statement->client_collation),
        .sql_mode = statement->sql_mode,
        .server_version = server_version,
        .is_mariadb = is_mariadb || has_own_charset,
    };
    g_auto(Buffer) portable = {0};
    if (is_mariadb && object->type == OBJECT_TABLE && context.charset != NULL) {
        call_defaults_enclose(statement->text, &context, &portable);
        statement->text = buffer_slice(&portable);
    }
    g_auto(ScannedStatement) scanned = {0};
    if (context.charset != NULL)
        ddl_scan(statement->text, &context, &scanned);
    if (scanned.kind != expected_kind(object->type))
        return fail(error, "ringfeed cannot place the statement that SHOW CREATE gives for it\n"
                           "hint: Create it again from a UTF-8 client, or upgrade ringfeed.");
    note_mentioned(object, scanned.names);
    object->has_doubtful_members =
        object->type == OBJECT_TABLE && has_doubtful_members(statement->text, &context);
    if (object->type == OBJECT_VIEW)
        note_read_by_view(object, statement->text, &context);
    Pb__Ddl ddl = PB__DDL__INIT;
    ddl.from_mariadb = is_mariadb;
    g_auto(Buffer) packed = {0};
    query_event_pack_ddl(statement, &scanned, ddl, &packed);
    object->ddl = pb__ddl__unpack(NULL, packed.size, packed.data);
    return true;
}
