#include "appliance/store/disk_cap.h"

#include "appliance/store/guests.h"
#include "appliance/store/pulls.h"
#include "appliance/store/subscriptions.h"

static bool must_wait(const Store *store, const Pull *pull) {
    StreamLoad load = {.bytes = stream_backlog_bytes(pull->stream),
                       .is_waiting = pull->is_waiting,
                       .is_left_behind = pull->is_left_behind && pull->is_catching_up};
    return disk_makes_wait(&store->disk, load, store->pulls->len);
}

static void take_hold(Store *store, Hold *hold, const char *why) {
    Subscription *subscription = subscription_of_hold(store, hold);
    if (!guests_have_hold(store, hold))
        g_message("the store has reached --disk-cap; changefeed %s %s, so it will read the source again",
                  hold_name(hold), why);
    if (subscription != NULL) {
        subscription->was_left_behind = !subscription->is_stopped;
        ledger_add(&process_ledger(store->process)->feeds[subscription->index].holds_lost, 1);
    }
    subscriptions_take_hold(store, hold);
}

/* A guest counts as stopped: this store does not wait for it. */
static bool is_stopped(Store *store, const Hold *hold) {
    const Subscription *subscription = subscription_of_hold(store, hold);
    return subscription != NULL ? subscription->is_stopped : guests_have_hold(store, hold);
}

static bool keeps_more_than_the_running(Store *store, const Hold *hold) {
    const GPtrArray *holds = stream_holds(hold_stream(hold));
    for (guint i = 0; i < holds->len; i++) {
        if (hold_ts(holds->pdata[i]) <= hold_ts(hold) && !is_stopped(store, holds->pdata[i]))
            return false;
    }
    return true;
}

/* NULL if nothing would be freed. */
static Hold *largest_stopped_hold(Store *store) {
    Hold *largest = NULL;
    uint64_t largest_bytes = 0;
    for (size_t i = 0; i < LEDGER_FEEDS_MAX; i++) {
        const Subscription *subscription = &store->subscriptions[i];
        Hold *hold = subscription->is_stopped ? subscription_hold(store, subscription) : NULL;
        if (hold != NULL && hold_bytes(hold) > largest_bytes && keeps_more_than_the_running(store, hold)) {
            largest = hold;
            largest_bytes = hold_bytes(hold);
        }
    }
    return largest;
}

static Hold *burdening_guest_hold(Store *store) {
    for (guint i = 0; i < store->guests->len; i++) {
        Hold *hold = guest_hold(store, i);
        if (hold_bytes(hold) > 0 && keeps_more_than_the_running(store, hold))
            return hold;
    }
    return NULL;
}

/* Guests and stopped changefeeds give way before any stream has to wait. */
static void measure(Store *store) {
    while (store->pulls->len > 0 && event_store_backlog_bytes(store->events) > store->disk.cap) {
        Hold *hold = burdening_guest_hold(store);
        hold = hold != NULL ? hold : largest_stopped_hold(store);
        if (hold == NULL)
            break;
        take_hold(store, hold, "is not running");
    }
    bool was_full = store->disk.is_full;
    disk_note_backlog(&store->disk, event_store_backlog_bytes(store->events));
    if (store->disk.is_full && !was_full)
        g_message("the store has reached --disk-cap; the puller waits for the sink");
}

void disk_cap_on_rows(Store *store, Pull *pull) {
    if (!store->disk.is_full)
        measure(store);
    if (store->disk.is_full || pull->is_left_behind)
        pull_set_waiting(store, pull, must_wait(store, pull));
}

static bool has_drained_subscriber(const Pull *pull) {
    for (guint i = 0; i < pull->subscribers->len; i++) {
        if (hold_bytes(pull_subscriber(pull, i)->hold) == 0)
            return true;
    }
    return false;
}

static Hold *oldest_hold(const Stream *stream) {
    const GPtrArray *holds = stream_holds(stream);
    Hold *oldest = holds->pdata[0];
    for (guint i = 1; i < holds->len; i++) {
        if (hold_ts(holds->pdata[i]) < hold_ts(oldest))
            oldest = holds->pdata[i];
    }
    return oldest;
}

/* A stream that keeps nothing never waits, so the drained subscriber stays, and with it the pull. */
static void leave_laggards_behind(Store *store, Pull *pull) {
    while (must_wait(store, pull)) {
        take_hold(store, oldest_hold(pull->stream), "holds up others");
        measure(store);
    }
}

void disk_cap_on_tick(Store *store) {
    measure(store);
    for (guint i = 0; i < store->pulls->len; i++) {
        Pull *pull = store_pull(store, i);
        bool is_starving = pull->is_waiting && has_drained_subscriber(pull);
        if (disk_has_starved(&pull->starved_since_ms, is_starving, process_now_ms(store->process)))
            leave_laggards_behind(store, pull);
        pull_set_waiting(store, pull, must_wait(store, pull));
    }
}
