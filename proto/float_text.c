#include "proto/float_text.h"

void float_text_add_scientific(FloatDigits number, Buffer *out) {
    if (number.is_negative)
        buffer_add_byte(out, '-');
    buffer_add(out, number.digits, 1);
    if (number.count > 1)
        buffer_add_byte(out, '.');
    buffer_add(out, number.digits + 1, (size_t)number.count - 1);
    buffer_add_byte(out, 'e');
    buffer_add_int(out, number.point - 1);
}

void float_text_add_plain(FloatDigits number, Buffer *out) {
    if (number.is_negative)
        buffer_add_byte(out, '-');
    int end = MAX(number.count, number.point);
    for (int i = MIN(0, number.point - 1); i < end; i++) {
        if (i == number.point)
            buffer_add_byte(out, '.');
        buffer_add_byte(out, i >= 0 && i < number.count ? number.digits[i] : '0');
    }
}
