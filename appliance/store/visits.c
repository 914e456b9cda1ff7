#include "appliance/store/visits.h"

#include "appliance/sources/source.h"
#include "appliance/store/holdings.h"
#include "appliance/store/own_stream.h"
#include "appliance/store/reuse.h"
#include "appliance/store/subscriptions.h"
#include "appliance/store/visit_policy.h"
#include "proto/holding.h"
#include "proto/scope.h"
#include "proto/tso.h"

enum {
    ANSWER_LIMIT_MS = 300,
    WELCOME_LIMIT_MS = 1000,
    REST_MS = 200,
    /* How long it goes on asking: until a broker is back, or a new coordinator has heard all stores. */
    SEARCH_AFTER_BREAK_MS = 1500,
    SEARCH_WHEN_STRANDED_MS = 3000,
    BREAKS_MAX = 3, /* At one checkpoint. */
    RECALL_INTERVAL_MS = 1000,
};

typedef enum {
    VISIT_RESTING,  /* Between two questions. */
    VISIT_ASKING,   /* For the log coordinator's answer. */
    VISIT_CALLING,  /* For the host's welcome. */
    VISIT_ON_TRIAL, /* For the source to accept its URI. */
    VISIT_FLOWING,
    VISIT_SHARING,
    /* These two wait for a Subscribe, which has the checkpoint as it is now. */
    VISIT_BROKEN,
    VISIT_STRANDED, /* The source cannot be read from the checkpoint. */
} VisitStage;

struct Visit {
    Subscription *subscription;
    Pb__Subscribe *request; /* The latest. */
    char *route;
    VisitStage stage;
    int64_t due_ms; /* When it stops waiting; while it flows, when it may next ask for a Subscribe. */
    uint64_t search;
    int64_t search_ends_ms;
    char *host; /* The last that was called; may be NULL. */
    bool has_flowed;
    unsigned breaks;
    uint64_t warned_epoch;

    uint64_t checkpoint_ts;
    uint64_t relayed_ts;
    uint64_t start_ts; /* The host's resolved-ts at the welcome. */
    bool has_caught_up;
};

static int64_t now_ms(const Store *store) {
    return process_now_ms(store->process);
}

static Visit *visit_at(const Store *store, guint index) {
    return store->visits->pdata[index];
}

static Visit *visit_new(Store *store, Subscription *subscription, const Pb__Subscribe *request) {
    Visit *visit = g_new(Visit, 1);
    *visit = (Visit){.subscription = subscription,
                     .request = message_copy(request),
                     .route = source_route(request->source_uri),
                     .checkpoint_ts = request->checkpoint->ts};
    g_ptr_array_add(store->visits, visit);
    subscription->visit = visit;
    subscription->is_heard = false;
    reuse_forget_unserved(subscription);
    return visit;
}

static void hang_up(const Store *store, const Visit *visit) {
    process_send(
        store->process, ROLE_BROKER,
        REUSE_TALK(visit->subscription->index, visit->search, END, end, "its own store has taken over"));
}

static void visit_free(Store *store, Visit *visit) {
    hang_up(store, visit);
    visit->subscription->visit = NULL;
    g_ptr_array_remove(store->visits, visit);
    message_free(visit->request);
    g_free(visit->route);
    g_free(visit->host);
    g_free(visit);
}

static void conclude(Store *store, Visit *visit) {
    if (visit->has_flowed)
        g_message("changefeed %s goes on from this appliance's own store", visit->request->changefeed_id);
    visit_free(store, visit);
}

static void go_home(Store *store, Visit *visit) {
    subscription_serve(store, visit->subscription, visit->request);
    conclude(store, visit);
}

static void ask_to_subscribe(Store *store, Visit *visit) {
    visit->due_ms = now_ms(store) + RECALL_INTERVAL_MS;
    subscription_say_lost(store, visit->subscription, visit->request->epoch);
}

static void await_request(Store *store, Visit *visit, VisitStage stage) {
    visit->stage = stage;
    visit->subscription->is_heard = false;
    ask_to_subscribe(store, visit);
}

/* Whether it needs rows that its own stream will never have. */
static bool has_gap(const Visit *visit) {
    const Pull *pull = visit->subscription->pull;
    return pull == NULL || visit->checkpoint_ts < stream_floor_ts(pull->stream);
}

/* It borrows from the request. */
static Pb__Need need_of(const Pb__Subscribe *request, const char *route) {
    Pb__Need need = PB__NEED__INIT;
    need.changefeed_id = request->changefeed_id;
    need.route = (char *)route;
    need.checkpoint = request->checkpoint;
    need.scope = request->scope;
    need.is_lasting = request->only_reuse;
    return need;
}

