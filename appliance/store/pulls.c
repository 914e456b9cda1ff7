#include "appliance/store/pulls.h"

#include "appliance/sources/source.h"
#include "appliance/store/reuse.h"
#include "appliance/store/reuse_policy.h"

static bool has_uri(const Subscription *subscription, const char *uri) {
    return g_str_equal(subscription->request->source_uri, uri);
}

static Subscription *subscriber_with_uri(const Pull *pull, const char *uri) {
    for (guint i = 0; i < pull->subscribers->len; i++) {
        if (has_uri(pull_subscriber(pull, i), uri))
            return pull_subscriber(pull, i);
    }
    return NULL;
}

Pull *pulls_find(const Store *store, uint64_t id) {
    for (guint i = 0; i < store->pulls->len; i++) {
        if (store_pull(store, i)->id == id)
            return store_pull(store, i);
    }
    return NULL;
}

Pull *pull_of_stream(const Store *store, const Stream *stream) {
    for (guint i = 0; i < store->pulls->len; i++) {
        if (store_pull(store, i)->stream == stream)
            return store_pull(store, i);
    }
    return NULL;
}

static uint32_t free_place(const Store *store) {
    bool is_taken[LEDGER_STREAMS_MAX] = {false};
    for (guint i = 0; i < store->pulls->len; i++)
        is_taken[store_pull(store, i)->place] = true;
    uint32_t place = 0;
    while (is_taken[place])
        place++;
    return place;
}

static Pull *pull_new(Store *store, Stream *stream, bool is_left_behind) {
    Pull *pull = g_new(Pull, 1);
    *pull = (Pull){.stream = stream,
                   .subscribers = g_ptr_array_new(),
                   .place = free_place(store),
                   .is_left_behind = is_left_behind,
                   .is_catching_up = is_left_behind};
    g_ptr_array_add(store->pulls, pull);
    return pull;
}

static void send_pace(Store *store, const Pull *pull, Pb__Pace__Order order) {
    Pb__Pace pace = PB__PACE__INIT;
    pace.pull = pull->id;
    pace.order = order;
    process_send(store->process, ROLE_PULLER, CONTROL(0, PACE, pace, &pace));
}

static void pull_end(Store *store, Pull *pull) {
    send_pace(store, pull, PB__PACE__ORDER__END);
    g_ptr_array_remove(store->pulls, pull);
    g_ptr_array_unref(pull->subscribers);
    message_free(pull->problem);
    g_free(pull->source_uri);
    g_free(pull);
}

void pull_set_waiting(Store *store, Pull *pull, bool is_waiting) {
    if (is_waiting != pull->is_waiting)
        send_pace(store, pull, is_waiting ? PB__PACE__ORDER__WAIT : PB__PACE__ORDER__READ);
    pull->is_waiting = is_waiting;
}

void pull_start(Store *store, Pull *pull) {
    g_autoptr(GError) error = NULL;
    if (!stream_rewind(pull->stream, &error))
        store_give_up(store, error);
    if (pull->id != 0)
        send_pace(store, pull, PB__PACE__ORDER__END);
    /* The clock tells this Pull from those of an earlier store, whose chunks may still come. */
    store->last_pull_id = MAX((uint64_t)g_get_monotonic_time(), store->last_pull_id + 1);
    const Subscription *eldest = pull_subscriber(pull, 0);
    g_autofree char *route = source_route(eldest->request->source_uri);
    g_free(pull->source_uri);
    pull->source_uri = g_strdup(eldest->request->source_uri);
    pull->route = g_quark_from_string(route);
    pull->id = store->last_pull_id;
    pull->is_connected = false;
    g_clear_pointer(&pull->problem, message_free);

    Pb__Pull request = PB__PULL__INIT;
    request.id = pull->id;
    request.source_uri = pull->source_uri;
    request.after = (Pb__Mark *)stream_resolved(pull->stream);
    request.place = pull->place;
    request.scope = (Pb__Scope *)stream_scope(pull->stream);
    request.waits = pull->is_waiting;
    process_send(store->process, ROLE_PULLER, CONTROL(eldest->index, PULL, pull, &request));
}

static void add_subscriber(Pull *pull, Subscription *subscription) {
    g_ptr_array_add(pull->subscribers, subscription);
    subscription->pull = pull;
    subscription->needs_all_spans = true;
    pull->has_news = true;
}

/* Takes subscriptions of one stream that are on no pull. */
static void start_fork(Store *store, const GPtrArray *subscriptions, bool is_left_behind) {
    g_autoptr(GPtrArray) holds = g_ptr_array_new();
    for (guint i = 0; i < subscriptions->len; i++)
        g_ptr_array_add(holds, ((Subscription *)subscriptions->pdata[i])->hold);
    Pull *fork = pull_new(store, stream_fork(holds), is_left_behind);
    for (guint i = 0; i < subscriptions->len; i++)
        add_subscriber(fork, subscriptions->pdata[i]);
    pull_start(store, fork);
}

