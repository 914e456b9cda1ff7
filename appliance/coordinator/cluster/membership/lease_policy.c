#include "appliance/coordinator/cluster/membership/lease_policy.h"

enum {
    INTERVAL_MS_MAX = 1000,
    /* For clocks that run at different rates, and for a write that has just been let through. */
    MARGIN_MS_MIN = 500,
    MARGIN_SHARE = 10,
    /* One may have been the last that a dead holder sent. */
    RENEWALS_OF_THE_LIVING = 2,
};

int64_t lease_renewal_interval_ms(int64_t ttl_s) {
    return MIN(ttl_s * 1000 / 4, INTERVAL_MS_MAX);
}

uint64_t lease_safe_until_ms(uint64_t sent_ms, int64_t ttl_s) {
    uint64_t ttl_ms = (uint64_t)ttl_s * 1000;
    return sent_ms + ttl_ms - MAX(ttl_ms / MARGIN_SHARE, MARGIN_MS_MIN);
}

bool rival_observe(Rival *rival, int64_t lease, EtcdLeaseState state, int64_t asked_ms, int64_t answered_ms) {
    if (state.left_s <= 0) /* It may be overdue. */
        return false;
    int64_t earliest_end_ms = asked_ms + state.left_s * 1000;
    int64_t latest_end_ms = answered_ms + (state.left_s + 1) * 1000;
    if (rival->lease != lease || rival->raft_term != state.raft_term) {
        *rival = (Rival){.lease = lease, .raft_term = state.raft_term, .latest_end_ms = latest_end_ms};
    } else if (earliest_end_ms > rival->latest_end_ms) {
        rival->renewals++;
        rival->latest_end_ms = latest_end_ms;
    } else {
        rival->latest_end_ms = MIN(rival->latest_end_ms, latest_end_ms);
    }
    return rival->renewals >= RENEWALS_OF_THE_LIVING;
}
