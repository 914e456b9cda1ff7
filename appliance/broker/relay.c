#include "appliance/broker/relay.h"

#include "appliance/broker/serve.h"
#include "proto/holding.h"

enum {
    /* A host announces at each of its ticks. Counting ticks here leaves out the time that this process stood.
     */
    SILENT_TICKS_MAX = 3000 / PROCESS_TICK_MS
};

struct Relay {
    Feed *feed;
    uint64_t search;
    PeerLink *link;
    uint64_t epoch; /* Of the last Subscribe that the host was sent, or 0. */
    unsigned silent_ticks;
    uint64_t relayed_ts;
};

static bool is_relaying(const Relay *relay) {
    return relay->epoch != 0 && relay->epoch == relay->feed->epoch;
}

static void tell_host(const Relay *relay, const Pb__Control *control) {
    peer_link_send(relay->link, control, (Slice){0});
}

static void forget(Broker *broker, Relay *relay) {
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

static void report_end(Broker *broker, const Relay *relay, const char *why) {
    process_send(broker->process, ROLE_STORE,
                 REUSE_TALK(relay->feed->index, relay->search, END, end, (char *)why));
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

static void subscribe(Broker *broker, Relay *relay, uint64_t epoch) {
    Feed *feed = relay->feed;
    if (epoch != feed->epoch)
        return;
    feed_reset(feed);
    feed->epoch = epoch;
    relay->epoch = epoch;
    Pb__CongestionControl grant = PB__CONGESTION_CONTROL__INIT;
    grant.changefeed_bytes = feed->quota.ceiling;
    grant.dispatcher_bytes = feed->path_ceiling;
    tell_host(relay, CONTROL(feed->index, CONGESTION, congestion, &grant));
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

bool relay_intercept(Broker *broker, Feed *feed, const Pb__Control *control) {
    const Relay *relay = broker->relays[feed->index];
    switch (control->message_case) {
    case PB__CONTROL__MESSAGE_REUSE:
        on_store_talk(broker, feed, control);
        return true;
    case PB__CONTROL__MESSAGE_SUBSCRIBE:
        keep_request(broker, control);
        return false;
    case PB__CONTROL__MESSAGE_CHECKPOINT:
    case PB__CONTROL__MESSAGE_CONGESTION:
        if (relay != NULL && is_relaying(relay))
            tell_host(relay, control);
        return false;
    case PB__CONTROL__MESSAGE_REQUEST:
        if (relay == NULL || !is_relaying(relay))
            return false;
        tell_host(relay, control);
        return true;
    default:
        return false;
    }
}

static void on_advance(Broker *broker, Relay *relay, Pb__Advance *advance) {
    if (!is_relaying(relay) || advance->epoch != relay->epoch)
        return;
    if (advance->resolved == NULL) {
        give_up(broker, relay, "it has lost the subscription");
        return;
    }
    relay->relayed_ts = advance->resolved->ts;
    process_send(broker->process, ROLE_COLLECTOR, CONTROL(relay->feed->index, ADVANCE, advance, advance));
}

/* The host keeps to the quota, but cannot see a collector that has stopped reading. */
static void on_event(Broker *broker, const Relay *relay, Pb__Event event, Slice rows) {
    uint32_t index = relay->feed->index;
    if (event.kind == PB__EVENT__KIND__ROWS && serve_must_drop_rows(broker)) {
        event.kind = PB__EVENT__KIND__DROP;
        event.n_tables = 0;
        rows = (Slice){0};
    }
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

void relays_on_tick(Broker *broker) {
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++) {
        Relay *relay = broker->relays[index];
        if (relay == NULL || relay->epoch == 0)
            continue;
        if (++relay->silent_ticks > SILENT_TICKS_MAX)
            give_up(broker, relay, "it has fallen silent");
        else if (relay->relayed_ts != 0)
            process_send(broker->process, ROLE_STORE,
                         REUSE_TALK(index, relay->search, RELAYED_TS, relayed_ts, relay->relayed_ts));
    }
}
