#include "appliance/rules/expression/convert.h"

#include <math.h>

#define RANGE_DOUBT "a result is out of range\nhint: Arrange the condition so that its numbers stay smaller."

enum {
    DECIMAL_DIGITS_MAX = 65,
    ROUNDED_PLACES_MAX = 30,
    WORD_DIGITS = 9,        /* The servers keep decimals in words of so many digits. */
    DIVISION_INCREMENT = 4, /* Their default div_precision_increment. */
};

static bool give_checked_integer(Term *term, Integer value, Evaluation *evaluation) {
    return (value >= INT64_MIN && value <= UINT64_MAX) ? give_integer(term, value)
                                                       : give_doubt(evaluation, RANGE_DOUBT);
}

static bool give_real(Term *term, double value, Evaluation *evaluation) {
    term->real = value;
    return isfinite(value) || give_doubt(evaluation, RANGE_DOUBT);
}

static bool check_decimal(const Term *term, Evaluation *evaluation) {
    return MAX(exact_digit_count(&term->decimal), term->decimal.scale) <= DECIMAL_DIGITS_MAX + 1 ||
           give_doubt(evaluation, RANGE_DOUBT);
}

static bool bind_numbers(Term *term, GError **error) {
    if (!convert_to_numbers(term->args, term->count, &term->type, error))
        return false;
    unsigned first = term->args[0]->scale;
    unsigned last = term->args[term->count - 1]->scale;
    term->scale = term->op->variant == '*' ? first + last : MAX(first, last);
    return true;
}

/* The variant is '+', '-' or '*'. */
static bool evaluate_sum_or_product(Term *term, Evaluation *evaluation) {
    const Term *a = term->args[0];
    const Term *b = term->args[1];
    int sign = term->op->variant;
    if (term->type == TYPE_DOUBLE)
        return give_real(term,
                         sign == '+'   ? a->real + b->real
                         : sign == '-' ? a->real - b->real
                                       : a->real * b->real,
                         evaluation);
    if (term->type == TYPE_DECIMAL) {
        (sign == '+'   ? exact_add
         : sign == '-' ? exact_subtract
                       : exact_multiply)(&term->decimal, &a->decimal, &b->decimal);
        return check_decimal(term, evaluation);
    }
    Integer result = sign == '+' ? a->integer + b->integer : a->integer - b->integer;
    if (sign == '*' && __builtin_mul_overflow(a->integer, b->integer, &result))
        return give_doubt(evaluation, RANGE_DOUBT);
    return give_checked_integer(term, result, evaluation);
}

static bool bind_divide(Term *term, GError **error) {
    if (!bind_numbers(term, error))
        return false;
    term->type = MAX(term->type, TYPE_DECIMAL);
    convert_widen(&term->args[0], term->type);
    convert_widen(&term->args[1], term->type);
    term->scale = term->args[0]->scale + DIVISION_INCREMENT;
    return true;
}

static unsigned whole_words(unsigned digits) {
    return (digits + WORD_DIGITS - 1) / WORD_DIGITS * WORD_DIGITS;
}

static bool evaluate_divide(Term *term, Evaluation *evaluation) {
    const Exact *a = &term->args[0]->decimal;
    const Exact *b = &term->args[1]->decimal;
    if (!term_is_true(term->args[1]))
        return give_null(term);
    if (term->type == TYPE_DOUBLE)
        return give_real(term, term->args[0]->real / term->args[1]->real, evaluation);
    unsigned scale = MAX(whole_words(a->scale) + whole_words(b->scale),
                         whole_words(a->scale + b->scale + DIVISION_INCREMENT));
    exact_divide(&term->decimal, a, b, scale);
    return check_decimal(term, evaluation);
}

static bool bind_div(Term *term, GError **error) {
    if (!bind_numbers(term, error))
        return false;
    bool is_exact = term->type != TYPE_DOUBLE;
    term->type = TYPE_INTEGER;
    term->scale = 0;
    return is_exact || fail(error, "DIV takes only integers and decimals\nhint: Use FLOOR(a / b).");
}

static bool evaluate_div(Term *term, Evaluation *evaluation) {
    const Term *a = term->args[0];
    const Term *b = term->args[1];
    if (!term_is_true(b))
        return give_null(term);
    if (a->type == TYPE_INTEGER)
        return give_checked_integer(term, a->integer / b->integer, evaluation);
    exact_divide(&term->decimal, &a->decimal, &b->decimal, 0);
    return exact_to_integer(&term->decimal, &term->integer) || give_doubt(evaluation, RANGE_DOUBT);
}

static bool evaluate_remainder(Term *term, Evaluation *evaluation) {
    const Term *a = term->args[0];
    const Term *b = term->args[1];
    if (!term_is_true(b))
        return give_null(term);
    if (term->type == TYPE_INTEGER)
        return give_integer(term, a->integer % b->integer);
    if (term->type == TYPE_DOUBLE)
        return give_real(term, fmod(a->real, b->real), evaluation);
    exact_remainder(&term->decimal, &a->decimal, &b->decimal);
    return true;
}

