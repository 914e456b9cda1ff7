/* Heartbeats, byte counts and metrics. Each cell is written by one process and read by any, so there is no
 * lock. Cells outlive their writer: a successor carries the counters on and overwrites the gauges. */
#pragma once

#include "shm/role.h"

#include <stdatomic.h>
#include <stdint.h>

enum {
    LEDGER_FEEDS_MAX = 256
};

typedef _Atomic uint64_t LedgerCell;

typedef struct {
    /* Written by the supervisor */
    _Alignas(64) LedgerCell pid; /* 0 while the role is down. */
    LedgerCell restarts;
    /* Written by the role */
    _Alignas(64) LedgerCell heartbeat; /* Rises with every turn of the loop. */
    LedgerCell held_bytes;             /* What the puller, the store and the broker each keep in memory. */
    _Alignas(64) LedgerCell sleeping;  /* Whoever has work for the role must wake it. */
} RoleLedger;

typedef struct {
    /* Written by the coordinator */
    _Alignas(64) LedgerCell quota; /* 0 for an unused place. */
    /* Written by the puller */
    LedgerCell source_reached;
    /* Written by the collector */
    LedgerCell sink_reached;
    LedgerCell pending_bytes;
    LedgerCell arrivals;      /* Events that came, watermarks included. */
    LedgerCell drained_bytes; /* Rises whenever pending_bytes falls. */
    LedgerCell releases;
    LedgerCell resets;
    LedgerCell rows;
    LedgerCell ddls;
    LedgerCell resolved_ts;
} FeedLedger;

typedef struct {
    RoleLedger roles[ROLE_COUNT];
    /* Written by the store */
    LedgerCell backlog_disk_bytes; /* Stored for changefeeds that have rows they could apply. */
    FeedLedger feeds[LEDGER_FEEDS_MAX];
} Ledger;

static inline uint64_t ledger_get(const LedgerCell *cell) {
    return atomic_load_explicit(cell, memory_order_relaxed);
}

static inline void ledger_set(LedgerCell *cell, uint64_t value) {
    atomic_store_explicit(cell, value, memory_order_relaxed);
}

static inline void ledger_add(LedgerCell *cell, uint64_t amount) {
    ledger_set(cell, ledger_get(cell) + amount);
}
