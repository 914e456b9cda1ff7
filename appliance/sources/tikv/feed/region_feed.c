#include "appliance/sources/tikv/feed/events.h"
#include "appliance/sources/tikv/feed/lock_watch.h"
#include "appliance/sources/tikv/feed/placement.h"

enum {
    MESSAGES_PER_POLL = 256,
    BYTES_PER_POLL = 4 << 20,
    GC_CHECK_EVERY_US = 100 * 1000,
    PD_RETRY_US = 500 * 1000,
    PD_PATIENCE_US = 20 * G_USEC_PER_SEC,
};

static void free_link(void *argument) {
    StoreLink *link = argument;
    g_clear_pointer(&link->stream, rpc_stream_close);
    g_hash_table_unref(link->registered);
    g_free(link);
}

static void free_range(void *argument) {
    FeedRange *range = argument;
    for (FrontierPart *part = frontier_first(range->frontier); part != NULL; part = part->next)
        subscription_free(part->owner);
    frontier_free(range->frontier);
    g_bytes_unref(range->end);
    g_free(range);
}

static void show_counts(const RegionFeed *feed) {
    size_t pending = feed->counts[SUBSCRIPTION_QUEUED] + feed->counts[SUBSCRIPTION_SCANNING];
    size_t unresolved = feed->counts[SUBSCRIPTION_WAITING] + pending;
    ledger_set(&feed->cells->count, unresolved + feed->counts[SUBSCRIPTION_LIVE]);
    ledger_set(&feed->cells->unresolved, unresolved);
    ledger_set(&feed->cells->pending_scans, pending);
}

RegionFeed *region_feed_new(TikvCluster *cluster, RegionLedger *cells) {
    RegionFeed *feed = g_new0(RegionFeed, 1);
    feed->cluster = cluster;
    feed->cells = cells;
    feed->pump = rpc_pump_new();
    feed->ranges = g_hash_table_new_full(NULL, NULL, free_range, NULL);
    feed->links = g_hash_table_new_full(NULL, NULL, NULL, free_link);
    feed->waiting = g_sequence_new(NULL);
    feed->unchecked_ts = UINT64_MAX;
    return feed;
}

void region_feed_free(RegionFeed *feed) {
    g_hash_table_unref(feed->ranges);
    g_hash_table_unref(feed->links);
    show_counts(feed);
    lock_watch_show(feed->cells, NULL);
    rpc_pump_free(feed->pump);
    g_sequence_free(feed->waiting);
    arena_free(&feed->arena);
    g_free(feed);
}

FeedRange *region_feed_add(RegionFeed *feed, Slice start, Slice end, uint64_t after_ts, TikvRowTaker take,
                           void *context) {
    FeedRange *range = g_new0(FeedRange, 1);
    range->feed = feed;
    range->frontier = frontier_new(start, end, after_ts);
    range->end = key_bytes(end);
    range->output = (MatchOutput){take, context};
    range->request_id = ++feed->last_request_id;
    range->unchecked_ts = UINT64_MAX;
    subscription_new(range, frontier_first(range->frontier));
    g_hash_table_add(feed->ranges, range);
    return range;
}

void region_feed_remove(RegionFeed *feed, FeedRange *range) {
    for (FrontierPart *part = frontier_first(range->frontier); part != NULL; part = part->next)
        subscription_withdraw(part->owner);
    g_hash_table_remove(feed->ranges, range);
}

uint64_t feed_range_resolved_ts(const FeedRange *range) {
    return range->unchecked_ts == UINT64_MAX ? frontier_ts(range->frontier) : range->vouched_ts;
}

static int64_t gc_check_due_us(const RegionFeed *feed) {
    return feed->unchecked_ts == UINT64_MAX ? INT64_MAX : feed->gc_check_at_us;
}

static bool vouch_for_scans(RegionFeed *feed, GError **error) {
    if (feed->now_us < gc_check_due_us(feed))
        return true;
    if (!tikv_cluster_check_gc(feed->cluster, feed->unchecked_ts, error))
        return false;
    GHashTableIter ranges;
    g_hash_table_iter_init(&ranges, feed->ranges);
    for (void *argument = NULL; g_hash_table_iter_next(&ranges, &argument, NULL);) {
        FeedRange *range = argument;
        range->unchecked_ts = UINT64_MAX;
    }
    feed->unchecked_ts = UINT64_MAX;
    feed->gc_check_at_us = feed->now_us + GC_CHECK_EVERY_US;
    return true;
}

/* The feeds that run need no PD, so an election there does not cost every region a new scan. */
static bool work_with_pd(RegionFeed *feed, GError **error) {
    if (feed->now_us < feed->pd_retry_at_us)
        return true;
    g_autoptr(GError) failure = NULL;
    if (vouch_for_scans(feed, &failure) && placement_work(feed, &failure)) {
        feed->pd_lost_at_us = 0;
        return true;
    }
    if (feed->pd_lost_at_us == 0)
        feed->pd_lost_at_us = feed->now_us;
    feed->pd_retry_at_us = g_get_monotonic_time() + PD_RETRY_US;
    if (error_is(failure, RF_ERROR_PASSING) && feed->now_us - feed->pd_lost_at_us < PD_PATIENCE_US)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

/* Waits only for the first message. */
static bool take_news(RegionFeed *feed, int64_t deadline_us, GError **error) {
    size_t bytes = 0;
    RpcNews news;
    for (size_t count = 0; count < MESSAGES_PER_POLL && bytes < BYTES_PER_POLL; count++) {
        bool has_news = rpc_pump_next(feed->pump, count == 0 ? deadline_us : 0, &news);
        feed->now_us = g_get_monotonic_time();
        if (!has_news)
            break;
        if (!events_take(feed, &news, error))
            return false;
        bytes += news.message.size;
    }
    return true;
}

bool region_feed_poll(RegionFeed *feed, int timeout_ms, GError **error) {
    feed->now_us = g_get_monotonic_time();
    int64_t deadline_us = feed->now_us + (int64_t)timeout_ms * 1000;
    int64_t due_us = MIN(placement_due_us(feed), gc_check_due_us(feed));
    due_us = MAX(due_us, feed->pd_retry_at_us);
    if (!take_news(feed, MIN(deadline_us, due_us), error) || !work_with_pd(feed, error))
        return false;
    lock_watch_work(feed);
    show_counts(feed);
    return true;
}
