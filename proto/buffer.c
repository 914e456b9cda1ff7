#include "proto/buffer.h"

#include <stdarg.h>

enum {
    FIRST_CAPACITY = 256,
    UINT64_DIGITS = 20,
};

void buffer_grow(Buffer *buffer, size_t extra) {
    size_t needed = MAX(buffer->size + extra, FIRST_CAPACITY);
    buffer->capacity = MAX(needed, buffer->capacity * 2);
    buffer->data = g_realloc(buffer->data, buffer->capacity);
}

void buffer_free(Buffer *buffer) {
    g_free(buffer->data);
    *buffer = (Buffer){0};
}

void buffer_reset(Buffer *buffer, size_t keep_bytes) {
    if (buffer->capacity > keep_bytes)
        buffer_free(buffer);
    buffer->size = 0;
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    buffer_add_text(buffer, text);
}

static size_t count_digits(uint64_t value) {
    size_t digits = 1;
    for (uint64_t limit = 10; digits < UINT64_DIGITS && value >= limit; limit *= 10)
        digits++;
    return digits;
}

void buffer_add_uint(Buffer *buffer, uint64_t value) {
    buffer_add_digits(buffer, value, count_digits(value));
}

void buffer_add_int(Buffer *buffer, int64_t value) {
    if (value < 0)
        buffer_add_byte(buffer, '-');
    buffer_add_uint(buffer, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void buffer_add_digits(Buffer *buffer, uint64_t value, size_t digits) {
    uint8_t *out = buffer_reserve(buffer, digits);
    buffer->size += digits;
    /* Each division waits for the one before, so it takes two digits at a time. */
    for (; digits >= 2; digits -= 2) {
        unsigned pair = (unsigned)(value % 100);
        value /= 100;
        out[digits - 2] = (uint8_t)('0' + pair / 10);
        out[digits - 1] = (uint8_t)('0' + pair % 10);
    }
    if (digits == 1)
        out[0] = (uint8_t)('0' + value % 10);
}

const char *buffer_text(Buffer *buffer) {
    *buffer_reserve(buffer, 1) = '\0';
    return (const char *)buffer->data;
}
