#include "appliance/sources/mysql/copy/call_defaults.h"

#include "appliance/sources/mysql/sql_lexer.h"

/* Consumes a call, if one comes next. CURRENT_TIMESTAMP is a default of its own kind on both servers. */
static bool accept_call(SqlLexer *lexer, Slice *call) {
    SqlLexer ahead = *lexer;
    Token name = sql_lexer_next(&ahead);
    if (name.kind != TOKEN_WORD || token_is(name, "CURRENT_TIMESTAMP") ||
        !sql_lexer_accept_symbol(&ahead, '('))
        return false;
    for (int depth = 1; depth > 0;) {
        Token token = sql_lexer_next(&ahead);
        if (token.kind == TOKEN_END)
            return false;
        depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
    }
    *call = slice_of(name.text.data, (size_t)(ahead.rest.data - name.text.data));
    *lexer = ahead;
    return true;
}

void call_defaults_enclose(Slice text, const ScanContext *context, Buffer *out) {
    SqlLexer lexer = sql_lexer_start(text, context);
    for (Token token = sql_lexer_next(&lexer); token.kind != TOKEN_END; token = sql_lexer_next(&lexer)) {
        Slice call;
        if (!token_is(token, "DEFAULT") || !accept_call(&lexer, &call))
            continue;
        buffer_add(out, text.data, (size_t)(call.data - text.data));
        buffer_add_byte(out, '(');
        buffer_add_slice(out, call);
        buffer_add_byte(out, ')');
        text = lexer.rest;
    }
    buffer_add_slice(out, text);
}
