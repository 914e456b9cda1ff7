#include "appliance/rules/ddl_events.h"

#include "appliance/rules/ddl_text.h"

#define INDEX_WORDS "INDEX KEY UNIQUE FULLTEXT SPATIAL"
#define PARTITION_VERBS "COALESCE REBUILD ANALYZE CHECK OPTIMIZE REPAIR DISCARD IMPORT"

/* The first that a clause starts with decides. */
static const struct {
    const char *words;
    EventKind kind;
} openings[] = {
    {"ADD PARTITION", EVENT_ADD_PARTITION},
    {"DROP PARTITION", EVENT_DROP_PARTITION},
    {"TRUNCATE PARTITION", EVENT_TRUNCATE_PARTITION},
    {"EXCHANGE PARTITION", EVENT_EXCHANGE_PARTITION},
    {"REORGANIZE PARTITION", EVENT_REORGANIZE_PARTITION},
    {"PARTITION BY", EVENT_PARTITION_BY},
    {"REMOVE PARTITIONING", EVENT_REMOVE_PARTITIONING},
    {"DROP PRIMARY", EVENT_DROP_PRIMARY_KEY},
    {"DROP FOREIGN", EVENT_DROP_FOREIGN_KEY},
    {"DROP INDEX", EVENT_DROP_INDEX},
    {"DROP KEY", EVENT_DROP_INDEX},
    {"DROP CONSTRAINT", EVENT_ALTER_TABLE},
    {"DROP CHECK", EVENT_ALTER_TABLE},
    {"DROP SYSTEM VERSIONING", EVENT_ALTER_TABLE},
    {"DROP PERIOD FOR", EVENT_ALTER_TABLE},
    {"DROP", EVENT_DROP_COLUMN},
    {"MODIFY", EVENT_MODIFY_COLUMN},
    {"CHANGE", EVENT_MODIFY_COLUMN},
    {"RENAME COLUMN", EVENT_MODIFY_COLUMN},
    {"RENAME INDEX", EVENT_RENAME_INDEX},
    {"RENAME KEY", EVENT_RENAME_INDEX},
    {"RENAME", EVENT_RENAME_TABLE},
    {"ALTER INDEX", EVENT_INDEX_VISIBILITY},
    {"ALTER KEY", EVENT_INDEX_VISIBILITY},
    {"ALTER CHECK", EVENT_ALTER_TABLE},
    {"ALTER CONSTRAINT", EVENT_ALTER_TABLE},
    {"ALTER", EVENT_SET_DEFAULT},
    {"CONVERT TO", EVENT_TABLE_CHARSET},
    {"DEFAULT", EVENT_TABLE_CHARSET},
    {"CHARACTER", EVENT_TABLE_CHARSET},
    {"CHARSET", EVENT_TABLE_CHARSET},
    {"COLLATE", EVENT_TABLE_CHARSET},
    {"COMMENT", EVENT_TABLE_COMMENT},
    {"AUTO_INCREMENT", EVENT_AUTO_INCREMENT},
};

static EventKind read_addition(SqlLexer *lexer) {
    if (sql_lexer_accept(lexer, "CONSTRAINT")) {
        sql_lexer_accept(lexer, "IF NOT EXISTS");
        if (!token_is(sql_lexer_peek(lexer), "PRIMARY FOREIGN UNIQUE CHECK"))
            sql_lexer_next(lexer);
    }
    if (sql_lexer_accept(lexer, "PRIMARY"))
        return EVENT_ADD_PRIMARY_KEY;
    if (sql_lexer_accept(lexer, "FOREIGN"))
        return EVENT_ADD_FOREIGN_KEY;
    if (sql_lexer_accept_any(lexer, INDEX_WORDS) || sql_lexer_accept(lexer, "VECTOR INDEX"))
        return EVENT_ADD_INDEX;
    bool is_other = sql_lexer_accept(lexer, "CHECK") || sql_lexer_accept(lexer, "SYSTEM VERSIONING") ||
                    sql_lexer_accept(lexer, "PERIOD FOR");
    return is_other ? EVENT_ALTER_TABLE : EVENT_ADD_COLUMN;
}

static EventKind read_opening(SqlLexer *lexer) {
    for (size_t i = 0; i < G_N_ELEMENTS(openings); i++) {
        if (sql_lexer_accept(lexer, openings[i].words))
            return openings[i].kind;
    }
    return sql_lexer_accept(lexer, "ADD") ? read_addition(lexer) : EVENT_ALTER_TABLE;
}

