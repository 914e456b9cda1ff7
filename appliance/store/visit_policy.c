#include "appliance/store/visit_policy.h"

/* It must have moved, since TiDB's stands at its start until its regions are scanned. */
bool visit_has_caught_up(VisitReading reading) {
    bool is_level = reading.resolved_ts >= reading.relayed_ts && reading.resolved_ts >= reading.checkpoint_ts;
    return reading.has_failed || (is_level && reading.resolved_ts > reading.start_ts);
}
