/* Heartbeats, byte counts and metrics. Each cell is written by one process and read by any, so there is no
 * lock. Cells outlive their writer: a successor carries the counters on and overwrites the gauges. */
#pragma once

#include "shm/role.h"

#include <stdatomic.h>
#include <stdint.h>

enum {
    LEDGER_FEEDS_MAX = 256,
    LEDGER_STREAMS_MAX = 2 * LEDGER_FEEDS_MAX,
    LEDGER_KEY_BYTES = 64,
    LEDGER_SECRET_BYTES = 32,
    LEDGER_BUCKETS = 14,
    LEDGER_FIRST_BUCKET_US = 16,
};

typedef _Atomic uint64_t LedgerCell;

/* Durations. Each bucket's bound is four times the one before; the last has none. */
typedef struct {
    LedgerCell counts[LEDGER_BUCKETS]; /* Not cumulative. */
    LedgerCell sum_us;
} LedgerHistogram;

typedef struct {
    /* Written by the supervisor */
    _Alignas(64) LedgerCell pid; /* 0 while the role is down. */
    LedgerCell restarts;
    /* Written by the role */
    _Alignas(64) LedgerCell heartbeat; /* Rises with every turn of the loop. */
    LedgerCell held_bytes;             /* What the puller, the store and the broker each keep in memory. */
    LedgerCell link_used_bytes[ROLE_COUNT]; /* Sent to that peer and not yet read, as of the last tick. */
    LedgerCell link_size_bytes[ROLE_COUNT]; /* 0 where there is no link. */
    _Alignas(64) LedgerCell sleeping;       /* Whoever has work for the role must wake it. */
} RoleLedger;

typedef enum {
    REGION_ERROR_NOT_LEADER,
    REGION_ERROR_EPOCH_NOT_MATCH,
    REGION_ERROR_REGION_NOT_FOUND,
    REGION_ERROR_SERVER_IS_BUSY,
    REGION_ERROR_CONGESTED,
    REGION_ERROR_STREAM_LOST,
    REGION_ERROR_OTHER,
    REGION_ERROR_KINDS,
} RegionErrorKind;

/* What a reading of a TiDB cluster knows of its regions. */
typedef struct {
    LedgerCell errors[REGION_ERROR_KINDS];
    LedgerCell count;
    LedgerCell unresolved;    /* Regions, or ranges without one, that have no initialized feed. */
    LedgerCell pending_scans; /* Incremental scans that run or wait for their turn. */
    /* The oldest lock that holds resolved-ts back. A reader may see parts of two keys. */
    LedgerCell lock_ts; /* Its transaction's start ts, which tells its age; 0 for none. */
    LedgerCell lock_key_size;
    _Atomic uint8_t lock_key[LEDGER_KEY_BYTES]; /* Raw, and cut short. */
} RegionLedger;

/* One reading of a source, written by the puller's thread for it. A later reading may take over the place. */
typedef struct {
    _Alignas(64) LedgerCell read_bytes; /* Of binlog events, counted as they come. */
    LedgerCell wait_us;                 /* Spent on waiting for them. */
    LedgerCell sent_bytes;              /* To the store. */
    RegionLedger regions;
} StreamLedger;

typedef enum {
    PULLER_RUNS,
    PULLER_PAUSED_BY_DISK_CAP,
    PULLER_PAUSED_BY_WRITE_BUFFERS,
} PullerPause;

/* How a changefeed stands to the stream that serves it. */
typedef enum {
    REUSE_EXACT,      /* The stream has just its tables. */
    REUSE_CONTAINING, /* It has more, and that stays so. */
    REUSE_PENDING,    /* It has more, and an exact one is catching up. */
    REUSE_REMOVING,   /* The exact one has caught up, and the other is to be left. */
    REUSE_REFUSED,    /* There is none, and the changefeed may not have its own. */
} ReuseState;

