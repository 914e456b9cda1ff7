#include "appliance/rules/expression/parser.h"

#include "appliance/rules/expression/literal.h"
#include "appliance/rules/expression/operators.h"
#include "appliance/rules/spelling.h"

#define GRAMMAR_HINT "hint: docs/configuration.md lists what a condition may hold."

enum {
    TEXT_SIZE_MAX = 1 << 16,
    DEPTH_MAX = 100,
};

/* From the loosest to the tightest. */
typedef enum {
    LEVEL_OR,
    LEVEL_XOR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_COMPARISON,
    LEVEL_PREDICATE,
    LEVEL_BIT_OR,
    LEVEL_BIT_AND,
    LEVEL_SHIFT,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_BIT_XOR,
    LEVEL_UNARY,
} Level;

typedef struct {
    const char *spelling;
    Level level;
    const char *name; /* The operator's, where that differs. */
} Infix;

/* One that is the start of another comes after it. */
static const Infix infixes[] = {
    {"OR", LEVEL_OR, NULL},         {"||", LEVEL_OR, "OR"},          {"XOR", LEVEL_XOR, NULL},
    {"AND", LEVEL_AND, NULL},       {"&&", LEVEL_AND, "AND"},        {"<<", LEVEL_SHIFT, NULL},
    {">>", LEVEL_SHIFT, NULL},      {"<=>", LEVEL_COMPARISON, NULL}, {"<=", LEVEL_COMPARISON, NULL},
    {">=", LEVEL_COMPARISON, NULL}, {"<>", LEVEL_COMPARISON, NULL},  {"!=", LEVEL_COMPARISON, NULL},
    {"=", LEVEL_COMPARISON, NULL},  {"<", LEVEL_COMPARISON, NULL},   {">", LEVEL_COMPARISON, NULL},
    {"|", LEVEL_BIT_OR, NULL},      {"&", LEVEL_BIT_AND, NULL},      {"+", LEVEL_SUM, NULL},
    {"-", LEVEL_SUM, NULL},         {"*", LEVEL_PRODUCT, NULL},      {"/", LEVEL_PRODUCT, NULL},
    {"%", LEVEL_PRODUCT, NULL},     {"DIV", LEVEL_PRODUCT, NULL},    {"MOD", LEVEL_PRODUCT, "%"},
    {"^", LEVEL_BIT_XOR, NULL},
};

/* After an error, each function returns NULL and frees the terms that it was given. */
typedef struct {
    SqlLexer lexer;
    unsigned depth;
    size_t bytes_to_reread; /* What is left of the allowance for CASE, which reads its subject again. */
    GError **error;
} Parser;

static Term *parse_level(Parser *parser, Level level);

static const char *upcoming_text(const Parser *parser) {
    return (const char *)sql_lexer_peek(&parser->lexer).text.data;
}

static Term *fail_expecting(Parser *parser, const char *wanted) {
    g_autofree char *rest = spelling_quote(upcoming_text(parser));
    fail(parser->error, "expected %s at %s\n" GRAMMAR_HINT, wanted,
         upcoming_text(parser)[0] == '\0' ? "the end" : rest);
    return NULL;
}

static Term *fail_too_deep(Parser *parser) {
    fail(parser->error, "the condition is nested too deeply\nhint: Split it over several event filters.");
    return NULL;
}

static bool expect(Parser *parser, const char *word) {
    bool is_found = g_ascii_isalpha(word[0]) ? sql_lexer_accept(&parser->lexer, word)
                                             : sql_lexer_accept_symbol(&parser->lexer, word[0]);
    return is_found || fail_expecting(parser, word) != NULL;
}

static bool add_arg(Parser *parser, Term *term, Level level) {
    Term *arg = parse_level(parser, level);
    if (arg != NULL)
        term_add(term, arg);
    return arg != NULL;
}

/* Takes NULL. */
static Term *apply(const char *name, Term *arg) {
    if (arg == NULL)
        return NULL;
    Term *term = term_new(operator_find(name));
    term_add(term, arg);
    return term;
}

