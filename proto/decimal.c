/* Digits are stored in big-endian groups of nine, counted outwards from the point, so only the first and
 * the last group can be short. The top bit is set unless the value is negative; then every bit is flipped. */
#include "proto/decimal.h"

enum {
    PRECISION_MAX = 81, /* Columns stop at 65, but the result of an expression inside JSON need not. */
    GROUP_DIGITS = 9,
    SIGN_BIT = 0x80,
};

static const uint8_t group_bytes[GROUP_DIGITS + 1] = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};

typedef struct {
    Slice packed;
    uint8_t flip;     /* All ones for a negative value. */
    uint8_t sign_bit; /* Zero once the first byte has been read. */
    bool is_zero;
    char digits[PRECISION_MAX];
    size_t digit_count;
} Unpacker;

static size_t packed_size(unsigned digits) {
    return (size_t)(digits / GROUP_DIGITS) * group_bytes[GROUP_DIGITS] + group_bytes[digits % GROUP_DIGITS];
}

static bool unpack_group(Unpacker *unpacker, unsigned digits) {
    Slice group;
    if (!wire_take(&unpacker->packed, group_bytes[digits], &group))
        return false;
    uint32_t value = 0;
    for (size_t i = 0; i < group.size; i++) {
        value = value << 8 | (uint8_t)(group.data[i] ^ unpacker->flip ^ unpacker->sign_bit);
        unpacker->sign_bit = 0;
    }
    unpacker->is_zero &= value == 0;
    for (size_t i = digits; i > 0; i--) {
        unpacker->digits[unpacker->digit_count + i - 1] = (char)('0' + value % 10);
        value /= 10;
    }
    unpacker->digit_count += digits;
    return value == 0;
}

static bool unpack(Unpacker *unpacker, unsigned integer_digits, unsigned scale) {
    if (!unpack_group(unpacker, integer_digits % GROUP_DIGITS))
        return false;
    unsigned full_groups = integer_digits / GROUP_DIGITS + scale / GROUP_DIGITS;
    for (unsigned i = 0; i < full_groups; i++) {
        if (!unpack_group(unpacker, GROUP_DIGITS))
            return false;
    }
    return unpack_group(unpacker, scale % GROUP_DIGITS);
}

static void add_integer_part(const char *digits, size_t count, Buffer *out) {
    size_t zeros = 0;
    while (zeros < count && digits[zeros] == '0')
        zeros++;
    if (zeros == count)
        buffer_add_byte(out, '0');
    else
        buffer_add(out, digits + zeros, count - zeros);
}

bool decimal_to_text(Slice *from, unsigned precision, unsigned scale, Buffer *out) {
    if (precision == 0 || precision > PRECISION_MAX || scale > precision)
        return false;
    unsigned integer_digits = precision - scale;
    Slice rest = *from;
    Unpacker unpacker = {.sign_bit = SIGN_BIT, .is_zero = true};
    if (!wire_take(&rest, packed_size(integer_digits) + packed_size(scale), &unpacker.packed))
        return false;
    bool is_negative = (unpacker.packed.data[0] & SIGN_BIT) == 0;
    unpacker.flip = is_negative ? UINT8_MAX : 0;
    if (!unpack(&unpacker, integer_digits, scale))
        return false;

    if (is_negative && !unpacker.is_zero)
        buffer_add_byte(out, '-');
    add_integer_part(unpacker.digits, integer_digits, out);
    if (scale > 0) {
        buffer_add_byte(out, '.');
        buffer_add(out, unpacker.digits + integer_digits, scale);
    }
    *from = rest;
    return true;
}
