/* Whether this appliance may write. The coordinator notes in the ledger until when etcd is sure to keep its
 * lease, so every thread of every role can tell, even after a freeze and without the coordinator. */
#pragma once

#include "appliance/runtime/process.h"

#include <time.h>

/* Unlike the monotonic clock, it runs on while the machine is suspended. */
static inline uint64_t lease_clock_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

/* An appliance that is in no cluster needs none. */
static inline bool lease_is_held(const Process *process) {
    return process_settings(process)->cluster == NULL ||
           lease_clock_ms() < ledger_get(&process_ledger(process)->cluster.lease_ends_ms);
}
