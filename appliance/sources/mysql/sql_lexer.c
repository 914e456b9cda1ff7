#include "appliance/sources/mysql/sql_lexer.h"

enum {
    SQL_MODE_ANSI_QUOTES = 1 << 2,
    SQL_MODE_MSSQL = 1 << 10, /* MariaDB only */
    SQL_MODE_NO_BACKSLASH_ESCAPES = 1 << 20,
};

enum {
    VERSION_DIGITS = 5,
    FIRST_MYSQL_ONLY_VERSION = 50700,
    LAST_MYSQL_ONLY_VERSION = 99999,
    NO_BREAK_SPACE = 0xa0,
};

SqlLexer sql_lexer_start(Slice text, const ScanContext *context) {
    return (SqlLexer){.rest = text, .context = context, .charset = context->charset};
}

/* 0 past the end. */
static uint8_t byte_at(Slice text, size_t index) {
    return index < text.size ? text.data[index] : 0;
}

static bool skip_prefix(Slice *text, const char *prefix) {
    size_t size = strlen(prefix);
    return text->size >= size && memcmp(text->data, prefix, size) == 0 && wire_skip(text, size);
}

static bool is_ascii_space(uint8_t byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* The servers take a no-break space for white space in the one-byte character sets that have it. */
static bool at_space(const SqlLexer *lexer) {
    uint8_t byte = byte_at(lexer->rest, 0);
    if (byte != NO_BREAK_SPACE)
        return is_ascii_space(byte);
    g_autofree char *character = charset_to_utf8(lexer->charset, slice_of(lexer->rest.data, 1));
    return g_strcmp0(character, "\u00a0") == 0;
}

static bool at_line_comment(Slice text) {
    uint8_t third = byte_at(text, 2);
    return byte_at(text, 0) == '#' ||
           (byte_at(text, 0) == '-' && byte_at(text, 1) == '-' && (third == ' ' || g_ascii_iscntrl(third)));
}

static void skip_line(Slice *text) {
    while (text->size > 0 && text->data[0] != '\n')
        wire_skip(text, 1);
}

static void skip_comment(Slice *text) {
    while (text->size > 0 && !skip_prefix(text, "*/"))
        wire_skip(text, 1);
}

/* Unlike a plain comment, a versioned one may have a comment inside it. */
static void skip_versioned_comment(Slice *text) {
    while (text->size > 0 && !skip_prefix(text, "*/")) {
        if (skip_prefix(text, "/*"))
            skip_comment(text);
        else
            wire_skip(text, 1);
    }
}

/* 0 if the comment has none. MySQL takes a sixth digit only before white space. */
static uint32_t take_version(SqlLexer *lexer) {
    size_t digits = 0;
    while (digits <= VERSION_DIGITS && g_ascii_isdigit(byte_at(lexer->rest, digits)))
        digits++;
    if (digits < VERSION_DIGITS)
        return 0;
    if (!lexer->context->is_mariadb && !is_ascii_space(byte_at(lexer->rest, digits)))
        digits = VERSION_DIGITS;
    uint32_t version = 0;
    for (size_t i = 0; i < digits; i++)
        version = version * 10 + (uint32_t)g_ascii_digit_value((char)lexer->rest.data[i]);
    wire_skip(&lexer->rest, digits);
    return version;
}

static void open_comment(SqlLexer *lexer) {
    const ScanContext *context = lexer->context;
    bool is_for_mariadb = context->is_mariadb && skip_prefix(&lexer->rest, "M!");
    if (!is_for_mariadb && !skip_prefix(&lexer->rest, "!")) {
        skip_comment(&lexer->rest);
        return;
    }
    uint32_t version = take_version(lexer);
    bool is_for_mysql =
        !is_for_mariadb && version >= FIRST_MYSQL_ONLY_VERSION && version <= LAST_MYSQL_ONLY_VERSION;
    if (version > context->server_version || (context->is_mariadb && is_for_mysql))
        skip_versioned_comment(&lexer->rest);
    else
        lexer->in_versioned_comment = true;
}

static bool skip_one_blank(SqlLexer *lexer) {
    if (at_space(lexer))
        wire_skip(&lexer->rest, 1);
    else if (at_line_comment(lexer->rest))
        skip_line(&lexer->rest);
    else if (skip_prefix(&lexer->rest, "/*"))
        open_comment(lexer);
    else if (lexer->in_versioned_comment && skip_prefix(&lexer->rest, "*/"))
        lexer->in_versioned_comment = false;
    else
        return false;
    return true;
}

static size_t char_size(const Charset *charset, Slice text) {
    return text.data[0] < 0x80 ? 1 : charset_char_size(charset, text);
}

static bool at_word_character(const SqlLexer *lexer) {
    uint8_t byte = byte_at(lexer->rest, 0);
    return g_ascii_isalnum(byte) || byte == '_' || byte == '$' || (byte >= 0x80 && !at_space(lexer));
}

static void skip_word(SqlLexer *lexer) {
    while (at_word_character(lexer))
        wire_skip(&lexer->rest, char_size(lexer->charset, lexer->rest));
}

static TokenKind take_quoted(SqlLexer *lexer, TokenKind kind, uint8_t closer) {
    bool has_escapes =
        kind == TOKEN_STRING && (lexer->context->sql_mode & SQL_MODE_NO_BACKSLASH_ESCAPES) == 0;
    Slice *rest = &lexer->rest;
    wire_skip(rest, 1);
    while (rest->size > 0) {
        uint8_t byte = rest->data[0];
        wire_skip(rest, char_size(lexer->charset, *rest));
        if (byte == closer && byte_at(*rest, 0) != closer)
            return kind;
        if (byte == closer || (byte == '\\' && has_escapes))
            wire_skip(rest, 1);
    }
    return TOKEN_SYMBOL;
}

static TokenKind take_token(SqlLexer *lexer) {
    if (lexer->rest.size == 0)
        return TOKEN_END;
    if (at_word_character(lexer)) {
        skip_word(lexer);
        return lexer->after_dot ? TOKEN_DOTTED_NAME : TOKEN_WORD;
    }
    uint8_t first = lexer->rest.data[0];
    uint64_t sql_mode = lexer->context->sql_mode;
    if (first == '`' || (first == '"' && (sql_mode & SQL_MODE_ANSI_QUOTES) != 0))
        return take_quoted(lexer, TOKEN_QUOTED_NAME, first);
    if (first == '[' && lexer->context->is_mariadb && (sql_mode & SQL_MODE_MSSQL) != 0)
        return take_quoted(lexer, TOKEN_QUOTED_NAME, ']');
    if (first == '\'' || first == '"')
        return take_quoted(lexer, TOKEN_STRING, first);
    wire_skip(&lexer->rest, 1);
    if (first != '@' || !at_word_character(lexer))
        return TOKEN_SYMBOL;
    do {
        skip_word(lexer);
    } while (skip_prefix(&lexer->rest, "."));
    return TOKEN_AT_WORD;
}

Token sql_lexer_next(SqlLexer *lexer) {
    while (skip_one_blank(lexer))
        lexer->after_dot = false;
    Slice start = lexer->rest;
    Token token = {.kind = take_token(lexer)};
    token.text = slice_of(start.data, start.size - lexer->rest.size);
    lexer->after_dot = token_is_symbol(token, '.');
    return token;
}

Token sql_lexer_peek(const SqlLexer *lexer) {
    SqlLexer ahead = *lexer;
    return sql_lexer_next(&ahead);
}

/* Compares the token with the first of *keywords, and moves on to the next. */
static bool match_keyword(Token token, const char **keywords) {
    const char *keyword = *keywords;
    size_t size = strcspn(keyword, " ");
    *keywords += keyword[size] == ' ' ? size + 1 : size;
    return token.kind == TOKEN_WORD && token.text.size == size &&
           g_ascii_strncasecmp((const char *)token.text.data, keyword, size) == 0;
}

bool sql_lexer_accept(SqlLexer *lexer, const char *keywords) {
    SqlLexer ahead = *lexer;
    while (*keywords != '\0') {
        if (!match_keyword(sql_lexer_next(&ahead), &keywords))
            return false;
    }
    *lexer = ahead;
    return true;
}

bool sql_lexer_accept_symbol(SqlLexer *lexer, char symbol) {
    if (!token_is_symbol(sql_lexer_peek(lexer), symbol))
        return false;
    sql_lexer_next(lexer);
    return true;
}

bool sql_lexer_accept_any(SqlLexer *lexer, const char *choices) {
    if (!token_is(sql_lexer_peek(lexer), choices))
        return false;
    sql_lexer_next(lexer);
    return true;
}

Token sql_lexer_skip_past(SqlLexer *lexer, const char *choices) {
    ptrdiff_t depth = 0;
    for (;;) {
        Token token = sql_lexer_next(lexer);
        if (token.kind == TOKEN_END || (depth == 0 && token_is(token, choices)))
            return token;
        depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
    }
}

char *sql_lexer_decode_name(const SqlLexer *lexer, Token token) {
    if (token.kind != TOKEN_QUOTED_NAME)
        return token_is_name(token) ? charset_to_utf8(lexer->charset, token.text) : NULL;
    uint8_t closer = token.text.data[token.text.size - 1];
    Slice inside = slice_of(token.text.data + 1, token.text.size - 2);
    g_autoptr(GString) name = g_string_new(NULL);
    Slice character;
    while (inside.size > 0 && wire_take(&inside, char_size(lexer->charset, inside), &character)) {
        g_string_append_len(name, (const char *)character.data, (gssize)character.size);
        if (character.data[0] == closer)
            wire_skip(&inside, 1);
    }
    return charset_to_utf8(lexer->charset, slice_of(name->str, name->len));
}

bool token_is(Token token, const char *choices) {
    while (token.kind == TOKEN_WORD && *choices != '\0') {
        if (match_keyword(token, &choices))
            return true;
    }
    return false;
}

bool token_is_symbol(Token token, char symbol) {
    return token.kind == TOKEN_SYMBOL && token.text.data[0] == (uint8_t)symbol;
}

bool token_is_name(Token token) {
    return token.kind == TOKEN_WORD || token.kind == TOKEN_DOTTED_NAME || token.kind == TOKEN_QUOTED_NAME;
}

bool token_is_digits(Token token) {
    for (size_t i = 0; i < token.text.size; i++) {
        if (!g_ascii_isdigit(token.text.data[i]))
            return false;
    }
    return token.text.size > 0;
}
