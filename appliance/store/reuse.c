#include "appliance/store/reuse.h"

#include "appliance/store/pulls.h"
#include "appliance/store/reuse_policy.h"
#include "appliance/store/subscriptions.h"
#include "proto/tso.h"

enum {
    /* Resolved-ts trails PD's clock, so a changefeed that starts now is ahead of every stream for a moment.
     */
    PATIENCE_MS = 10000
};

void reuse_set_state(const Store *store, Subscription *subscription, ReuseState state) {
    subscription->reuse = state;
    ledger_set(&process_ledger(store->process)->feeds[subscription->index].reuse, state);
}

/* The same URI, so that the source has accepted this changefeed's certificate too. */
static bool may_offer(const Pull *pull, const Pb__Subscribe *request) {
    return pull->is_connected && !pull_is_pending(pull) &&
           g_str_equal(pull->source_uri, request->source_uri) &&
           g_str_equal(stream_resolved(pull->stream)->server, request->checkpoint->server);
}

/* It may be up to `lag_ms` short of the checkpoint. */
static Stream *find_stream(const Store *store, const Pb__Subscribe *request, uint64_t lag_ms) {
    ReuseOffer offers[LEDGER_STREAMS_MAX];
    Stream *streams[LEDGER_STREAMS_MAX];
    size_t count = 0;
    for (guint i = 0; i < store->pulls->len; i++) {
        Stream *stream = store_pull(store, i)->stream;
        if (!may_offer(store_pull(store, i), request))
            continue;
        streams[count] = stream;
        offers[count++] = (ReuseOffer){stream_scope(stream), stream_floor_ts(stream),
                                       stream_resolved(stream)->ts + (lag_ms << TSO_LOGICAL_BITS)};
    }
    const ReuseOffer *choice = reuse_choose(offers, count, request->scope, request->checkpoint->ts);
    return choice == NULL ? NULL : streams[choice - offers];
}

static void refuse(Store *store, Subscription *subscription, const Pb__Subscribe *request) {
    g_autoptr(GError) error = NULL;
    fail_as(
        &error, RF_ERROR_PASSING,
        "only-reuse is set, and no other changefeed's subscription has these tables from the checkpoint on\n"
        "hint: Run one with the same --source that takes them, or take only-reuse out.");
    Pb__Problem problem = problem_of(error);
    subscription_say_problem(store, subscription, request, &problem);
    reuse_set_state(store, subscription, REUSE_REFUSED);
}

Hold *reuse_begin_stream(Store *store, const char *name, const Pb__Mark *start, const Pb__Scope *scope) {
    Hold *hold = hold_new(store->events, name, start);
    if (scope != NULL)
        stream_set_scope(hold_stream(hold), scope);
    return hold;
}

/* A binlog's streams have every table, and are shared by joining, once the account has been tried. */
static Hold *choose_hold(Store *store, Subscription *subscription, const Pb__Subscribe *request) {
    const Pb__Mark *checkpoint = request->checkpoint;
    uint64_t lag_ms = process_now_ms(store->process) < subscription->patient_until_ms ? PATIENCE_MS : 0;
    Stream *stream = mark_is_tso(checkpoint) ? find_stream(store, request, lag_ms) : NULL;
    if (stream != NULL && stream_resolved(stream)->ts < checkpoint->ts)
        return NULL;
    if (stream != NULL)
        return hold_new_on(stream, request->changefeed_id, checkpoint);
    if (!request->only_reuse)
        return reuse_begin_stream(store, request->changefeed_id, checkpoint, request->scope);
    refuse(store, subscription, request);
    return NULL;
}

Hold *reuse_take_hold(Store *store, Subscription *subscription, const Pb__Subscribe *request) {
    if (subscription->unserved == NULL)
        subscription->patient_until_ms = process_now_ms(store->process) + PATIENCE_MS;
    reuse_forget_unserved(subscription);
    Hold *hold = choose_hold(store, subscription, request);
    if (hold == NULL)
        subscription->unserved = message_copy(request);
    return hold;
}

void reuse_forget_unserved(Subscription *subscription) {
    g_clear_pointer(&subscription->unserved, message_free);
}

void reuse_serve_waiting(Store *store) {
    for (size_t i = 0; i < LEDGER_FEEDS_MAX; i++) {
        const Pb__Subscribe *unserved = store->subscriptions[i].unserved;
        if (unserved == NULL || (unserved->only_reuse && find_stream(store, unserved, 0) == NULL))
            continue;
        Pb__Subscribe *request = message_copy(unserved);
        subscription_serve(store, &store->subscriptions[i], request);
        message_free(request);
    }
}

/* It begins where the stream in use stands, which keeps all that came before. */
static void start_pending(Store *store, Subscription *subscription) {
    g_autofree char *name = g_strconcat(subscription->changefeed_id, " pending", NULL);
    Hold *left_over = event_store_find_hold(store->events, name);
    if (left_over != NULL)
        hold_release(left_over);
    const Pb__Subscribe *request = subscription->request;
    Subscription *stand_in = g_new(Subscription, 1);
    *stand_in = (Subscription){
        .index = subscription->index,
        .stands_in_for = subscription,
        .request = message_copy(request),
        .hold = reuse_begin_stream(store, name, stream_resolved(subscription->pull->stream), request->scope),
    };
    subscription->stand_in = stand_in;
    hold_admit(stand_in->hold, request->source_uri);
    pulls_attach(store, stand_in);
}

void reuse_end_pending(Store *store, Subscription *subscription) {
    g_autofree Subscription *stand_in = g_steal_pointer(&subscription->stand_in);
    if (stand_in == NULL)
        return;
    pulls_detach(store, stand_in);
    hold_release(stand_in->hold);
    message_free(stand_in->request);
}

void reuse_settle(Store *store, Subscription *subscription) {
    const Pb__Subscribe *request = subscription->request;
    ReuseState state =
        reuse_first_state(stream_scope(subscription->pull->stream), request->scope, request->only_reuse);
    const Subscription *stand_in = subscription->stand_in;
    if (stand_in != NULL &&
        (state != REUSE_PENDING || !scope_equal(stand_in->request->scope, request->scope)))
        reuse_end_pending(store, subscription);
    if (state == REUSE_PENDING && subscription->stand_in == NULL)
        start_pending(store, subscription);
    reuse_set_state(store, subscription, state);
}

void reuse_on_mark(Store *store, Pull *pending) {
    Subscription *subscription = pull_subscriber(pending, 0)->stands_in_for;
    ReuseState state =
        reuse_next_state(subscription->reuse, stream_resolved(subscription->pull->stream)->ts,
                         stream_floor_ts(pending->stream), stream_resolved(pending->stream)->ts);
    if (state != REUSE_REMOVING || subscription->is_on_trial)
        return;
    reuse_set_state(store, subscription, state);
    pulls_detach(store, subscription);
    hold_move_to(subscription->hold, pending->stream);
    pulls_attach(store, subscription);
    reuse_settle(store, subscription);
    g_message("changefeed %s now has a subscription to just its tables", subscription->changefeed_id);
}

bool reuse_needs_hold(const Store *store, const Hold *hold) {
    for (size_t i = 0; i < LEDGER_FEEDS_MAX; i++) {
        const Subscription *stand_in = store->subscriptions[i].stand_in;
        if (stand_in != NULL && stand_in->hold == hold)
            return true;
    }
    return false;
}
