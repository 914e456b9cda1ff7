/* Cuts a statement into tokens where the server would. Comments are skipped, and the text of a versioned
 * comment that the server ran is read as SQL. Copy a lexer to look ahead. */
#pragma once

#include "appliance/sources/mysql/ddl_scanner.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD,        /* A keyword, a name or a run of digits. */
    TOKEN_DOTTED_NAME, /* A word straight after a dot, which is never a keyword. */
    TOKEN_QUOTED_NAME,
    TOKEN_STRING,
    TOKEN_AT_WORD, /* A variable or an account's host, with its @. */
    TOKEN_SYMBOL,  /* One byte; or a quote that is never closed, with all that follows it. */
} TokenKind;

typedef struct {
    TokenKind kind;
    Slice text; /* Quotes included. */
} Token;

typedef struct {
    Slice rest;
    const ScanContext *context;
    const Charset *charset; /* The context's, until the caller changes it. */
    bool in_versioned_comment;
    bool after_dot;
} SqlLexer;

SqlLexer sql_lexer_start(Slice text, const ScanContext *context);
Token sql_lexer_next(SqlLexer *lexer);
Token sql_lexer_peek(const SqlLexer *lexer);

/* Each consumes what it names if all of that comes next, and else nothing.
 * `keywords` is one or more, in upper case, with single spaces between. */
bool sql_lexer_accept(SqlLexer *lexer, const char *keywords);
bool sql_lexer_accept_symbol(SqlLexer *lexer, char symbol);
/* Any one of `choices`, which are spelled like `keywords`. */
bool sql_lexer_accept_any(SqlLexer *lexer, const char *choices);

/* Consumes up to and including the first keyword among `choices` outside parentheses, and returns it.
 * Returns the end if there is none. */
Token sql_lexer_skip_past(SqlLexer *lexer, const char *choices);

/* A new UTF-8 string without the quotes. NULL if the token is no name, or is not valid in the character set.
 */
char *sql_lexer_decode_name(const SqlLexer *lexer, Token token);

/* Whether the token is a keyword among `choices`. */
bool token_is(Token token, const char *choices);
bool token_is_symbol(Token token, char symbol);
bool token_is_name(Token token);
bool token_is_digits(Token token);
