#include "proto/charset.h"

#include "proto/charset_table.h"

const char *charset_name(const Charset *charset) {
    return charset->name;
}

size_t charset_longest_char(const Charset *charset) {
    static const uint8_t sizes[] = {
        [SHAPE_ONE_BYTE] = 1,  [SHAPE_UTF8MB3] = 3, [SHAPE_UTF8MB4] = 4, [SHAPE_UCS2] = 2,
        [SHAPE_UTF16] = 4,     [SHAPE_UTF16LE] = 4, [SHAPE_UTF32] = 4,   [SHAPE_DOUBLE_BYTE] = 2,
        [SHAPE_SHIFT_JIS] = 2, [SHAPE_EUC_JP] = 3,  [SHAPE_GB18030] = 4,
    };
    return sizes[charset->shape];
}

bool charset_is_utf8(const Charset *charset) {
    return charset->shape == SHAPE_UTF8MB3 || charset->shape == SHAPE_UTF8MB4;
}

bool charset_keeps_ascii(const Charset *charset) {
    return !charset_is_wide(charset) && !g_str_equal(charset->name, "swe7");
}

static bool byte_between(Slice text, size_t index, uint8_t low, uint8_t high) {
    return index < text.size && text.data[index] >= low && text.data[index] <= high;
}

static size_t utf8_size(Slice text, size_t longest) {
    if (!byte_between(text, 0, 0xc2, 0xf4))
        return 1;
    size_t size = (size_t)g_utf8_skip[text.data[0]];
    for (size_t i = 1; i < size; i++) {
        if (!byte_between(text, i, 0x80, 0xbf))
            return 1;
    }
    return size <= longest ? size : 1;
}

static bool has_trail_byte(Slice text) {
    return byte_between(text, 1, 0x40, 0x7e) || byte_between(text, 1, 0x80, 0xfe);
}

static size_t double_byte_size(Slice text) {
    return byte_between(text, 0, 0x81, 0xfe) && has_trail_byte(text) ? 2 : 1;
}

static size_t shift_jis_size(Slice text) {
    bool is_lead = byte_between(text, 0, 0x81, 0x9f) || byte_between(text, 0, 0xe0, 0xfc);
    return is_lead && has_trail_byte(text) ? 2 : 1;
}

static size_t euc_jp_size(Slice text) {
    if (!byte_between(text, 1, 0xa1, 0xfe))
        return 1;
    if (text.data[0] == 0x8f)
        return byte_between(text, 2, 0xa1, 0xfe) ? 3 : 1;
    return text.data[0] == 0x8e || byte_between(text, 0, 0xa1, 0xfe) ? 2 : 1;
}

static size_t gb18030_size(Slice text) {
    bool is_long = byte_between(text, 0, 0x81, 0xfe) && byte_between(text, 1, '0', '9') &&
                   byte_between(text, 2, 0x81, 0xfe) && byte_between(text, 3, '0', '9');
    return is_long ? 4 : double_byte_size(text);
}

static size_t utf16_size(Slice text, size_t high_byte_index) {
    size_t size = byte_between(text, high_byte_index, 0xd8, 0xdb) ? 4 : 2;
    return MIN(size, text.size);
}

/* A lead byte without a proper trail counts alone, as in the servers, so it cannot swallow a quote. */
size_t charset_char_size(const Charset *charset, Slice text) {
    switch (charset->shape) {
    case SHAPE_ONE_BYTE:
        break;
    case SHAPE_UTF8MB3:
        return utf8_size(text, 3);
    case SHAPE_UTF8MB4:
        return utf8_size(text, 4);
    case SHAPE_UCS2:
        return MIN(2, text.size);
    case SHAPE_UTF16:
        return utf16_size(text, 0);
    case SHAPE_UTF16LE:
        return utf16_size(text, 1);
    case SHAPE_UTF32:
        return MIN(4, text.size);
    case SHAPE_DOUBLE_BYTE:
        return double_byte_size(text);
    case SHAPE_SHIFT_JIS:
        return shift_jis_size(text);
    case SHAPE_EUC_JP:
        return euc_jp_size(text);
    case SHAPE_GB18030:
        return gb18030_size(text);
    }
    return 1;
}

/* 0 if iconv agrees with the servers about this character. */
static gunichar find_override(const Charset *charset, Slice character) {
    uint64_t bytes = 0;
    if (charset->overrides == NULL || !wire_uint_big_endian(&character, character.size, &bytes))
        return 0;
    for (const CharsetOverride *run = charset->overrides; run->bytes != 0; run++) {
        if (bytes >= run->bytes && bytes <= run->bytes + run->followers)
            return run->code_point + (gunichar)(bytes - run->bytes);
    }
    return 0;
}

static bool append_converted(const Charset *charset, Slice text, GString *out) {
    if (text.size == 0)
        return true;
    gsize size = 0;
    g_autofree char *converted = g_convert((const char *)text.data, (gssize)text.size, "UTF-8",
                                           charset->iconv_name, NULL, &size, NULL);
    if (converted == NULL)
        return false;
    g_string_append_len(out, converted, (gssize)size);
    return true;
}

static bool append_with_overrides(const Charset *charset, Slice text, GString *out) {
    Slice pending = slice_of(text.data, 0);
    Slice character;
    while (text.size > 0 && wire_take(&text, charset_char_size(charset, text), &character)) {
        gunichar code_point = find_override(charset, character);
        if (code_point == 0) {
            pending.size += character.size;
            continue;
        }
        if (!append_converted(charset, pending, out))
            return false;
        g_string_append_unichar(out, code_point);
        pending = slice_of(text.data, 0);
    }
    return append_converted(charset, pending, out);
}

static bool has_four_byte_character(Slice utf8) {
    for (size_t i = 0; i < utf8.size; i++) {
        if (utf8.data[i] >= 0xf0)
            return true;
    }
    return false;
}

char *charset_to_utf8(const Charset *charset, Slice text) {
    if (charset->shape == SHAPE_UTF8MB3 && has_four_byte_character(text))
        return NULL;
    g_autoptr(GString) out = g_string_sized_new(text.size);
    if (charset->iconv_name == NULL)
        g_string_append_len(out, (const char *)text.data, (gssize)text.size);
    else if (!append_with_overrides(charset, text, out))
        return NULL;
    if (!g_utf8_validate_len(out->str, out->len, NULL)) /* Refuses a NUL too. */
        return NULL;
    return g_string_free(g_steal_pointer(&out), false);
}
