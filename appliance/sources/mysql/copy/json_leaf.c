#include "appliance/sources/mysql/copy/json_leaf.h"

#include <errno.h>
#include <math.h>

enum {
    COLUMN_TIMESTAMP = 7,
    COLUMN_DATE = 10,
    COLUMN_TIME = 11,
    COLUMN_DATETIME = 12,
    COLUMN_DECIMAL = 246,
};

enum {
    NUMBER_TEXT_MAX = 100,
    DECIMAL_DIGITS_MAX = 81,
    GROUP_DIGITS = 9,
    LENGTH_BYTES_MAX = 5,
};

static bool is_text(Slice slice, const char *text) {
    return slice_equal(slice, slice_of_text(text));
}

static bool accept(Slice *text, const char *start) {
    size_t size = strlen(start);
    return text->size >= size && memcmp(text->data, start, size) == 0 && wire_skip(text, size);
}

static Slice take_digits(Slice *text) {
    size_t count = 0;
    while (count < text->size && g_ascii_isdigit(text->data[count]))
        count++;
    Slice digits = slice_of(text->data, count);
    wire_skip(text, count);
    return digits;
}

static uint64_t value_of(Slice digits) {
    uint64_t value = 0;
    for (size_t i = 0; i < digits.size; i++)
        value = value * 10 + (uint64_t)(digits.data[i] - '0');
    return value;
}

/* A number that is followed by `separator`. */
static bool take_number(Slice *text, const char *separator, uint64_t *value) {
    Slice digits = take_digits(text);
    *value = value_of(digits);
    return digits.size > 0 && accept(text, separator);
}

/* Puts their length before the bytes from `start` on, seven bits to a byte. */
static void insert_length(Buffer *out, size_t start) {
    uint8_t length[LENGTH_BYTES_MAX];
    size_t size = out->size - start;
    size_t width = 0;
    for (size_t rest = size; width == 0 || rest > 0; rest >>= 7)
        length[width++] = (uint8_t)((rest & 0x7f) | (rest > 0x7f ? 0x80 : 0));
    buffer_reserve(out, width);
    memmove(out->data + start + width, out->data + start, size);
    memcpy(out->data + start, length, width);
    out->size += width;
}

/* MySQL writes \u only for control characters. */
static bool unescape(Slice *text, Buffer *out) {
    static const uint8_t meanings[UINT8_MAX + 1] = {
        ['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
        ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t',
    };
    uint8_t letters[2];
    if (!accept(text, "u00")) {
        if (!wire_copy(text, letters, 1) || meanings[letters[0]] == 0)
            return false;
        buffer_add_byte(out, meanings[letters[0]]);
        return true;
    }
    if (!wire_copy(text, letters, 2) || letters[0] < '0' || letters[0] > '7' || !g_ascii_isxdigit(letters[1]))
        return false;
    buffer_add_byte(out, (uint8_t)((letters[0] - '0') * 16 + g_ascii_xdigit_value((char)letters[1])));
    return true;
}

bool json_leaf_unquote(Slice text, Buffer *out) {
    if (!accept(&text, "\"") || text.size == 0 || text.data[--text.size] != '"')
        return false;
    for (const uint8_t *escape = NULL; (escape = memchr(text.data, '\\', text.size)) != NULL;) {
        size_t plain_size = (size_t)(escape - text.data);
        buffer_add(out, text.data, plain_size);
        wire_skip(&text, plain_size + 1);
        if (!unescape(&text, out))
            return false;
    }
    buffer_add_slice(out, text);
    return true;
}

static bool encode_string(Slice text, Buffer *out) {
    size_t start = out->size;
    if (!json_leaf_unquote(text, out))
        return false;
    insert_length(out, start);
    return true;
}

static bool encode_literal(Slice text, Buffer *out) {
    static const char *const literals[] = {"null", "true", "false"};
    for (size_t i = 0; i < G_N_ELEMENTS(literals); i++) {
        if (is_text(text, literals[i])) {
            buffer_add_byte(out, (uint8_t)i);
            return true;
        }
    }
    return false;
}

static bool encode_signed(const char *text, StoredType *type, Buffer *out) {
    char *end = NULL;
    errno = 0;
    int64_t value = g_ascii_strtoll(text, &end, 10);
    bool is_number = errno == 0 && *end == '\0';
    size_t width = value == (int16_t)value ? 2 : value == (int32_t)value ? 4 : 8;
    *type = width == 2 ? STORED_INT16 : width == 4 ? STORED_INT32 : STORED_INT64;
    buffer_add(out, &value, width);
    return is_number;
}

static bool encode_unsigned(const char *text, StoredType *type, Buffer *out) {
    guint64 value = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, &value, NULL))
        return false;
    size_t width = value <= UINT16_MAX ? 2 : value <= UINT32_MAX ? 4 : 8;
    *type = width == 2 ? STORED_UINT16 : width == 4 ? STORED_UINT32 : STORED_UINT64;
    buffer_add(out, &value, width);
    return true;
}

static bool encode_double(const char *text, Buffer *out) {
    char *end = NULL;
    double value = g_ascii_strtod(text, &end);
    buffer_add(out, &value, sizeof value);
    return *end == '\0' && isfinite(value);
}

/* MySQL prints a double with a point or an exponent, and with enough digits to read it back. */
static bool encode_number(Slice text, bool is_unsigned, StoredType *type, Buffer *out) {
    char number[NUMBER_TEXT_MAX + 1];
    if (text.size > NUMBER_TEXT_MAX)
        return false;
    memcpy(number, text.data, text.size);
    number[text.size] = '\0';
    if (is_unsigned)
        return encode_unsigned(number, type, out);
    if (strpbrk(number, ".eE") == NULL)
        return encode_signed(number, type, out);
    *type = STORED_DOUBLE;
    return encode_double(number, out);
}