/* In parentheses, and at least one. */
static bool add_args(Parser *parser, Term *term) {
    if (!expect(parser, "("))
        return false;
    do {
        if (!add_arg(parser, term, LEVEL_OR))
            return false;
    } while (sql_lexer_accept_symbol(&parser->lexer, ','));
    return expect(parser, ")");
}

static Term *parse_call(Parser *parser, const char *name) {
    const Operator *op = operator_find(name);
    g_autofree char *quoted = spelling_quote(name);
    if (op == NULL || !g_ascii_islower(op->name[0])) {
        fail(parser->error,
             "a condition cannot call %s\nhint: Did you mean \"%s\"? docs/configuration.md lists the "
             "functions.",
             quoted, operator_nearest_function(name));
        return NULL;
    }
    g_autoptr(Term) term = term_new(op);
    if (!add_args(parser, term))
        return NULL;
    if (term->count >= op->least_args && term->count <= op->most_args)
        return g_steal_pointer(&term);
    fail(parser->error, "%s has too %s arguments\n" GRAMMAR_HINT, quoted,
         term->count < op->least_args ? "few" : "many");
    return NULL;
}

/* Each WHEN of a CASE with a subject compares with a term of its own, read again from `subject`. */
static Term *parse_when(Parser *parser, const SqlLexer *subject, size_t subject_size) {
    if (subject_size == 0)
        return parse_level(parser, LEVEL_OR);
    if (subject_size > parser->bytes_to_reread)
        return fail_too_deep(parser);
    parser->bytes_to_reread -= subject_size;
    SqlLexer here = parser->lexer;
    parser->lexer = *subject;
    g_autoptr(Term) equals = apply("=", parse_level(parser, LEVEL_OR));
    parser->lexer = here;
    return equals != NULL && add_arg(parser, equals, LEVEL_OR) ? g_steal_pointer(&equals) : NULL;
}

static Term *parse_case(Parser *parser) {
    SqlLexer subject = parser->lexer;
    g_autoptr(Term) term = term_new(operator_find("CASE"));
    g_autoptr(Term) values = term_new(term->op);
    g_autoptr(Term) first_reading = term_new(term->op);
    if (!token_is(sql_lexer_peek(&parser->lexer), "WHEN") && !add_arg(parser, first_reading, LEVEL_OR))
        return NULL;
    size_t subject_size = subject.rest.size - parser->lexer.rest.size;
    do {
        Term *condition = expect(parser, "WHEN") ? parse_when(parser, &subject, subject_size) : NULL;
        if (condition == NULL)
            return NULL;
        term_add(term, condition);
        if (!expect(parser, "THEN") || !add_arg(parser, values, LEVEL_OR))
            return NULL;
    } while (token_is(sql_lexer_peek(&parser->lexer), "WHEN"));
    if (!sql_lexer_accept(&parser->lexer, "ELSE"))
        term_add(values, term_new(&literal_operator));
    else if (!add_arg(parser, values, LEVEL_OR))
        return NULL;
    for (size_t i = 0; i < values->count; i++)
        term_add(term, g_steal_pointer(&values->args[i]));
    return expect(parser, "END") ? g_steal_pointer(&term) : NULL;
}

static Term *parse_name(Parser *parser) {
    static const char reserved[] =
        "AND OR XOR NOT IS IN BETWEEN LIKE REGEXP RLIKE DIV WHEN THEN ELSE COLLATE SELECT INTERVAL EXISTS "
        "CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP CURRENT_USER";
    Token token = sql_lexer_peek(&parser->lexer);
    g_autofree char *name = token_is(token, reserved) ? NULL : sql_lexer_decode_name(&parser->lexer, token);
    if (name == NULL)
        return fail_expecting(parser, "a column or a value");
    sql_lexer_next(&parser->lexer);
    Token next = sql_lexer_peek(&parser->lexer);
    if (token_is_symbol(next, '('))
        return parse_call(parser, name);
    if (next.kind == TOKEN_STRING && token_is(token, "DATE TIME TIMESTAMP")) {
        Term *text = NULL;
        literal_parse(&parser->lexer, &text, NULL);
        return apply(name, text);
    }
    Term *column = term_new(&column_operator);
    column->name = g_steal_pointer(&name);
    return column;
}

