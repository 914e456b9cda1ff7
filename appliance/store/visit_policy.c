#include "appliance/store/visit_policy.h"

/* TiDB's stands at its start until its regions are scanned. An idle binlog's stands there for good. */
bool visit_has_caught_up(VisitReading reading) {
    bool is_level = reading.resolved_ts >= reading.relayed_ts && reading.resolved_ts >= reading.checkpoint_ts;
    bool is_ready = !reading.scans_first || reading.resolved_ts > reading.start_ts;
    return reading.has_failed || (is_level && is_ready);
}
