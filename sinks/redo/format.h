/* The bytes of the redo log's objects, as docs/redo.md gives them. Pure. An error says what is wrong with the
 * bytes, and the caller adds which object they are. */
#pragma once

#include "proto/message.h"
#include "sinks/redo/redo.pb-c.h"

enum {
    REDO_FORMAT = 1,
    REDO_CHECKSUM_OFFSET = 12, /* The checksum's four bytes cover all that follows them. */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__RedoMeta, message_free)

/* Rows in source order. */
typedef struct {
    Position after; /* It has every row after this, up to `last`. */
    Position last;
    Buffer chunks; /* CHUNK_TYPED_ROWS and CHUNK_DDL, in order within each span. */
} RedoSegment;

void redo_meta_pack(const Pb__RedoMeta *meta, Buffer *out);
Pb__RedoMeta *redo_meta_unpack(Slice object, GError **error);

void redo_segment_pack(const RedoSegment *segment, bool compresses, Buffer *out);
/* Replaces what `out` holds. Every chunk, row and cell has been checked if it succeeds. */
bool redo_segment_unpack(Slice object, RedoSegment *out, GError **error);
/* Appends, as chunks, the segment's rows that lie after `after` and not after `last`. */
void redo_segment_select(const RedoSegment *segment, Position after, Position last, Buffer *out);

/* Where the log's last segment ends, or else where the log starts. */
Position redo_meta_last(const Pb__RedoMeta *meta);

static inline Position redo_stint_last(const Pb__RedoStint *stint) {
    return (Position){stint->last_ts, stint->last_ordinal};
}