static void add_change(GArray *changes, EventKind kind) {
    EventSet change = EVENT_BIT(kind);
    g_array_append_val(changes, change);
}

static bool changes_name(SqlLexer *lexer) {
    sql_lexer_accept(lexer, "COLUMN");
    sql_lexer_accept(lexer, "IF EXISTS");
    g_autofree char *old_name = sql_lexer_decode_name(lexer, sql_lexer_next(lexer));
    g_autofree char *new_name = sql_lexer_decode_name(lexer, sql_lexer_next(lexer));
    return old_name != NULL && new_name != NULL && g_ascii_strcasecmp(old_name, new_name) != 0;
}

/* Takes the lexer by value, and so leaves the clause unread. */
static EventSet finer_kind_of(SqlLexer lexer, EventKind kind) {
    if (sql_lexer_accept(&lexer, "RENAME COLUMN"))
        return EVENT_BIT(EVENT_RENAME_COLUMN);
    if (sql_lexer_accept(&lexer, "CHANGE"))
        return changes_name(&lexer) ? EVENT_BIT(EVENT_RENAME_COLUMN) : 0;
    if (sql_lexer_accept(&lexer, "ENGINE"))
        return EVENT_BIT(EVENT_TABLE_ENGINE);
    if (sql_lexer_accept(&lexer, "REBUILD PARTITION"))
        return EVENT_BIT(EVENT_REBUILD_PARTITION);
    if (sql_lexer_accept(&lexer, "COALESCE PARTITION"))
        return EVENT_BIT(EVENT_COALESCE_PARTITION);
    bool adds_check = kind == EVENT_ALTER_TABLE && sql_lexer_accept(&lexer, "ADD") &&
                      sql_lexer_accept_any(&lexer, "CONSTRAINT CHECK");
    return adds_check ? EVENT_BIT(EVENT_ADD_CHECK) : 0;
}

/* Of an ALTER TABLE. */
typedef struct {
    EventSet change; /* 0 for ALGORITHM and LOCK. */
    size_t start;
    size_t end;
} Clause;

/* Takes the lexer by value, and so leaves the clause unread. */
static EventSet change_of(SqlLexer lexer) {
    if (token_is(sql_lexer_peek(&lexer), "ALGORITHM LOCK"))
        return 0;
    SqlLexer clause = lexer;
    EventKind kind = read_opening(&lexer);
    return EVENT_BIT(kind) | finer_kind_of(clause, kind);
}

/* Such a clause is the last, and its commas part no clauses. */
static bool ends_with_list(SqlLexer lexer) {
    if (token_is(sql_lexer_peek(&lexer), "ORDER " PARTITION_VERBS))
        return true;
    EventKind kind = read_opening(&lexer);
    return kind >= EVENT_ADD_PARTITION && kind <= EVENT_REMOVE_PARTITIONING;
}

/* Returns whether another follows. */
static bool read_clause(const Pb__Ddl *ddl, SqlLexer *lexer, Clause *clause) {
    bool is_last = ends_with_list(*lexer);
    *clause = (Clause){.change = change_of(*lexer)};
    ptrdiff_t depth = 0;
    for (Token token = sql_lexer_next(lexer); token.kind != TOKEN_END; token = sql_lexer_next(lexer)) {
        depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
        if (depth == 0 && !is_last && token_is_symbol(token, ','))
            return true;
        size_t offset = (size_t)(token.text.data - ddl->text.data);
        clause->start = clause->start == 0 ? offset : clause->start;
        clause->end = offset + token.text.size;
    }
    return false;
}

static GArray *read_clauses(const Pb__Ddl *ddl) {
    ScanContext context = ddl_scan_context(ddl);
    SqlLexer lexer = ddl_lex_body(ddl, &context);
    if (sql_lexer_accept(&lexer, "WAIT"))
        sql_lexer_next(&lexer);
    sql_lexer_accept(&lexer, "NOWAIT");
    GArray *clauses = g_array_new(false, false, sizeof(Clause));
    for (bool has_more = true; has_more;) {
        Clause clause;
        has_more = read_clause(ddl, &lexer, &clause);
        g_array_append_val(clauses, clause);
    }
    return clauses;
}

