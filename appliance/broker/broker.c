/* The broker role: serves each changefeed from this appliance's store, or relays it from another's. */
#include "appliance/broker/hosting.h"
#include "appliance/broker/relay.h"
#include "appliance/broker/serve.h"
#include "appliance/runtime/roles.h"

enum {
    REPEAT_INTERVAL_MS = 400
};

static Feed *feed_at(Broker *broker, uint32_t index) {
    if (broker->feeds[index] == NULL) {
        broker->feeds[index] = feed_new(index);
        g_ptr_array_add(broker->own.feeds, broker->feeds[index]);
    }
    return broker->feeds[index];
}

static void on_advance(Broker *broker, Feed *feed, const Pb__Advance *advance, Slice chunks) {
    if (advance->epoch != feed->epoch)
        return;
    if (advance->resolved != NULL)
        serve_advance(broker, feed, advance, chunks);
    else
        serve_lose(broker, feed);
}

static void on_own_message(Broker *broker, const Pb__Control *control, Slice body) {
    Feed *feed = feed_at(broker, control->feed);
    if (broker->peers != NULL && relay_intercept(broker, feed, control))
        return;
    switch (control->message_case) {
    case PB__CONTROL__MESSAGE_SUBSCRIBE:
        feed_reset(feed);
        feed->epoch = control->subscribe->epoch;
        process_send(broker->process, ROLE_STORE, control);
        break;
    case PB__CONTROL__MESSAGE_CHECKPOINT:
        process_send(broker->process, ROLE_STORE, control);
        break;
    case PB__CONTROL__MESSAGE_ADVANCE:
        on_advance(broker, feed, control->advance, body);
        break;
    case PB__CONTROL__MESSAGE_REQUEST:
        serve_request(broker, feed, control->request);
        break;
    case PB__CONTROL__MESSAGE_SCANNED:
        serve_scanned(broker, feed, control->scanned, body);
        break;
    case PB__CONTROL__MESSAGE_CONGESTION:
        serve_grant(feed, control->congestion);
        break;
    case PB__CONTROL__MESSAGE_PRESSURE:
        broker->is_shedding = control->pressure->high;
        break;
    default:
        break;
    }
}

static void on_message(void *role, const Pb__Control *control, Slice body) {
    if (control->guest == 0)
        on_own_message(role, control, body);
    else
        hosting_on_store_message(role, control, body);
}

static void ask_all_to_subscribe(Broker *broker) {
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++) {
        if (ledger_get(&process_ledger(broker->process)->feeds[index].quota) != 0)
            serve_ask_to_subscribe(broker, index);
    }
}

static void on_link(void *role, Role peer) {
    Broker *broker = role;
    if (peer == ROLE_MEMCTL)
        return;
    if (peer == ROLE_STORE) {
        hosting_on_new_store(broker);
        relays_on_new_store(broker);
    }
    for (guint i = 0; i < broker->own.feeds->len; i++)
        feed_reset(broker->own.feeds->pdata[i]);
    g_hash_table_remove_all(broker->own.scans);
    if (process_link_is_open(broker->process, ROLE_STORE))
        ask_all_to_subscribe(broker);
}

static void on_peer_message(void *role, PeerLink *link, const Pb__Control *control, Slice body) {
    if (!relay_on_host_message(role, link, control, body))
        hosting_on_guest_message(role, link, control);
}

static void on_peer_closed(void *role, PeerLink *link, const char *why) {
    relays_on_closed(role, link, why);
    hosting_on_closed(role, link);
}

static void on_turn(void *role) {
    Broker *broker = role;
    serve_start_scans(broker, &broker->own);
    if (broker->peers == NULL)
        return;
    peers_on_turn(broker->peers);
    serve_start_scans(broker, &broker->guests);
}

static void repeat_if_due(Broker *broker, Rota *rota) {
    if (process_now_ms(broker->process) < rota->repeat_due_ms)
        return;
    rota->repeat_due_ms = process_now_ms(broker->process) + REPEAT_INTERVAL_MS;
    serve_repeat_watermarks(broker, rota);
}

static void on_tick(void *role) {
    Broker *broker = role;
    size_t backlog_bytes = process_backlog_bytes(broker->process, ROLE_COLLECTOR);
    Ledger *ledger = process_ledger(broker->process);
    ledger_set(&ledger->roles[ROLE_BROKER].held_bytes, backlog_bytes + broker->merged.rows.capacity);
    if (!serve_is_within_rate(broker))
        ledger_add(&ledger->scan_limited_us, PROCESS_TICK_MS * G_TIME_SPAN_MILLISECOND);
    if (backlog_bytes == 0)
        repeat_if_due(broker, &broker->own);
    if (broker->peers == NULL)
        return;
    repeat_if_due(broker, &broker->guests);
    hosting_on_tick(broker);
    relays_on_tick(broker);
}

static Rota rota_new(void) {
    return (Rota){.feeds = g_ptr_array_new(), .scans = g_hash_table_new(NULL, NULL)};
}

void broker_main(Process *process) {
    static Broker broker;
    broker = (Broker){.process = process, .own = rota_new(), .guests = rota_new(), .mounter = mounter_new()};
    faults_init(&broker.faults);
    PeerHandlers peer_handlers = {.on_message = on_peer_message, .on_closed = on_peer_closed};
    broker.peers = peers_new(process, ROLE_BROKER, &peer_handlers, &broker);
    RoleHandlers handlers = {
        .on_message = on_message, .on_link = on_link, .on_tick = on_tick, .on_turn = on_turn};
    process_run(process, &handlers, &broker);
}
