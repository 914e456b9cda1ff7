#pragma once

#include "proto/base64.h"

/* Appends the bytes as a JSON string. */
static inline void json_add_base64(Buffer *out, Slice bytes) {
    buffer_add_byte(out, '"');
    base64_add(out, bytes);
    buffer_add_byte(out, '"');
}
