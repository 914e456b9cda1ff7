#include "sinks/mysql/shapes/binlog_temporal.h"

#include "sinks/mysql/shapes/binlog_decimal.h"

enum {
    SECONDS_PER_DAY = 86400,
    UNIX_EPOCH_JULIAN_DAY = 719163, /* As GDate counts. */
    NUMBER_DIGITS_MAX = 6,
    TIME_WIDTH = 3,
    DATETIME_WIDTH = 5,
};

typedef struct {
    uint64_t year;
    uint64_t month;
    uint64_t day;
} Date;

typedef struct {
    uint64_t hour;
    uint64_t minute;
    uint64_t second;
    uint64_t fraction; /* In as many digits as its bytes hold, which is two each. */
} Clock;

/* Returns how many digits it read. */
static unsigned read_number(Slice *text, uint64_t *value) {
    unsigned count = 0;
    *value = 0;
    for (; count < NUMBER_DIGITS_MAX && text->size > 0 && g_ascii_isdigit(text->data[0]); count++) {
        *value = *value * 10 + (uint64_t)(text->data[0] - '0');
        wire_skip(text, 1);
    }
    return count;
}

static bool read_sign(Slice *text, char sign) {
    return text->size > 0 && text->data[0] == (uint8_t)sign && wire_skip(text, 1);
}

static bool read_three(Slice *text, char sign, uint64_t *first, uint64_t *second, uint64_t *third) {
    return read_number(text, first) > 0 && read_sign(text, sign) && read_number(text, second) > 0 &&
           read_sign(text, sign) && read_number(text, third) > 0;
}

static bool read_date(Slice *text, Date *date) {
    return read_three(text, '-', &date->year, &date->month, &date->day);
}

static size_t fraction_width(unsigned scale) {
    return (scale + 1) / 2;
}

/* Reads to the end of the text. */
static bool read_clock(Slice text, unsigned scale, Clock *clock) {
    if (scale > NUMBER_DIGITS_MAX || !read_three(&text, ':', &clock->hour, &clock->minute, &clock->second))
        return false;
    clock->fraction = 0;
    size_t digits = read_sign(&text, '.') ? read_number(&text, &clock->fraction) : 0;
    if (digits > scale)
        return false;
    for (; digits < 2 * fraction_width(scale); digits++)
        clock->fraction *= 10;
    return text.size == 0;
}

static bool read_moment(Slice text, unsigned scale, Date *date, Clock *clock) {
    return read_date(&text, date) && read_sign(&text, ' ') && read_clock(text, scale, clock);
}

static uint64_t clock_bits(Clock clock) {
    return clock.hour << 12 | clock.minute << 6 | clock.second;
}

bool binlog_add_date(Buffer *out, Slice text) {
    Date date;
    if (!read_date(&text, &date) || text.size > 0)
        return false;
    uint64_t value = date.year << 9 | date.month << 5 | date.day;
    buffer_add(out, &value, 3);
    return true;
}

/* Clock and fraction are one number, biased by its top bit so that negative times sort first. */
bool binlog_add_time(Buffer *out, Slice text, unsigned scale) {
    bool is_negative = read_sign(&text, '-');
    Clock clock;
    if (!read_clock(text, scale, &clock))
        return false;
    size_t width = TIME_WIDTH + fraction_width(scale);
    uint64_t zero = UINT64_C(1) << (8 * width - 1);
    uint64_t magnitude = clock_bits(clock) << (8 * fraction_width(scale)) | clock.fraction;
    binlog_add_big_endian(out, is_negative ? zero - magnitude : zero + magnitude, width);
    return true;
}

bool binlog_add_datetime(Buffer *out, Slice text, unsigned scale) {
    Date date;
    Clock clock;
    if (!read_moment(text, scale, &date, &clock))
        return false;
    uint64_t sign = UINT64_C(1) << (8 * DATETIME_WIDTH - 1);
    uint64_t months = date.year * 13 + date.month; /* Thirteen to a year, since a month can be 0. */
    binlog_add_big_endian(out, sign | months << 22 | date.day << 17 | clock_bits(clock), DATETIME_WIDTH);
    binlog_add_big_endian(out, clock.fraction, fraction_width(scale));
    return true;
}

/* Negative for what is no day of the epoch. */
static int64_t days_since_epoch(Date date) {
    if (date.year > UINT16_MAX || date.day > UINT8_MAX ||
        !g_date_valid_dmy((GDateDay)date.day, (GDateMonth)date.month, (GDateYear)date.year))
        return -1;
    GDate day;
    g_date_clear(&day, 1);
    g_date_set_dmy(&day, (GDateDay)date.day, (GDateMonth)date.month, (GDateYear)date.year);
    return (int64_t)g_date_get_julian(&day) - UNIX_EPOCH_JULIAN_DAY;
}

bool binlog_add_timestamp(Buffer *out, Slice text, unsigned scale) {
    Date date;
    Clock clock;
    if (!read_moment(text, scale, &date, &clock))
        return false;
    int64_t days = date.year == 0 ? 0 : days_since_epoch(date);
    uint64_t seconds =
        (uint64_t)days * SECONDS_PER_DAY + clock.hour * 3600 + clock.minute * 60 + clock.second;
    if (days < 0 || seconds > INT32_MAX)
        return false;
    binlog_add_big_endian(out, seconds, sizeof(uint32_t));
    binlog_add_big_endian(out, clock.fraction, fraction_width(scale));
    return true;
}
