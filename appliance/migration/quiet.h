/* Tells whether a source has stopped taking writes. */
#pragma once

#include "appliance/rules/table_rules.h"
#include "sinks/mysql/client/db.h"

typedef struct {
    char *file;
    uint64_t offset;
} BinlogEnd;

void binlog_end_clear(BinlogEnd *end);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BinlogEnd, binlog_end_clear)

/* Watches the source for that long. Both fail with RF_ERROR_PASSING as soon as they see a write.
 * With `tables`, which may be NULL, rows written to other tables do not count, and move `end` on. */
bool quiet_await(Db *source, const TableRules *tables, uint64_t quiet_ms, BinlogEnd *end, GError **error);
bool quiet_confirm(Db *source, const TableRules *tables, BinlogEnd *end, GError **error);
