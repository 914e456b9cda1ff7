#include "appliance/sources/tikv/feed/lock_watch.h"

#include "proto/tso.h"

enum {
    CHECK_EVERY_US = G_USEC_PER_SEC,
    STALL_US = 2500 * 1000, /* TiKV resolves once a second. */
    TURN_US = 200 * 1000,
    SEARCHES_PER_TURN = 32,
    REACH_MS = 4000, /* Locks this much younger would be the next to hold it back. */
};

static int compare_urgency(const void *a, const void *b) {
    const Subscription *one = *(Subscription *const *)a;
    const Subscription *other = *(Subscription *const *)b;
    if (subscription_ts(one) != subscription_ts(other))
        return subscription_ts(one) < subscription_ts(other) ? -1 : 1;
    /* A batch of regions shares the ts of its slowest, so those that tie take turns. */
    return (one->searched_at_us > other->searched_at_us) - (one->searched_at_us < other->searched_at_us);
}

/* Before 8.3, any lock in the region holds a feed back: that of an index, or of another table. */
static GPtrArray *find_locks(TikvCluster *cluster, const Subscription *subscription, uint64_t max_ts,
                             GError **error) {
    Slice start = key_slice(subscription->part->start);
    Slice end = key_slice(subscription->part->end);
    const char *version = directory_store_version(cluster, subscription->route.store_id, error);
    if (version == NULL)
        return NULL;
    const KnownRegion *region =
        strverscmp(version, "8.3") < 0 ? directory_find_region(cluster, start, end, error) : NULL;
    if (*error != NULL)
        return NULL;
    /* Copies, since the search may change the cache. */
    g_autoptr(GBytes) first = key_bytes(region == NULL ? start : region->start);
    g_autoptr(GBytes) last = key_bytes(region == NULL ? end : region->end);
    return locks_find(cluster, key_slice(first), key_slice(last), max_ts, error);
}

static bool search(RegionFeed *feed, Subscription *subscription, uint64_t now_ts, GError **error) {
    subscription->searched_at_us = feed->now_us;
    uint64_t stuck_ts = subscription_ts(subscription);
    uint64_t max_ts = MIN(now_ts, stuck_ts + ((uint64_t)REACH_MS << TSO_LOGICAL_BITS));
    g_autoptr(GPtrArray) locks = find_locks(feed->cluster, subscription, max_ts, error);
    if (locks == NULL)
        return false;
    const Tikv__Lock *oldest = locks->len == 0 ? NULL : locks->pdata[0];
    message_replace(&subscription->lock, oldest != NULL && oldest->start_ts <= stuck_ts + 1 ? oldest : NULL);
    for (size_t i = 0; feed->cluster->address->resolves_locks && i < locks->len; i++) {
        if (!lock_resolve(feed->cluster, locks->pdata[i], error))
            return false;
    }
    return true;
}

static GPtrArray *find_stalled(const RegionFeed *feed) {
    GPtrArray *stalled = subscriptions_registered(feed);
    for (unsigned i = stalled->len; i-- > 0;) {
        const Subscription *subscription = stalled->pdata[i];
        if (subscription->state != SUBSCRIPTION_LIVE || feed->now_us - subscription->moved_at_us < STALL_US)
            g_ptr_array_remove_index_fast(stalled, i);
    }
    g_ptr_array_sort(stalled, compare_urgency);
    return stalled;
}

static const Tikv__Lock *oldest_lock(const GPtrArray *stalled) {
    const Tikv__Lock *oldest = NULL;
    for (size_t i = 0; i < stalled->len; i++) {
        const Tikv__Lock *lock = ((const Subscription *)stalled->pdata[i])->lock;
        if (lock != NULL && (oldest == NULL || lock->start_ts < oldest->start_ts))
            oldest = lock;
    }
    return oldest;
}

void lock_watch_show(RegionLedger *cells, const Tikv__Lock *lock) {
    size_t size = lock == NULL ? 0 : MIN(lock->key.len, (size_t)LEDGER_KEY_BYTES);
    for (size_t i = 0; i < size; i++)
        atomic_store_explicit(&cells->lock_key[i], lock->key.data[i], memory_order_relaxed);
    ledger_set(&cells->lock_key_size, size);
    ledger_set(&cells->lock_ts, lock == NULL ? 0 : lock->start_ts);
}

static void warn_once(RegionFeed *feed, const Tikv__Lock *lock, uint64_t now_ts) {
    if (lock == NULL || lock->start_ts == feed->warned_lock_ts)
        return;
    feed->warned_lock_ts = lock->start_ts;
    g_autofree char *description = lock_describe(feed->cluster, lock, now_ts);
    g_warning("resolved-ts of the cluster at %s is held back by %s", feed->cluster->address->label,
              description);
}

void lock_watch_work(RegionFeed *feed) {
    if (feed->now_us < feed->lock_check_at_us)
        return;
    g_autoptr(GPtrArray) stalled = find_stalled(feed);
    g_autoptr(GError) failure = NULL;
    uint64_t now_ts = 0;
    if (stalled->len > 0 && tikv_cluster_now(feed->cluster, &now_ts, &failure)) {
        int64_t turn_end_us = g_get_monotonic_time() + TURN_US;
        for (size_t i = 0; i < MIN(stalled->len, (size_t)SEARCHES_PER_TURN); i++) {
            if (!search(feed, stalled->pdata[i], now_ts, &failure) || g_get_monotonic_time() > turn_end_us)
                break;
        }
        warn_once(feed, oldest_lock(stalled), now_ts);
    }
    lock_watch_show(feed->cells, oldest_lock(stalled));
    feed->lock_check_at_us = g_get_monotonic_time() + CHECK_EVERY_US;
    if (failure != NULL) { /* The feed does not depend on this, so it goes on. */
        g_warning("could not look into the locks that hold resolved-ts back: %s", failure->message);
        feed->lock_check_at_us += STALL_US;
    }
}
