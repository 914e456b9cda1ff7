/* A DECIMAL's text as the servers pack it. */
#pragma once

#include "proto/buffer.h"

/* False if the text is no number, or has more digits than that on either side of the point. */
bool binlog_add_decimal(Buffer *out, Slice text, unsigned precision, unsigned scale);

static inline void binlog_add_big_endian(Buffer *out, uint64_t value, size_t width) {
    uint64_t swapped = GUINT64_TO_BE(value);
    buffer_add(out, (const uint8_t *)&swapped + sizeof swapped - width, width);
}
