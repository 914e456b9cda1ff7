#include "appliance/rules/expression/exact.h"

#include <glib.h>

enum {
    PARSED_DIGITS_MAX = 66, /* A DECIMAL's, and a 0 before the point. */
    PRINTED_SIZE_MAX = 256,
};

void exact_init(Exact *number) {
    mpz_inits(number->digits, number->spare, NULL);
    number->scale = 0;
}

void exact_clear(Exact *number) {
    mpz_clears(number->digits, number->spare, NULL);
}

bool exact_parse(Exact *out, Slice text) {
    bool is_negative = text.size > 0 && text.data[0] == '-';
    wire_skip(&text, is_negative);
    char digits[PARSED_DIGITS_MAX + 1];
    size_t count = 0;
    bool has_point = false;
    out->scale = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '.' && !has_point) {
            has_point = true;
            continue;
        }
        if (!g_ascii_isdigit(text.data[i]) || count == PARSED_DIGITS_MAX)
            return false;
        digits[count++] = (char)text.data[i];
        out->scale += has_point;
    }
    digits[count] = '\0';
    if (mpz_set_str(out->digits, digits, 10) != 0)
        return false;
    if (is_negative)
        mpz_neg(out->digits, out->digits);
    return true;
}

void exact_set_integer(Exact *out, Integer value) {
    mpz_set_ui(out->digits, (uint64_t)(value < 0 ? -value : value));
    if (value < 0)
        mpz_neg(out->digits, out->digits);
    out->scale = 0;
}

void exact_copy(Exact *out, const Exact *from) {
    mpz_set(out->digits, from->digits);
    out->scale = from->scale;
}

bool exact_to_integer(const Exact *number, Integer *out) {
    *out = (Integer)mpz_get_ui(number->digits) * mpz_sgn(number->digits);
    return mpz_sizeinbase(number->digits, 2) <= 64;
}

size_t exact_digit_count(const Exact *number) {
    return mpz_sizeinbase(number->digits, 10);
}

/* Through text, which rounds once, as the servers do. */
double exact_to_double(const Exact *number) {
    char text[PRINTED_SIZE_MAX];
    gmp_snprintf(text, sizeof text, "%Zde-%u", number->digits, number->scale);
    return g_ascii_strtod(text, NULL);
}

static void shift(mpz_t out, const mpz_t digits, unsigned places) {
    mpz_ui_pow_ui(out, 10, places);
    mpz_mul(out, out, digits);
}

/* Leaves the two numbers, at one scale, in out->digits and out->spare. */
static void align(Exact *out, const Exact *a, const Exact *b) {
    out->scale = MAX(a->scale, b->scale);
    shift(out->digits, a->digits, out->scale - a->scale);
    shift(out->spare, b->digits, out->scale - b->scale);
}

void exact_add(Exact *out, const Exact *a, const Exact *b) {
    align(out, a, b);
    mpz_add(out->digits, out->digits, out->spare);
}

void exact_subtract(Exact *out, const Exact *a, const Exact *b) {
    align(out, a, b);
    mpz_sub(out->digits, out->digits, out->spare);
}

void exact_multiply(Exact *out, const Exact *a, const Exact *b) {
    mpz_mul(out->digits, a->digits, b->digits);
    out->scale = a->scale + b->scale;
}

void exact_divide(Exact *out, const Exact *a, const Exact *b, unsigned scale) {
    shift(out->digits, a->digits, b->scale + scale);
    shift(out->spare, b->digits, a->scale);
    mpz_tdiv_q(out->digits, out->digits, out->spare);
    out->scale = scale;
}

void exact_remainder(Exact *out, const Exact *a, const Exact *b) {
    align(out, a, b);
    mpz_tdiv_r(out->digits, out->digits, out->spare);
}

static void divide_rounding(mpz_t out, const mpz_t digits, const mpz_t unit, Rounding rounding) {
    switch (rounding) {
    case ROUND_DOWN:
        mpz_fdiv_q(out, digits, unit);
        break;
    case ROUND_UP:
        mpz_cdiv_q(out, digits, unit);
        break;
    case ROUND_TO_ZERO:
        mpz_tdiv_q(out, digits, unit);
        break;
    case ROUND_HALF_AWAY:
        mpz_tdiv_q_ui(out, unit, 2);
        mpz_mul_si(out, out, mpz_sgn(digits));
        mpz_add(out, out, digits);
        mpz_tdiv_q(out, out, unit);
        break;
    }
}

void exact_round(Exact *out, const Exact *from, int scale, Rounding rounding) {
    if (scale >= (int)from->scale) {
        exact_copy(out, from);
        return;
    }
    mpz_ui_pow_ui(out->spare, 10, (unsigned)((int)from->scale - scale));
    divide_rounding(out->digits, from->digits, out->spare, rounding);
    out->scale = (unsigned)MAX(scale, 0);
    if (scale < 0) {
        mpz_ui_pow_ui(out->spare, 10, (unsigned)-scale);
        mpz_mul(out->digits, out->digits, out->spare);
    }
}

int exact_compare(const Exact *a, const Exact *b, Exact *work) {
    exact_subtract(work, a, b);
    return mpz_sgn(work->digits);
}
