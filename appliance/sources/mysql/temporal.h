/* Dates and times, from the binlog's packed forms to text. Zero and impossible dates pass unchanged. */
#pragma once

#include "appliance/sources/mysql/column.h"

bool temporal_read_date(const BinlogColumn *column, Slice *row, Buffer *out);
bool temporal_read_time(const BinlogColumn *column, Slice *row, Buffer *out);
bool temporal_read_datetime(const BinlogColumn *column, Slice *row, Buffer *out);
bool temporal_read_timestamp(const BinlogColumn *column, Slice *row, Buffer *out);