typedef struct {
    /* Written by the coordinator */
    _Alignas(64) LedgerCell quota; /* 0 for an unused place. */
    LedgerCell files_kept_us;      /* The last files_asked_us as of which etcd has the sink's files. */
    /* Written by the puller */
    LedgerCell source_reached;
    /* Written by the store */
    LedgerCell stream;          /* The place of the stream that moves its resolved-ts, plus one; or 0. */
    LedgerCell is_catching_up;  /* That stream is a second one, which ends where the stored range begins. */
    LedgerCell stored_as_of_us; /* The time of its resolved-ts. */
    LedgerCell waits_for_disk;  /* --disk-cap keeps that stream from reading on. */
    LedgerCell stored_bytes;    /* What the store keeps for it, shared with others or not. */
    LedgerCell holds_lost;      /* How often it has had to give that up. */
    LedgerCell reuse;           /* A ReuseState. */
    LedgerCell is_guest;        /* It is served from another appliance's store. */
    /* Written by memctl */
    LedgerCell granted; /* The part of its quota that --memory-limit leaves it now. */
    /* Written by the broker */
    LedgerCell scanned_bytes; /* Of rows sent to the collector. */
    LedgerCell relayed_bytes; /* The part of those that came from another appliance. */
    /* Written by the collector */
    LedgerCell sink_reached;
    LedgerCell ended_at_source; /* The last run ended while it asked the source where to start. */
    LedgerCell pending_bytes;
    LedgerCell arrivals;      /* Events that came, watermarks included. */
    LedgerCell drained_bytes; /* Rises whenever pending_bytes falls. */
    LedgerCell releases;
    LedgerCell resets;
    LedgerCell rows;
    LedgerCell ddls;
    LedgerCell key_ranges; /* Dispatchers that serve a part of a table. */
    LedgerCell resolved_ts;
    LedgerCell worker_busy_us;     /* Summed over the workers that write rows. */
    LedgerHistogram flush_time;    /* Of each write to the sink. */
    LedgerHistogram conflict_time; /* The part of a write that compaction and causality took. */
    LedgerCell redo_written_bytes;
    LedgerHistogram redo_flush_time;
    LedgerCell files_asked_us; /* See appliance/collector/file_keeper.h. */
} FeedLedger;

/* Written by the coordinator, and only in a cluster. */
typedef struct {
    LedgerCell lease_id;      /* So that its successor keeps the lease. */
    LedgerCell lease_ends_ms; /* See appliance/runtime/lease.h. */
    LedgerCell has_link_key;  /* Set after the key. */
    _Atomic uint8_t link_key[LEDGER_SECRET_BYTES];
} ClusterLedger;

typedef struct {
    RoleLedger roles[ROLE_COUNT];
    ClusterLedger cluster;
    /* Written by the supervisor */
    LedgerCell is_stopping; /* No role is started again. */
    /* Written by the store */
    LedgerCell backlog_disk_bytes; /* Stored for changefeeds that have rows they could apply. */
    LedgerCell store_disk_bytes;   /* All its files. */
    LedgerCell stream_count;       /* Readings of sources that it has asked for and not ended. */
    LedgerCell guest_count;        /* Changefeeds of other appliances that it serves. */
    LedgerHistogram store_write_time;
    LedgerHistogram store_read_time;
    /* Written by the broker */
    LedgerCell scan_limited_us; /* How long --scan-rate has kept it from scanning. */
    LedgerCell guest_bytes;     /* Of rows sent to other appliances. */
    /* Written by memctl */
    LedgerCell puller_pause; /* A PullerPause. */
    StreamLedger streams[LEDGER_STREAMS_MAX];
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

static inline uint64_t ledger_bucket_bound_us(unsigned bucket) {
    return (uint64_t)LEDGER_FIRST_BUCKET_US << (2 * bucket);
}

static inline void ledger_observe(LedgerHistogram *histogram, uint64_t duration_us) {
    unsigned bucket = 0;
    while (bucket < LEDGER_BUCKETS - 1 && duration_us > ledger_bucket_bound_us(bucket))
        bucket++;
    ledger_add(&histogram->counts[bucket], 1);
    ledger_add(&histogram->sum_us, duration_us);
}
