/* What a changefeed does while another appliance's store serves it. Pure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t checkpoint_ts;
    uint64_t relayed_ts; /* The host's resolved-ts, as the collector knew it a moment ago. */
    /* Its own stream */
    uint64_t floor_ts;
    uint64_t resolved_ts;
    bool has_failed; /* For good. Only its own store can tell it so. */
} VisitReading;

/* Whether its own store can take over without a gap, and without making it wait. */
bool visit_is_done(VisitReading reading);

/* For how long the checkpoint may stand below its own stream, before the source is read from the checkpoint
 * too. One stuck table keeps the changefeed with its host, and if that host's stream stands, so do all other
 * tables.
 */
int64_t visit_patience_ms(bool host_moves, uint64_t backlog_bytes);
