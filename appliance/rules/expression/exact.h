/* Exact decimal numbers of any length. GMP keeps a number's memory, so one that is used again allocates only
 * when it grows. The result of an operation must not be one of its operands. */
#pragma once

#include "proto/wire.h"

#include <gmp.h>

/* Holds every BIGINT, signed or not. */
typedef __int128 Integer;

typedef struct {
    mpz_t digits;
    unsigned scale; /* How many of them are after the point. */
    mpz_t spare;
} Exact;

typedef enum {
    ROUND_HALF_AWAY,
    ROUND_DOWN,
    ROUND_UP,
    ROUND_TO_ZERO,
} Rounding;

void exact_init(Exact *number);
void exact_clear(Exact *number);

/* "-12.50". False for anything else, and for more digits than a DECIMAL has. */
bool exact_parse(Exact *out, Slice text);
void exact_set_integer(Exact *out, Integer value);
void exact_copy(Exact *out, const Exact *from);
/* Of a number whose scale is 0. False if it takes more than 64 bits. */
bool exact_to_integer(const Exact *number, Integer *out);
double exact_to_double(const Exact *number);
/* May be one too many. */
size_t exact_digit_count(const Exact *number);

void exact_add(Exact *out, const Exact *a, const Exact *b);
void exact_subtract(Exact *out, const Exact *a, const Exact *b);
void exact_multiply(Exact *out, const Exact *a, const Exact *b);
/* Both need a divisor that is not 0. The quotient is cut off after `scale` digits. */
void exact_divide(Exact *out, const Exact *a, const Exact *b, unsigned scale);
void exact_remainder(Exact *out, const Exact *a, const Exact *b);
/* `scale` may be negative, to round to tens or hundreds. */
void exact_round(Exact *out, const Exact *from, int scale, Rounding rounding);
/* -1, 0 or 1. It overwrites `work`. */
int exact_compare(const Exact *a, const Exact *b, Exact *work);