static void ask(Store *store, Visit *visit) {
    /* The clock tells this search from those of an earlier store. */
    store->last_search = MAX((uint64_t)g_get_monotonic_time(), store->last_search + 1);
    visit->search = store->last_search;
    visit->stage = VISIT_ASKING;
    visit->due_ms = now_ms(store) + ANSWER_LIMIT_MS;
    Pb__Need need = need_of(visit->request, visit->route);
    need.last_host = visit->host;
    process_send(store->process, ROLE_COORDINATOR,
                 REUSE_TALK(visit->subscription->index, visit->search, ASK, ask, &need));
}

static void search(Store *store, Visit *visit, int64_t for_ms) {
    visit->search_ends_ms = now_ms(store) + for_ms;
    ask(store, visit);
}

static void miss(Store *store, Visit *visit) {
    hang_up(store, visit);
    if (now_ms(store) < visit->search_ends_ms) {
        visit->stage = VISIT_RESTING;
        visit->due_ms = now_ms(store) + REST_MS;
    } else if (visit->request->checkpoint->ts < visit->checkpoint_ts) {
        await_request(store, visit, VISIT_BROKEN);
    } else {
        go_home(store, visit);
    }
}

static void call(Store *store, Visit *visit, const Pb__Host *host) {
    g_free(visit->host);
    visit->host = g_strdup(host->appliance);
    visit->stage = VISIT_CALLING;
    visit->due_ms = now_ms(store) + WELCOME_LIMIT_MS;
    Pb__Need need = need_of(visit->request, visit->route);
    need.uri_digest = hold_uri_digest(need.checkpoint->origin, visit->request->source_uri);
    Pb__Visit call = PB__VISIT__INIT;
    call.host = (Pb__Host *)host;
    call.need = &need;
    process_send(store->process, ROLE_BROKER,
                 REUSE_TALK(visit->subscription->index, visit->search, VISIT, visit, &call));
}

static void relay(const Store *store, Visit *visit) {
    visit->has_caught_up = visit->has_caught_up && has_gap(visit);
    visit->stage = visit->has_caught_up ? VISIT_SHARING : VISIT_FLOWING;
    visit->subscription->is_heard = false;
    visit->due_ms = 0;
    Pb__RelayOrder order = PB__RELAY_ORDER__INIT;
    order.epoch = visit->request->epoch;
    order.own_floor_ts = visit->has_caught_up ? hold_ts(visit->subscription->hold) : 0;
    process_send(store->process, ROLE_BROKER,
                 REUSE_TALK(visit->subscription->index, visit->search, RELAY, relay, &order));
}

static void begin_flow(Store *store, Visit *visit) {
    g_message("changefeed %s reads from the store of appliance %s%s", visit->request->changefeed_id,
              visit->host, visit->request->only_reuse ? "" : " until its own has caught up");
    visit->has_flowed = true;
    visit->subscription->stranded_ts = 0;
    reuse_set_state(store, visit->subscription, visit->request->only_reuse ? REUSE_CONTAINING : REUSE_EXACT);
    relay(store, visit);
}

static bool is_usable(const Pb__Welcome *welcome, const Pb__Subscribe *request) {
    const Pb__Mark *resolved = welcome->resolved;
    return resolved != NULL && g_str_equal(resolved->server, request->checkpoint->server) &&
           resolved->ts_base == request->checkpoint->ts_base &&
           (welcome->is_admitted || !request->only_reuse);
}

static void on_welcome(Store *store, Visit *visit, const Pb__Welcome *welcome) {
    if (!is_usable(welcome, visit->request)) {
        miss(store, visit);
        return;
    }
    visit->relayed_ts = welcome->resolved->ts;
    visit->start_ts = welcome->resolved->ts;
    /* A binlog is read from any mark at once, and a stream that stands leaves nothing to catch up with. */
    bool follows_host = mark_is_tso(welcome->resolved) && welcome->is_moving;
    visit->has_caught_up = !follows_host && !visit->request->only_reuse;
    if (visit->request->only_reuse)
        subscription_leave(store, visit->subscription);
    else
        own_stream_begin(store, visit->subscription, visit->request, welcome->resolved);
    visit->stage = VISIT_ON_TRIAL;
    if (welcome->is_admitted)
        begin_flow(store, visit);
}

static bool is_welcome(const Visit *visit) {
    return visit->stage == VISIT_ON_TRIAL || visit_flows(visit);
}

