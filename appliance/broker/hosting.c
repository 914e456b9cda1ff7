#include "appliance/broker/hosting.h"

#include "appliance/broker/serve.h"
#include "proto/holding.h"

enum {
    GUESTS_MAX = 64,
    UNREAD_BYTES_MAX = 8 << 20, /* Rows wait for room on the link, but announcements and answers do not. */
};

static Feed *guest_at(const Broker *broker, guint index) {
    return broker->guests.feeds->pdata[index];
}

static Feed *find_guest(const Broker *broker, uint64_t id) {
    for (guint i = 0; i < broker->guests.feeds->len; i++) {
        if (guest_at(broker, i)->guest == id)
            return guest_at(broker, i);
    }
    return NULL;
}

static void forget(Broker *broker, Feed *feed) {
    broker_tell_store(broker, feed, REUSE_TALK(feed->index, 0, END, end, "the link has ended"));
    g_ptr_array_remove(broker->guests.feeds, feed);
    feed_destroy(feed);
}

static void turn_away(PeerLink *link, uint32_t index, const char *why) {
    peer_link_send(link, REUSE_TALK(index, 0, END, end, (char *)why), (Slice){0});
    peer_link_close(link);
}

static void send_away(Broker *broker, Feed *feed, const char *why) {
    if (feed->epoch != 0)
        g_message("a changefeed of appliance %s can no longer read from this one: %s",
                  peer_link_appliance(feed->link), why);
    turn_away(feed->link, feed->index, why);
    forget(broker, feed);
}

static bool is_visit(const Pb__Control *control) {
    return control->message_case == PB__CONTROL__MESSAGE_REUSE &&
           control->reuse->message_case == PB__REUSE_TALK__MESSAGE_VISIT;
}

static const char *objection(Broker *broker, const Pb__Control *control) {
    if (!is_visit(control))
        return "it expected a visit to be announced first";
    if (broker->guests.feeds->len >= GUESTS_MAX)
        return "it has too many guests";
    return process_link_is_open(broker->process, ROLE_STORE) ? NULL : "its store is being restarted";
}

static void on_first_message(Broker *broker, PeerLink *link, const Pb__Control *control) {
    const char *why = objection(broker, control);
    if (why != NULL) {
        turn_away(link, control->feed, why);
        return;
    }
    /* The clock tells this guest from those of an earlier broker. */
    broker->last_guest = MAX((uint64_t)g_get_monotonic_time(), broker->last_guest + 1);
    Feed *feed = feed_new(control->feed);
    feed->guest = broker->last_guest;
    feed->link = link;
    peer_link_set_data(link, feed);
    g_ptr_array_add(broker->guests.feeds, feed);
    broker_tell_store(broker, feed, CONTROL(feed->index, REUSE, reuse, control->reuse));
}

void hosting_on_guest_message(Broker *broker, PeerLink *link, const Pb__Control *control) {
    Feed *feed = peer_link_data(link);
    if (feed == NULL) {
        on_first_message(broker, link, control);
        return;
    }
    switch (control->message_case) {
    case PB__CONTROL__MESSAGE_SUBSCRIBE:
        feed_reset(feed);
        feed->epoch = control->subscribe->epoch;
        broker_tell_store(broker, feed, CONTROL(feed->index, SUBSCRIBE, subscribe, control->subscribe));
        break;
    case PB__CONTROL__MESSAGE_REUSE:
        if (control->reuse->message_case == PB__REUSE_TALK__MESSAGE_RELAY)
            broker_tell_store(broker, feed, CONTROL(feed->index, REUSE, reuse, control->reuse));
        break;
    case PB__CONTROL__MESSAGE_CHECKPOINT:
        broker_tell_store(broker, feed, CONTROL(feed->index, CHECKPOINT, checkpoint, control->checkpoint));
        break;
    case PB__CONTROL__MESSAGE_REQUEST:
        serve_request(broker, feed, control->request);
        break;
    case PB__CONTROL__MESSAGE_CONGESTION:
        serve_grant(feed, control->congestion);
        break;
    default:
        break;
    }
}

void hosting_on_closed(Broker *broker, PeerLink *link) {
    if (peer_link_data(link) != NULL)
        forget(broker, peer_link_data(link));
}

static void on_store_talk(Broker *broker, Feed *feed, Pb__ReuseTalk *talk) {
    if (talk->message_case == PB__REUSE_TALK__MESSAGE_END)
        send_away(broker, feed, talk->end);
    else
        peer_link_send(feed->link, CONTROL(feed->index, REUSE, reuse, talk), (Slice){0});
}

/* `feed` is NULL if the guest has gone. A fault of this store must not stop a changefeed that can read
 * elsewhere. */
static void on_scanned(Broker *broker, Feed *feed, const Pb__Scanned *scanned, Slice chunks) {
    if (feed != NULL && scanned->problem == NULL) {
        serve_scanned(broker, feed, scanned, chunks);
        return;
    }
    g_hash_table_remove(broker->guests.scans, GSIZE_TO_POINTER(scanned->id));
    if (feed != NULL)
        send_away(broker, feed, scanned->problem->message);
}

void hosting_on_store_message(Broker *broker, const Pb__Control *control, Slice body) {
    Feed *feed = find_guest(broker, control->guest);
    if (control->message_case == PB__CONTROL__MESSAGE_SCANNED)
        on_scanned(broker, feed, control->scanned, body);
    else if (feed == NULL)
        return;
    else if (control->message_case == PB__CONTROL__MESSAGE_REUSE)
        on_store_talk(broker, feed, control->reuse);
    else if (control->message_case == PB__CONTROL__MESSAGE_ADVANCE && control->advance->epoch == feed->epoch)
        serve_advance(broker, feed, control->advance, (Slice){0});
}

void hosting_on_new_store(Broker *broker) {
    while (broker->guests.feeds->len > 0)
        send_away(broker, guest_at(broker, 0), "its store has been restarted");
    g_hash_table_remove_all(broker->guests.scans);
}

void hosting_on_tick(Broker *broker) {
    for (guint i = broker->guests.feeds->len; i > 0; i--) {
        Feed *feed = guest_at(broker, i - 1);
        if (feed->unread_bytes > UNREAD_BYTES_MAX && peer_link_backlog_bytes(feed->link) > 0)
            send_away(broker, feed, "the link is too slow");
    }
}
