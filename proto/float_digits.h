/* The fewest decimal digits that are read back as the same finite number. */
#pragma once

#include <float.h>
#include <stdbool.h>

/* The magnitude is 0.digits times ten to the power of `point`. Zero has one digit, and its point is 1. */
typedef struct {
    char digits[DBL_DECIMAL_DIG];
    int count;
    int point;
    bool is_negative;
} FloatDigits;

#ifdef __cplusplus
extern "C" {
#endif

FloatDigits float_digits_of_double(double value);
/* Read back as a float, which takes fewer. */
FloatDigits float_digits_of_float(float value);

#ifdef __cplusplus
}
#endif
