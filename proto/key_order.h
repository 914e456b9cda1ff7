/* The order of a key-value store's keys. */
#pragma once

#include "proto/wire.h"

/* Bytewise, with a prefix first. */
static inline int key_compare(Slice a, Slice b) {
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared == 0 ? 0 : memcmp(a.data, b.data, shared);
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

/* From `start` up to but not including `end`. An empty end is none. */
static inline bool key_is_within(Slice key, Slice start, Slice end) {
    return key_compare(start, key) <= 0 && (end.size == 0 || key_compare(key, end) < 0);
}
