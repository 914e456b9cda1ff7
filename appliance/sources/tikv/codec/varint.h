/* Seven bits to a byte, the lowest first; a set top bit says that more follow. */
#pragma once

#include "proto/wire.h"

static inline bool varint_take(Slice *from, uint64_t *out) {
    uint8_t byte = 0;
    *out = 0;
    for (unsigned shift = 0; shift < 64 && wire_copy(from, &byte, 1); shift += 7) {
        *out |= (uint64_t)(byte & 0x7f) << shift;
        if ((byte & 0x80) == 0)
            return shift < 63 || byte <= 1;
    }
    return false;
}
