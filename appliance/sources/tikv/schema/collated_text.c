#include "appliance/sources/tikv/schema/collated_text.h"

#include "appliance/sources/mysql/sql_lexer.h"
#include "appliance/sources/tikv/schema/column.h"
#include "appliance/sources/tikv/schema/column_text.h"
#include "appliance/sources/tikv/schema/statement.h"

typedef struct {
    SqlLexer lexer;
    const TidbJson *definition;
    bool is_in_list; /* Of ADD (a ..., b ...). */
} Clauses;

static const char *read_column(Clauses *clauses) {
    g_autofree char *name = sql_lexer_decode_name(&clauses->lexer, sql_lexer_next(&clauses->lexer));
    tidb_foreach(column, clauses->definition, "cols") {
        if (name != NULL && tidb_column_is_visible(column) &&
            tidb_is_same_name(name, tidb_name(column, "name")))
            return tidb_text(tidb_field(column, "type"), "Collate");
    }
    return "";
}

/* Gives the collation of what the clause is about, which is a column or else the table. */
static const char *read_subject(Clauses *clauses) {
    SqlLexer *lexer = &clauses->lexer;
    if (clauses->is_in_list)
        return read_column(clauses);
    bool has_old_name = sql_lexer_accept(lexer, "CHANGE");
    if (!has_old_name && !sql_lexer_accept_any(lexer, "ADD MODIFY"))
        return tidb_text(clauses->definition, "collate");
    sql_lexer_accept(lexer, "COLUMN");
    sql_lexer_accept(lexer, "IF EXISTS");
    sql_lexer_accept(lexer, "IF NOT EXISTS");
    if (has_old_name)
        sql_lexer_next(lexer);
    clauses->is_in_list = sql_lexer_accept_symbol(lexer, '(');
    return read_column(clauses);
}

/* Gives where the character set's name ends, or NULL if none comes next. */
static const char *accept_charset(SqlLexer *lexer) {
    SqlLexer ahead = *lexer;
    if (!sql_lexer_accept(&ahead, "CHARACTER SET") && !sql_lexer_accept(&ahead, "CHAR SET") &&
        !sql_lexer_accept(&ahead, "CHARSET"))
        return NULL;
    sql_lexer_accept_symbol(&ahead, '=');
    Token name = sql_lexer_next(&ahead);
    if (name.kind != TOKEN_STRING && !token_is_name(name)) /* As after a column that is called charset. */
        return NULL;
    *lexer = ahead;
    return (const char *)name.text.data + name.text.size;
}

/* Reads to the clause's end. Gives the place for its COLLATE, or NULL if it needs none. */
static const char *read_rest(Clauses *clauses) {
    const char *place = NULL;
    bool has_collation = false;
    for (int depth = 0;;) {
        if (depth == 0 && place == NULL)
            place = accept_charset(&clauses->lexer);
        Token token = sql_lexer_next(&clauses->lexer);
        if (token.kind == TOKEN_END || (depth == 0 && token_is_symbol(token, ',')))
            return has_collation ? NULL : place;
        has_collation |= depth == 0 && token_is(token, "COLLATE BINARY");
        if (depth == 0 && token_is_symbol(token, ')'))
            clauses->is_in_list = false;
        else
            depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
    }
}

/* Not one such as RENAME COLUMN charset TO x, where the word is a name. */
static bool may_name_charset(const Clauses *clauses) {
    return !token_is(sql_lexer_peek(&clauses->lexer), "ALTER DROP RENAME ORDER");
}

void tidb_collated_text_add(const char *clauses, uint64_t sql_mode, const TidbTable *altered, Buffer *out) {
    g_autoptr(TidbJson) definition = tidb_table_definition(altered);
    ScanContext context = tidb_scan_context("", sql_mode);
    Clauses reader = {.lexer = sql_lexer_start(slice_of_text(clauses), &context), .definition = definition};
    const char *rest = clauses;
    while (sql_lexer_peek(&reader.lexer).kind != TOKEN_END) {
        const char *collation = may_name_charset(&reader) ? read_subject(&reader) : "";
        const char *place = read_rest(&reader);
        if (place == NULL)
            continue;
        buffer_add(out, rest, (size_t)(place - rest));
        tidb_text_add_charset("", collation, out);
        rest = place;
    }
    buffer_add_text(out, rest);
}
