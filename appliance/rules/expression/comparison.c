#include "appliance/rules/expression/convert.h"

#include <math.h>

#define TEXT_DOUBT                                                                                           \
    "ringfeed does not know how the collation treats a character in it\nhint: Add COLLATE utf8mb4_bin to "   \
    "the column, to compare code points."

enum {
    LESS = 1 << 0,
    EQUAL = 1 << 1,
    GREATER = 1 << 2,
};

enum {
    DOUBLE_DIGITS = 15,
    SHOWN_SCALE_MAX = 30,
};

static Order order_of(bool is_less, bool is_greater) {
    return is_less ? ORDER_LESS : is_greater ? ORDER_GREATER : ORDER_EQUAL;
}

/* MariaDB rounds both sides to the digits that it would show, and MySQL does not. */
static bool depends_on_rounding(Term *term, Term *a, Term *b, Order order) {
    int a_scale = (int)MIN(a->scale, SHOWN_SCALE_MAX);
    int b_scale = (int)MIN(b->scale, SHOWN_SCALE_MAX);
    if ((int)a->decimal.scale <= a_scale && (int)b->decimal.scale <= b_scale)
        return false;
    exact_round(&a->rounded, &a->decimal, a_scale, ROUND_HALF_AWAY);
    exact_round(&b->rounded, &b->decimal, b_scale, ROUND_HALF_AWAY);
    return exact_compare(&a->rounded, &b->rounded, &term->rounded) != order;
}

static bool is_exact(const Term *term) {
    return term->type == TYPE_INTEGER || term->type == TYPE_DECIMAL;
}

/* A FLOAT(M,D) equals the number that was stored in it and a plain FLOAT does not, but the binlog shows them
 * alike. */
static bool depends_on_float_kind(const Term *column, const Term *other) {
    return column->column != NULL && column->column->type == PB__COLUMN__TYPE__FLOAT &&
           is_exact(convert_origin(other)) && column->real != other->real &&
           (float)other->real == column->real;
}

/* MariaDB compares text with an exact number exactly, and MySQL as two doubles. */
static bool depends_on_precision(const Term *text, const Term *other) {
    const Term *number = convert_origin(other);
    if (convert_origin(text)->type != TYPE_TEXT || !is_exact(number) || text->real != other->real)
        return false;
    return convert_origin(text)->text.size > DOUBLE_DIGITS || fabs(other->real) >= 1e15 ||
           (number->type == TYPE_DECIMAL && exact_digit_count(&number->decimal) > DOUBLE_DIGITS);
}

/* The servers turn a literal into the type of the BIGINT column beside it, and otherwise compare doubles. */
static bool depends_on_folding(const Term *integer, const Term *other) {
    const Term *origin = convert_origin(integer);
    return origin->type == TYPE_INTEGER && integer->real == other->real &&
           (Integer)integer->real != origin->integer;
}

/* Leaves a doubt when it gives neither less, equal nor greater. */
static Order compare(Term *term, Term *a, Term *b, Evaluation *evaluation) {
    Order order = ORDER_UNKNOWN;
    const char *doubt = NULL;
    switch (a->type) {
    case TYPE_TEXT:
        order = collation_compare(&term->collation, a->text, b->text);
        doubt = order > ORDER_GREATER ? TEXT_DOUBT : NULL;
        break;
    case TYPE_DECIMAL:
        order = exact_compare(&a->decimal, &b->decimal, &term->rounded);
        if (depends_on_rounding(term, a, b, order)) {
            order = ORDER_UNKNOWN;
            doubt = "the servers round a quotient differently, and here that decides\nhint: Multiply the "
                    "other side instead of dividing, or use ROUND.";
        }
        break;
    case TYPE_DOUBLE:
        if (depends_on_float_kind(a, b) || depends_on_float_kind(b, a))
            doubt = "a FLOAT is nearly equal to a decimal number, and the binlog does not tell whether that "
                    "counts\nhint: Write the number with an exponent, as in 1.1e0, to compare it strictly.";
        else if (depends_on_precision(a, b) || depends_on_precision(b, a))
            doubt = "the servers compare text with a long number differently\nhint: Compare text with text, "
                    "in quotes.";
        else if (depends_on_folding(a, b) || depends_on_folding(b, a))
            doubt = "an integer equals a floating-point number only when it is rounded\nhint: Write the "
                    "number without an exponent.";
        else
            order = order_of(a->real<b->real, a->real> b->real);
        break;
    default:
        order = order_of(a->integer<b->integer, a->integer> b->integer);
    }
    if (doubt != NULL)
        give_doubt(evaluation, doubt);
    return order;
}

/* `wanted` is a set of LESS, EQUAL and GREATER. */
static Match stands_in(Term *term, Term *a, Term *b, int wanted, Evaluation *evaluation) {
    static const int possible[] = {LESS, EQUAL, GREATER, LESS | GREATER, LESS | EQUAL | GREATER};
    Evaluation trial = *evaluation;
    int found = possible[compare(term, a, b, &trial) - ORDER_LESS];
    if ((found & wanted) == found || (found & wanted) == 0)
        return (found & wanted) != 0 ? MATCH_YES : MATCH_NO;
    *evaluation = trial;
    return MATCH_UNKNOWN;
}

static bool give_match(Term *term, Match match) {
    return match != MATCH_UNKNOWN && give_integer(term, match == MATCH_YES);
}

static bool bind_comparison(Term *term, GError **error) {
    term->type = TYPE_INTEGER;
    return convert_for_comparison(term, error);
}

