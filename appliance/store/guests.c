#include "appliance/store/guests.h"

#include "appliance/store/holdings.h"
#include "appliance/store/pulls.h"
#include "appliance/store/subscriptions.h"
#include "proto/holding.h"
#include "proto/tso.h"

#include <inttypes.h>

typedef struct {
    uint64_t id;
    uint32_t feed; /* Its place on its own appliance. */
    Hold *hold;
    bool is_lasting;
    uint64_t epoch;    /* 0 until it has subscribed. */
    uint64_t until_ts; /* It has the later rows itself. */
    uint64_t seq;
    uint64_t announced_ts;
} Guest;

static Guest *guest_at(const Store *store, guint index) {
    return store->guests->pdata[index];
}

static Guest *find_guest(const Store *store, uint64_t id) {
    for (guint i = 0; i < store->guests->len; i++) {
        if (guest_at(store, i)->id == id)
            return guest_at(store, i);
    }
    return NULL;
}

static Guest *guest_with_hold(const Store *store, const Hold *hold) {
    for (guint i = 0; i < store->guests->len; i++) {
        if (guest_at(store, i)->hold == hold)
            return guest_at(store, i);
    }
    return NULL;
}

static void send_about(const Store *store, uint64_t id, Pb__Control *control) {
    control->guest = id;
    process_send(store->process, ROLE_BROKER, control);
}

static void forget(Store *store, Guest *guest) {
    g_ptr_array_remove(store->guests, guest);
    hold_release(guest->hold);
    g_free(guest);
}

static void send_away(Store *store, Guest *guest, const char *why) {
    send_about(store, guest->id, REUSE_TALK(guest->feed, 0, END, end, (char *)why));
    forget(store, guest);
}

/* NULL unless the source is being read for it. */
static const Pull *live_pull(const Store *store, const Hold *hold) {
    const Pull *pull = pull_of_stream(store, hold_stream(hold));
    return pull != NULL && pull->is_connected ? pull : NULL;
}

static bool is_admitted(const Store *store, const Hold *hold, const Pb__Need *need) {
    const Hold *own = event_store_find_hold(store->events, need->changefeed_id);
    if (own != NULL && hold_stream(own) == hold_stream(hold) && hold_admits_digest(own, need->uri_digest))
        return true;
    /* Any other can ask the source itself. */
    const Pull *pull = need->is_lasting ? live_pull(store, hold) : NULL;
    return pull != NULL && hold_uri_digest(need->checkpoint->origin, pull->source_uri) == need->uri_digest;
}

/* The log coordinator has gone by an old description, which proves less than the stream does. */
static bool can_serve(const Store *store, const Hold *hold, const Pb__Holding *holding,
                      const Pb__Need *need) {
    const Pb__Mark *checkpoint = need->checkpoint;
    if (!holding_fits(holding, need) || checkpoint->skip_gtids[0] != '\0')
        return false;
    /* Resolved-ts trails PD's clock, so one that has just been created waits for it here. */
    if (need->is_lasting)
        return mark_is_tso(checkpoint) && is_admitted(store, hold, need);
    bool is_own = holding_is_own(holding, need) && hold_serves(hold, checkpoint);
    return checkpoint->ts < holding->resolved_ts &&
           (is_own || stream_continues(hold_stream(hold), checkpoint));
}

/* A hold on the stream that is best for the need, or NULL. */
static const Hold *choose_hold(const Store *store, const Pb__Need *need, Pb__Holding *best) {
    const Hold *choice = NULL;
    for (size_t i = 0; i < LEDGER_FEEDS_MAX; i++) {
        Pb__Holding holding;
        if (!holding_of(store, &store->subscriptions[i], &holding))
            continue;
        const Hold *hold = subscription_hold(store, &store->subscriptions[i]);
        if (can_serve(store, hold, &holding, need) &&
            holding_is_better(&holding, choice == NULL ? NULL : best, need)) {
            choice = hold;
            *best = holding;
        }
    }
    return choice;
}

static Guest *admit(Store *store, const Pb__Control *control, Stream *stream, const Pb__Need *need) {
    g_autofree char *name = g_strdup_printf("guest %" PRIu64, control->guest);
    Hold *left_over = event_store_find_hold(store->events, name);
    if (left_over != NULL)
        hold_release(left_over);
    Guest *guest = g_new(Guest, 1);
    *guest = (Guest){.id = control->guest,
                     .feed = control->feed,
                     .hold = hold_new_on(stream, name, need->checkpoint),
                     .is_lasting = need->is_lasting,
                     .until_ts = UINT64_MAX};
    g_ptr_array_add(store->guests, guest);
    return guest;
}

