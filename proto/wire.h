/* Reading bytes that come from outside. Every call checks the length first; on false, nothing has changed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored and shared layouts are little-endian");

/* Borrowed bytes. Reading moves `data` forward and shrinks `size`. */
typedef struct {
    const uint8_t *data;
    size_t size;
} Slice;

static inline Slice slice_of(const void *data, size_t size) {
    return (Slice){.data = data, .size = size};
}

static inline Slice slice_of_text(const char *text) {
    return slice_of(text, strlen(text));
}

static inline bool slice_equal(Slice a, Slice b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool wire_take(Slice *from, uint64_t size, Slice *out) {
    if (size > from->size)
        return false;
    *out = slice_of(from->data, size);
    from->data += size;
    from->size -= size;
    return true;
}

static inline bool wire_skip(Slice *from, uint64_t size) {
    Slice skipped;
    return wire_take(from, size, &skipped);
}

static inline bool wire_copy(Slice *from, void *out, size_t size) {
    Slice taken;
    if (!wire_take(from, size, &taken))
        return false;
    memcpy(out, taken.data, size);
    return true;
}

/* A little-endian integer of 0 to 8 bytes. */
static inline bool wire_uint(Slice *from, size_t width, uint64_t *out) {
    Slice taken;
    if (width > sizeof *out || !wire_take(from, width, &taken))
        return false;
    uint64_t value = 0;
    for (size_t i = 0; i < width; i++)
        value |= (uint64_t)taken.data[i] << (8 * i);
    *out = value;
    return true;
}

static inline bool wire_uint_big_endian(Slice *from, size_t width, uint64_t *out) {
    Slice taken;
    if (width > sizeof *out || !wire_take(from, width, &taken))
        return false;
    uint64_t value = 0;
    for (size_t i = 0; i < width; i++)
        value = value << 8 | taken.data[i];
    *out = value;
    return true;
}

/* Bytes that follow their length, itself `width` bytes. */
static inline bool wire_counted(Slice *from, size_t width, Slice *out) {
    Slice rest = *from;
    uint64_t size = 0;
    if (!wire_uint(&rest, width, &size) || !wire_take(&rest, size, out))
        return false;
    *from = rest;
    return true;
}

/* MySQL's length-encoded integer. */
static inline bool wire_packed(Slice *from, uint64_t *out) {
    Slice rest = *from;
    uint64_t value = 0;
    if (!wire_uint(&rest, 1, &value) || value == 251 || value == 255)
        return false;
    size_t width = value == 252 ? 2 : value == 253 ? 3 : 8;
    if (value > 251 && !wire_uint(&rest, width, &value))
        return false;
    *from = rest;
    *out = value;
    return true;
}

/* Bytes that follow their length-encoded length. */
static inline bool wire_packed_bytes(Slice *from, Slice *out) {
    Slice rest = *from;
    uint64_t size = 0;
    if (!wire_packed(&rest, &size) || !wire_take(&rest, size, out))
        return false;
    *from = rest;
    return true;
}
