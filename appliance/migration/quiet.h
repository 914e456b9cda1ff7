/* Tells whether a source has stopped taking writes. */
#pragma once

#include "sinks/mysql/client/db.h"

typedef struct {
    char *file;
    uint64_t offset;
} BinlogEnd;

void binlog_end_clear(BinlogEnd *end);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BinlogEnd, binlog_end_clear)

/* Watches the source for that long. Both fail with RF_ERROR_PASSING as soon as they see a write. */
bool quiet_await(Db *source, uint64_t quiet_ms, BinlogEnd *end, GError **error);
bool quiet_confirm(Db *source, const BinlogEnd *end, GError **error);
