#include "proto/json_text.h"

#include "proto/byte_scan.h"
#include "proto/decimal.h"
#include "proto/float_text.h"

enum {
    BASE64_LINE_BYTES = 57,
    BASE64_LINE_ROOM = 96, /* What GLib asks for to encode a line. */
    PLAIN_POINT_MIN = -14, /* Outside these, a double is printed with an exponent. */
    PLAIN_POINT_MAX = 15,
};

void json_text_add_escape(uint16_t character, Buffer *out) {
    static const uint8_t letters[UINT8_MAX + 1] = {
        ['"'] = '"', ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't',
    };
    buffer_add_byte(out, '\\');
    if (character <= UINT8_MAX && letters[character] != 0) {
        buffer_add_byte(out, letters[character]);
        return;
    }
    buffer_add_byte(out, 'u');
    for (int shift = 12; shift >= 0; shift -= 4)
        buffer_add_byte(out, "0123456789abcdef"[character >> shift & 0xf]);
}

static void add_string(Slice text, Buffer *out) {
    static const ByteSet escaped = {.bytes = {'"', '\\', '"', '"'}, .below = ' '};
    buffer_add_byte(out, '"');
    uint8_t byte = 0;
    for (Slice plain; wire_take(&text, byte_scan(text, &escaped), &plain);) {
        buffer_add_slice(out, plain);
        if (!wire_copy(&text, &byte, 1))
            break;
        json_text_add_escape(byte, out);
    }
    buffer_add_byte(out, '"');
}

static void add_double(double value, Buffer *out) {
    FloatDigits number = float_digits_of_double(value);
    bool is_whole = number.count <= number.point;
    if (number.point < PLAIN_POINT_MIN || (number.point > PLAIN_POINT_MAX && is_whole)) {
        float_text_add_scientific(number, out);
        return;
    }
    float_text_add_plain(number, out);
    if (is_whole)
        buffer_add_text(out, ".0");
}

static void add_field(char separator, unsigned value, size_t digits, Buffer *out) {
    buffer_add_byte(out, (uint8_t)separator);
    buffer_add_digits(out, value, digits);
}

void json_text_add_time(const JsonValue *value, Buffer *out) {
    const JsonTime *time = &value->time;
    if (value->kind != JSON_TIME) {
        buffer_add_digits(out, time->year, 4);
        add_field('-', time->month, 2, out);
        add_field('-', time->day, 2, out);
        if (value->kind == JSON_DATE)
            return;
        buffer_add_byte(out, ' ');
    }
    if (time->is_negative)
        buffer_add_byte(out, '-');
    buffer_add_digits(out, time->hour, time->hour < 100 ? 2 : 3);
    add_field(':', time->minute, 2, out);
    add_field(':', time->second, 2, out);
    add_field('.', time->microsecond, 6, out);
}

static void add_base64_line(Slice line, Buffer *out) {
    char *text = (char *)buffer_reserve(out, BASE64_LINE_ROOM);
    int state = 0;
    int saved = 0;
    size_t size = g_base64_encode_step(line.data, line.size, false, text, &state, &saved);
    out->size += size + g_base64_encode_close(false, text + size, &state, &saved);
}

static void add_opaque(const JsonValue *value, Buffer *out) {
    buffer_add_text(out, "\"base64:type");
    buffer_add_uint(out, value->column_type);
    buffer_add_byte(out, ':');
    Slice rest = value->bytes;
    Slice line;
    while (rest.size > 0 && wire_take(&rest, MIN(rest.size, BASE64_LINE_BYTES), &line)) {
        add_base64_line(line, out);
        if (rest.size > 0)
            json_text_add_escape('\n', out);
    }
    buffer_add_byte(out, '"');
}

static void add_decimal(const JsonValue *value, Buffer *out) {
    Slice packed = value->bytes;
    decimal_to_text(&packed, value->decimal.precision, value->decimal.scale, out); /* Checked on opening. */
}

static void add_container(const JsonValue *container, Buffer *out) {
    bool is_object = container->kind == JSON_OBJECT;
    buffer_add_byte(out, is_object ? '{' : '[');
    for (uint32_t i = 0; i < container->container.count; i++) {
        if (i > 0)
            buffer_add_text(out, ", ");
        if (is_object) {
            add_string(json_binary_key(container, i), out);
            buffer_add_text(out, ": ");
        }
        JsonValue member = json_binary_member(container, i);
        json_text_add(&member, out);
    }
    buffer_add_byte(out, is_object ? '}' : ']');
}

void json_text_add(const JsonValue *value, Buffer *out) {
    switch (value->kind) {
    case JSON_NULL:
        buffer_add_text(out, "null");
        break;
    case JSON_BOOLEAN:
        buffer_add_text(out, value->boolean ? "true" : "false");
        break;
    case JSON_INTEGER:
        buffer_add_int(out, value->integer);
        break;
    case JSON_UNSIGNED:
        buffer_add_uint(out, value->unsigned_integer);
        break;
    case JSON_DOUBLE:
        add_double(value->real, out);
        break;
    case JSON_STRING:
        add_string(value->bytes, out);
        break;
    case JSON_ARRAY:
    case JSON_OBJECT:
        add_container(value, out);
        break;
    case JSON_DECIMAL:
        add_decimal(value, out);
        break;
    case JSON_DATE:
    case JSON_TIME:
    case JSON_DATETIME:
    case JSON_TIMESTAMP:
        buffer_add_byte(out, '"');
        json_text_add_time(value, out);
        buffer_add_byte(out, '"');
        break;
    case JSON_OPAQUE:
        add_opaque(value, out);
        break;
    }
}
