/* The scan gates: whether, and how much, the broker may read for a dispatcher now. Pure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    SCAN_BYTES_MAX = 1 << 20
};

typedef struct {
    uint64_t ceiling; /* From memctl; 0 until the first grant. */
    uint64_t charged; /* Sent, and not yet applied or dropped by the collector. */
} Quota;

typedef struct {
    Quota changefeed;
    Quota path;
    /* Other paths wait for this one, so it must not wait for the room that they take. */
    bool is_privileged;
} ScanQuotas;

typedef enum {
    GATE_OPEN,
    GATE_PATH_FULL,
    GATE_CHANGEFEED_FULL,
} Gate;

Gate scan_gate(ScanQuotas quotas);
/* How many bytes of rows may be sent. */
uint64_t scan_room(ScanQuotas quotas);
/* An empty path may take one row of any size while the changefeed is below its ceiling. So every row can
 * pass, and the quota is overdrawn by one row at most. */
bool scan_may_overdraw(ScanQuotas quotas);

/* A token bucket that holds one second's worth. A zeroed one is full at its first use. */
typedef struct {
    double bytes;
    int64_t filled_ms;
} RateLimit;

bool rate_allows(RateLimit *limit, uint64_t bytes_per_second, int64_t now_ms);
void rate_charge(RateLimit *limit, uint64_t bytes);
