/* The reverse of proto/decimal.c, which describes the form. */
#include "sinks/mysql/shapes/binlog_decimal.h"

enum {
    PRECISION_MAX = 65,
    GROUP_DIGITS = 9,
    SIGN_BIT = 0x80,
};

static const uint8_t group_bytes[GROUP_DIGITS + 1] = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};

static Slice without_leading_zeros(Slice digits) {
    while (digits.size > 0 && digits.data[0] == '0')
        wire_skip(&digits, 1);
    return digits;
}

/* Lines the text's digits up with the column's, which are filled with zeros. */
static bool align_digits(Slice text, unsigned precision, unsigned scale, uint8_t *digits) {
    const uint8_t *point = memchr(text.data, '.', text.size);
    size_t integer_size = point == NULL ? text.size : (size_t)(point - text.data);
    Slice integer = without_leading_zeros(slice_of(text.data, integer_size));
    Slice fraction =
        point == NULL ? slice_of(text.data, 0) : slice_of(point + 1, text.size - integer_size - 1);
    if (integer.size > precision - scale || fraction.size > scale)
        return false;
    memset(digits, '0', precision);
    memcpy(digits + precision - scale - integer.size, integer.data, integer.size);
    memcpy(digits + precision - scale, fraction.data, fraction.size);
    for (unsigned i = 0; i < precision; i++) {
        if (!g_ascii_isdigit(digits[i]))
            return false;
    }
    return true;
}

static void add_group(Buffer *out, const uint8_t **digits, unsigned count, uint32_t flip) {
    uint32_t value = 0;
    for (unsigned i = 0; i < count; i++)
        value = value * 10 + (uint32_t)((*digits)[i] - '0');
    *digits += count;
    binlog_add_big_endian(out, value ^ flip, group_bytes[count]);
}

bool binlog_add_decimal(Buffer *out, Slice text, unsigned precision, unsigned scale) {
    if (text.size == 0 || precision == 0 || precision > PRECISION_MAX || scale > precision)
        return false;
    bool is_negative = text.data[0] == '-';
    wire_skip(&text, is_negative);
    uint8_t digits[PRECISION_MAX];
    if (!align_digits(text, precision, scale, digits))
        return false;
    is_negative &= without_leading_zeros(slice_of(digits, precision)).size > 0;
    uint32_t flip = is_negative ? UINT32_MAX : 0;
    size_t start = out->size;
    const uint8_t *next = digits;
    add_group(out, &next, (precision - scale) % GROUP_DIGITS, flip);
    for (unsigned left = (precision - scale) / GROUP_DIGITS + scale / GROUP_DIGITS; left > 0; left--)
        add_group(out, &next, GROUP_DIGITS, flip);
    add_group(out, &next, scale % GROUP_DIGITS, flip);
    out->data[start] ^= SIGN_BIT;
    return true;
}
