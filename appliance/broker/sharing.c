#include "appliance/broker/sharing.h"

#include "appliance/broker/serve.h"

static void pass_to_host(const Feed *feed, PeerLink *host, const Pb__Request *request) {
    peer_link_send(host, CONTROL(feed->index, REQUEST, request, (Pb__Request *)request), (Slice){0});
}

static void tell_host(const Feed *feed, PeerLink *host, const Dispatcher *dispatcher,
                      Pb__Request__Kind kind) {
    Pb__Request request = PB__REQUEST__INIT;
    request.kind = kind;
    request.dispatcher = dispatcher->id;
    pass_to_host(feed, host, &request);
}

static bool starts_below(const Pb__Request *reset, uint64_t floor_ts) {
    for (size_t i = 0; i < reset->n_after; i++) {
        if (position_before(position_of_field(reset->after[i]), position_end_of(floor_ts)))
            return true;
    }
    return false;
}

static void open_at_host(Feed *feed, PeerLink *host, Dispatcher *dispatcher, const Pb__Request *reset) {
    dispatcher_set_remote(feed, dispatcher, true);
    dispatcher_refile(feed, dispatcher);
    tell_host(feed, host, dispatcher, PB__REQUEST__KIND__REGISTER);
    pass_to_host(feed, host, reset);
}

bool sharing_on_request(Broker *broker, Feed *feed, PeerLink *host, uint64_t floor_ts,
                        const Pb__Request *request) {
    Dispatcher *dispatcher = g_hash_table_lookup(feed->dispatchers, &request->dispatcher);
    if (dispatcher == NULL)
        return false;
    bool is_reset = request->kind == PB__REQUEST__KIND__RESET && request->epoch > dispatcher->epoch;
    if (is_reset && starts_below(request, floor_ts)) {
        serve_request(broker, feed, request);
        open_at_host(feed, host, dispatcher, request);
        return true;
    }
    if (dispatcher->is_remote && (is_reset || request->kind == PB__REQUEST__KIND__REMOVE))
        tell_host(feed, host, dispatcher, PB__REQUEST__KIND__REMOVE);
    else if (dispatcher->is_remote && request->kind == PB__REQUEST__KIND__CREDIT)
        pass_to_host(feed, host, request);
    return false;
}

bool sharing_on_event(Feed *feed, PeerLink *host, uint64_t floor_ts, const Pb__Event *event, Slice rows) {
    Dispatcher *dispatcher = g_hash_table_lookup(feed->dispatchers, &event->dispatcher);
    if (dispatcher == NULL || !dispatcher->is_remote || event->epoch != dispatcher->epoch ||
        event->kind == PB__EVENT__KIND__READY || event->kind == PB__EVENT__KIND__HANDSHAKE)
        return false;
    uint64_t bytes = event_charge(event, rows);
    dispatcher->seq = event->seq;
    dispatcher->sent_bytes += bytes;
    dispatcher->has_failed |= event->kind == PB__EVENT__KIND__DROP || event->problem != NULL;
    dispatcher_set_charged(feed, dispatcher, dispatcher->charged + bytes);
    if (event->watermark_ts >= floor_ts && !dispatcher->has_failed) {
        dispatcher_set_remote(feed, dispatcher, false);
        dispatcher_set_reached(dispatcher, position_end_of(floor_ts));
        tell_host(feed, host, dispatcher, PB__REQUEST__KIND__REMOVE);
    }
    dispatcher_refile(feed, dispatcher);
    return true;
}

/* They are all behind, as far as is known here, and so busy. */
static gboolean is_remote(void *dispatcher, G_GNUC_UNUSED void *same, G_GNUC_UNUSED void *unused) {
    return ((const Dispatcher *)dispatcher)->is_remote;
}

bool sharing_has_remote(const Feed *feed) {
    return g_hash_table_find(feed->busy, is_remote, NULL) != NULL;
}

uint64_t sharing_host_ceiling(const Feed *feed) {
    uint64_t own_bytes = feed->quota.charged - feed->remote_bytes;
    return feed->quota.ceiling - MIN(own_bytes, feed->quota.ceiling);
}
