/* C's library can find the shortest digits only by trial. C++'s does it directly. */
#include "proto/float_digits.h"

#include <charconv>

template <typename Number> static FloatDigits digits_of(Number value) {
    char text[sizeof "-1.2345678901234567e-308"];
    const char *end = std::to_chars(text, text + sizeof text, value, std::chars_format::scientific).ptr;
    FloatDigits number = {};
    number.is_negative = text[0] == '-';
    const char *next = text + number.is_negative;
    for (; next < end && *next != 'e'; next++) {
        if (*next != '.')
            number.digits[number.count++] = *next;
    }
    int exponent = 0;
    if (next < end)
        std::from_chars(next + (next[1] == '+' ? 2 : 1), end, exponent);
    number.point = exponent + 1;
    return number;
}

FloatDigits float_digits_of_double(double value) {
    return digits_of(value);
}

FloatDigits float_digits_of_float(float value) {
    return digits_of(value);
}
