#include "appliance/rules/view_names.h"

#include "appliance/rules/ddl_text.h"

#define ENDS_FROM "WHERE GROUP HAVING ORDER LIMIT WINDOW UNION EXCEPT INTERSECT"
#define IS_NO_ALIAS                                                                                          \
    ENDS_FROM " JOIN STRAIGHT_JOIN INNER LEFT RIGHT CROSS NATURAL ON USING WITH USE FORCE IGNORE LOCK "      \
              "OFFSET FETCH"

enum {
    PARTS_MAX = 3
};

/* The inside of one pair of parentheses. */
typedef struct {
    bool is_query; /* Otherwise a FROM is a function's, as in EXTRACT(DAY FROM d). */
    bool in_with;
    bool in_from;
    bool expects_table;
    bool expects_sequence;
} Level;

typedef struct {
    const Pb__Ddl *ddl;
    SqlLexer lexer;
    Token previous;
    GArray *levels;
    GHashTable *common_tables; /* What a WITH has named, in lower case. */
    GArray *names;
} Walk;

static Level *level_of(const Walk *walk) {
    return &g_array_index(walk->levels, Level, walk->levels->len - 1);
}

static void clear_name(void *element) {
    ViewName *name = element;
    g_free(name->database);
    g_free(name->name);
}

static void add_name(Walk *walk, ViewName name, const Token *parts, size_t count) {
    Token last = parts[count - 1];
    name.database = count > 1 ? sql_lexer_decode_name(&walk->lexer, parts[0]) : g_strdup(walk->ddl->database);
    name.name = sql_lexer_decode_name(&walk->lexer, last);
    name.offset = (size_t)(parts[0].text.data - walk->ddl->text.data);
    name.size = (size_t)(last.text.data - parts[0].text.data) + last.text.size;
    if (name.database == NULL || name.name == NULL)
        clear_name(&name);
    else
        g_array_append_val(walk->names, name);
}

static char *lower_name(const Walk *walk, Token token) {
    g_autofree char *name = sql_lexer_decode_name(&walk->lexer, token);
    return g_utf8_strdown(name == NULL ? "" : name, -1);
}

static void read_table(Walk *walk, const Token *parts, size_t count) {
    Token next = sql_lexer_peek(&walk->lexer);
    g_autofree char *lower = lower_name(walk, parts[0]);
    bool is_other = token_is(parts[0], "DUAL") || g_hash_table_contains(walk->common_tables, lower);
    if (token_is_symbol(next, '(') || (count == 1 && is_other))
        return;
    bool has_alias = token_is_name(next) && !token_is(next, IS_NO_ALIAS);
    add_name(walk, (ViewName){.kind = VIEW_TABLE, .lacks_alias = !has_alias}, parts, MIN(count, 2));
}

static void read_name(Walk *walk, Token first) {
    Token parts[PARTS_MAX] = {first};
    size_t count = 1;
    while (count < PARTS_MAX && sql_lexer_accept_symbol(&walk->lexer, '.'))
        parts[count++] = sql_lexer_next(&walk->lexer);
    Level *level = level_of(walk);
    bool is_call = token_is_symbol(sql_lexer_peek(&walk->lexer), '(');
    if (level->in_with &&
        (token_is(walk->previous, "WITH RECURSIVE") || token_is_symbol(walk->previous, ',')))
        g_hash_table_add(walk->common_tables, lower_name(walk, first));
    else if (level->expects_table)
        read_table(walk, parts, count);
    else if (level->expects_sequence)
        add_name(walk, (ViewName){.kind = VIEW_TABLE}, parts, MIN(count, 2));
    else if (count == PARTS_MAX)
        add_name(walk, (ViewName){.kind = VIEW_QUALIFIER}, parts, 2);
    else if (is_call && (count == 2 || first.kind == TOKEN_QUOTED_NAME))
        add_name(walk, (ViewName){.kind = VIEW_FUNCTION}, parts, count);
    level->expects_table = false;
    level->expects_sequence = false;
}

static void open_level(Walk *walk) {
    bool holds_tables = level_of(walk)->expects_table;
    level_of(walk)->expects_table = false;
    Level inner = {.in_from = holds_tables,
                   .expects_table = holds_tables,
                   .expects_sequence =
                       walk->ddl->from_mariadb && token_is(walk->previous, "NEXTVAL LASTVAL SETVAL")};
    g_array_append_val(walk->levels, inner);
}

/* Returns whether it was a keyword that matters. One after FOR belongs to an index hint. */
static bool read_keyword(Walk *walk, Token token) {
    Level *level = level_of(walk);
    if (token_is(walk->previous, "FOR") && !level->expects_sequence)
        return true;
    if (token_is(token, "SELECT VALUES WITH"))
        *level = (Level){.is_query = true, .in_with = token_is(token, "WITH")};
    else if (token_is(token, ENDS_FROM))
        *level = (Level){.is_query = level->is_query};
    else if (token_is(token, "FROM") && level->is_query && !level->in_from)
        *level = (Level){.is_query = true, .in_from = true, .expects_table = true};
    else if (token_is(token, "JOIN STRAIGHT_JOIN"))
        level->expects_table = level->in_from;
    else if (token_is(token, "TABLE") || (token_is(token, "FOR") && token_is(walk->previous, "VALUE")))
        *level = (Level){.is_query = level->is_query, .in_from = level->in_from, .expects_sequence = true};
    else
        return token_is(token, "LATERAL RECURSIVE");
    return true;
}

static void read_token(Walk *walk, Token token) {
    if (token_is_symbol(token, '('))
        open_level(walk);
    else if (token_is_symbol(token, ')') && walk->levels->len > 1)
        g_array_set_size(walk->levels, walk->levels->len - 1);
    else if (token_is_symbol(token, ','))
        level_of(walk)->expects_table = level_of(walk)->in_from;
    else if (token_is_name(token) && !read_keyword(walk, token))
        read_name(walk, token);
}

GArray *view_names(const Pb__Ddl *ddl) {
    GArray *names = g_array_new(false, false, sizeof(ViewName));
    g_array_set_clear_func(names, clear_name);
    if (ddl->kind != PB__DDL__KIND__VIEW)
        return names;
    ScanContext context = ddl_scan_context(ddl);
    g_autoptr(GArray) levels = g_array_new(false, true, sizeof(Level));
    g_array_set_size(levels, 1);
    g_autoptr(GHashTable) common_tables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Walk walk = {.ddl = ddl,
                 .lexer = ddl_lex_body(ddl, &context),
                 .levels = levels,
                 .common_tables = common_tables,
                 .names = names};
    sql_lexer_skip_past(&walk.lexer, "AS");
    for (Token token = sql_lexer_next(&walk.lexer); token.kind != TOKEN_END;
         token = sql_lexer_next(&walk.lexer)) {
        read_token(&walk, token);
        walk.previous = token;
    }
    return names;
}