static void on_visit(Store *store, const Pb__Control *control) {
    const Pb__Need *need = control->reuse->visit->need;
    Pb__Holding holding;
    const Hold *hold = need == NULL ? NULL : choose_hold(store, need, &holding);
    if (hold == NULL) {
        send_about(store, control->guest,
                   REUSE_TALK(control->feed, 0, END, end, "it has nothing after the checkpoint"));
        return;
    }
    const Guest *guest = admit(store, control, hold_stream(hold), need);
    Pb__Welcome welcome = PB__WELCOME__INIT;
    welcome.resolved = (Pb__Mark *)stream_resolved(hold_stream(hold));
    welcome.is_admitted = is_admitted(store, hold, need);
    welcome.is_moving = holding.is_moving;
    send_about(store, guest->id, REUSE_TALK(guest->feed, 0, WELCOME, welcome, &welcome));
}

/* Without this store's troubles with the source, which are not the guest's. */
static void announce(const Store *store, Guest *guest) {
    const Stream *stream = hold_stream(guest->hold);
    Pb__Mark resolved = *stream_resolved(stream);
    resolved.origin = hold_origin(guest->hold);
    resolved.ts = MIN(resolved.ts, guest->until_ts);
    g_auto(SpanList) spans = {0};
    if (resolved.ts > guest->announced_ts) {
        stream_list_spans(stream, guest->announced_ts, &spans);
        guest->announced_ts = resolved.ts;
    }
    Pb__Advance advance = PB__ADVANCE__INIT;
    advance.epoch = guest->epoch;
    advance.seq = ++guest->seq;
    advance.resolved = &resolved;
    advance.spans = span_list_field(&spans, &advance.n_spans);
    for (size_t i = 0; i < advance.n_spans; i++)
        advance.spans[i]->ts = MIN(advance.spans[i]->ts, resolved.ts);
    send_about(store, guest->id, CONTROL(guest->feed, ADVANCE, advance, &advance));
}

static void on_subscribe(Store *store, Guest *guest, const Pb__Subscribe *request) {
    const Pb__Mark *checkpoint = request->checkpoint;
    if (!request->only_reuse || checkpoint == NULL || checkpoint->origin != hold_origin(guest->hold) ||
        checkpoint->ts < hold_ts(guest->hold)) {
        send_away(store, guest, "it keeps nothing for that subscription");
        return;
    }
    hold_move(guest->hold, checkpoint->ts);
    guest->epoch = request->epoch;
    guest->seq = 0;
    guest->announced_ts = checkpoint->ts;
    announce(store, guest);
}

static void on_talk(Store *store, Guest *guest, const Pb__ReuseTalk *talk) {
    if (talk->message_case != PB__REUSE_TALK__MESSAGE_RELAY) {
        forget(store, guest);
        return;
    }
    guest->epoch = 0;
    guest->until_ts = talk->relay->own_floor_ts != 0 ? talk->relay->own_floor_ts : UINT64_MAX;
}

void guests_on_message(Store *store, const Pb__Control *control) {
    Guest *guest = find_guest(store, control->guest);
    bool is_talk = control->message_case == PB__CONTROL__MESSAGE_REUSE;
    if (guest == NULL) {
        if (is_talk && control->reuse->message_case == PB__REUSE_TALK__MESSAGE_VISIT)
            on_visit(store, control);
    } else if (is_talk) {
        on_talk(store, guest, control->reuse);
    } else if (control->message_case == PB__CONTROL__MESSAGE_SUBSCRIBE) {
        on_subscribe(store, guest, control->subscribe);
    } else if (control->message_case == PB__CONTROL__MESSAGE_CHECKPOINT) {
        hold_move(guest->hold, MAX(control->checkpoint->ts, hold_ts(guest->hold)));
    }
}

void guests_on_new_broker(Store *store) {
    while (store->guests->len > 0)
        forget(store, guest_at(store, 0));
}

static bool waits_in_vain(const Store *store, const Guest *guest) {
    return guest->is_lasting && hold_ts(guest->hold) >= stream_resolved(hold_stream(guest->hold))->ts &&
           live_pull(store, guest->hold) == NULL;
}

void guests_on_tick(Store *store) {
    for (guint i = store->guests->len; i > 0; i--) {
        Guest *guest = guest_at(store, i - 1);
        if (waits_in_vain(store, guest))
            send_away(store, guest, "it no longer reads the source");
        else if (guest->epoch != 0)
            announce(store, guest);
    }
}

Stream *guests_stream(const Store *store, uint64_t id) {
    const Guest *guest = find_guest(store, id);
    return guest == NULL ? NULL : hold_stream(guest->hold);
}

Hold *guest_hold(const Store *store, guint index) {
    return guest_at(store, index)->hold;
}

bool guests_have_hold(const Store *store, const Hold *hold) {
    return guest_with_hold(store, hold) != NULL;
}

bool guests_give_up_hold(Store *store, const Hold *hold) {
    Guest *guest = guest_with_hold(store, hold);
    if (guest == NULL)
        return false;
    send_away(store, guest, "its store has reached --disk-cap");
    return true;
}
