#include "appliance/broker/relay.h"

#include "appliance/broker/serve.h"
#include "appliance/broker/sharing.h"
#include "proto/holding.h"

enum {
    /* A host announces at each of its ticks. Counting ticks leaves out the time that this process stood. */
    SILENT_TICKS_MAX = 3000 / PROCESS_TICK_MS,
    QUOTA_STEPS = 8, /* One is kept for a host that shares, and it hears at once of a change by one. */
};

struct Relay {
    Feed *feed;
    uint64_t search;
    PeerLink *link;
    uint64_t epoch;        /* Of the last Subscribe that the host was sent, or 0. */
    uint64_t own_floor_ts; /* 0 unless the two stores share that epoch. */
    unsigned silent_ticks;
    uint64_t relayed_ts;
    uint64_t granted_bytes;
};

static bool is_relaying(const Relay *relay) {
    return relay->epoch != 0 && relay->epoch == relay->feed->epoch;
}

static bool is_sharing(const Relay *relay) {
    return is_relaying(relay) && relay->own_floor_ts != 0;
}

static void tell_host(const Relay *relay, const Pb__Control *control) {
    peer_link_send(relay->link, control, (Slice){0});
}

static void forget(Broker *broker, Relay *relay) {
    if (is_sharing(relay) && sharing_has_remote(relay->feed))
        serve_lose(broker, relay->feed);
    relay->feed->kept_bytes = 0;
    broker->relays[relay->feed->index] = NULL;
    g_free(relay);
}

/* Takes NULL. */
static void hang_up(Broker *broker, Relay *relay) {
    if (relay == NULL)
        return;
    peer_link_close(relay->link);
    forget(broker, relay);
}

/* The subscription goes at once, since a RESET may come that the own store cannot serve. */
static void report_end(Broker *broker, const Relay *relay, const char *why) {
    process_send(broker->process, ROLE_STORE,
                 REUSE_TALK(relay->feed->index, relay->search, END, end, (char *)why));
    if (is_relaying(relay))
        serve_lose(broker, relay->feed);
}

static void give_up(Broker *broker, Relay *relay, const char *why) {
    report_end(broker, relay, why);
    hang_up(broker, relay);
}

static void dial(Broker *broker, Feed *feed, const Pb__Control *control) {
    hang_up(broker, broker->relays[feed->index]);
    Relay *relay = g_new(Relay, 1);
    *relay = (Relay){.feed = feed,
                     .search = control->reuse->search,
                     .link = peers_dial(broker->peers, control->reuse->visit->host->peer_address)};
    broker->relays[feed->index] = relay;
    tell_host(relay, control);
}

static void grant(Relay *relay) {
    Feed *feed = relay->feed;
    feed->kept_bytes = is_sharing(relay) ? feed->quota.ceiling / QUOTA_STEPS : 0;
    relay->granted_bytes = sharing_host_ceiling(feed);
    Pb__CongestionControl grant = PB__CONGESTION_CONTROL__INIT;
    grant.changefeed_bytes = relay->granted_bytes;
    grant.dispatcher_bytes = feed->path_ceiling;
    tell_host(relay, CONTROL(feed->index, CONGESTION, congestion, &grant));
}

/* A tick is too late: the host forgets the rows of each table that it is done with, and sends more. */
static void grant_if_changed(Relay *relay) {
    uint64_t bytes = sharing_host_ceiling(relay->feed);
    if (MAX(bytes, relay->granted_bytes) - MIN(bytes, relay->granted_bytes) > relay->feed->kept_bytes)
        grant(relay);
}

static void subscribe(Broker *broker, Relay *relay, Pb__RelayOrder *order) {
    Feed *feed = relay->feed;
    if (order->epoch != feed->epoch)
        return;
    feed_reset(feed);
    feed->epoch = order->epoch;
    relay->epoch = order->epoch;
    relay->own_floor_ts = order->own_floor_ts;
    grant(relay);
    tell_host(relay, REUSE_TALK(feed->index, relay->search, RELAY, relay, order));
    tell_host(relay, CONTROL(feed->index, SUBSCRIBE, subscribe, broker->requests[feed->index]));
}

static void on_store_talk(Broker *broker, Feed *feed, const Pb__Control *control) {
    const Pb__ReuseTalk *talk = control->reuse;
    Relay *relay = broker->relays[feed->index];
    bool is_current = relay != NULL && relay->search == talk->search;
    if (talk->message_case == PB__REUSE_TALK__MESSAGE_VISIT)
        dial(broker, feed, control);
    else if (is_current && talk->message_case == PB__REUSE_TALK__MESSAGE_RELAY)
        subscribe(broker, relay, talk->relay);
    else if (is_current && talk->message_case == PB__REUSE_TALK__MESSAGE_END)
        hang_up(broker, relay);
}

/* A host needs no password. */
static void keep_request(Broker *broker, const Pb__Control *control) {
    Pb__Subscribe request = *control->subscribe;
    request.source_uri = NULL;
    request.only_reuse = true;
    message_replace(&broker->requests[control->feed], &request);
}

