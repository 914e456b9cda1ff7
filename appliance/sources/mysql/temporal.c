#include "appliance/sources/mysql/temporal.h"

#include "proto/row.h"

enum {
    SECONDS_PER_DAY = 86400,
    UNIX_EPOCH_JULIAN_DAY = 719163, /* As GDate counts. */
};

static uint64_t bits(uint64_t value, unsigned lowest, unsigned count) {
    return value >> lowest & ((UINT64_C(1) << count) - 1);
}

static void add_date(Buffer *out, uint64_t year, uint64_t month, uint64_t day) {
    buffer_add_digits(out, year, 4);
    buffer_add_byte(out, '-');
    buffer_add_digits(out, month, 2);
    buffer_add_byte(out, '-');
    buffer_add_digits(out, day, 2);
}

static void add_clock(Buffer *out, uint64_t hour, uint64_t minute, uint64_t second) {
    buffer_add_digits(out, hour, hour >= 100 ? 3 : 2);
    buffer_add_byte(out, ':');
    buffer_add_digits(out, minute, 2);
    buffer_add_byte(out, ':');
    buffer_add_digits(out, second, 2);
}

/* A fraction takes a byte for every two digits. */
static unsigned fraction_width(const BinlogColumn *column) {
    return (column->scale + 1U) / 2;
}

static void add_fraction(Buffer *out, const BinlogColumn *column, uint64_t fraction) {
    if (column->scale == 0)
        return;
    buffer_add_byte(out, '.');
    buffer_add_digits(out, column->scale % 2 == 0 ? fraction : fraction / 10, column->scale);
}

bool temporal_read_date(const BinlogColumn *column, Slice *row, Buffer *out) {
    uint64_t value = 0;
    if (!wire_uint(row, column->width, &value))
        return false;
    size_t start = cell_start(out, CELL_TEMPORAL);
    add_date(out, value >> 9, bits(value, 5, 4), bits(value, 0, 5));
    cell_finish(out, start);
    return true;
}

/* Clock and fraction are one number, biased by its top bit so that negative times sort first. */
bool temporal_read_time(const BinlogColumn *column, Slice *row, Buffer *out) {
    unsigned fraction_bits = 8 * fraction_width(column);
    uint64_t value = 0;
    if (!wire_uint_big_endian(row, column->width + fraction_width(column), &value))
        return false;
    uint64_t zero = UINT64_C(1) << (8 * column->width + fraction_bits - 1);
    uint64_t magnitude = value < zero ? zero - value : value - zero;
    uint64_t clock = magnitude >> fraction_bits;
    size_t start = cell_start(out, CELL_TEMPORAL);
    if (value < zero)
        buffer_add_byte(out, '-');
    add_clock(out, bits(clock, 12, 10), bits(clock, 6, 6), bits(clock, 0, 6));
    add_fraction(out, column, bits(magnitude, 0, fraction_bits));
    cell_finish(out, start);
    return true;
}

bool temporal_read_datetime(const BinlogColumn *column, Slice *row, Buffer *out) {
    uint64_t value = 0;
    uint64_t fraction = 0;
    if (!wire_uint_big_endian(row, column->width, &value) ||
        !wire_uint_big_endian(row, fraction_width(column), &fraction))
        return false;
    uint64_t months = bits(value, 22, 17); /* Thirteen to a year, since a month can be 0. */
    size_t start = cell_start(out, CELL_TEMPORAL);
    add_date(out, months / 13, months % 13, bits(value, 17, 5));
    buffer_add_byte(out, ' ');
    add_clock(out, bits(value, 12, 5), bits(value, 6, 6), bits(value, 0, 6));
    add_fraction(out, column, fraction);
    cell_finish(out, start);
    return true;
}

static void add_utc_date(Buffer *out, uint64_t seconds) {
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_julian(&date, (guint32)(UNIX_EPOCH_JULIAN_DAY + seconds / SECONDS_PER_DAY));
    add_date(out, g_date_get_year(&date), g_date_get_month(&date), g_date_get_day(&date));
}

bool temporal_read_timestamp(const BinlogColumn *column, Slice *row, Buffer *out) {
    uint64_t seconds = 0;
    uint64_t fraction = 0;
    if (!wire_uint_big_endian(row, column->width, &seconds) ||
        !wire_uint_big_endian(row, fraction_width(column), &fraction))
        return false;
    size_t start = cell_start(out, CELL_TEMPORAL);
    if (seconds == 0 && fraction == 0)
        add_date(out, 0, 0, 0);
    else
        add_utc_date(out, seconds);
    buffer_add_byte(out, ' ');
    add_clock(out, seconds % SECONDS_PER_DAY / 3600, seconds % 3600 / 60, seconds % 60);
    add_fraction(out, column, fraction);
    cell_finish(out, start);
    return true;
}
