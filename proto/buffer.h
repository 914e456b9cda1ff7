/* A growable run of bytes whose appends are inlined, which GString's and GByteArray's are not:
 * rows are built from many small ones. A zeroed Buffer is empty and ready. */
#pragma once

#include "proto/wire.h"

#include <glib.h>

typedef struct {
    uint8_t *data;
    size_t size;
    size_t capacity;
} Buffer;

void buffer_grow(Buffer *buffer, size_t extra);
void buffer_free(Buffer *buffer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Buffer, buffer_free)

/* Empties the buffer, and gives its memory back if one large value made it grow past `keep_bytes`. */
void buffer_reset(Buffer *buffer, size_t keep_bytes);

void buffer_printf(Buffer *buffer, const char *format, ...) G_GNUC_PRINTF(2, 3);
void buffer_add_uint(Buffer *buffer, uint64_t value);
void buffer_add_int(Buffer *buffer, int64_t value);
/* Exactly `digits` decimal digits, with leading zeros. */
void buffer_add_digits(Buffer *buffer, uint64_t value, size_t digits);

/* The contents as a C string, valid until the next change. */
const char *buffer_text(Buffer *buffer);

/* Room for `size` more bytes. The caller writes them and then adds to `size`. */
static inline uint8_t *buffer_reserve(Buffer *buffer, size_t size) {
    if (buffer->data == NULL || size > buffer->capacity - buffer->size)
        buffer_grow(buffer, size);
    return buffer->data + buffer->size;
}

static inline void buffer_add(Buffer *buffer, const void *data, size_t size) {
    if (size == 0)
        return;
    memcpy(buffer_reserve(buffer, size), data, size);
    buffer->size += size;
}

static inline void buffer_add_slice(Buffer *buffer, Slice slice) {
    buffer_add(buffer, slice.data, slice.size);
}

static inline void buffer_add_text(Buffer *buffer, const char *text) {
    buffer_add(buffer, text, strlen(text));
}

static inline void buffer_add_byte(Buffer *buffer, uint8_t byte) {
    buffer_add(buffer, &byte, 1);
}

/* The counterpart of wire_counted with a width of 4. */
static inline void buffer_add_counted(Buffer *buffer, Slice slice) {
    uint32_t size = (uint32_t)slice.size;
    buffer_add(buffer, &size, sizeof size);
    buffer_add_slice(buffer, slice);
}

static inline Slice buffer_slice(const Buffer *buffer) {
    return slice_of(buffer->data, buffer->size);
}
