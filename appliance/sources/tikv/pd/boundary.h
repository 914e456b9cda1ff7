/* PD and the change feed name the bounds of regions in memcomparable form; everywhere else keys are raw.
 * An empty bound is none, and stays empty. Both functions replace what `out` held. */
#pragma once

#include "proto/buffer.h"
#include "proto/key_order.h"

Slice boundary_encode(Slice raw, Buffer *out);
/* The least raw key that lies at or after the bound. False if it is not memcomparable. */
bool boundary_decode(Slice encoded, Buffer *out);

/* Compares the ends of two ranges. */
static inline int end_compare(Slice a, Slice b) {
    if (a.size == 0 || b.size == 0)
        return (a.size == 0) - (b.size == 0);
    return key_compare(a, b);
}

static inline Slice end_min(Slice a, Slice b) {
    return end_compare(a, b) <= 0 ? a : b;
}

static inline Slice key_slice(GBytes *key) {
    size_t size = 0;
    const void *data = g_bytes_get_data(key, &size);
    return slice_of(data, size);
}

static inline GBytes *key_bytes(Slice key) {
    return g_bytes_new(key.data, key.size);
}
