/* Writing a redo log. The calls block and keep nothing: each goes from one meta to the next, and one that has
 * failed can be made again.
 *
 * RF_ERROR_CONFLICT: a later writer has taken over, so what this call wrote does not count. */
#pragma once

#include "sinks/redo/layout.h"

/* Takes the log over from its last writer, and returns its meta. `empty` is that of a log which begins at the
 * changefeed's checkpoint; it replaces a log that cannot go on from there. */
Pb__RedoMeta *redo_claim(ObjectStore *store, const Pb__RedoMeta *empty, GError **error);

typedef struct {
    GPtrArray *segments; /* RedoSegment. The first follows the log's last. */
    Pb__Mark *resolved;  /* With these segments, the log has every row up to here. */
    uint64_t checkpoint_ts;
    uint64_t start_ts; /* Nothing up to here is needed any more. */
    bool compresses;
    uint64_t written_bytes; /* Set by the call. */
} RedoFlush;

/* Returns the new meta, once that and the segments are durable. */
Pb__RedoMeta *redo_flush(ObjectStore *store, const Pb__RedoMeta *meta, RedoFlush *flush, GError **error);

/* Deletes some of the objects that the log no longer needs, and tells whether more are left. It may run
 * beside a flush. */
bool redo_collect(ObjectStore *store, const Pb__RedoMeta *meta, bool *has_more, GError **error);
