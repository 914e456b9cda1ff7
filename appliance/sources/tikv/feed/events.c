#include "appliance/sources/tikv/feed/events.h"

#include "appliance/sources/tikv/feed/placement.h"
#include "appliance/sources/tikv/feed/reaction.h"

#include <inttypes.h>

enum {
    HELD_BYTES_MAX = 32 << 20
};

/* NULL for a feed that has been given up, whose messages may still be on their way. */
static Subscription *find(const StoreLink *link, uint64_t request_id, uint64_t region_id) {
    FeedName name = {request_id, region_id};
    return g_hash_table_lookup(link->registered, &name);
}

static void take_resolved_ts(RegionFeed *feed, Subscription *subscription, uint64_t ts) {
    if (subscription == NULL || ts > INT64_MAX)
        return;
    bool must_read_again = txn_matcher_resolve(&subscription->matcher, ts);
    if (frontier_advance(subscription->range->frontier, subscription->part,
                         subscription->matcher.resolved_ts)) {
        subscription->failures = 0;
        subscription->moved_at_us = feed->now_us;
        g_clear_pointer(&subscription->lock, message_free);
    }
    if (must_read_again) {
        subscription_withdraw(subscription);
        subscription_wait(subscription, reaction_delay_ms(subscription->failures++, g_random_double()));
    }
}

/* The matchers that hold more than their share forget. */
static void make_room(RegionFeed *feed) {
    g_autoptr(GPtrArray) all = subscriptions_registered(feed);
    size_t holders = 0;
    for (size_t i = 0; i < all->len; i++)
        holders += ((Subscription *)all->pdata[i])->matcher.bytes > 0;
    size_t share = feed->held_bytes / MAX(holders, 1);
    for (size_t i = 0; i < all->len && feed->held_bytes > HELD_BYTES_MAX / 2; i++) {
        TxnMatcher *matcher = &((Subscription *)all->pdata[i])->matcher;
        if (matcher->bytes >= share) {
            feed->held_bytes -= matcher->bytes;
            txn_matcher_forget(matcher);
        }
    }
}

static bool take_entries(RegionFeed *feed, Subscription *subscription, const Tikv__Entries *entries,
                         GError **error) {
    TxnMatcher *matcher = &subscription->matcher;
    Slice start = key_slice(subscription->part->start);
    Slice end = key_slice(subscription->part->end);
    bool succeeded = true;
    feed->held_bytes -= matcher->bytes;
    for (size_t i = 0; succeeded && i < entries->n_entries; i++) {
        const Tikv__Entry *entry = entries->entries[i];
        if (entry->type == TIKV__ENTRY_TYPE__INITIALIZED ||
            key_is_within(field_slice(entry->key), start, end))
            succeeded = txn_matcher_add(matcher, entry, &subscription->range->output, error);
    }
    feed->held_bytes += matcher->bytes;
    if (matcher->is_initialized && subscription->state == SUBSCRIPTION_SCANNING)
        subscription_go_live(subscription);
    if (feed->held_bytes > HELD_BYTES_MAX)
        make_room(feed);
    return succeeded;
}

static bool take_error(RegionFeed *feed, Subscription *subscription, const Tikv__FeedError *problem,
                       GError **error) {
    Reaction reaction;
    if (!reaction_to(problem, subscription->failures++, g_random_double(), &reaction, error))
        return false;
    ledger_add(&feed->cells->errors[reaction.kind], 1);
    if (reaction.step == REACTION_FOLLOW_LEADER) {
        route_follow(&subscription->route, problem->not_leader->leader);
        route_cache_forget(feed->cluster->routes, key_slice(subscription->part->start));
    }
    if (reaction.step == REACTION_ASK_PD)
        subscription_relocate(subscription, reaction.delay_ms);
    else
        subscription_wait(subscription, reaction.delay_ms);
    return true;
}

static bool take_event(RegionFeed *feed, const StoreLink *link, const Tikv__RegionEvent *event,
                       GError **error) {
    Subscription *subscription = find(link, event->request_id, event->region_id);
    if (subscription == NULL)
        return true;
    if (event->error != NULL)
        return take_error(feed, subscription, event->error, error);
    if (event->entries != NULL)
        return take_entries(feed, subscription, event->entries, error);
    take_resolved_ts(feed, subscription, event->resolved_ts);
    return true;
}

bool events_take(RegionFeed *feed, const RpcNews *news, GError **error) {
    StoreLink *link = news->owner;
    if (news->is_unimplemented)
        return fail(error,
                    "store %" PRIu64 " of the cluster at %s has no multiplexed change feed: %s\n"
                    "hint: Follow a cluster whose TiKV is of version 7.5 or later.",
                    link->store_id, feed->cluster->address->label, news->end_cause);
    const Tikv__FeedMessage *message =
        news->end_cause != NULL ? NULL
                                : arena_unpack(&feed->arena, &tikv__feed_message__descriptor, news->message);
    if (message == NULL) {
        placement_lose_store(feed, link,
                             news->end_cause != NULL ? news->end_cause : "a message cannot be read");
        return true;
    }
    for (size_t i = 0; i < message->n_events; i++) {
        if (!take_event(feed, link, message->events[i], error))
            return false;
    }
    const Tikv__Resolved *resolved = message->resolved;
    for (size_t i = 0; resolved != NULL && i < resolved->n_regions; i++)
        take_resolved_ts(feed, find(link, resolved->request_id, resolved->regions[i]), resolved->ts);
    return true;
}