static void add_changes_of_clauses(const Pb__Ddl *ddl, GArray *changes) {
    g_autoptr(GArray) clauses = read_clauses(ddl);
    for (guint i = 0; i < clauses->len; i++) {
        EventSet change = g_array_index(clauses, Clause, i).change;
        if (change != 0)
            g_array_append_val(changes, change);
    }
}

static EventKind kind_of(const Pb__Ddl *ddl) {
    static const EventKind kinds[] = {
        [PB__DDL__KIND__CREATE_DATABASE] = EVENT_CREATE_DATABASE,
        [PB__DDL__KIND__ALTER_DATABASE] = EVENT_ALTER_DATABASE,
        [PB__DDL__KIND__DROP_DATABASE] = EVENT_DROP_DATABASE,
        [PB__DDL__KIND__CREATE_TABLE] = EVENT_CREATE_TABLE,
        [PB__DDL__KIND__ALTER_TABLE] = EVENT_ALTER_TABLE,
        [PB__DDL__KIND__DROP_TABLE] = EVENT_DROP_TABLE,
        [PB__DDL__KIND__TRUNCATE_TABLE] = EVENT_TRUNCATE_TABLE,
        [PB__DDL__KIND__RENAME_TABLE] = EVENT_RENAME_TABLE,
    };
    if (ddl->kind == PB__DDL__KIND__VIEW)
        return ddl_starts_with(ddl, "DROP") ? EVENT_DROP_VIEW : EVENT_CREATE_VIEW;
    bool is_listed = ddl->kind > PB__DDL__KIND__UNKNOWN && (size_t)ddl->kind < G_N_ELEMENTS(kinds);
    return is_listed ? kinds[ddl->kind] : EVENT_ANY_DDL;
}

GArray *ddl_changes(const Pb__Ddl *ddl) {
    GArray *changes = g_array_new(false, false, sizeof(EventSet));
    EventKind kind = kind_of(ddl);
    if (kind == EVENT_ALTER_TABLE && ddl_starts_with(ddl, "INDEX"))
        add_change(changes, ddl_starts_with(ddl, "DROP") ? EVENT_DROP_INDEX : EVENT_ADD_INDEX);
    else if (kind == EVENT_ALTER_TABLE)
        add_changes_of_clauses(ddl, changes);
    if (changes->len == 0)
        add_change(changes, kind);
    EventSet whole = EVENT_BIT(EVENT_ANY_DDL) | EVENT_BIT(kind);
    if (changes->len > 1)
        whole |= EVENT_BIT(EVENT_SEVERAL_CHANGES);
    if (ddl_starts_with(ddl, "SEQUENCE") && !ddl_starts_with(ddl, "INDEX"))
        whole |= EVENT_BIT(EVENT_SEQUENCE);
    for (guint i = 0; i < changes->len; i++)
        g_array_index(changes, EventSet, i) |= whole;
    return changes;
}

EventSet ddl_events(const Pb__Ddl *ddl) {
    g_autoptr(GArray) changes = ddl_changes(ddl);
    EventSet events = 0;
    for (guint i = 0; i < changes->len; i++)
        events |= g_array_index(changes, EventSet, i);
    return events;
}

static bool has_versioned_comment(const Pb__Ddl *ddl) {
    g_autofree char *text = ddl_text_in_utf8(ddl);
    return strstr(text, "/*!") != NULL || strstr(text, "/*M!") != NULL;
}

Pb__Ddl *ddl_without_changes(const Pb__Ddl *ddl, const GArray *unwanted) {
    if (has_versioned_comment(ddl)) /* A cut could take one of its ends. */
        return NULL;
    g_autoptr(GArray) clauses = read_clauses(ddl);
    const Clause *all = &g_array_index(clauses, Clause, 0);
    DdlEdit edit = {.ddl = ddl};
    bool has_kept = false;
    for (guint i = 0, number = 0; i < clauses->len; i++) {
        if (all[i].change == 0 || g_array_index(unwanted, EventSet, number++) == 0)
            has_kept = true;
        else if (has_kept)
            ddl_edit_replace(&edit, all[i - 1].end, all[i].end - all[i - 1].end, "");
        else if (i + 1 < clauses->len)
            ddl_edit_replace(&edit, all[i].start, all[i + 1].start - all[i].start, "");
    }
    return ddl_edit_finish(&edit, ddl->database, NULL);
}
