#include "sinks/codec/epoch_time.h"

#include <glib.h>

enum {
    FRACTION_DIGITS = 6,
    UNIX_EPOCH_JULIAN_DAY = 719163, /* As GDate counts. */
    /* GDate has no year 0, so dates are counted one cycle of the calendar later. */
    CYCLE_YEARS = 400,
    CYCLE_DAYS = 146097,
};

/* Takes the separator after the number too. */
static int64_t take_number(Slice *text) {
    const size_t digits_max = 4;
    int64_t number = 0;
    size_t size = 0;
    for (; size < MIN(text->size, digits_max) && g_ascii_isdigit(text->data[size]); size++)
        number = number * 10 + (text->data[size] - '0');
    wire_skip(text, MIN(size + 1, text->size));
    return number;
}

static int64_t clock_us(Slice text) {
    int64_t time = take_number(&text);
    time = time * 60 + take_number(&text);
    time = time * 60 + take_number(&text);
    for (size_t i = 0; i < FRACTION_DIGITS; i++)
        time = time * 10 + (i < text.size ? text.data[i] - '0' : 0);
    return time;
}

int64_t epoch_time_of_clock(Slice text) {
    bool is_negative = text.size > 0 && text.data[0] == '-';
    wire_skip(&text, is_negative);
    return is_negative ? -clock_us(text) : clock_us(text);
}

bool epoch_time_of_date(Slice text, int64_t *time_us) {
    GDateYear year = (GDateYear)(take_number(&text) + CYCLE_YEARS);
    GDateMonth month = (GDateMonth)take_number(&text);
    GDateDay day = (GDateDay)take_number(&text);
    if (!g_date_valid_dmy(day, month, year))
        return false;
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, day, month, year);
    int64_t days = (int64_t)g_date_get_julian(&date) - CYCLE_DAYS - UNIX_EPOCH_JULIAN_DAY;
    *time_us = days * MICROSECONDS_PER_DAY + clock_us(text);
    return true;
}
