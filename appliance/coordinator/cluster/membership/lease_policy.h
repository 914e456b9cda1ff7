/* The times of a lease, and whether another's is still being renewed. Pure. */
#pragma once

#include "appliance/etcd/lease.h"

int64_t lease_renewal_interval_ms(int64_t ttl_s);
/* Until when the appliance may write, after a renewal that it sent at `sent_ms`. */
uint64_t lease_safe_until_ms(uint64_t sent_ms, int64_t ttl_s);

/* What has been seen of a lease that holds this appliance's id. Zeroed at first. */
typedef struct {
    int64_t lease;
    uint64_t raft_term;
    int64_t latest_end_ms; /* Unless it is renewed. */
    unsigned renewals;
} Rival;

/* Takes in an answer that was asked for at `asked_ms` and came at `answered_ms`. True once the holder is
 * surely alive. */
bool rival_observe(Rival *rival, int64_t lease, EtcdLeaseState state, int64_t asked_ms, int64_t answered_ms);
