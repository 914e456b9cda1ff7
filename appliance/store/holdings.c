#include "appliance/store/holdings.h"

#include "appliance/store/pulls.h"
#include "appliance/store/subscriptions.h"
#include "proto/holding.h"

enum {
    REPORT_INTERVAL_MS = 500
};

bool holding_of(const Store *store, const Subscription *subscription, Pb__Holding *holding) {
    const Hold *hold = subscription_hold(store, subscription);
    if (hold == NULL)
        return false;
    const Stream *stream = hold_stream(hold);
    const Pull *pull = subscription->pull != NULL ? subscription->pull : pull_of_stream(store, stream);
    pb__holding__init(holding);
    holding->changefeed_id = subscription->changefeed_id;
    holding->origin = hold_origin(hold);
    holding->server = stream_resolved(stream)->server;
    holding->ts_base = stream_resolved(stream)->ts_base;
    holding->scope = (Pb__Scope *)stream_scope(stream);
    holding->floor_ts = stream_floor_ts(stream);
    holding->resolved_ts = stream_resolved(stream)->ts;
    holding->is_moving = pull != NULL && pull->is_connected;
    GQuark route = holding->is_moving ? pull->route : subscription->route;
    if (route != 0)
        holding->route = (char *)g_quark_to_string(route);
    return true;
}

/* A stream outlives its pull, and does not know its route. */
static void note_routes(const Store *store) {
    for (guint i = 0; i < store->pulls->len; i++) {
        const Pull *pull = store_pull(store, i);
        for (guint subscriber = 0; pull->is_connected && subscriber < pull->subscribers->len; subscriber++)
            pull_subscriber(pull, subscriber)->route = pull->route;
    }
}

static void report(const Store *store) {
    Pb__Holding holdings[LEDGER_FEEDS_MAX];
    Pb__Holding *pointers[LEDGER_FEEDS_MAX];
    Pb__Holdings all = PB__HOLDINGS__INIT;
    all.peer_address = process_settings(store->process)->cluster->peer_address;
    all.holdings = pointers;
    for (size_t i = 0; i < LEDGER_FEEDS_MAX; i++) {
        if (holding_of(store, &store->subscriptions[i], &holdings[i]))
            pointers[all.n_holdings++] = &holdings[i];
    }
    process_send(store->process, ROLE_COORDINATOR, REUSE_TALK(0, 0, HOLDINGS, holdings, &all));
}

void holdings_on_tick(Store *store) {
    if (!store_is_in_cluster(store))
        return;
    note_routes(store);
    int64_t now_ms = process_now_ms(store->process);
    if (now_ms < store->holdings_due_ms || process_backlog_bytes(store->process, ROLE_COORDINATOR) > 0)
        return;
    store->holdings_due_ms = now_ms + REPORT_INTERVAL_MS;
    report(store);
}
