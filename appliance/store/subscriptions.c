#include "appliance/store/subscriptions.h"

#include "appliance/store/guests.h"
#include "appliance/store/pulls.h"
#include "appliance/store/reuse.h"
#include "appliance/store/reuse_policy.h"
#include "appliance/store/visits.h"

Hold *subscription_hold(const Store *store, const Subscription *subscription) {
    const char *id = subscription->changefeed_id;
    return id == NULL ? NULL : event_store_find_hold(store->events, id);
}

Subscription *subscription_of_hold(Store *store, const Hold *hold) {
    for (size_t i = 0; i < LEDGER_FEEDS_MAX; i++) {
        if (g_strcmp0(store->subscriptions[i].changefeed_id, hold_name(hold)) == 0)
            return &store->subscriptions[i];
    }
    return NULL;
}

void subscription_say_lost(Store *store, const Subscription *subscription, uint64_t epoch) {
    Pb__Advance advance = PB__ADVANCE__INIT;
    advance.epoch = epoch;
    process_send(store->process, ROLE_BROKER, CONTROL(subscription->index, ADVANCE, advance, &advance));
}

void subscription_say_problem(Store *store, const Subscription *subscription, const Pb__Subscribe *request,
                              const Pb__Problem *problem) {
    Pb__Advance advance = PB__ADVANCE__INIT;
    advance.epoch = request->epoch;
    advance.seq = 1;
    advance.resolved = request->checkpoint;
    advance.problem = (Pb__Problem *)problem;
    process_send(store->process, ROLE_BROKER, CONTROL(subscription->index, ADVANCE, advance, &advance));
}

void subscription_leave(Store *store, Subscription *subscription) {
    if (subscription->request == NULL)
        return;
    reuse_end_pending(store, subscription);
    pulls_detach(store, subscription);
    subscription->hold = NULL;
    g_clear_pointer(&subscription->request, message_free);
}

static void dismiss(Store *store, Subscription *subscription) {
    visit_cancel(store, subscription);
    subscription->stranded_ts = 0;
    if (subscription->request != NULL)
        subscription_say_lost(store, subscription, subscription->request->epoch);
    reuse_forget_unserved(subscription);
    subscription_leave(store, subscription);
}

void subscriptions_take_hold(Store *store, Hold *hold) {
    if (guests_give_up_hold(store, hold))
        return;
    Subscription *subscription = subscription_of_hold(store, hold);
    if (subscription != NULL)
        dismiss(store, subscription);
    hold_release(hold);
}

static void give_place_to(Store *store, Subscription *subscription, const char *changefeed_id) {
    if (g_strcmp0(subscription->changefeed_id, changefeed_id) == 0)
        return;
    dismiss(store, subscription);
    g_free(subscription->changefeed_id);
    subscription->changefeed_id = g_strdup(changefeed_id);
    subscription->is_stopped = false;
    subscription->was_left_behind = false;
    subscription->route = 0;
}

static void follow_entry(Store *store, Subscription *subscription, const Pb__RosterEntry *entry) {
    give_place_to(store, subscription, entry == NULL ? NULL : entry->changefeed_id);
    subscription->is_stopped = entry != NULL && !entry->is_running;
    if (subscription->is_stopped) {
        dismiss(store, subscription);
    } else if (entry != NULL && subscription->refused_epoch != 0) {
        subscription_say_lost(store, subscription, subscription->refused_epoch);
        subscription->refused_epoch = 0;
    }
}

static bool is_needed(Store *store, const Hold *hold) {
    return subscription_of_hold(store, hold) != NULL || reuse_needs_hold(store, hold) ||
           guests_have_hold(store, hold);
}