static bool evaluate_comparison(Term *term, Evaluation *evaluation) {
    return give_match(term, stands_in(term, term->args[0], term->args[1], term->op->variant, evaluation));
}

static bool evaluate_null_safe(Term *term, Evaluation *evaluation) {
    Term *a = term->args[0];
    Term *b = term->args[1];
    if (!term_evaluate(a, evaluation) || !term_evaluate(b, evaluation))
        return false;
    if (a->is_null || b->is_null)
        return give_integer(term, a->is_null && b->is_null);
    return give_match(term, stands_in(term, a, b, EQUAL, evaluation));
}

/* IN looks for a value that the first argument equals, and BETWEEN for a bound that it breaks. */
static bool evaluate_search(Term *term, Evaluation *evaluation) {
    bool is_in = term->op->variant == EQUAL;
    Term *subject = term->args[0];
    if (!term_evaluate(subject, evaluation))
        return false;
    bool has_null = subject->is_null;
    bool is_sure = true;
    for (size_t i = 1; i < term->count && !subject->is_null; i++) {
        Term *other = term->args[i];
        if (!term_evaluate(other, evaluation))
            return false;
        has_null |= other->is_null;
        int sought = is_in ? EQUAL : i == 1 ? LESS : GREATER;
        Match match = other->is_null ? MATCH_NO : stands_in(term, subject, other, sought, evaluation);
        if (match == MATCH_YES)
            return give_integer(term, is_in);
        is_sure &= match == MATCH_NO;
    }
    return is_sure && (has_null ? give_null(term) : give_integer(term, !is_in));
}

static bool bind_like(Term *term, GError **error) {
    term->type = TYPE_INTEGER;
    if (term->count == 3) {
        const Term *escape = term->args[2];
        bool is_valid = escape->op == &literal_operator && escape->type == TYPE_TEXT &&
                        escape->text.size == 1 && g_ascii_ispunct(escape->text.data[0]) &&
                        strchr("%_", escape->text.data[0]) == NULL;
        if (!is_valid)
            return fail(error,
                        "ESCAPE takes one sign of ASCII, other than %% and _\nhint: Write ESCAPE '!'.");
    }
    return convert_to_texts(term, term->args, 2, error) && convert_require_collation(term, error);
}

static bool evaluate_like(Term *term, Evaluation *evaluation) {
    gunichar escape = term->count == 3 ? term->args[2]->text.data[0] : '\\';
    Match match = collation_like(&term->collation, term->args[0]->text, term->args[1]->text, escape);
    return give_match(term, match) || give_doubt(evaluation, TEXT_DOUBT);
}

static bool bind_find_in_set(Term *term, GError **error) {
    term->type = TYPE_INTEGER;
    return convert_to_texts(term, term->args, 2, error) && convert_require_collation(term, error);
}

static bool ends_in_space(Slice text) {
    return text.size > 0 && text.data[text.size - 1] == ' ';
}

static bool evaluate_find_in_set(Term *term, Evaluation *evaluation) {
    Slice wanted = term->args[0]->text;
    Slice rest = term->args[1]->text;
    const Pb__Column *column = term->args[1]->column;
    /* For a literal and a SET column, the servers give the place in the column's type. */
    bool counts_members = column != NULL && column->type == PB__COLUMN__TYPE__SET;
    uint64_t members = counts_members ? evaluation->cells[term->args[1]->column_index].as_uint : 0;
    for (unsigned place = 1; term->args[1]->text.size > 0; place++, members &= members - 1) {
        const uint8_t *comma = memchr(rest.data, ',', rest.size);
        Slice item = rest;
        wire_take(&rest, comma == NULL ? rest.size : (size_t)(comma - rest.data), &item);
        Order order = collation_compare(&term->collation, wanted, item);
        bool is_padded = order == ORDER_EQUAL && (ends_in_space(wanted) || ends_in_space(item));
        if (order == ORDER_UNKNOWN || is_padded)
            return give_doubt(evaluation, TEXT_DOUBT);
        if (order == ORDER_EQUAL)
            return give_integer(term, members != 0 && term->args[0]->op == &literal_operator
                                          ? (unsigned)__builtin_ctzll(members) + 1
                                          : place);
        if (!wire_skip(&rest, 1))
            break;
    }
    return give_integer(term, 0);
}

const Operator comparison_operators[] = {
    {"=", 2, 2, bind_comparison, evaluate_comparison, .variant = EQUAL},
    {"<>", 2, 2, bind_comparison, evaluate_comparison, .variant = LESS | GREATER},
    {"!=", 2, 2, bind_comparison, evaluate_comparison, .variant = LESS | GREATER},
    {"<", 2, 2, bind_comparison, evaluate_comparison, .variant = LESS},
    {"<=", 2, 2, bind_comparison, evaluate_comparison, .variant = LESS | EQUAL},
    {">", 2, 2, bind_comparison, evaluate_comparison, .variant = GREATER},
    {">=", 2, 2, bind_comparison, evaluate_comparison, .variant = GREATER | EQUAL},
    {"<=>", 2, 2, bind_comparison, evaluate_null_safe, .sees_null = true},
    {"IN", 2, ANY_NUMBER, bind_comparison, evaluate_search, .variant = EQUAL, .sees_null = true},
    {"BETWEEN", 3, 3, bind_comparison, evaluate_search, .variant = LESS | GREATER, .sees_null = true},
    {"LIKE", 2, 3, bind_like, .evaluate = evaluate_like},
    {"find_in_set", 2, 2, bind_find_in_set, .evaluate = evaluate_find_in_set},
    {0},
};
