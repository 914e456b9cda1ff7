#include "sinks/mysql/client/sql_text.h"

#include "proto/byte_scan.h"
#include "proto/float_text.h"

void sql_add_string(Buffer *out, Slice text) {
    static const ByteSet special = {.bytes = {'\0', '\'', '\\', '\\'}};
    uint8_t *next = buffer_reserve(out, 2 * text.size + 2);
    *next++ = '\'';
    while (text.size > 0) {
        size_t plain_size = byte_scan(text, &special);
        wire_copy(&text, next, plain_size);
        next += plain_size;
        uint8_t byte = 0;
        if (wire_copy(&text, &byte, 1)) {
            *next++ = '\\';
            *next++ = byte == '\0' ? '0' : byte;
        }
    }
    *next++ = '\'';
    out->size = (size_t)(next - out->data);
}

void sql_add_double(Buffer *out, double value) {
    float_text_add_scientific(float_digits_of_double(value), out);
}

char *sql_literal(const char *text) {
    g_auto(Buffer) literal = {0};
    buffer_add_text(&literal, "_utf8mb4");
    sql_add_string(&literal, slice_of_text(text));
    return g_strdup(buffer_text(&literal));
}
