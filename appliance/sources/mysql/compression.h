/* The three ways in which the servers compress parts of a binlog. */
#pragma once

#include "appliance/sources/mysql/binlog_event.h"

/* MariaDB's: the rows or the text of a compressed event, and the value of a COMPRESSED column.
 * Both append to `out`, and return false for damaged input. */
bool inflate_event_part(Slice packed, Buffer *out);
bool inflate_column_value(Slice packed, Buffer *out);

typedef bool (*EventVisitor)(void *context, const BinlogEvent *event, GError **error);

/* MySQL's: visits the events in a transaction payload, holding only one of them in memory at a time. */
bool payload_for_each_event(Slice body, EventVisitor visit, void *context, GError **error);