void subscriptions_on_roster(Store *store, const Pb__Roster *roster) {
    const Pb__RosterEntry *entries[LEDGER_FEEDS_MAX] = {NULL};
    for (size_t i = 0; i < roster->n_changefeeds; i++) {
        if (roster->changefeeds[i]->feed < LEDGER_FEEDS_MAX)
            entries[roster->changefeeds[i]->feed] = roster->changefeeds[i];
    }
    store->has_roster = true;
    for (size_t i = 0; i < LEDGER_FEEDS_MAX; i++)
        follow_entry(store, &store->subscriptions[i], entries[i]);
    g_autoptr(GList) holds = event_store_holds(store->events);
    for (GList *next = holds; next != NULL; next = next->next) {
        if (!is_needed(store, next->data))
            hold_release(next->data);
    }
}

/* Without a Roster the collector's word counts, so that rows flow while the coordinator is down. */
static bool seat(Store *store, Subscription *subscription, const char *changefeed_id) {
    if (store->has_roster)
        return !subscription->is_stopped && g_strcmp0(subscription->changefeed_id, changefeed_id) == 0;
    for (Subscription *other = store->subscriptions; other < store->subscriptions + LEDGER_FEEDS_MAX;
         other++) {
        if (other != subscription && g_strcmp0(other->changefeed_id, changefeed_id) == 0)
            give_place_to(store, other, NULL);
    }
    give_place_to(store, subscription, changefeed_id);
    return true;
}

bool subscription_can_serve(const Store *store, const Subscription *subscription,
                            const Pb__Subscribe *request) {
    const Hold *hold = subscription_hold(store, subscription);
    return hold != NULL && hold_serves(hold, request->checkpoint) &&
           scope_contains(stream_scope(hold_stream(hold)), request->scope);
}

static Hold *hold_from_checkpoint(Store *store, Subscription *subscription, const Pb__Subscribe *request) {
    Hold *hold = subscription_hold(store, subscription);
    if (subscription_can_serve(store, subscription, request)) {
        hold_move(hold, request->checkpoint->ts);
        return hold;
    }
    if (subscription->pull != NULL)
        subscription->was_left_behind = subscription->pull->is_left_behind;
    subscription_leave(store, subscription);
    if (hold != NULL)
        hold_release(hold);
    subscription->route = 0;
    hold = reuse_take_hold(store, subscription, request);
    if (hold != NULL)
        hold_admit(hold, request->source_uri); /* Its stream has only rows that this URI has read. */
    return hold;
}

void subscription_on_subscribe(Store *store, Subscription *subscription, const Pb__Subscribe *request) {
    bool is_seated = seat(store, subscription, request->changefeed_id);
    subscription->refused_epoch = is_seated ? 0 : request->epoch;
    if (is_seated && !visit_take_request(store, subscription, request))
        subscription_serve(store, subscription, request);
}

void subscription_start_epoch(Subscription *subscription, const Pb__Subscribe *request) {
    message_replace(&subscription->request, request);
    subscription->is_heard = true;
    subscription->seq = 0;
    subscription->announced_ts = request->checkpoint->ts;
    subscription->needs_all_spans = true;
    g_clear_pointer(&subscription->lent, message_free);
}

void subscription_serve(Store *store, Subscription *subscription, const Pb__Subscribe *request) {
    if (subscription->request != NULL && !g_str_equal(subscription->request->source_uri, request->source_uri))
        subscription_leave(store, subscription);
    subscription->hold = hold_from_checkpoint(store, subscription, request);
    if (subscription->hold == NULL)
        return;
    subscription_start_epoch(subscription, request);
    if (subscription->pull == NULL)
        pulls_attach(store, subscription);
    reuse_settle(store, subscription);
    Pull *pull = subscription->pull;
    pull->has_news = true;
    /* The fault may have been mended, or the address may lead to the old server again. */
    if (pull->problem != NULL && pull->problem->code != RF_ERROR_PASSING)
        pull_start(store, pull);
}

void subscription_on_checkpoint(Store *store, const Subscription *subscription, uint64_t ts) {
    Hold *hold = subscription_hold(store, subscription);
    if (hold != NULL && ts > hold_ts(hold))
        hold_move(hold, ts);
    if (subscription->visit != NULL)
        visit_on_checkpoint(subscription->visit, ts);
}