/* The variant is '-' for the sign, and 0 for ABS. */
static bool evaluate_sign(Term *term, Evaluation *evaluation) {
    const Term *arg = term->args[0];
    bool negates = term->op->variant == '-';
    if (term->type == TYPE_INTEGER)
        return give_checked_integer(term, negates || arg->integer < 0 ? -arg->integer : arg->integer,
                                    evaluation);
    if (term->type == TYPE_DOUBLE)
        return give_real(term, negates ? -arg->real : fabs(arg->real), evaluation);
    (negates ? mpz_neg : mpz_abs)(term->decimal.digits, arg->decimal.digits);
    term->decimal.scale = arg->decimal.scale;
    return true;
}

static int places_of(const Term *term) {
    if (term->count == 1)
        return 0;
    const Term *places = term->args[1];
    return (int)(places->count == 1 ? -places->args[0]->integer : places->integer);
}

static bool bind_round(Term *term, GError **error) {
    const Term *places = term->args[term->count - 1];
    if (places->op == operator_find("NEGATE"))
        places = places->args[0];
    if (term->count == 2 && (places->op != &literal_operator || places->type != TYPE_INTEGER ||
                             places->integer > ROUNDED_PLACES_MAX))
        return fail(error,
                    "the places to round to must be a number from -30 to 30\nhint: Write ROUND(price, 2).");
    if (!convert_to_number(&term->args[0], error))
        return false;
    term->type = MAX(term->args[0]->type, TYPE_DECIMAL);
    convert_widen(&term->args[0], term->type);
    term->scale = MIN((unsigned)MAX(places_of(term), 0), term->args[0]->scale);
    return true;
}

static double round_real(double value, int places, Rounding rounding) {
    double (*const to_whole[])(double) = {
        [ROUND_HALF_AWAY] = rint, [ROUND_DOWN] = floor, [ROUND_UP] = ceil, [ROUND_TO_ZERO] = trunc};
    double unit = pow(10, abs(places));
    if (places < 0)
        return to_whole[rounding](value / unit) * unit;
    return isfinite(value * unit) ? to_whole[rounding](value * unit) / unit : value;
}

/* The variant is a Rounding. */
static bool evaluate_round(Term *term, Evaluation *evaluation) {
    const Term *arg = term->args[0];
    int places = places_of(term);
    if (term->type == TYPE_DOUBLE)
        return give_real(term, round_real(arg->real, places, term->op->variant), evaluation);
    exact_round(&term->decimal, &arg->decimal, places, term->op->variant);
    /* MySQL gives no more places than it would show. */
    exact_round(&term->rounded, &arg->decimal, MIN(places, (int)arg->scale), term->op->variant);
    return exact_compare(&term->decimal, &term->rounded, &term->args[0]->rounded) == 0 ||
           give_doubt(evaluation, "the servers round a quotient to so many places differently\nhint: Round "
                                  "to 4 places or fewer.");
}

static bool bind_bits(Term *term, GError **error) {
    term->type = TYPE_INTEGER;
    return convert_to_integer(&term->args[0], error) &&
           convert_to_integer(&term->args[term->count - 1], error);
}

static bool evaluate_bits(Term *term, Evaluation *evaluation) {
    (void)evaluation;
    uint64_t a = (uint64_t)term->args[0]->integer;
    uint64_t b = (uint64_t)term->args[term->count - 1]->integer;
    switch (term->op->variant) {
    case '&':
        return give_integer(term, a & b);
    case '|':
        return give_integer(term, a | b);
    case '^':
        return give_integer(term, a ^ b);
    case '<':
        return give_integer(term, b < 64 ? a << b : 0);
    case '>':
        return give_integer(term, b < 64 ? a >> b : 0);
    default:
        return give_integer(term, ~a);
    }
}

const Operator arithmetic_operators[] = {
    {"+", 2, 2, bind_numbers, evaluate_sum_or_product, .variant = '+'},
    {"-", 2, 2, bind_numbers, evaluate_sum_or_product, .variant = '-'},
    {"*", 2, 2, bind_numbers, evaluate_sum_or_product, .variant = '*'},
    {"/", 2, 2, bind_divide, .evaluate = evaluate_divide},
    {"DIV", 2, 2, bind_div, .evaluate = evaluate_div},
    {"%", 2, 2, bind_numbers, .evaluate = evaluate_remainder},
    {"NEGATE", 1, 1, bind_numbers, evaluate_sign, .variant = '-'},
    {"&", 2, 2, bind_bits, evaluate_bits, .variant = '&'},
    {"|", 2, 2, bind_bits, evaluate_bits, .variant = '|'},
    {"^", 2, 2, bind_bits, evaluate_bits, .variant = '^'},
    {"<<", 2, 2, bind_bits, evaluate_bits, .variant = '<'},
    {">>", 2, 2, bind_bits, evaluate_bits, .variant = '>'},
    {"~", 1, 1, bind_bits, evaluate_bits, .variant = '~'},
    {"mod", 2, 2, bind_numbers, .evaluate = evaluate_remainder},
    {"abs", 1, 1, bind_numbers, .evaluate = evaluate_sign},
    {"floor", 1, 1, bind_round, evaluate_round, .variant = ROUND_DOWN},
    {"ceil", 1, 1, bind_round, evaluate_round, .variant = ROUND_UP},
    {"ceiling", 1, 1, bind_round, evaluate_round, .variant = ROUND_UP},
    {"round", 1, 2, bind_round, evaluate_round, .variant = ROUND_HALF_AWAY},
    {"truncate", 2, 2, bind_round, evaluate_round, .variant = ROUND_TO_ZERO},
    {0},
};
