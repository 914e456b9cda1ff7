/* The payload of a CHUNK_BINLOG_ROWS chunk, which is stored: a run of ChunkEntry, each followed by its bytes.
 * The first is a table map, so a chunk can be read alone. */
#pragma once

#include "proto/position.h"

typedef enum {
    ENTRY_TABLE_MAP = 1, /* A table map event from the database's name on; holds for the rows after it. */
    ENTRY_ROWS = 2,      /* A rows event from the column count on, uncompressed. */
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
    uint8_t kind;
    uint8_t row_kind;
    uint8_t flags;
    uint8_t unused[5];
} ChunkEntry;
_Static_assert(sizeof(ChunkEntry) == 32, "chunks are stored");

/* The row number is within its event, so the puller can place rows without reading them. */
static inline Position entry_row_position(const ChunkEntry *entry, uint32_t row_number) {
    return (Position){entry->ts, (uint64_t)entry->event_number << 32 | row_number};
}
