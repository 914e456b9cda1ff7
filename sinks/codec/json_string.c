#include "sinks/codec/json_string.h"

#include "proto/byte_scan.h"
#include "proto/json_text.h"

static const ByteSet not_plain = {.bytes = {'"', '\\', '"', '"'}, .below = ' ', .has_high = true};

static bool needs_escape(gunichar character) {
    return character < ' ' || character == '"' || character == '\\' ||
           (character >= 0x80 && character < 0xa0) || character == 0x2028 || character == 0x2029;
}

void json_string_add(Buffer *out, Slice text) {
    static const ByteSet first_bytes = {.bytes = {'"', '\\', 0xc2, 0xe2}, .below = ' '};
    buffer_add_byte(out, '"');
    for (Slice part; wire_take(&text, byte_scan(text, &first_bytes), &part);) {
        buffer_add_slice(out, part);
        if (text.size == 0 || !wire_take(&text, (size_t)g_utf8_skip[text.data[0]], &part))
            break;
        gunichar character = part.size == 1 ? part.data[0] : g_utf8_get_char((const char *)part.data);
        if (needs_escape(character))
            json_text_add_escape((uint16_t)character, out);
        else
            buffer_add_slice(out, part);
    }
    buffer_add_byte(out, '"');
}

void json_string_add_bytes(Buffer *out, Slice bytes) {
    size_t plain_size = byte_scan(bytes, &not_plain);
    buffer_add_byte(out, '"');
    buffer_add(out, bytes.data, plain_size);
    for (size_t i = plain_size; i < bytes.size; i++) {
        uint8_t byte = bytes.data[i];
        if (needs_escape(byte))
            json_text_add_escape(byte, out);
        else if (byte < 0x80)
            buffer_add_byte(out, byte);
        else
            buffer_add(out, (uint8_t[]){0xc0 | byte >> 6, 0x80 | (byte & 0x3f)}, 2);
    }
    buffer_add_byte(out, '"');
}

bool json_string_add_if_plain(Buffer *out, Slice text) {
    if (byte_scan(text, &not_plain) < text.size)
        return false;
    json_string_add_unescaped(out, text);
    return true;
}

void json_string_add_mended(Buffer *out, const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    json_string_add(out, slice_of_text(valid));
}