static Term *parse_primary(Parser *parser) {
    g_autoptr(Term) term = NULL;
    if (!literal_parse(&parser->lexer, &term, parser->error) || term != NULL)
        return g_steal_pointer(&term);
    if (sql_lexer_accept(&parser->lexer, "CASE"))
        return parse_case(parser);
    if (!sql_lexer_accept_symbol(&parser->lexer, '('))
        return parse_name(parser);
    term = parse_level(parser, LEVEL_OR);
    return term != NULL && expect(parser, ")") ? g_steal_pointer(&term) : NULL;
}

static Term *parse_collate(Parser *parser, Term *text) {
    g_autoptr(Term) term = apply("COLLATE", text);
    term->name = sql_lexer_decode_name(&parser->lexer, sql_lexer_peek(&parser->lexer));
    if (term->name == NULL)
        return fail_expecting(parser, "a collation");
    sql_lexer_next(&parser->lexer);
    if (collation_id_of_name(term->name) != 0)
        return g_steal_pointer(&term);
    g_autofree char *quoted = spelling_quote(term->name);
    fail(parser->error,
         "COLLATE cannot name %s\nhint: Did you mean \"%s\"? It works on text of any character set.", quoted,
         spelling_nearest(term->name, collation_names()));
    return NULL;
}

static Term *parse_unary(Parser *parser) {
    SqlLexer *lexer = &parser->lexer;
    if (sql_lexer_accept_symbol(lexer, '+'))
        return parse_level(parser, LEVEL_UNARY);
    const char *prefix = sql_lexer_accept_symbol(lexer, '-')   ? "NEGATE"
                         : sql_lexer_accept_symbol(lexer, '~') ? "~"
                         : sql_lexer_accept_symbol(lexer, '!') ? "NOT"
                         : sql_lexer_accept(lexer, "BINARY")   ? "BINARY"
                                                               : NULL;
    if (prefix != NULL)
        return apply(prefix, parse_level(parser, LEVEL_UNARY));
    Term *term = parse_primary(parser);
    return term != NULL && sql_lexer_accept(lexer, "COLLATE") ? parse_collate(parser, term) : term;
}

static Term *parse_is(Parser *parser, Term *subject) {
    SqlLexer *lexer = &parser->lexer;
    bool is_negated = sql_lexer_accept(lexer, "NOT");
    const char *test = sql_lexer_accept_any(lexer, "NULL UNKNOWN") ? "isnull"
                       : sql_lexer_accept(lexer, "TRUE")           ? "IS TRUE"
                       : sql_lexer_accept(lexer, "FALSE")          ? "IS FALSE"
                                                                   : NULL;
    if (test == NULL) {
        term_free(subject);
        return fail_expecting(parser, "NULL, TRUE or FALSE");
    }
    return is_negated ? apply("NOT", apply(test, subject)) : apply(test, subject);
}

static bool is_at_predicate(const Parser *parser) {
    return token_is(sql_lexer_peek(&parser->lexer), "NOT IN BETWEEN LIKE");
}

static Term *parse_predicate(Parser *parser, Term *subject) {
    SqlLexer *lexer = &parser->lexer;
    bool is_negated = sql_lexer_accept(lexer, "NOT");
    g_autoptr(Term) term = NULL;
    bool is_parsed = false;
    if (sql_lexer_accept(lexer, "IN")) {
        term = apply("IN", subject);
        is_parsed = add_args(parser, term);
    } else if (sql_lexer_accept(lexer, "BETWEEN")) {
        term = apply("BETWEEN", subject);
        is_parsed = add_arg(parser, term, LEVEL_BIT_OR) && expect(parser, "AND") &&
                    add_arg(parser, term, LEVEL_PREDICATE);
    } else {
        term = apply("LIKE", subject);
        is_parsed =
            (sql_lexer_accept(lexer, "LIKE") || fail_expecting(parser, "IN, BETWEEN or LIKE") != NULL) &&
            add_arg(parser, term, LEVEL_UNARY) &&
            (!sql_lexer_accept(lexer, "ESCAPE") || add_arg(parser, term, LEVEL_UNARY));
    }
    if (!is_parsed)
        return NULL;
    return is_negated ? apply("NOT", g_steal_pointer(&term)) : g_steal_pointer(&term);
}

