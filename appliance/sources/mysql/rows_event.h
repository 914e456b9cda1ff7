/* Brings the many forms of table map and rows events into the one that the cutter takes. */
#pragma once

#include "appliance/sources/mysql/binlog_event.h"
#include "appliance/sources/mysql/cutter.h"

bool rows_event_is(uint8_t event_type);
/* `content` is borrowed from the event or, if that is compressed, from `scratch`. */
bool rows_event_read(const BinlogEvent *event, bool is_mariadb, Buffer *scratch, PendingHeader *header,
                     Slice *content, GError **error);
