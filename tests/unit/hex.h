/* Known answers are kept as the hex that servers print. */
#pragma once

#include "proto/buffer.h"

/* Replaces what `storage` held. */
static inline Slice bytes_of_hex(Buffer *storage, const char *hex) {
    storage->size = 0;
    for (; hex[0] != '\0' && hex[1] != '\0'; hex += 2)
        buffer_add_byte(storage, (uint8_t)(g_ascii_xdigit_value(hex[0]) * 16 + g_ascii_xdigit_value(hex[1])));
    return buffer_slice(storage);
}
