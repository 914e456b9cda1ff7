/* The redo log's flow from the broker: it gathers the rows into segments, and knows up to which mark those
 * are complete. Rows are logged as the row rules leave them, so what those remove never reaches the storage.
 */
#pragma once

#include "appliance/collector/feed.h"
#include "sinks/redo/format.h"

typedef struct RedoFlow {
    Feed *feed;
    uint64_t id;
    uint64_t segment_bytes;
    bool is_open_allowed; /* It is known where the log goes on. */

    SeqCheck check;
    int64_t heard_ms;
    uint64_t received_bytes;
    GHashTable *spans;    /* By name. */
    uint64_t newest_ts;   /* Of them all. */
    Position received;    /* Every row up to here is in a segment or durable. */
    Position whole_until; /* Past here, the open flow may lack a span that has come since its RESET. */
    Marks marks;
    GError *failure; /* What was met after the last row. */

    GPtrArray *sealed; /* RedoSegment, oldest first. They do not change any more. */
    RedoSegment open;
    uint64_t pending_bytes;
} RedoFlow;

RedoFlow *redo_flow_new(Feed *feed, uint64_t segment_bytes);
void redo_flow_free(RedoFlow *flow);
/* The log's last segment ends at `last`, and it has every row up to `resolved_ts`. */
void redo_flow_go_on(RedoFlow *flow, Position last, uint64_t resolved_ts);

/* These four take NULL. */
void redo_flow_on_subscribe(RedoFlow *flow);
/* Before the changefeed's resolved-ts moves. */
void redo_flow_on_advance(RedoFlow *flow, const Pb__Advance *advance);
/* False if the event is another dispatcher's. */
bool redo_flow_on_event(RedoFlow *flow, const Pb__Event *event, Slice rows);
/* Asks again for whatever has gone unanswered. */
void redo_flow_on_tick(RedoFlow *flow);
/* Opens the flow if rows are wanted. */
void redo_flow_tend(RedoFlow *flow);

/* Whether so much has gathered that more rows may be waiting for room. */
bool redo_flow_is_full(const RedoFlow *flow);
/* The newest mark up to which it has had every row. */
const Pb__Mark *redo_flow_mark(RedoFlow *flow);
/* Moves the rows of the open segment to the sealed ones. */
void redo_flow_seal(RedoFlow *flow);
/* The oldest `count` sealed segments are durable. */
void redo_flow_drop(RedoFlow *flow, guint count);
