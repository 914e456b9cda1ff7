/* The payload of a CHUNK_BINLOG_ROWS chunk, which is stored: a run of ChunkEntry, each followed by its bytes.
 * An origin and a table map come before its first rows, so a chunk can be read alone. */
#pragma once

#include "proto/origin.h"
#include "proto/position.h"

typedef enum {
    ENTRY_TABLE_MAP = 1, /* A table map event from the database's name on; holds for the rows after it. */
    ENTRY_ROWS = 2,      /* A rows event from the column count on, uncompressed. */
    /* What the origins of the rows after it have in common: see entry_origin. */
    ENTRY_ORIGIN = 3,
} EntryKind;

typedef enum {
    ENTRY_FROM_MARIADB = 1 << 0,
    ENTRY_CASCADES = 1 << 1, /* See ROW_CASCADES. */
    ENTRY_PARTIAL_JSON = 1 << 2,
} EntryFlags;

typedef struct {
    uint64_t ts;
    int64_t commit_time_us;
    uint32_t event_number; /* Counts the transaction's rows events and DDL. */
    uint32_t size;
    uint32_t event_distance; /* From the transaction's start in the file. */
    uint32_t gtid_low_bits;
    uint32_t thread_id;
    uint8_t kind;
    uint8_t row_kind;
    uint8_t flags;
    uint8_t unused;
} ChunkEntry;
_Static_assert(sizeof(ChunkEntry) == 40, "chunks are stored");

/* The row number is within its event, so the puller can place rows without reading them. */
static inline Position entry_row_position(const ChunkEntry *entry, uint32_t row_number) {
    return (Position){entry->ts, (uint64_t)entry->event_number << 32 | row_number};
}

/* `common` has the GTID's high bits, and an offset that turns a ts into one in its file. */
static inline Origin entry_origin(const ChunkEntry *entry, Origin common) {
    common.header.offset += entry->ts + entry->event_distance;
    common.header.gtid_number |= entry->gtid_low_bits;
    common.header.thread_id = entry->thread_id;
    return common;
}

static inline Origin origin_common_part(Origin origin, uint64_t ts) {
    origin.header.offset -= ts;
    origin.header.gtid_number &= ~(uint64_t)UINT32_MAX;
    origin.header.thread_id = 0;
    return origin;
}
