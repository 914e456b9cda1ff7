/* iconv is slow to call and may not be shared between threads, so it is asked once for each character, and
 * its answer is kept. */
#include "proto/charset_decoder.h"

#include "proto/charset_table.h"

#include <stdatomic.h>

enum {
    NO_CHARACTER = 0x110000,
    REPLACEMENT_CHARACTER = 0xfffd,
    UTF8_ROOM = 6, /* What GLib asks for. */
    TWO_BYTE_SLOTS = 1 << 16,
    FOUR_BYTE_SLOTS = 126 * 10 * 126 * 10,
};

struct CharsetDecoder {
    const Charset *charset;
    _Atomic gunichar *known; /* 0 until it is asked for, so most of its pages are never touched. */
};

static size_t slot_count(const Charset *charset) {
    size_t longest = charset_longest_char(charset);
    return longest == 1 ? UINT8_MAX + 1 : TWO_BYTE_SLOTS + (longest > 2 ? FOUR_BYTE_SLOTS : 0);
}

/* Only EUC-JP has three bytes, of which the first is fixed, and only GB18030 has four. */
static size_t slot_of(Slice character) {
    const uint8_t *bytes = character.data;
    switch (character.size) {
    case 1:
        return bytes[0];
    case 2:
        return (size_t)bytes[0] << 8 | bytes[1];
    case 3:
        return TWO_BYTE_SLOTS + ((size_t)bytes[1] << 8 | bytes[2]);
    default:
        return TWO_BYTE_SLOTS + (((bytes[0] - 0x81U) * 10 + bytes[1] - '0') * 126 + bytes[2] - 0x81U) * 10 +
               bytes[3] - '0';
    }
}

const CharsetDecoder *charset_decoder(const Charset *charset) {
    static GMutex lock;
    static GHashTable *decoders;
    g_mutex_lock(&lock);
    if (decoders == NULL)
        decoders = g_hash_table_new(NULL, NULL);
    CharsetDecoder *decoder = g_hash_table_lookup(decoders, charset);
    if (decoder == NULL) {
        decoder = g_new0(CharsetDecoder, 1);
        decoder->charset = charset;
        if (!charset_is_wide(charset) && !charset_is_utf8(charset))
            decoder->known = g_malloc0_n(slot_count(charset), sizeof *decoder->known);
        g_hash_table_insert(decoders, (void *)charset, decoder);
    }
    g_mutex_unlock(&lock);
    return decoder;
}

static gunichar look_up(const CharsetDecoder *decoder, Slice character) {
    _Atomic gunichar *slot = &decoder->known[slot_of(character)];
    gunichar code_point = atomic_load_explicit(slot, memory_order_relaxed);
    if (code_point != 0 || character.data[0] == 0)
        return code_point;
    g_autofree char *converted = charset_to_utf8(decoder->charset, character);
    code_point =
        converted != NULL && g_utf8_strlen(converted, -1) == 1 ? g_utf8_get_char(converted) : NO_CHARACTER;
    atomic_store_explicit(slot, code_point, memory_order_relaxed);
    return code_point;
}

static gunichar read_wide(CharsetShape shape, Slice character) {
    bool (*read_unit)(Slice *, size_t, uint64_t *) =
        shape == SHAPE_UTF16LE ? wire_uint : wire_uint_big_endian;
    uint64_t first = 0;
    uint64_t second = 0;
    if (!read_unit(&character, shape == SHAPE_UTF32 ? 4 : 2, &first))
        return NO_CHARACTER;
    if (!read_unit(&character, 2, &second))
        return (gunichar)first;
    return second >> 10 == 0xdc00 >> 10 ? 0x10000 + ((first & 0x3ff) << 10 | (second & 0x3ff)) : NO_CHARACTER;
}

static gunichar read_character(const CharsetDecoder *decoder, Slice character) {
    if (decoder->known != NULL)
        return look_up(decoder, character);
    if (charset_is_wide(decoder->charset))
        return read_wide(decoder->charset->shape, character);
    return character.data[0] < 0x80
               ? character.data[0]
               : g_utf8_get_char_validated((const char *)character.data, (gssize)character.size);
}

bool charset_decode(const CharsetDecoder *decoder, Slice text, Buffer *out) {
    bool is_exact = true;
    Slice character;
    while (text.size > 0 && wire_take(&text, charset_char_size(decoder->charset, text), &character)) {
        gunichar code_point = read_character(decoder, character);
        if (code_point < 0x80) {
            buffer_add_byte(out, (uint8_t)code_point);
            continue;
        }
        if (!g_unichar_validate(code_point)) {
            code_point = REPLACEMENT_CHARACTER;
            is_exact = false;
        }
        char *room = (char *)buffer_reserve(out, UTF8_ROOM);
        out->size += (size_t)g_unichar_to_utf8(code_point, room);
    }
    return is_exact;
}
