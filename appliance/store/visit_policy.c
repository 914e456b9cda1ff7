#include "appliance/store/visit_policy.h"

#include <glib.h>

enum {
    PATIENCE_MIN_MS = 700, /* Checkpoints are saved twice a second. */
    PATIENCE_MAX_MS = 10000,
    READ_BYTES_PER_MS = 20000, /* It waits about as long as a slow second reading would take. */
};

bool visit_is_done(VisitReading reading) {
    bool has_caught_up = reading.resolved_ts >= MAX(reading.relayed_ts, reading.checkpoint_ts);
    return reading.checkpoint_ts >= reading.floor_ts && (has_caught_up || reading.has_failed);
}

int64_t visit_patience_ms(bool host_moves, uint64_t backlog_bytes) {
    if (host_moves)
        return PATIENCE_MAX_MS;
    return (int64_t)CLAMP(backlog_bytes / READ_BYTES_PER_MS, PATIENCE_MIN_MS, PATIENCE_MAX_MS);
}
