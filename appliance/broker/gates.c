#include "appliance/broker/gates.h"

#include <glib.h>

enum {
    SCAN_BYTES_MIN = 64 << 10,
    /* Paths that hold rows may fill only this much. The rest is kept for those that hold none, so that tables
     * that are stuck do not starve one that flows. */
    HOLDING_PATHS_PERCENT = 75,
};

static uint64_t room_in(uint64_t ceiling, uint64_t charged) {
    return ceiling > charged ? ceiling - charged : 0;
}

static uint64_t changefeed_room(ScanQuotas quotas) {
    if (quotas.is_privileged)
        return quotas.changefeed.ceiling;
    uint64_t ceiling = quotas.changefeed.ceiling;
    return room_in(quotas.path.charged == 0 ? ceiling : ceiling / 100 * HOLDING_PATHS_PERCENT,
                   quotas.changefeed.charged);
}

uint64_t scan_room(ScanQuotas quotas) {
    uint64_t room = MIN(changefeed_room(quotas), room_in(quotas.path.ceiling, quotas.path.charged));
    return MIN(room, SCAN_BYTES_MAX);
}

bool scan_may_overdraw(ScanQuotas quotas) {
    return quotas.path.charged == 0 && changefeed_room(quotas) > 0;
}

Gate scan_gate(ScanQuotas quotas) {
    if (quotas.path.charged == 0)
        return scan_may_overdraw(quotas) ? GATE_OPEN : GATE_CHANGEFEED_FULL;
    /* A scan reads whole chunks, so it is not worth making for a few rows. */
    uint64_t worthwhile = MIN(SCAN_BYTES_MIN, quotas.path.ceiling / 4);
    if (room_in(quotas.path.ceiling, quotas.path.charged) <= worthwhile)
        return GATE_PATH_FULL;
    return changefeed_room(quotas) > worthwhile ? GATE_OPEN : GATE_CHANGEFEED_FULL;
}

bool rate_allows(RateLimit *limit, uint64_t bytes_per_second, int64_t now_ms) {
    double earned = (double)bytes_per_second * (double)(now_ms - limit->filled_ms) / 1000;
    limit->bytes = MIN(limit->bytes + earned, (double)bytes_per_second);
    limit->filled_ms = now_ms;
    return limit->bytes > 0;
}

void rate_charge(RateLimit *limit, uint64_t bytes) {
    limit->bytes -= (double)bytes;
}
