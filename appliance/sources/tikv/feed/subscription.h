/* The inside of a region feed. Each part of a range's frontier has a subscription, which goes round:
 *
 *   WAITING, until it is due -> QUEUED at its region's store -> SCANNING -> LIVE
 *
 * Any failure leads back to WAITING. The part keeps its ts meanwhile, and is read again from there. */
#pragma once

#include "appliance/sources/tikv/feed/arena.h"
#include "appliance/sources/tikv/feed/frontier.h"
#include "appliance/sources/tikv/feed/region_feed.h"
#include "appliance/sources/tikv/feed/txn_matcher.h"
#include "appliance/sources/tikv/pd/locks.h"
#include "appliance/sources/tikv/rpc/stream.h"

typedef enum {
    SUBSCRIPTION_NEW,
    SUBSCRIPTION_WAITING,
    SUBSCRIPTION_QUEUED,
    SUBSCRIPTION_SCANNING,
    SUBSCRIPTION_LIVE,
    SUBSCRIPTION_STATES,
} SubscriptionState;

/* How a stream names a feed. */
typedef struct {
    uint64_t request_id;
    uint64_t region_id;
} FeedName;

/* The one stream to a store, which carries all its regions. */
typedef struct {
    uint64_t store_id;
    RpcStream *stream; /* NULL while there is none. */
    int64_t connect_at_us;
    int64_t warned_at_us;
    GQueue queued;
    unsigned scans;
    GHashTable *registered; /* FeedName -> Subscription */
} StoreLink;

typedef struct {
    FeedRange *range;
    FrontierPart *part;
    SubscriptionState state;
    Route route; /* Its region id is 0 if PD must be asked. */
    unsigned failures;
    /* While it waits. */
    int64_t due_us;
    GSequenceIter *turn;
    /* From then on. */
    StoreLink *link;
    GList queue_place;
    FeedName name;
    TxnMatcher matcher;
    /* While it is live. */
    int64_t moved_at_us;
    int64_t searched_at_us; /* For locks. */
    Tikv__Lock *lock;       /* One that holds it back, or NULL. */
} Subscription;

struct FeedRange {
    RegionFeed *feed;
    Frontier *frontier;
    GBytes *end;
    MatchOutput output;
    /* TiKV batches resolved-ts by request id, so a range keeps to one while it can. */
    uint64_t request_id;
    /* TiKV does not say if GC has taken what a scan should have found. So the frontier counts only as far as
     * `vouched_ts` until PD has been asked about `unchecked_ts`, the least start of the scans since. */
    uint64_t unchecked_ts; /* UINT64_MAX for none. */
    uint64_t vouched_ts;
};

struct RegionFeed {
    TikvCluster *cluster;
    RegionLedger *cells;
    RpcPump *pump;
    Arena arena;
    GHashTable *ranges; /* A set. */
    GHashTable *links;  /* By store id. */
    GSequence *waiting; /* Subscription, by due time. */
    size_t counts[SUBSCRIPTION_STATES];
    size_t held_bytes; /* By all matchers. */
    uint64_t last_request_id;
    int64_t now_us;
    uint64_t unchecked_ts; /* The least of the ranges'. */
    int64_t gc_check_at_us;
    int64_t pd_lost_at_us; /* 0 unless the last use of PD failed. */
    int64_t pd_retry_at_us;
    int64_t lock_check_at_us;
    uint64_t warned_lock_ts;
};

/* Makes the part's owner, due at once. */
Subscription *subscription_new(FeedRange *range, FrontierPart *part);
void subscription_free(Subscription *subscription);

/* From any state. If TiKV still has the feed, withdraw it first. */
void subscription_wait(Subscription *subscription, int64_t delay_ms);
/* The same, and then it asks PD. */
void subscription_relocate(Subscription *subscription, int64_t delay_ms);
/* By its route. */
void subscription_queue(Subscription *subscription);
void subscription_register(Subscription *subscription);
void subscription_go_live(Subscription *subscription);
/* Tells TiKV to end the feed, if it has it. */
void subscription_withdraw(Subscription *subscription);

static inline uint64_t subscription_ts(const Subscription *subscription) {
    return frontier_part_ts(subscription->range->frontier, subscription->part);
}

/* All that are SCANNING or LIVE. The caller frees the array. */
GPtrArray *subscriptions_registered(const RegionFeed *feed);
