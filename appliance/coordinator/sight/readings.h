/* How the appliance and its changefeeds stand at one moment: all that the diagnosis goes by. Rates are for a
 * second, and shares run from 0 to 1. */
#pragma once

#include "proto/message.h"
#include "shm/ledger.h"

typedef struct {
    int64_t silent_ms; /* Since its loop last turned. */
    uint64_t restarts;
} RoleReading;

typedef struct {
    int64_t now_us;
    RoleReading roles[ROLE_COUNT];

    uint64_t source_bytes;
    uint64_t pulled_bytes;
    double source_bytes_rate;
    double pulled_bytes_rate;
    double puller_link_share;
    PullerPause puller_pause;

    double store_write_rate;
    double store_write_share; /* Of its time. */
    double store_read_share;
    uint64_t backlog_bytes;
    uint64_t disk_cap_bytes;
    uint64_t disk_free_bytes; /* UINT64_MAX if unknown. */

    uint64_t scan_rate_limit;
    double scan_limited_share; /* Of the time. */
    double broker_link_share;
} ApplianceReading;

typedef enum {
    FEED_STATE_NORMAL,
    FEED_STATE_WARNING,
    FEED_STATE_STOPPED,
    FEED_STATE_FAILED,
    FEED_STATE_FINISHED,
} FeedState;

/* What keeps a changefeed of a cluster from running here. */
typedef enum {
    STANDING_HERE, /* Nothing. */
    STANDING_NO_LEASE,
    STANDING_UNPLACED,
    STANDING_MOVING,
    STANDING_ELSEWHERE,
} StandingKind;

typedef struct {
    StandingKind kind;
    bool is_anothers;      /* Its metrics are another appliance's to give. */
    const char *appliance; /* The address of the one that has it, or is to get it; or NULL. */
    const char *trouble;   /* An error that is to blame, or NULL. */
    bool is_deputed;       /* It is another's, and this appliance applies some of its tables. */
} FeedStanding;

/* The reading of the source that moves a changefeed's resolved-ts. */
typedef struct {
    bool is_catching_up;
    bool waits_for_disk;
    int64_t silent_ms; /* Since it last read or sent anything. */
    double bytes_rate;
    double wait_share;           /* Of its time, for the source. */
    const RegionLedger *regions; /* NULL unless the source is a TiDB cluster. */
    double region_error_rate;
} StreamReading;

typedef struct {
    uint32_t index;
    const char *id;        /* The changefeed's, also for a leg. */
    const char *source_id; /* NULL unless it is a leg. */
    FeedState state;
    FeedStanding standing;
    const char *error;          /* Never NULL. */
    const char *sink_error;     /* Of a run that failed just now, if nothing is applied since; or NULL. */
    const Pb__Insight *insight; /* NULL unless it flows. */
    const Pb__CopyStatus *copy; /* NULL unless it copies. */
    Pb__ShardLockView *const *shard_locks;
    size_t shard_lock_count;
    bool has_reached_sink;
    bool ended_at_source;

    int64_t checkpoint_as_of_us;
    int64_t resolved_as_of_us;
    double checkpoint_lag_ms;
    double resolved_lag_ms;
    double checkpoint_pace; /* Seconds of the source's time that it covers in a second. */
    double resolved_pace;
    StreamReading stream;

    double scanned_bytes_rate;
    double drained_bytes_rate;
    double quota_share;
    double rows_rate;
    double flush_ms; /* The mean of late; 0 if no write has ended. */
    double worker_share;
    double worker_seconds; /* Busy or not, summed over the workers. */
} FeedReading;

static inline const char *feed_state_name(FeedState state) {
    static const char *const names[] = {"normal", "warning", "stopped", "failed", "finished"};
    return names[state];
}

static inline uint64_t histogram_count(const LedgerHistogram *histogram) {
    uint64_t count = 0;
    for (unsigned bucket = 0; bucket < LEDGER_BUCKETS; bucket++)
        count += ledger_get(&histogram->counts[bucket]);
    return count;
}
