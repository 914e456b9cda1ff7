#include "sinks/codec/decimal_bytes.h"

#include <glib.h>

enum {
    LIMB_COUNT = sizeof(DecimalRoom) / sizeof(uint32_t),
    DIGITS_MAX = 76, /* 10^76 is below 2^255. */
    GROUP_FACTOR = 1000000000,
};

/* Takes digits nine at a time, so that most of them cost one small multiplication. */
typedef struct {
    uint32_t limbs[LIMB_COUNT]; /* The lowest comes first. */
    uint32_t group;
    uint32_t group_factor;
    size_t digit_count;
} Number;

static void end_group(Number *number) {
    uint64_t carry = number->group;
    for (size_t i = 0; i < LIMB_COUNT; i++) {
        carry += (uint64_t)number->limbs[i] * number->group_factor;
        number->limbs[i] = (uint32_t)carry;
        carry >>= 32;
    }
    number->group = 0;
    number->group_factor = 1;
}

static bool add_digit(Number *number, uint8_t digit) {
    if (!g_ascii_isdigit(digit) || ++number->digit_count > DIGITS_MAX)
        return false;
    number->group = number->group * 10 + (digit - '0');
    number->group_factor *= 10;
    if (number->group_factor == GROUP_FACTOR)
        end_group(number);
    return true;
}

static void negate(Number *number) {
    uint64_t carry = 1;
    for (size_t i = 0; i < LIMB_COUNT; i++) {
        carry += (uint32_t)~number->limbs[i];
        number->limbs[i] = (uint32_t)carry;
        carry >>= 32;
    }
}

static Slice shortest_bytes(const Number *number, DecimalRoom *room) {
    for (size_t i = 0; i < LIMB_COUNT; i++) {
        uint32_t limb = GUINT32_TO_BE(number->limbs[LIMB_COUNT - 1 - i]);
        memcpy(room->bytes + i * sizeof limb, &limb, sizeof limb);
    }
    size_t start = 0;
    while (start + 1 < sizeof room->bytes && room->bytes[start] == (room->bytes[start + 1] < 0x80 ? 0 : 0xff))
        start++;
    return slice_of(room->bytes + start, sizeof room->bytes - start);
}

bool decimal_bytes_of_text(Slice text, uint32_t scale, DecimalRoom *room, Slice *bytes) {
    Number number = {.group_factor = 1};
    bool is_negative = text.size > 0 && text.data[0] == '-';
    size_t next = is_negative;
    for (; next < text.size && text.data[next] != '.'; next++) {
        if (!add_digit(&number, text.data[next]))
            return false;
    }
    next++;
    for (uint32_t i = 0; i < scale; i++, next++) {
        if (!add_digit(&number, next < text.size ? text.data[next] : '0'))
            return false;
    }
    end_group(&number);
    if (is_negative)
        negate(&number);
    *bytes = shortest_bytes(&number, room);
    return next >= text.size;
}

Slice decimal_bytes_of_uint(uint64_t value, DecimalRoom *room) {
    return shortest_bytes(&(Number){.limbs = {(uint32_t)value, (uint32_t)(value >> 32)}}, room);
}
