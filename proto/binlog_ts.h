/* A binlog transaction's ts is where it starts: base + (file number << 34 | offset), modulo 2^64.
 * A mark's ts is one less than that of a transaction which would start at the mark. */
#pragma once

#include "proto/message.h"

enum {
    BINLOG_OFFSET_BITS = 34
};

/* The number at the end of a name such as "binlog.000017". False if there is none. */
bool binlog_file_number(const char *file, uint32_t *number);

static inline uint64_t binlog_ts(uint64_t base, uint32_t file_number, uint64_t offset) {
    return base + ((uint64_t)file_number << BINLOG_OFFSET_BITS | offset);
}

/* The base that makes the file's positions follow `after_ts` (0 for a new changefeed) and stay below 2^63. */
uint64_t binlog_ts_base(uint32_t file_number, uint64_t after_ts);

/* Where `ts` lies in the binlog that `mark` belongs to. The caller frees the texts. */
char *binlog_ts_file(const Pb__Mark *mark, uint64_t ts);
uint64_t binlog_ts_offset(uint64_t ts);
/* Where the transaction `ts` starts: "binlog.000017:4711". For a TiDB cluster's mark, the TSO itself. */
char *binlog_ts_describe(const Pb__Mark *mark, uint64_t ts);