/* False if the own store is to serve it too. */
static bool on_collector_message(Broker *broker, const Relay *relay, const Pb__Control *control) {
    bool is_request = control->message_case == PB__CONTROL__MESSAGE_REQUEST;
    if (is_request && is_sharing(relay))
        return sharing_on_request(broker, relay->feed, relay->link, relay->own_floor_ts, control->request);
    if (is_request || control->message_case == PB__CONTROL__MESSAGE_CHECKPOINT)
        tell_host(relay, control);
    return is_request;
}

bool relay_intercept(Broker *broker, Feed *feed, const Pb__Control *control) {
    if (control->message_case == PB__CONTROL__MESSAGE_REUSE) {
        on_store_talk(broker, feed, control);
        return true;
    }
    if (control->message_case == PB__CONTROL__MESSAGE_SUBSCRIBE)
        keep_request(broker, control);
    Relay *relay = broker->relays[feed->index];
    if (relay == NULL || !is_relaying(relay))
        return false;
    grant_if_changed(relay);
    return on_collector_message(broker, relay, control);
}

static void on_advance(Broker *broker, Relay *relay, Pb__Advance *advance) {
    if (!is_relaying(relay) || advance->epoch != relay->epoch)
        return;
    if (advance->resolved == NULL || (is_sharing(relay) && advance->resolved->ts != relay->own_floor_ts)) {
        give_up(broker, relay, "it has lost the subscription");
        return;
    }
    relay->relayed_ts = advance->resolved->ts;
    if (!is_sharing(relay) || advance->seq == 1)
        process_send(broker->process, is_sharing(relay) ? ROLE_STORE : ROLE_COLLECTOR,
                     CONTROL(relay->feed->index, ADVANCE, advance, advance));
}

static void on_event(Broker *broker, Relay *relay, Pb__Event event, Slice rows) {
    /* The host keeps to the quota, but cannot see a collector that has stopped reading. */
    if (event.kind == PB__EVENT__KIND__ROWS && serve_must_drop_rows(broker)) {
        event.kind = PB__EVENT__KIND__DROP;
        event.n_tables = 0;
        rows = (Slice){0};
    }
    if (is_sharing(relay) && !sharing_on_event(relay->feed, relay->link, relay->own_floor_ts, &event, rows))
        return;
    grant_if_changed(relay);
    uint32_t index = relay->feed->index;
    FeedLedger *cells = &process_ledger(broker->process)->feeds[index];
    uint64_t bytes = event_charge(&event, rows);
    ledger_add(&cells->scanned_bytes, bytes);
    ledger_add(&cells->relayed_bytes, bytes);
    process_send_with_body(broker->process, ROLE_COLLECTOR, CONTROL(index, EVENT, event, &event), rows);
}

static void on_host_talk(Broker *broker, Relay *relay, const Pb__ReuseTalk *talk) {
    if (talk->message_case == PB__REUSE_TALK__MESSAGE_END)
        give_up(broker, relay, talk->end);
    else if (talk->message_case == PB__REUSE_TALK__MESSAGE_WELCOME)
        process_send(broker->process, ROLE_STORE,
                     REUSE_TALK(relay->feed->index, relay->search, WELCOME, welcome, talk->welcome));
}

static Relay *relay_over(const Broker *broker, const PeerLink *link) {
    for (size_t i = 0; i < LEDGER_FEEDS_MAX; i++) {
        if (broker->relays[i] != NULL && broker->relays[i]->link == link)
            return broker->relays[i];
    }
    return NULL;
}

bool relay_on_host_message(Broker *broker, PeerLink *link, const Pb__Control *control, Slice body) {
    Relay *relay = peer_link_data(link) == NULL ? relay_over(broker, link) : NULL;
    if (relay == NULL)
        return false;
    relay->silent_ticks = 0;
    if (control->message_case == PB__CONTROL__MESSAGE_REUSE)
        on_host_talk(broker, relay, control->reuse);
    else if (control->message_case == PB__CONTROL__MESSAGE_ADVANCE)
        on_advance(broker, relay, control->advance);
    else if (control->message_case == PB__CONTROL__MESSAGE_EVENT && is_relaying(relay))
        on_event(broker, relay, *control->event, body);
    return true;
}

void relays_on_closed(Broker *broker, const PeerLink *link, const char *why) {
    Relay *relay = relay_over(broker, link);
    if (relay == NULL)
        return;
    report_end(broker, relay, why);
    forget(broker, relay);
}

void relays_on_new_store(Broker *broker) {
    for (size_t i = 0; i < LEDGER_FEEDS_MAX; i++)
        hang_up(broker, broker->relays[i]);
}

static void tend(Broker *broker, Relay *relay) {
    if (++relay->silent_ticks > SILENT_TICKS_MAX) {
        give_up(broker, relay, "it has fallen silent");
        return;
    }
    grant(relay);
    if (relay->relayed_ts != 0)
        process_send(
            broker->process, ROLE_STORE,
            REUSE_TALK(relay->feed->index, relay->search, RELAYED_TS, relayed_ts, relay->relayed_ts));
}

void relays_on_tick(Broker *broker) {
    for (size_t i = 0; i < LEDGER_FEEDS_MAX; i++) {
        if (broker->relays[i] != NULL && broker->relays[i]->epoch != 0)
            tend(broker, broker->relays[i]);
    }
}
