#include "appliance/sources/tikv/feed/placement.h"

#include "appliance/sources/tikv/feed/reaction.h"

#include <inttypes.h>

enum {
    SCANS_PER_STORE = 32,
    TURN_US = 50 * 1000,
    RECONNECT_US = 250 * 1000,
    WARN_EVERY_US = 30 * G_USEC_PER_SEC,
};

static void fail_and_relocate(Subscription *subscription) {
    subscription_relocate(subscription, reaction_delay_ms(subscription->failures++, g_random_double()));
}

/* Whether a neighbour's keys should be read by the same feed, as after a merge. One that still reads another
 * region is left alone: either it will hear of the change, or PD is behind. */
static bool joins(const FrontierPart *neighbour, const KnownRegion *region) {
    const Route *route = &((const Subscription *)neighbour->owner)->route;
    return route->region_id == 0 ||
           (route->region_id == region->route.region_id && route->version == region->route.version);
}

static void restart(Subscription *subscription) {
    subscription_withdraw(subscription);
    subscription_wait(subscription, 0);
}

static void absorb_next(Subscription *subscription) {
    Subscription *next = subscription->part->next->owner;
    subscription->failures = MAX(subscription->failures, next->failures);
    subscription_withdraw(next);
    subscription_free(next);
    frontier_merge(subscription->range->frontier, subscription->part);
}

/* Leaves what lies past the region to a new subscription. */
static void cut_at_end(Subscription *subscription, const KnownRegion *region) {
    if (end_compare(region->end, key_slice(subscription->part->end)) >= 0)
        return;
    FrontierPart *rest = frontier_split(subscription->range->frontier, subscription->part, region->end);
    subscription_new(subscription->range, rest)->failures = subscription->failures;
}

/* The region holds the subscription's first key. */
static void fit(Subscription *subscription, const KnownRegion *region) {
    for (FrontierPart *before = subscription->part->previous;
         before != NULL && key_compare(region->start, key_slice(before->start)) <= 0 && joins(before, region);
         before = before->previous) {
        cut_at_end(subscription, region);
        subscription = before->owner;
        restart(subscription);
        absorb_next(subscription);
    }
    const FrontierPart *part = subscription->part;
    while (part->next != NULL && end_compare(key_slice(part->next->end), region->end) <= 0 &&
           joins(part->next, region))
        absorb_next(subscription);
    cut_at_end(subscription, region);
    subscription->route = region->route;
    subscription_queue(subscription);
}

static bool place(RegionFeed *feed, Subscription *subscription, GError **error) {
    if (subscription->route.region_id != 0) {
        subscription_queue(subscription);
        return true;
    }
    GError *failure = NULL;
    const KnownRegion *region = directory_find_region(feed->cluster, key_slice(subscription->part->start),
                                                      key_slice(subscription->range->end), &failure);
    if (failure != NULL) {
        g_propagate_error(error, failure);
        return false;
    }
    if (region == NULL)
        fail_and_relocate(subscription);
    else
        fit(subscription, region);
    return true;
}

void placement_lose_store(RegionFeed *feed, StoreLink *link, const char *cause) {
    g_clear_pointer(&link->stream, rpc_stream_close);
    link->connect_at_us = feed->now_us + RECONNECT_US;
    directory_forget_store(feed->cluster, link->store_id);
    if (g_hash_table_size(link->registered) == 0 && g_queue_is_empty(&link->queued))
        return;
    ledger_add(&feed->cells->errors[REGION_ERROR_STREAM_LOST], 1);
    if (link->warned_at_us == 0 || feed->now_us - link->warned_at_us > WARN_EVERY_US) {
        g_warning("no change feed from store %" PRIu64 " of the cluster at %s: %s", link->store_id,
                  feed->cluster->address->label, cause);
        link->warned_at_us = feed->now_us;
    }
    g_autoptr(GList) registered = g_hash_table_get_values(link->registered);
    for (const GList *next = registered; next != NULL; next = next->next)
        fail_and_relocate(next->data);
    while (!g_queue_is_empty(&link->queued))
        fail_and_relocate(g_queue_peek_head(&link->queued));
}

static bool connect_store(RegionFeed *feed, StoreLink *link, GError **error) {
    g_autoptr(GError) failure = NULL;
    RpcChannel *channel = directory_connect(feed->cluster, link->store_id, &failure);
    if (channel != NULL) {
        link->stream = rpc_stream_open(feed->pump, channel, "/cdcpb.ChangeData/EventFeedV2",
                                       (RpcHeader){"features", "stream-multiplexing"}, link);
    } else if (error_is(failure, RF_ERROR_PASSING)) {
        placement_lose_store(feed, link, failure->message);
    } else {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    return true;
}

static int64_t link_due_us(const StoreLink *link) {
    return link->queued.length == 0 || link->scans >= SCANS_PER_STORE ? INT64_MAX : link->connect_at_us;
}

static bool start_scans(RegionFeed *feed, StoreLink *link, GError **error) {
    if (link_due_us(link) > feed->now_us)
        return true;
    if (link->stream == NULL && !connect_store(feed, link, error))
        return false;
    while (link_due_us(link) <= feed->now_us)
        subscription_register(g_queue_peek_head(&link->queued));
    return true;
}

static Subscription *first_waiting(const RegionFeed *feed) {
    GSequenceIter *first = g_sequence_get_begin_iter(feed->waiting);
    return g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
}

bool placement_work(RegionFeed *feed, GError **error) {
    int64_t turn_end_us = g_get_monotonic_time() + TURN_US;
    for (Subscription *next = first_waiting(feed);
         next != NULL && next->due_us <= feed->now_us && g_get_monotonic_time() < turn_end_us;
         next = first_waiting(feed)) {
        if (!place(feed, next, error))
            return false;
    }
    GHashTableIter links;
    g_hash_table_iter_init(&links, feed->links);
    for (void *link = NULL; g_hash_table_iter_next(&links, NULL, &link);) {
        if (!start_scans(feed, link, error))
            return false;
    }
    return true;
}

int64_t placement_due_us(const RegionFeed *feed) {
    const Subscription *next = first_waiting(feed);
    int64_t due_us = next == NULL ? INT64_MAX : next->due_us;
    GHashTableIter links;
    g_hash_table_iter_init(&links, feed->links);
    for (void *link = NULL; g_hash_table_iter_next(&links, NULL, &link);)
        due_us = MIN(due_us, link_due_us(link));
    return due_us;
}
