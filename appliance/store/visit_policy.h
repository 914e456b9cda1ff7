/* When a changefeed's own store has caught up with another appliance's. Pure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t checkpoint_ts;
    uint64_t relayed_ts; /* The host's resolved-ts, as the collector knew it a moment ago. */
    /* Its own stream */
    uint64_t start_ts;
    uint64_t resolved_ts;
    bool scans_first;
    bool has_failed; /* For good. Only its own store can tell it so. */
} VisitReading;

/* Whether it can announce in the host's place, without making any table wait. */
bool visit_has_caught_up(VisitReading reading);
