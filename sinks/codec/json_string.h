/* JSON strings, with their quotes. Beyond what JSON asks for, these escape the characters at which some
 * readers end a line and on which terminals act: U+0080 to U+009F, U+2028 and U+2029. */
#pragma once

#include "proto/buffer.h"

/* `text` is valid UTF-8. */
void json_string_add(Buffer *out, Slice text);
/* Each byte becomes the character with its number. */
void json_string_add_bytes(Buffer *out, Slice bytes);
/* Does nothing and returns false unless the text is ASCII that needs no escape, as most is. */
bool json_string_add_if_plain(Buffer *out, Slice text);

static inline void json_string_add_unescaped(Buffer *out, Slice text) {
    uint8_t *room = buffer_reserve(out, text.size + 2);
    room[0] = '"';
    if (text.size > 0)
        memcpy(room + 1, text.data, text.size);
    room[text.size + 1] = '"';
    out->size += text.size + 2;
}

/* For a name, or other text that should be UTF-8: what is not becomes U+FFFD. It allocates. */
void json_string_add_mended(Buffer *out, const char *text);
