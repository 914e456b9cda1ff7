#include "appliance/sources/tikv/feed/subscription.h"

/* TiKV turns features on by the version that a client claims, and sends no resolved-ts to a very old one. */
#define CLIENT_VERSION "8.5.0"

static void enter(Subscription *subscription, SubscriptionState state) {
    RegionFeed *feed = subscription->range->feed;
    feed->counts[subscription->state]--;
    feed->counts[state]++;
    subscription->state = state;
}

static bool is_registered(const Subscription *subscription) {
    return subscription->state == SUBSCRIPTION_SCANNING || subscription->state == SUBSCRIPTION_LIVE;
}

/* Takes it out of whatever holds it. */
static void detach(Subscription *subscription) {
    if (subscription->state == SUBSCRIPTION_WAITING)
        g_sequence_remove(subscription->turn);
    if (subscription->state == SUBSCRIPTION_QUEUED)
        g_queue_unlink(&subscription->link->queued, &subscription->queue_place);
    if (subscription->state == SUBSCRIPTION_SCANNING)
        subscription->link->scans--;
    if (is_registered(subscription)) {
        g_hash_table_remove(subscription->link->registered, &subscription->name);
        subscription->range->feed->held_bytes -= subscription->matcher.bytes;
        txn_matcher_forget(&subscription->matcher);
        g_clear_pointer(&subscription->lock, message_free);
    }
    enter(subscription, SUBSCRIPTION_NEW);
}

Subscription *subscription_new(FeedRange *range, FrontierPart *part) {
    Subscription *subscription = g_new0(Subscription, 1);
    subscription->range = range;
    subscription->part = part;
    subscription->queue_place.data = subscription;
    part->owner = subscription;
    range->feed->counts[SUBSCRIPTION_NEW]++;
    subscription_wait(subscription, 0);
    return subscription;
}

void subscription_free(Subscription *subscription) {
    detach(subscription);
    subscription->range->feed->counts[SUBSCRIPTION_NEW]--;
    g_free(subscription);
}

static int compare_due(const void *a, const void *b, G_GNUC_UNUSED void *unused) {
    const Subscription *one = a;
    const Subscription *other = b;
    return (one->due_us > other->due_us) - (one->due_us < other->due_us);
}

void subscription_wait(Subscription *subscription, int64_t delay_ms) {
    RegionFeed *feed = subscription->range->feed;
    detach(subscription);
    subscription->due_us = feed->now_us + delay_ms * 1000;
    subscription->turn = g_sequence_insert_sorted(feed->waiting, subscription, compare_due, NULL);
    enter(subscription, SUBSCRIPTION_WAITING);
}

void subscription_relocate(Subscription *subscription, int64_t delay_ms) {
    route_cache_forget(subscription->range->feed->cluster->routes, key_slice(subscription->part->start));
    subscription->route = (Route){0};
    subscription_wait(subscription, delay_ms);
}

static unsigned hash_name(const void *argument) {
    const FeedName *name = argument;
    return (unsigned)(name->request_id * 1000003 + name->region_id);
}

static gboolean is_same_name(const void *a, const void *b) {
    return memcmp(a, b, sizeof(FeedName)) == 0;
}

static StoreLink *link_to(RegionFeed *feed, uint64_t store_id) {
    StoreLink *link = g_hash_table_lookup(feed->links, GSIZE_TO_POINTER(store_id));
    if (link == NULL) {
        link = g_new0(StoreLink, 1);
        link->store_id = store_id;
        link->registered = g_hash_table_new(hash_name, is_same_name);
        g_hash_table_insert(feed->links, GSIZE_TO_POINTER(store_id), link);
    }
    return link;
}

void subscription_queue(Subscription *subscription) {
    detach(subscription);
    subscription->link = link_to(subscription->range->feed, subscription->route.store_id);
    g_queue_push_tail_link(&subscription->link->queued, &subscription->queue_place);
    enter(subscription, SUBSCRIPTION_QUEUED);
}

static void send_request(const Subscription *subscription, Tikv__FeedRequest request) {
    Tikv__FeedHeader header = TIKV__FEED_HEADER__INIT;
    header.cluster_id = tikv_cluster_id(subscription->range->feed->cluster);
    header.client_version = CLIENT_VERSION;
    request.header = &header;
    request.region_id = subscription->name.region_id;
    request.request_id = subscription->name.request_id;
    rpc_stream_send(subscription->link->stream, &request.base);
}

static void renew_request_id(FeedRange *range) {
    range->request_id = ++range->feed->last_request_id;
}

void subscription_register(Subscription *subscription) {
    StoreLink *link = subscription->link;
    detach(subscription);
    subscription->name = (FeedName){subscription->range->request_id, subscription->route.region_id};
    /* Another part may have this region, and not yet have heard that its bounds have changed. */
    if (g_hash_table_contains(link->registered, &subscription->name)) {
        renew_request_id(subscription->range);
        subscription->name.request_id = subscription->range->request_id;
    }
    g_hash_table_insert(link->registered, &subscription->name, subscription);
    link->scans++;
    subscription->matcher = txn_matcher_after(subscription_ts(subscription));
    enter(subscription, SUBSCRIPTION_SCANNING);

    g_auto(Buffer) start = {0};
    g_auto(Buffer) end = {0};
    Tikv__Epoch epoch = route_epoch(&subscription->route);
    Tikv__FeedRequest request = TIKV__FEED_REQUEST__INIT;
    request.epoch = &epoch;
    request.after_ts = subscription->matcher.after_ts;
    request.start_key = field_of(boundary_encode(key_slice(subscription->part->start), &start));
    request.end_key = field_of(boundary_encode(key_slice(subscription->part->end), &end));
    request.reads_old_values = true;
    send_request(subscription, request);
}

void subscription_go_live(Subscription *subscription) {
    FeedRange *range = subscription->range;
    subscription->link->scans--;
    subscription->moved_at_us = range->feed->now_us;
    if (range->unchecked_ts == UINT64_MAX)
        range->vouched_ts = frontier_ts(range->frontier);
    range->unchecked_ts = MIN(range->unchecked_ts, subscription->matcher.after_ts);
    range->feed->unchecked_ts = MIN(range->feed->unchecked_ts, range->unchecked_ts);
    enter(subscription, SUBSCRIPTION_LIVE);
}

void subscription_withdraw(Subscription *subscription) {
    if (!is_registered(subscription))
        return;
    Tikv__Present present = TIKV__PRESENT__INIT;
    Tikv__FeedRequest request = TIKV__FEED_REQUEST__INIT;
    request.deregister = &present;
    send_request(subscription, request);
    /* The old feed's last words are still to come, and must not be taken for a new one's. */
    if (subscription->range->request_id == subscription->name.request_id)
        renew_request_id(subscription->range);
}

GPtrArray *subscriptions_registered(const RegionFeed *feed) {
    GPtrArray *all = g_ptr_array_new();
    GHashTableIter links;
    g_hash_table_iter_init(&links, feed->links);
    for (void *link = NULL; g_hash_table_iter_next(&links, NULL, &link);) {
        GHashTableIter subscriptions;
        g_hash_table_iter_init(&subscriptions, ((StoreLink *)link)->registered);
        for (void *subscription = NULL; g_hash_table_iter_next(&subscriptions, NULL, &subscription);)
            g_ptr_array_add(all, subscription);
    }
    return all;
}
