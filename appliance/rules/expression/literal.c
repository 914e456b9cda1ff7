#include "appliance/rules/expression/literal.h"

#include "appliance/rules/expression/operators.h"

#include <math.h>

static Term *new_literal(ValueType type, Integer value) {
    Term *term = term_new(&literal_operator);
    term->type = type;
    term->integer = value;
    return term;
}

static Term *new_text(const char *collation) {
    Term *term = new_literal(TYPE_TEXT, 0);
    term->collation = collation_of_id(collation_id_of_name(collation));
    buffer_reserve(&term->scratch, 1);
    return term;
}

static void add_unescaped(Buffer *out, Token token) {
    static const char escapes[] = "0bnrtZ";
    static const char meanings[] = "\0\b\n\r\t\032";
    const uint8_t *end = token.text.data + token.text.size - 1;
    for (const uint8_t *next = token.text.data + 1; next < end; next++) {
        bool is_escaped = *next == '\\';
        next += is_escaped || *next == *end;
        const char *escape = is_escaped ? strchr(escapes, *next) : NULL;
        if (is_escaped && (*next == '%' || *next == '_')) /* LIKE needs these as they are. */
            buffer_add_byte(out, '\\');
        buffer_add_byte(out, escape == NULL ? *next : (uint8_t)meanings[escape - escapes]);
    }
}

static Term *parse_strings(SqlLexer *lexer) {
    Term *term = new_text("utf8mb4_general_ci");
    while (sql_lexer_peek(lexer).kind == TOKEN_STRING)
        add_unescaped(&term->scratch, sql_lexer_next(lexer));
    term->text = buffer_slice(&term->scratch);
    return term;
}

/* `bits` is 4 for hexadecimal digits and 1 for binary ones. */
static Term *new_bytes(const char *digits, unsigned bits) {
    Term *term = new_text("binary");
    size_t bits_left = strlen(digits) * bits;
    unsigned byte = 0;
    for (; *digits != '\0'; digits++) {
        byte = byte << bits | (unsigned)g_ascii_xdigit_value(*digits);
        bits_left -= bits;
        if (bits_left % 8 == 0) {
            buffer_add_byte(&term->scratch, (uint8_t)byte);
            byte = 0;
        }
    }
    term->text = buffer_slice(&term->scratch);
    return term;
}

static Term *new_number(const char *text, GError **error) {
    g_autoptr(Term) term = new_literal(TYPE_DECIMAL, 0);
    bool is_valid = false;
    if (strpbrk(text, "eE") != NULL) {
        term->type = TYPE_DOUBLE;
        term->real = g_ascii_strtod(text, NULL);
        is_valid = isfinite(term->real);
    } else {
        is_valid = exact_parse(&term->decimal, slice_of_text(text));
        term->scale = term->decimal.scale;
        if (strchr(text, '.') == NULL && exact_to_integer(&term->decimal, &term->integer))
            term->type = TYPE_INTEGER;
    }
    if (is_valid)
        return g_steal_pointer(&term);
    fail(error, "the number %.80s is out of range\nhint: Give at most 65 digits.", text);
    return NULL;
}

/* The groups of the pattern below. */
enum {
    HEXADECIMAL = 1,
    BYTES,
    BINARY,
    NUMBER,
};

/* The lexer cuts these literals into several tokens, so they are read from the text. */
static const GRegex *unquoted_pattern(void) {
    static const char text[] = "(?: 0x([[:xdigit:]]++)"
                               "  | [xX]'((?:[[:xdigit:]]{2})*+)'"
                               "  | (?| 0b([01]++) | [bB]'([01]*+)' )"
                               "  | ( (?:\\d++\\.?+\\d*+ | \\.\\d++) (?:[eE][-+]?\\d++)?+ )"
                               ") (?![\\w$\\x80-\\xff])";
    static GRegex *pattern;
    if (g_once_init_enter(&pattern))
        g_once_init_leave(&pattern,
                          g_regex_new(text, G_REGEX_ANCHORED | G_REGEX_RAW | G_REGEX_EXTENDED, 0, NULL));
    return pattern;
}

static bool parse_unquoted(SqlLexer *lexer, Term **out, GError **error) {
    const uint8_t *start = sql_lexer_peek(lexer).text.data;
    Slice rest = slice_of(start, lexer->rest.size - (size_t)(start - lexer->rest.data));
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match_full(unquoted_pattern(), (const char *)rest.data, (gssize)rest.size, 0, 0, &match,
                            NULL))
        return true;
    int group = g_match_info_get_match_count(match) - 1;
    int end = 0;
    g_match_info_fetch_pos(match, 0, NULL, &end);
    g_autofree char *digits = g_match_info_fetch(match, group);
    *out = group == NUMBER ? new_number(digits, error) : new_bytes(digits, group == BINARY ? 1 : 4);
    if (group == HEXADECIMAL || group == BINARY)
        (*out)->op = &hexadecimal_operator;
    wire_skip(&rest, (size_t)end);
    lexer->rest = rest;
    return *out != NULL;
}

bool literal_parse(SqlLexer *lexer, Term **out, GError **error) {
    *out = NULL;
    if (sql_lexer_peek(lexer).kind == TOKEN_STRING)
        *out = parse_strings(lexer);
    else if (sql_lexer_accept(lexer, "NULL"))
        *out = new_literal(TYPE_NULL, 0);
    else if (sql_lexer_accept(lexer, "TRUE"))
        *out = new_literal(TYPE_INTEGER, 1);
    else if (sql_lexer_accept(lexer, "FALSE"))
        *out = new_literal(TYPE_INTEGER, 0);
    return *out != NULL || parse_unquoted(lexer, out, error);
}
