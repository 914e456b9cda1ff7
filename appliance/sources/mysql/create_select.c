#include "appliance/sources/mysql/create_select.h"

#include "appliance/sources/mysql/sql_lexer.h"

static void blank_token(uint8_t *text, Token token) {
    memset(text + (token.text.data - text), ' ', token.text.size);
}

bool create_select_blank_mark(uint8_t *text, size_t size, const ScanContext *context) {
    SqlLexer lexer = sql_lexer_start(slice_of(text, size), context);
    for (;;) {
        Token start = sql_lexer_skip_past(&lexer, "START");
        if (start.kind == TOKEN_END)
            return false;
        Token next = sql_lexer_peek(&lexer);
        if (token_is(next, "TRANSACTION")) {
            blank_token(text, start);
            blank_token(text, next);
            return true;
        }
    }
}
