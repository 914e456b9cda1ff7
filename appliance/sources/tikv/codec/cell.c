#include "appliance/sources/tikv/codec/cell.h"

#include "appliance/sources/tikv/codec/json_document.h"
#include "appliance/sources/tikv/codec/keys.h"
#include "proto/decimal.h"
#include "proto/row.h"

#include <float.h>
#include <math.h>

enum {
    SECOND_DIGITS_MAX = 6,
    TIME_HOURS_MAX = 838,
    YEAR_MAX = 9999,
};

static bool add_real(const Pb__Column *column, uint64_t bits, Buffer *out) {
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    bool is_float = column->type == PB__COLUMN__TYPE__FLOAT;
    if (!isfinite(value) || (is_float && fabs(value) > FLT_MAX))
        return false;
    cell_add_double(out, is_float ? (float)value : value);
    return true;
}

/* Adds one to the last of the digits from `first` on. */
static void round_up(Buffer *out, size_t first) {
    for (size_t i = out->size; i > first; i--) {
        uint8_t *digit = &out->data[i - 1];
        if (*digit == '9') {
            *digit = '0';
        } else if (*digit != '.') {
            (*digit)++;
            return;
        }
    }
    buffer_add_byte(out, '0');
    memmove(out->data + first + 1, out->data + first, out->size - first - 1);
    out->data[first] = '1';
}

static void drop_sign_of_zero(Buffer *out, size_t start) {
    if (out->data[start] != '-' || start + strspn(buffer_text(out) + start, "-0.") < out->size)
        return;
    out->size--;
    memmove(out->data + start, out->data + start + 1, out->size - start);
}

void tidb_decimal_rescale(Buffer *out, size_t start, size_t scale) {
    const uint8_t *point = memchr(out->data + start, '.', out->size - start);
    size_t digits = point == NULL ? 0 : (size_t)(out->data + out->size - point - 1);
    if (digits == 0 && scale > 0)
        buffer_add_byte(out, '.');
    for (; digits < scale; digits++)
        buffer_add_byte(out, '0');
    if (digits == scale)
        return;
    size_t first_dropped = out->size - (digits - scale);
    bool rounds_up = out->data[first_dropped] >= '5';
    out->size = first_dropped - (scale == 0);
    if (rounds_up)
        round_up(out, start + (out->data[start] == '-'));
    drop_sign_of_zero(out, start);
}

static bool add_decimal(const Pb__Column *column, Slice stored, Buffer *out) {
    uint8_t precision = 0;
    uint8_t scale = 0;
    size_t start = cell_start(out, CELL_DECIMAL);
    if (!wire_copy(&stored, &precision, 1) || !wire_copy(&stored, &scale, 1) ||
        !decimal_to_text(&stored, precision, scale, out))
        return false;
    if (scale != column->scale)
        tidb_decimal_rescale(out, start, column->scale);
    cell_finish(out, start);
    return true;
}

static void add_clock(const Pb__Column *column, uint64_t seconds, uint64_t microseconds, Buffer *out) {
    buffer_add_digits(out, seconds / 3600, seconds / 3600 >= 100 ? 3 : 2);
    buffer_add_byte(out, ':');
    buffer_add_digits(out, seconds / 60 % 60, 2);
    buffer_add_byte(out, ':');
    buffer_add_digits(out, seconds % 60, 2);
    if (column->scale == 0)
        return;
    buffer_add_byte(out, '.');
    buffer_add_digits(out, microseconds, SECOND_DIGITS_MAX);
    out->size -= SECOND_DIGITS_MAX - MIN(column->scale, SECOND_DIGITS_MAX);
}

static bool add_time(const Pb__Column *column, uint64_t nanoseconds, Buffer *out) {
    bool is_negative = (int64_t)nanoseconds < 0;
    uint64_t microseconds = (is_negative ? -nanoseconds : nanoseconds) / 1000;
    uint64_t seconds = microseconds / G_USEC_PER_SEC;
    if (seconds / 3600 > TIME_HOURS_MAX)
        return false;
    size_t start = cell_start(out, CELL_TEMPORAL);
    if (is_negative)
        buffer_add_byte(out, '-');
    add_clock(column, seconds, microseconds % G_USEC_PER_SEC, out);
    cell_finish(out, start);
    return true;
}

