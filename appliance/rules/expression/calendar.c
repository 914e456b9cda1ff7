/* Dates and times. */
#include "appliance/rules/expression/convert.h"

#define MICROSECONDS 1000000
#define ONE_DAY ((Integer)MICROSECONDS * 1000000) /* In the digits of a TYPE_DATETIME. */

/* How many pairs of digits follow a part, before the microseconds. */
typedef enum {
    PART_SECOND,
    PART_MINUTE,
    PART_HOUR,
    PART_DAY,
    PART_MONTH,
    PART_YEAR,
} Part;

static bool take_sign(Slice *text, char sign) {
    return text->size > 0 && text->data[0] == (uint8_t)sign && wire_skip(text, 1);
}

static bool take_number(Slice *text, size_t least_digits, size_t most_digits, unsigned most, unsigned *out) {
    size_t digits = 0;
    for (*out = 0; digits < MIN(most_digits, text->size) && g_ascii_isdigit(text->data[digits]); digits++)
        *out = *out * 10 + (unsigned)(text->data[digits] - '0');
    return digits >= least_digits && *out <= most && wire_skip(text, digits);
}

typedef struct {
    unsigned hour;
    unsigned minute;
    unsigned second;
    unsigned microsecond;
} Clock;

static bool take_clock(Slice *text, unsigned last_hour, Clock *clock) {
    if (!take_number(text, 1, 3, last_hour, &clock->hour) || !take_sign(text, ':') ||
        !take_number(text, 1, 2, 59, &clock->minute))
        return false;
    if (!take_sign(text, ':'))
        return true;
    if (!take_number(text, 1, 2, 59, &clock->second))
        return false;
    if (!take_sign(text, '.'))
        return true;
    size_t size_before = text->size;
    if (!take_number(text, 1, 6, MICROSECONDS, &clock->microsecond))
        return false;
    for (size_t digits = size_before - text->size; digits < 6; digits++)
        clock->microsecond *= 10;
    return true;
}

static bool parse_time(Slice text, Integer *out) {
    Clock clock = {0};
    bool is_negative = take_sign(&text, '-');
    if (!take_clock(&text, 838, &clock) || text.size > 0)
        return false;
    *out = (Integer)((clock.hour * 60 + clock.minute) * 60 + clock.second) * MICROSECONDS + clock.microsecond;
    *out = is_negative ? -*out : *out;
    return true;
}

static bool parse_datetime(Slice text, Integer *out) {
    unsigned year = 0;
    unsigned month = 0;
    unsigned day = 0;
    Clock clock = {0};
    if (!take_number(&text, 4, 4, 9999, &year) || !take_sign(&text, '-') ||
        !take_number(&text, 1, 2, 12, &month) || !take_sign(&text, '-') ||
        !take_number(&text, 1, 2, 31, &day))
        return false;
    if ((take_sign(&text, ' ') || take_sign(&text, 'T')) && !take_clock(&text, 23, &clock))
        return false;
    *out = ((year * 100 + month) * 100 + day) * ONE_DAY +
           (Integer)((clock.hour * 100 + clock.minute) * 100 + clock.second) * MICROSECONDS +
           clock.microsecond;
    return text.size == 0;
}

bool time_parse(ValueType type, Slice text, Integer *out) {
    return type == TYPE_TIME ? parse_time(text, out) : parse_datetime(text, out);
}

static unsigned part_of(Integer datetime, Part part) {
    uint64_t digits = (uint64_t)(datetime / MICROSECONDS);
    for (Part skipped = PART_SECOND; skipped < part; skipped++)
        digits /= 100;
    return (unsigned)(part == PART_YEAR ? digits : digits % 100);
}

static bool bind_dates(Term *term, GError **error) {
    term->type = TYPE_INTEGER;
    return convert_to_time(&term->args[0], TYPE_DATETIME, error) &&
           convert_to_time(&term->args[term->count - 1], TYPE_DATETIME, error);
}

static bool bind_clock(Term *term, GError **error) {
    term->type = TYPE_INTEGER;
    return term->args[0]->type == TYPE_TIME || bind_dates(term, error);
}

/* The variant is a Part. */
static bool evaluate_part(Term *term, Evaluation *evaluation) {
    (void)evaluation;
    const Term *arg = term->args[0];
    Part part = term->op->variant;
    if (arg->type == TYPE_DATETIME)
        return give_integer(term, part_of(arg->integer, part));
    Integer seconds = (arg->integer < 0 ? -arg->integer : arg->integer) / MICROSECONDS;
    return give_integer(term, part == PART_HOUR     ? seconds / 3600
                              : part == PART_MINUTE ? seconds / 60 % 60
                                                    : seconds % 60);
}

/* The variant is the type. */
static bool bind_to_type(Term *term, GError **error) {
    term->type = term->op->variant;
    return convert_to_time(&term->args[0], term->type, error);
}

static bool evaluate_date(Term *term, Evaluation *evaluation) {
    (void)evaluation;
    return give_integer(term, term->args[0]->integer / ONE_DAY * ONE_DAY);
}

static bool evaluate_same(Term *term, Evaluation *evaluation) {
    (void)evaluation;
    return give_integer(term, term->args[0]->integer);
}

/* 0 for a date that the calendar lacks. */
static uint32_t day_number(Integer datetime) {
    GDateDay day = (GDateDay)part_of(datetime, PART_DAY);
    GDateMonth month = part_of(datetime, PART_MONTH);
    GDateYear year = (GDateYear)part_of(datetime, PART_YEAR);
    if (!g_date_valid_dmy(day, month, year))
        return 0;
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, day, month, year);
    return g_date_get_julian(&date);
}

static bool evaluate_datediff(Term *term, Evaluation *evaluation) {
    Integer later = day_number(term->args[0]->integer);
    Integer earlier = day_number(term->args[1]->integer);
    if (later != 0 && earlier != 0)
        return give_integer(term, later - earlier);
    if (term->args[0]->integer == 0 || term->args[1]->integer == 0)
        return give_null(term);
    return give_doubt(evaluation,
                      "DATEDIFF meets a date that the calendar lacks\nhint: Compare the dates themselves.");
}

const Operator time_operators[] = {
    {"TIME", 1, 1, bind_to_type, evaluate_same, .variant = TYPE_TIME},
    {"TIMESTAMP", 1, 1, bind_to_type, evaluate_same, .variant = TYPE_DATETIME},
    {"date", 1, 1, bind_to_type, evaluate_date, .variant = TYPE_DATETIME},
    {"year", 1, 1, bind_dates, evaluate_part, .variant = PART_YEAR},
    {"month", 1, 1, bind_dates, evaluate_part, .variant = PART_MONTH},
    {"day", 1, 1, bind_dates, evaluate_part, .variant = PART_DAY},
    {"dayofmonth", 1, 1, bind_dates, evaluate_part, .variant = PART_DAY},
    {"hour", 1, 1, bind_clock, evaluate_part, .variant = PART_HOUR},
    {"minute", 1, 1, bind_clock, evaluate_part, .variant = PART_MINUTE},
    {"second", 1, 1, bind_clock, evaluate_part, .variant = PART_SECOND},
    {"datediff", 2, 2, bind_dates, .evaluate = evaluate_datediff},
    {0},
};