static void on_end(Store *store, Visit *visit, const char *why) {
    if (visit->stage == VISIT_CALLING) {
        miss(store, visit);
    } else if (is_welcome(visit)) {
        g_message("changefeed %s can no longer read from appliance %s: %s", visit->request->changefeed_id,
                  visit->host, why);
        await_request(store, visit, VISIT_BROKEN);
    }
}

static void on_answer(Store *store, Visit *visit, const Pb__Host *host) {
    if (host->appliance[0] == '\0')
        miss(store, visit);
    else
        call(store, visit, host);
}

void visit_on_talk(Store *store, Subscription *subscription, const Pb__ReuseTalk *talk) {
    Visit *visit = subscription->visit;
    if (visit == NULL || talk->search != visit->search)
        return;
    if (talk->message_case == PB__REUSE_TALK__MESSAGE_ANSWER && visit->stage == VISIT_ASKING)
        on_answer(store, visit, talk->answer);
    else if (talk->message_case == PB__REUSE_TALK__MESSAGE_WELCOME && visit->stage == VISIT_CALLING)
        on_welcome(store, visit, talk->welcome);
    else if (talk->message_case == PB__REUSE_TALK__MESSAGE_RELAYED_TS)
        visit->relayed_ts = talk->relayed_ts;
    else if (talk->message_case == PB__REUSE_TALK__MESSAGE_END)
        on_end(store, visit, talk->end);
}

void visit_on_advance(Subscription *subscription, const Pb__Advance *advance) {
    const Visit *visit = subscription->visit;
    if (visit != NULL && visit->stage == VISIT_SHARING && advance->epoch == visit->request->epoch)
        own_stream_announce(subscription, visit->request, advance);
}

void visit_on_checkpoint(Visit *visit, uint64_t ts) {
    if (ts <= visit->checkpoint_ts)
        return;
    visit->checkpoint_ts = ts;
    visit->breaks = 0;
}

/* Whether a stream that is being read here has the checkpoint, or will come to it. */
static bool is_stored_here(const Store *store, const Pb__Need *need) {
    for (size_t i = 0; i < LEDGER_FEEDS_MAX; i++) {
        Pb__Holding holding;
        if (holding_of(store, &store->subscriptions[i], &holding) && holding.is_moving &&
            holding_fits(&holding, need))
            return true;
    }
    return false;
}

/* Other streams have the transactions that a checkpoint with GTIDs to skip does not want. */
static bool may_visit(const Store *store, const Pb__Subscribe *request) {
    g_autofree char *route = store_is_in_cluster(store) ? source_route(request->source_uri) : NULL;
    return route != NULL && request->checkpoint->skip_gtids[0] == '\0';
}

/* One that has been served from here stays here, which rules out going to and fro. */
static bool wants_visit(const Store *store, const Subscription *subscription, const Pb__Subscribe *request) {
    if (subscription->pull != NULL || subscription->was_left_behind || !may_visit(store, request) ||
        subscription_can_serve(store, subscription, request))
        return false;
    g_autofree char *route = source_route(request->source_uri);
    Pb__Need need = need_of(request, route);
    return !is_stored_here(store, &need);
}

static bool continues(const Visit *visit, const Pb__Subscribe *request) {
    const Pb__Subscribe *last = visit->request;
    return g_str_equal(request->source_uri, last->source_uri) && scope_equal(request->scope, last->scope) &&
           request->only_reuse == last->only_reuse &&
           request->checkpoint->origin == last->checkpoint->origin &&
           g_str_equal(request->checkpoint->server, last->checkpoint->server) &&
           request->checkpoint->ts >= visit->checkpoint_ts;
}

/* Only while it has a stream of its own. */
static VisitReading reading_of(const Visit *visit) {
    const Stream *stream = visit->subscription->pull->stream;
    return (VisitReading){.checkpoint_ts = visit->checkpoint_ts,
                          .relayed_ts = visit->relayed_ts,
                          .start_ts = visit->start_ts,
                          .resolved_ts = stream_resolved(stream)->ts,
                          .scans_first = mark_is_tso(stream_resolved(stream)),
                          .has_failed = subscription_has_failed(visit->subscription)};
}

/* It need not be as far as the host any more, which has moved on while the collector was being asked. */
static bool can_take_over(const Store *store, const Visit *visit) {
    return visit->has_caught_up && !has_gap(visit) &&
           (subscription_can_serve(store, visit->subscription, visit->request) ||
            subscription_has_failed(visit->subscription));
}

static void on_next_request(Store *store, Visit *visit) {
    if (visit->stage == VISIT_STRANDED)
        search(store, visit, SEARCH_WHEN_STRANDED_MS);
    else if (visit->stage == VISIT_BROKEN && has_gap(visit) && ++visit->breaks <= BREAKS_MAX)
        search(store, visit, SEARCH_AFTER_BREAK_MS);
    else if (visit->stage == VISIT_BROKEN || (visit_flows(visit) && can_take_over(store, visit)))
        go_home(store, visit);
    else if (visit_flows(visit))
        relay(store, visit);
}

