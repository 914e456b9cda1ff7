/* The text of a CELL_TEMPORAL as a count of microseconds. */
#pragma once

#include "proto/wire.h"

#define MICROSECONDS_PER_DAY INT64_C(86400000000)

/* A DATE or a DATETIME, read as UTC, since 1970. False if the calendar has no such day, as for 0000-00-00. */
bool epoch_time_of_date(Slice text, int64_t *time_us);
/* A TIME, which may be negative or longer than a day. */
int64_t epoch_time_of_clock(Slice text);
