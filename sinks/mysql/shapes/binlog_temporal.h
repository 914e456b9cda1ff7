/* Dates and times, from their text to the servers' packed forms. Each is false for a text of another kind, or
 * with more than `scale` digits after the point. */
#pragma once

#include "proto/buffer.h"

bool binlog_add_date(Buffer *out, Slice text);
bool binlog_add_time(Buffer *out, Slice text, unsigned scale);
bool binlog_add_datetime(Buffer *out, Slice text, unsigned scale);
/* The text is in UTC. False also past 2038, which only some servers can hold. */
bool binlog_add_timestamp(Buffer *out, Slice text, unsigned scale);
