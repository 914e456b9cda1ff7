/* The values of sinks/codec/debezium_column.h. */
#include "proto/float_text.h"
#include "sinks/codec/column_text.h"
#include "sinks/codec/debezium_column.h"
#include "sinks/codec/debezium_options.h"
#include "sinks/codec/decimal_bytes.h"
#include "sinks/codec/epoch_time.h"
#include "sinks/codec/json_base64.h"
#include "sinks/codec/json_field.h"

#include <math.h>

enum {
    PLAIN_POINT_MIN = -5,
    PLAIN_POINT_MAX = 21,
    DATE_SIZE = sizeof "1970-01-01" - 1,
    WKB_HEADER_SIZE = 5,
};

static void add_binary(Buffer *out, Slice bytes, BinaryMode mode) {
    static const char hex[] = "0123456789abcdef";
    if (mode == BINARY_HEX) {
        buffer_add_byte(out, '"');
        for (size_t i = 0; i < bytes.size; i++)
            buffer_add(out, (char[]){hex[bytes.data[i] >> 4], hex[bytes.data[i] & 0xf]}, 2);
        buffer_add_byte(out, '"');
        return;
    }
    size_t start = out->size;
    json_add_base64(out, bytes);
    for (size_t i = start; mode == BINARY_BASE64_URL_SAFE && i < out->size; i++) {
        if (out->data[i] == '+' || out->data[i] == '/')
            out->data[i] = out->data[i] == '+' ? '-' : '_';
    }
}

/* Always with a point or an exponent, so that no reader takes it for an integer. */
static void add_real(Buffer *out, FloatDigits number) {
    if (number.point < PLAIN_POINT_MIN || number.point > PLAIN_POINT_MAX) {
        float_text_add_scientific(number, out);
        return;
    }
    float_text_add_plain(number, out);
    if (number.count <= number.point)
        buffer_add_text(out, ".0");
}

/* A DECIMAL keeps all its digits, so only a reader that parses doubles rounds it. */
static void add_double(Buffer *out, const Field *field, const Cell *cell) {
    if (cell->kind == CELL_DOUBLE) {
        add_real(out, float_digits_of_double(cell->as_double));
        return;
    }
    buffer_add_slice(out, cell->bytes);
    if (field->scale == 0)
        buffer_add_text(out, ".0");
}

static bool add_decimal(Buffer *out, const Field *field, const Cell *cell) {
    DecimalRoom room;
    Slice bytes;
    if (cell->kind != CELL_DECIMAL)
        bytes = decimal_bytes_of_uint(cell->as_uint, &room);
    else if (!decimal_bytes_of_text(cell->bytes, field->scale, &room, &bytes))
        return false;
    json_add_base64(out, bytes);
    return true;
}

static void add_bits(Buffer *out, const Field *field, uint64_t bits) {
    uint64_t little_endian = GUINT64_TO_LE(bits);
    json_add_base64(out, slice_of(&little_endian, MIN((field->length + 7) / 8, sizeof bits)));
}

static void add_date(Buffer *out, const Field *field, Slice text, int64_t unit_us) {
    int64_t time_us = 0;
    if (epoch_time_of_date(text, &time_us) || !field->is_nullable)
        buffer_add_int(out, time_us / unit_us);
    else
        buffer_add_text(out, "null");
}

static void add_zoned_timestamp(Buffer *out, Slice utc) {
    Slice date;
    if (!wire_take(&utc, DATE_SIZE, &date) || !wire_skip(&utc, 1) || date.data[0] == '0') {
        buffer_add_text(out, "\"1970-01-01T00:00:00Z\"");
        return;
    }
    buffer_add_byte(out, '"');
    buffer_add_slice(out, date);
    buffer_add_byte(out, 'T');
    buffer_add_slice(out, utc);
    buffer_add_text(out, "Z\"");
}

