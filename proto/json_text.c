#include "proto/json_text.h"

#include "proto/decimal.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum {
    BASE64_LINE_BYTES = 57,
    BASE64_LINE_ROOM = 96, /* What GLib asks for to encode a line. */
    PLAIN_POINT_MIN = -14, /* Outside these, a double is printed with an exponent. */
    PLAIN_POINT_MAX = 15,
};

/* The value is 0.digits times ten to the power of `point`. */
typedef struct {
    char digits[DBL_DECIMAL_DIG];
    int count;
    int point;
} Digits;

static void add_escape(uint8_t byte, Buffer *out) {
    static const uint8_t letters[UINT8_MAX + 1] = {
        ['"'] = '"', ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't',
    };
    buffer_add_byte(out, '\\');
    if (letters[byte] != 0) {
        buffer_add_byte(out, letters[byte]);
        return;
    }
    buffer_add_text(out, "u00");
    buffer_add_digits(out, byte / 16, 1);
    buffer_add_byte(out, "0123456789abcdef"[byte % 16]);
}

static void add_string(Slice text, Buffer *out) {
    buffer_add_byte(out, '"');
    size_t copied = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        buffer_add(out, text.data + copied, i - copied);
        add_escape(byte, out);
        copied = i + 1;
    }
    buffer_add(out, text.data + copied, text.size - copied);
    buffer_add_byte(out, '"');
}

/* Prints `count` digits as d.ddde+xx, and tells whether they are read back as the same double. */
static bool print_exactly(double magnitude, int count, char text[G_ASCII_DTOSTR_BUF_SIZE]) {
    char format[sizeof "%#.16e"];
    g_snprintf(format, sizeof format, "%%#.%de", count - 1);
    g_ascii_formatd(text, G_ASCII_DTOSTR_BUF_SIZE, format, magnitude);
    double read_back = g_ascii_strtod(text, NULL);
    if (read_back >= magnitude || text[count] == '9' || count == 1)
        return read_back == magnitude;
    /* Doubles lie further apart above a power of two than below it, so rounding up may still hit it. */
    text[count]++;
    return g_ascii_strtod(text, NULL) == magnitude;
}

static Digits shortest_digits(double magnitude) {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    int count =
        magnitude < DBL_MIN ? 1 : DBL_DIG; /* Fewer digits show as trailing zeros, unless subnormal. */
    while (!print_exactly(magnitude, count, text) && count < DBL_DECIMAL_DIG)
        count++;
    Digits result = {.digits = {text[0]}, .count = count};
    memcpy(result.digits + 1, text + 2, (size_t)count - 1);
    result.point = (int)strtol(text + count + 2, NULL, 10) + 1;
    while (result.count > 1 && result.digits[result.count - 1] == '0')
        result.count--;
    return result;
}

static void add_with_exponent(const Digits *number, Buffer *out) {
    buffer_add(out, number->digits, 1);
    if (number->count > 1)
        buffer_add_byte(out, '.');
    buffer_add(out, number->digits + 1, (size_t)number->count - 1);
    buffer_add_byte(out, 'e');
    buffer_add_int(out, number->point - 1);
}

/* With at least one digit on each side of the point. */
static void add_without_exponent(const Digits *number, Buffer *out) {
    int end = MAX(number->count, number->point + 1);
    for (int i = MIN(0, number->point - 1); i < end; i++) {
        if (i == number->point)
            buffer_add_byte(out, '.');
        buffer_add_byte(out, i >= 0 && i < number->count ? number->digits[i] : '0');
    }
}

static void add_double(double value, Buffer *out) {
    if (signbit(value))
        buffer_add_byte(out, '-');
    Digits number = shortest_digits(fabs(value));
    if (number.point < PLAIN_POINT_MIN || (number.point > PLAIN_POINT_MAX && number.count <= number.point))
        add_with_exponent(&number, out);
    else
        add_without_exponent(&number, out);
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
            add_escape('\n', out);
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
