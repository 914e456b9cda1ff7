#include "appliance/sources/mysql/copy/routine_text.h"

#include "appliance/sources/mysql/sql_lexer.h"
#include "sinks/mysql/client/sql_text.h"

#define CHARACTERISTIC_START "\n    "

enum {
    COLLATION_UTF8MB4 = 45
};

/* The size of the text up to and including the next parenthesis that leaves the depth at `final_depth`. */
static size_t size_through_depth(Slice text, const ScanContext *context, int depth, int final_depth) {
    SqlLexer lexer = sql_lexer_start(text, context);
    for (Token token = sql_lexer_next(&lexer); token.kind != TOKEN_END; token = sql_lexer_next(&lexer)) {
        depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
        if (depth == final_depth)
            return (size_t)(token.text.data - text.data) + 1;
    }
    return text.size;
}

/* RETURNS ends its line. Each characteristic has an indented line of its own, and the body is not indented.
 */
static size_t size_before_body(Slice text) {
    const size_t start_size = strlen(CHARACTERISTIC_START);
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '\n' &&
            (text.size - i < start_size || memcmp(text.data + i, CHARACTERISTIC_START, start_size) != 0))
            return i;
    }
    return 0;
}

static bool add_converted(Db *db, Slice utf8, const Charset *charset, Buffer *out, GError **error) {
    g_auto(Buffer) literal = {0};
    sql_add_string(&literal, utf8);
    g_autofree char *converted = db_value(db, error, "SELECT CONVERT(_utf8mb4%s USING %s)",
                                          buffer_text(&literal), charset_name(charset));
    if (converted == NULL)
        return false;
    buffer_add_text(out, converted);
    return true;
}

static Slice take(Slice *text, size_t size) {
    Slice taken = {0};
    wire_take(text, size, &taken);
    return taken;
}

bool routine_text_recode(Db *db, const QueryEvent *statement, Buffer *out, GError **error) {
    const Charset *charset = charset_of_collation(statement->client_collation);
    Slice rest = statement->text;
    if (charset == NULL || g_str_has_prefix(charset_name(charset), "utf8")) {
        buffer_add_slice(out, rest);
        return true;
    }
    /* MariaDB converts the name, which comes before the parameters, and MySQL does not. */
    ScanContext context = {.database = "", .sql_mode = statement->sql_mode, .is_mariadb = db->is_mariadb};
    context.charset = db->is_mariadb ? charset : charset_of_collation(COLLATION_UTF8MB4);
    Slice head = take(&rest, size_through_depth(rest, &context, 0, 1));
    if (db->is_mariadb)
        buffer_add_slice(out, head);
    else if (!add_converted(db, head, charset, out, error))
        return false;
    context.charset = charset;
    buffer_add_slice(out, take(&rest, size_through_depth(rest, &context, 1, 0)));
    if (!add_converted(db, take(&rest, size_before_body(rest)), charset, out, error))
        return false;
    buffer_add_slice(out, rest);
    return true;
}