static void pack_group(Slice *digits, size_t count, uint8_t flip, Buffer *out) {
    static const uint8_t group_bytes[GROUP_DIGITS + 1] = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
    uint64_t value = value_of(slice_of(digits->data, count));
    wire_skip(digits, count);
    for (size_t i = group_bytes[count]; i > 0; i--)
        buffer_add_byte(out, (uint8_t)(value >> (8 * (i - 1))) ^ flip);
}

/* The layout is the one that proto/decimal.c reads. */
static void pack_decimal(bool is_negative, Slice whole, Slice fraction, Buffer *out) {
    uint8_t flip = is_negative ? UINT8_MAX : 0;
    size_t start = out->size;
    pack_group(&whole, whole.size % GROUP_DIGITS, flip, out);
    while (whole.size > 0)
        pack_group(&whole, GROUP_DIGITS, flip, out);
    while (fraction.size > 0)
        pack_group(&fraction, MIN(fraction.size, GROUP_DIGITS), flip, out);
    out->data[start] ^= 0x80;
}

/* No SQL shows how many leading zeros a decimal was stored with, so it gets those of a literal. */
static bool encode_decimal(Slice text, Buffer *out) {
    bool is_negative = accept(&text, "-");
    Slice whole = take_digits(&text);
    accept(&text, ".");
    Slice fraction = take_digits(&text);
    if (whole.size == 0 || text.size > 0 || whole.size + fraction.size > DECIMAL_DIGITS_MAX)
        return false;
    buffer_add_byte(out, COLUMN_DECIMAL);
    size_t start = out->size;
    buffer_add_byte(out, (uint8_t)(whole.size + fraction.size));
    buffer_add_byte(out, (uint8_t)fraction.size);
    pack_decimal(is_negative, whole, fraction, out);
    insert_length(out, start);
    return true;
}

static bool take_date(Slice *text, uint64_t *packed) {
    uint64_t year = 0;
    uint64_t month = 0;
    uint64_t day = 0;
    if (!take_number(text, "-", &year) || !take_number(text, "-", &month) || !take_number(text, "", &day))
        return false;
    *packed |= (year * 13 + month) << 46 | day << 41;
    accept(text, " ");
    return true;
}

static bool take_clock(Slice *text, uint64_t *packed) {
    uint64_t hour = 0;
    uint64_t minute = 0;
    uint64_t second = 0;
    if (!take_number(text, ":", &hour) || !take_number(text, ":", &minute) ||
        !take_number(text, ".", &second))
        return false;
    Slice microseconds = take_digits(text);
    *packed |= hour << 36 | minute << 30 | second << 24 | value_of(microseconds);
    return microseconds.size == 6;
}

static bool encode_temporal(Slice text, uint8_t column_type, Buffer *out) {
    if (!accept(&text, "\""))
        return false;
    bool is_negative = column_type == COLUMN_TIME && accept(&text, "-");
    uint64_t packed = 0;
    if (column_type != COLUMN_TIME && !take_date(&text, &packed))
        return false;
    if (column_type != COLUMN_DATE && !take_clock(&text, &packed))
        return false;
    packed = is_negative ? -packed : packed;
    buffer_add_byte(out, column_type);
    buffer_add_byte(out, sizeof packed);
    buffer_add(out, &packed, sizeof packed);
    return is_text(text, "\"");
}

/* "base64:type15:AP8n", in lines that end with an escaped newline. */
static bool encode_opaque(Slice text, Buffer *out) {
    uint64_t column_type = 0;
    if (!accept(&text, "\"base64:type") || !take_number(&text, ":", &column_type) || column_type > UINT8_MAX)
        return false;
    buffer_add_byte(out, (uint8_t)column_type);
    size_t start = out->size;
    int state = 0;
    unsigned saved = 0;
    do {
        const uint8_t *escape = memchr(text.data, '\\', text.size);
        size_t size = escape == NULL ? text.size : (size_t)(escape - text.data);
        uint8_t *room = buffer_reserve(out, size + 3);
        out->size += g_base64_decode_step((const char *)text.data, size, room, &state, &saved);
        wire_skip(&text, size);
    } while (accept(&text, "\\n"));
    insert_length(out, start);
    return text.size == 0 && state == 0;
}

static bool encode_plain(Slice text, StoredType *type, Buffer *out) {
    if (text.data[0] == '"') {
        *type = STORED_STRING;
        return encode_string(text, out);
    }
    if (g_ascii_isalpha(text.data[0])) {
        *type = STORED_LITERAL;
        return encode_literal(text, out);
    }
    return encode_number(text, false, type, out);
}

/* 0 for a type that is not temporal. */
static uint8_t temporal_column_type(Slice type_name) {
    if (is_text(type_name, "DATE"))
        return COLUMN_DATE;
    if (is_text(type_name, "TIME"))
        return COLUMN_TIME;
    if (is_text(type_name, "DATETIME"))
        return COLUMN_DATETIME;
    return is_text(type_name, "TIMESTAMP") ? COLUMN_TIMESTAMP : 0;
}

bool json_leaf_encode(Slice text, Slice type_name, StoredType *type, Buffer *out) {
    if (text.size == 0)
        return false;
    if (type_name.size == 0)
        return encode_plain(text, type, out);
    if (is_text(type_name, "UNSIGNED INTEGER"))
        return encode_number(text, true, type, out);
    *type = STORED_OPAQUE;
    if (is_text(type_name, "DECIMAL"))
        return encode_decimal(text, out);
    uint8_t column_type = temporal_column_type(type_name);
    return column_type != 0 ? encode_temporal(text, column_type, out) : encode_opaque(text, out);
}
