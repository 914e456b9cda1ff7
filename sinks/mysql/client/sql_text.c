#include "sinks/mysql/client/sql_text.h"

/* The letter that follows the backslash, for each byte that needs one. */
static const uint8_t escapes[UINT8_MAX + 1] = {['\0'] = '0', ['\''] = '\'', ['\\'] = '\\'};

static bool word_has_byte(uint64_t word, uint8_t byte) {
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t zeroed = word ^ (ones * byte);
    return ((zeroed - ones) & ~zeroed & (ones << 7)) != 0;
}

static uint8_t *escape_bytes(uint8_t *next, const uint8_t *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint8_t escape = escapes[bytes[i]];
        if (escape != 0)
            *next++ = '\\';
        *next++ = escape != 0 ? escape : bytes[i];
    }
    return next;
}

void sql_add_string(Buffer *out, Slice text) {
    uint8_t *next = buffer_reserve(out, 2 * text.size + 2);
    *next++ = '\'';
    uint64_t word = 0;
    while (wire_copy(&text, &word, sizeof word)) {
        if (word_has_byte(word, '\0') || word_has_byte(word, '\'') || word_has_byte(word, '\\')) {
            next = escape_bytes(next, (const uint8_t *)&word, sizeof word);
        } else {
            memcpy(next, &word, sizeof word);
            next += sizeof word;
        }
    }
    next = escape_bytes(next, text.data, text.size);
    *next++ = '\'';
    out->size = (size_t)(next - out->data);
}

void sql_add_double(Buffer *out, double value) {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    buffer_add_text(out, g_ascii_formatd(text, sizeof text, "%.16e", value));
}

char *sql_literal(const char *text) {
    g_auto(Buffer) literal = {0};
    buffer_add_text(&literal, "_utf8mb4");
    sql_add_string(&literal, slice_of_text(text));
    return g_strdup(buffer_text(&literal));
}
