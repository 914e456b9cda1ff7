/* Mounts the chunks of a scan into typed rows, merging the spans in source order. */
#pragma once

#include "appliance/sources/mount.h"
#include "proto/message.h"

/* A span, and the last row of it that has been sent. */
typedef struct {
    char *name;
    Position after;
    uint64_t newest_ts; /* It has no later rows in the store. */
    bool wants_origins;
    const Pb__Request *key_range; /* The RESET that has the bounds; NULL for all keys. */
} SpanCursor;

typedef struct {
    Position horizon; /* The chunks hold every row up to here. */
    uint64_t room_bytes;
    bool may_overdraw; /* For the first row. */
} MergeLimits;

typedef struct {
    Buffer rows;
    GPtrArray *tables; /* Pb__RowsTable, which borrow their fields. */
    size_t row_count;
    Position reached; /* Every row up to here is in `rows`, or was sent before. */
    /* Set if the row after `reached` cannot be read. */
    GError *error;
    const char *failed_span;
} Merged;

/* `spans` holds SpanCursor by name. The result borrows from it and from the mounter. Clear it before reuse.
 */
void merge_chunks(Mounter *mounter, GHashTable *spans, Slice chunks, MergeLimits limits, Merged *out);
void merged_clear(Merged *merged, size_t keep_bytes);