static void end_trial(Subscription *subscription) {
    if (subscription->is_on_trial)
        hold_admit(subscription->hold, subscription->request->source_uri);
    subscription->is_on_trial = false;
}

void pulls_attach(Store *store, Subscription *subscription) {
    const char *uri = subscription->request->source_uri;
    subscription->is_on_trial = !hold_admits(subscription->hold, uri);
    Pull *pull = pull_of_stream(store, hold_stream(subscription->hold));
    const Subscription *namesake = pull == NULL ? NULL : subscriber_with_uri(pull, uri);
    if (pull == NULL) {
        pull = pull_new(store, hold_stream(subscription->hold), subscription->was_left_behind);
        add_subscriber(pull, subscription);
        pull_start(store, pull);
    } else if (namesake != NULL) {
        add_subscriber(pull, subscription);
        if (!namesake->is_on_trial)
            end_trial(subscription);
    } else {
        g_autoptr(GPtrArray) alone = g_ptr_array_new();
        g_ptr_array_add(alone, subscription);
        start_fork(store, alone, pull->is_left_behind);
    }
    subscription->was_left_behind = false;
}

void pulls_detach(Store *store, Subscription *subscription) {
    Pull *pull = g_steal_pointer(&subscription->pull);
    g_ptr_array_remove(pull->subscribers, subscription);
    if (pull->subscribers->len == 0)
        pull_end(store, pull);
    else if (subscriber_with_uri(pull, pull->source_uri) == NULL)
        pull_start(store, pull);
}

/* Those on trial have the pull's own URI: any other would have made them fork. */
static void end_trials(Pull *pull) {
    for (guint i = 0; i < pull->subscribers->len; i++)
        end_trial(pull_subscriber(pull, i));
}

static bool share_route(const Pull *pull, const Pull *other) {
    return other != pull && pull->route != 0 && other->route == pull->route && !pull_is_pending(other) &&
           scope_equal(stream_scope(pull->stream), stream_scope(other->stream));
}

static void join(Store *store, Pull *pull, Pull *ahead) {
    stream_join(pull->stream, ahead->stream);
    for (guint i = 0; i < pull->subscribers->len; i++)
        add_subscriber(ahead, pull_subscriber(pull, i));
    ahead->is_left_behind = ahead->is_left_behind && pull->is_left_behind;
    pull_end(store, pull);
}

void pull_on_mark(Store *store, Pull *pull) {
    if (!pull->is_connected)
        end_trials(pull);
    pull->is_connected = true;
    g_clear_pointer(&pull->problem, message_free);
    if (pull_is_pending(pull)) {
        reuse_on_mark(store, pull);
        return;
    }
    if (pull->is_left_behind && pull->is_waiting)
        return; /* It would only hold up the others again. */
    for (guint i = 0; i < store->pulls->len; i++) {
        Pull *ahead = store_pull(store, i);
        if (share_route(pull, ahead) && ahead->is_connected && stream_may_join(pull->stream, ahead->stream)) {
            join(store, pull, ahead);
            return;
        }
    }
}

/* The fault may be the account's, so those with another try for themselves. */
static void fork_other_uris(Store *store, Pull *pull) {
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (guint i = pull->subscribers->len; i > 0; i--) {
        if (!has_uri(pull_subscriber(pull, i - 1), pull->source_uri))
            g_ptr_array_add(others, g_ptr_array_remove_index(pull->subscribers, i - 1));
    }
    if (others->len > 0)
        start_fork(store, others, pull->is_left_behind);
}

void pull_on_problem(Store *store, Pull *pull, const Pb__Problem *problem) {
    message_replace(&pull->problem, problem);
    pull->is_connected = false;
    pull->has_news = true;
    if (problem->code == RF_ERROR_NEW_SERVER)
        end_trials(pull); /* They need the old server's rows to reach a point from which they can move. */
    if (problem->code != RF_ERROR_PASSING)
        fork_other_uris(store, pull);
}

static bool is_ahead(const Pull *other, const Pull *pull) {
    const Pb__Mark *own = stream_resolved(pull->stream);
    const Pb__Mark *theirs = stream_resolved(other->stream);
    return share_route(pull, other) && theirs->ts > own->ts && theirs->ts_base == own->ts_base &&
           g_str_equal(theirs->server, own->server);
}

void pulls_find_catching_up(Store *store) {
    for (guint i = 0; i < store->pulls->len; i++) {
        Pull *pull = store_pull(store, i);
        pull->is_catching_up = false;
        for (guint other = 0; other < store->pulls->len && !pull->is_catching_up; other++)
            pull->is_catching_up = is_ahead(store_pull(store, other), pull);
    }
}
