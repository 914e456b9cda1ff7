/* Prints the digits of proto/float_digits.h. */
#pragma once

#include "proto/buffer.h"
#include "proto/float_digits.h"

/* As in -1.5e-7 or 2e0. */
void float_text_add_scientific(FloatDigits number, Buffer *out);
/* As in -0.00000015 or 2: a whole number has no point. */
void float_text_add_plain(FloatDigits number, Buffer *out);