static const Infix *upcoming_infix(const Parser *parser) {
    Token token = sql_lexer_peek(&parser->lexer);
    for (size_t i = 0; i < G_N_ELEMENTS(infixes); i++) {
        const char *spelling = infixes[i].spelling;
        if (token.kind == TOKEN_SYMBOL ? g_str_has_prefix((const char *)token.text.data, spelling)
                                       : token_is(token, spelling))
            return &infixes[i];
    }
    return NULL;
}

static Term *parse_infix(Parser *parser, const Infix *infix, Term *left) {
    Token token = sql_lexer_next(&parser->lexer);
    wire_skip(&parser->lexer.rest, strlen(infix->spelling) - token.text.size);
    const Operator *op = operator_find(infix->name == NULL ? infix->spelling : infix->name);
    /* A chain of AND or OR is one term, so that its length is not its depth. */
    g_autoptr(Term) term = left->op == op && op->most_args == ANY_NUMBER ? left : apply(op->name, left);
    return add_arg(parser, term, infix->level + 1) ? g_steal_pointer(&term) : NULL;
}

/* Takes the operators of `level` and tighter. `loosest` is the level of the last one taken: a tighter one
 * after it, as in `a IS NULL + 1`, is an error. */
static Term *parse_operators(Parser *parser, Level level) {
    bool starts_with_not = level <= LEVEL_NOT && sql_lexer_accept(&parser->lexer, "NOT");
    Term *term = starts_with_not ? apply("NOT", parse_level(parser, LEVEL_NOT)) : parse_unary(parser);
    Level loosest = starts_with_not ? LEVEL_NOT : LEVEL_UNARY;
    while (term != NULL && term->height <= DEPTH_MAX) {
        const Infix *infix = upcoming_infix(parser);
        if (infix != NULL && infix->level >= level && infix->level <= loosest) {
            loosest = infix->level;
            term = parse_infix(parser, infix, term);
        } else if (level <= LEVEL_PREDICATE && loosest > LEVEL_PREDICATE && is_at_predicate(parser)) {
            loosest = LEVEL_PREDICATE;
            term = parse_predicate(parser, term);
        } else if (level <= LEVEL_COMPARISON && sql_lexer_accept(&parser->lexer, "IS")) {
            loosest = LEVEL_COMPARISON;
            term = parse_is(parser, term);
        } else {
            return term;
        }
    }
    bool has_failed = term == NULL;
    term_free(term);
    return has_failed ? NULL : fail_too_deep(parser);
}

static Term *parse_level(Parser *parser, Level level) {
    if (parser->depth == DEPTH_MAX)
        return fail_too_deep(parser);
    parser->depth++;
    Term *term = parse_operators(parser, level);
    parser->depth--;
    return term;
}

Term *parser_parse(const char *text, GError **error) {
    if (strlen(text) > TEXT_SIZE_MAX || !g_utf8_validate(text, -1, NULL)) {
        fail(error,
             "a condition must be UTF-8 of at most 64 KiB\nhint: Split it over several event filters.");
        return NULL;
    }
    if (strstr(text, "/*!") != NULL || strstr(text, "/*M!") != NULL) {
        fail(error, "a condition cannot hold a versioned comment\nhint: Write its content plainly.");
        return NULL;
    }
    ScanContext context = {.charset = charset_of_collation(collation_id_of_name("utf8mb4_bin"))};
    Parser parser = {sql_lexer_start(slice_of_text(text), &context), 0, TEXT_SIZE_MAX, error};
    g_autoptr(Term) term = parse_level(&parser, LEVEL_OR);
    if (term != NULL && sql_lexer_peek(&parser.lexer).kind != TOKEN_END)
        return fail_expecting(&parser, "a known operator");
    return g_steal_pointer(&term);
}