static void add_coordinate(Buffer *out, const char *key, Slice *coordinates) {
    double value = 0;
    wire_copy(coordinates, &value, sizeof value);
    buffer_add_text(out, key);
    add_real(out, float_digits_of_double(isfinite(value) ? value : 0));
    buffer_add_byte(out, ',');
}

/* The servers store an SRID and then little-endian WKB, or nothing at all in a column added as NOT NULL. */
static void add_geometry(Buffer *out, Slice wkb, bool is_point) {
    int32_t srid = 0;
    wire_copy(&wkb, &srid, sizeof srid);
    buffer_add_byte(out, '{');
    if (is_point) {
        Slice coordinates = wkb;
        wire_skip(&coordinates, WKB_HEADER_SIZE);
        add_coordinate(out, "\"x\":", &coordinates);
        add_coordinate(out, "\"y\":", &coordinates);
    }
    buffer_add_text(out, "\"wkb\":");
    json_add_base64(out, wkb);
    buffer_add_text(out, ",\"srid\":");
    if (srid == 0)
        buffer_add_text(out, "null");
    else
        buffer_add_int(out, srid);
    buffer_add_byte(out, '}');
}

static bool add_members(Encoder *encoder, const Field *field, uint64_t value, Buffer *out, GError **error) {
    Slice text;
    if (!field_members(encoder, field, value, &text, error))
        return false;
    json_string_add(out, text);
    return true;
}

/* The forms that cannot fail. */
static void add_simple_value(const Codec *codec, const DebeziumColumn *column, const Cell *cell,
                             Buffer *out) {
    const Field *field = column->field;
    switch (column->form) {
    case FORM_BOOLEAN:
        buffer_add_text(out, cell->as_uint != 0 ? "true" : "false");
        break;
    case FORM_FLOAT:
        add_real(out, float_digits_of_float((float)cell->as_double));
        break;
    case FORM_DOUBLE:
        add_double(out, field, cell);
        break;
    case FORM_NUMBER_TEXT:
        buffer_add_byte(out, '"');
        field_add_scalar(codec, field, cell, out);
        buffer_add_byte(out, '"');
        break;
    case FORM_BITS:
        add_bits(out, field, cell->as_uint);
        break;
    case FORM_DATE:
        add_date(out, field, cell->bytes, MICROSECONDS_PER_DAY);
        break;
    case FORM_TIMESTAMP:
        add_date(out, field, cell->bytes, 1000);
        break;
    case FORM_MICRO_TIMESTAMP:
        add_date(out, field, cell->bytes, 1);
        break;
    case FORM_MICRO_TIME:
        buffer_add_int(out, epoch_time_of_clock(cell->bytes));
        break;
    case FORM_ZONED_TIMESTAMP:
        add_zoned_timestamp(out, cell->bytes);
        break;
    case FORM_BYTES:
    case FORM_BYTES_TEXT:
        add_binary(out, cell->bytes, debezium_options(codec)->binary_mode);
        break;
    case FORM_GEOMETRY:
    case FORM_POINT:
        add_geometry(out, cell->bytes, column->form == FORM_POINT);
        break;
    default:
        buffer_add_int(out, cell->as_int);
    }
}

bool debezium_add_value(Encoder *encoder, const DebeziumColumn *column, const Cell *cell, const Cell *old,
                        Buffer *out, GError **error) {
    const Field *field = column->field;
    if (cell->kind == CELL_NULL) {
        buffer_add_text(out, "null");
        return true;
    }
    switch (column->form) {
    case FORM_TEXT:
        return json_field_add_text(encoder, field, cell->bytes, out, error);
    case FORM_JSON:
        return json_field_add_document(encoder, field, cell, old, out, error);
    case FORM_ENUM:
    case FORM_SET:
        return add_members(encoder, field, cell->as_uint, out, error);
    case FORM_DECIMAL:
        return add_decimal(out, field, cell) || field_fail_value(field, error);
    case FORM_VECTOR:
        return column_add_vector(out, cell->bytes) || field_fail_value(field, error);
    default:
        add_simple_value(encoder->codec, column, cell, out);
        return true;
    }
}