bool visit_take_request(Store *store, Subscription *subscription, const Pb__Subscribe *request) {
    Visit *visit = subscription->visit;
    if (visit != NULL && continues(visit, request)) {
        message_replace(&visit->request, request);
        visit_on_checkpoint(visit, request->checkpoint->ts);
        on_next_request(store, visit);
        return true;
    }
    if (visit != NULL) {
        visit_free(store, visit);
        subscription_leave(store, subscription);
    }
    if (!wants_visit(store, subscription, request))
        return false;
    const Hold *hold = subscription_hold(store, subscription);
    bool was_cut_short = hold != NULL && hold_origin(hold) == request->checkpoint->origin &&
                         hold_ts(hold) > request->checkpoint->ts;
    search(store, visit_new(store, subscription, request), was_cut_short ? SEARCH_AFTER_BREAK_MS : 0);
    return true;
}

void visit_cancel(Store *store, Subscription *subscription) {
    if (subscription->visit == NULL)
        return;
    subscription_say_lost(store, subscription, subscription->visit->request->epoch);
    visit_free(store, subscription->visit);
}

bool visit_flows(const Visit *visit) {
    return visit != NULL && (visit->stage == VISIT_FLOWING || visit->stage == VISIT_SHARING);
}

static void tend_trial(Store *store, Visit *visit) {
    const Pb__Problem *problem = visit->subscription->pull->problem;
    if (own_stream_is_accepted(visit->subscription)) {
        begin_flow(store, visit);
    } else if (problem != NULL && visit->warned_epoch != visit->request->epoch) {
        visit->warned_epoch = visit->request->epoch;
        subscription_say_problem(store, visit->subscription, visit->request, problem);
    }
}

static void tend_flow(Store *store, Visit *visit) {
    visit->has_caught_up |= visit_has_caught_up(reading_of(visit));
    if (visit->has_caught_up && now_ms(store) >= visit->due_ms)
        ask_to_subscribe(store, visit);
}

/* This store announces already, so the collector need not know. */
static void tend_sharing(Store *store, Visit *visit) {
    Subscription *subscription = visit->subscription;
    if (has_gap(visit) || !subscription->is_heard)
        return;
    /* Back, if it is another's stream that has closed the gap. */
    hold_move(subscription->hold, visit->checkpoint_ts);
    conclude(store, visit);
}

static void tend(Store *store, Visit *visit) {
    bool is_due = now_ms(store) >= visit->due_ms;
    if (visit->stage == VISIT_ON_TRIAL)
        tend_trial(store, visit);
    else if (visit->stage == VISIT_FLOWING && !visit->request->only_reuse)
        tend_flow(store, visit);
    else if (visit->stage == VISIT_SHARING)
        tend_sharing(store, visit);
    else if (visit->stage == VISIT_RESTING && is_due)
        ask(store, visit);
    else if ((visit->stage == VISIT_ASKING || visit->stage == VISIT_CALLING) && is_due)
        miss(store, visit);
}

void visits_on_turn(Store *store) {
    for (guint i = store->visits->len; i > 0; i--)
        tend(store, visit_at(store, i - 1));
}

void visits_on_new_broker(Store *store) {
    for (guint i = store->visits->len; i > 0; i--) {
        Visit *visit = visit_at(store, i - 1);
        if (is_welcome(visit))
            on_end(store, visit, "the broker has been restarted");
    }
}

static bool is_stranded(const Store *store, const Subscription *subscription) {
    uint64_t ts = hold_ts(subscription->hold);
    return subscription->is_heard && subscription->visit == NULL && !subscription->request->only_reuse &&
           ts != subscription->stranded_ts && ts == stream_resolved(subscription->pull->stream)->ts &&
           may_visit(store, subscription->request);
}

void visits_on_problem(Store *store, const Pull *pull) {
    for (guint i = 0; pull->problem->code == RF_ERROR_FATAL && i < pull->subscribers->len; i++) {
        Subscription *subscription = pull_subscriber(pull, i);
        if (!is_stranded(store, subscription))
            continue;
        subscription->stranded_ts = hold_ts(subscription->hold);
        g_message(
            "the source refuses changefeed %s at its checkpoint; looking for a store that has what follows",
            subscription->changefeed_id);
        await_request(store, visit_new(store, subscription, subscription->request), VISIT_STRANDED);
    }
}