/* From the low end: 24 bits of microseconds, 6 of seconds, 6 of minutes, 5 of hours, 5 of days, and the year
 * times 13 plus the month. */
static bool add_date(const Pb__Column *column, uint64_t packed, Buffer *out) {
    uint64_t microsecond = packed & 0xffffff;
    uint64_t second = packed >> 24 & 63;
    uint64_t minute = packed >> 30 & 63;
    uint64_t hour = packed >> 36 & 31;
    uint64_t months = packed >> 46;
    if (microsecond >= G_USEC_PER_SEC || second > 59 || minute > 59 || hour > 23 || months / 13 > YEAR_MAX)
        return false;
    size_t start = cell_start(out, CELL_TEMPORAL);
    buffer_add_digits(out, months / 13, 4);
    buffer_add_byte(out, '-');
    buffer_add_digits(out, months % 13, 2);
    buffer_add_byte(out, '-');
    buffer_add_digits(out, packed >> 41 & 31, 2);
    if (column->type != PB__COLUMN__TYPE__DATE) {
        buffer_add_byte(out, ' ');
        add_clock(column, hour * 3600 + minute * 60 + second, microsecond, out);
    }
    cell_finish(out, start);
    return true;
}

static bool add_integer(const Pb__Column *column, uint64_t bits, Buffer *out) {
    switch (column->type) {
    case PB__COLUMN__TYPE__TIME:
        return add_time(column, bits, out);
    case PB__COLUMN__TYPE__DATE:
    case PB__COLUMN__TYPE__DATETIME:
    case PB__COLUMN__TYPE__TIMESTAMP:
        return add_date(column, bits, out);
    case PB__COLUMN__TYPE__ENUM:
        cell_add_number(out, CELL_UINT, bits <= column->n_members ? bits : 0);
        return true;
    case PB__COLUMN__TYPE__SET:
    case PB__COLUMN__TYPE__BIT:
    case PB__COLUMN__TYPE__YEAR:
        cell_add_number(out, CELL_UINT, bits);
        return true;
    default:
        cell_add_number(out, column->is_unsigned ? CELL_UINT : CELL_INT, bits);
        return column->type <= PB__COLUMN__TYPE__BIGINT;
    }
}

static bool add_string(const Pb__Column *column, const Datum *datum, Buffer *out) {
    size_t start = cell_start(out, CELL_BYTES);
    if (datum->kind == DATUM_GROUPED_BYTES)
        tidb_add_ungrouped(out, datum->bytes);
    else
        buffer_add_slice(out, datum->bytes);
    cell_finish(out, start);
    return column->type >= PB__COLUMN__TYPE__CHAR && column->type <= PB__COLUMN__TYPE__BLOB;
}

static bool add_json(Slice document, Buffer *scratch, Buffer *out) {
    size_t start = cell_start(out, CELL_JSON);
    bool is_converted = tidb_json_convert(document, scratch, out);
    cell_finish(out, start);
    return is_converted;
}

bool tidb_cell_add(const Pb__Column *column, const Datum *datum, Buffer *scratch, Buffer *out) {
    Pb__Column__Type type = column->type;
    switch (datum->kind) {
    case DATUM_INTEGER:
        return add_integer(column, datum->bits, out);
    case DATUM_REAL:
        return (type == PB__COLUMN__TYPE__FLOAT || type == PB__COLUMN__TYPE__DOUBLE) &&
               add_real(column, datum->bits, out);
    case DATUM_BYTES:
    case DATUM_GROUPED_BYTES:
        return add_string(column, datum, out);
    case DATUM_DECIMAL:
        return type == PB__COLUMN__TYPE__DECIMAL && add_decimal(column, datum->bytes, out);
    case DATUM_JSON:
        return type == PB__COLUMN__TYPE__JSON && add_json(datum->bytes, scratch, out);
    case DATUM_VECTOR:
        cell_add_bytes(out, CELL_BYTES, datum->bytes);
        return type == PB__COLUMN__TYPE__VECTOR;
    default:
        buffer_add_byte(out, CELL_NULL);
        return datum->kind == DATUM_NULL;
    }
}
