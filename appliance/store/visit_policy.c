#include "appliance/store/visit_policy.h"

/* A stream that stands at its start proves nothing, since TiDB's does until its regions are scanned. That
 * matters no more once the changefeed has applied all that the host has. */
bool visit_has_caught_up(VisitReading reading) {
    bool is_level = reading.resolved_ts >= reading.relayed_ts && reading.resolved_ts >= reading.checkpoint_ts;
    bool is_proven = reading.resolved_ts > reading.floor_ts || reading.checkpoint_ts >= reading.floor_ts;
    return reading.has_failed || (is_level && is_proven);
}
