#include "appliance/store/own_stream.h"

#include "appliance/store/pulls.h"
#include "appliance/store/reuse.h"
#include "appliance/store/subscriptions.h"
#include "proto/scope.h"

/* What it has read may be gone from the source by now, so it is worth keeping. */
static bool adjoins(const Hold *hold, const Pb__Subscribe *request, const Pb__Mark *start) {
    const Stream *stream = hold_stream(hold);
    const Pb__Mark *resolved = stream_resolved(stream);
    bool same_numbering = g_str_equal(resolved->server, start->server) && resolved->ts_base == start->ts_base;
    return same_numbering && hold_origin(hold) == start->origin && hold_admits(hold, request->source_uri) &&
           scope_contains(stream_scope(stream), request->scope) && request->checkpoint->ts < resolved->ts &&
           stream_floor_ts(stream) <= start->ts;
}

static Hold *hold_anew(Store *store, const char *name, const Pb__Subscribe *request, const Pb__Mark *start) {
    Hold *left_over = event_store_find_hold(store->events, name);
    if (left_over != NULL)
        hold_release(left_over);
    Hold *hold = reuse_begin_stream(store, name, start, request->scope);
    hold_admit(hold, request->source_uri); /* Its stream has only rows that this URI has read. */
    return hold;
}

void own_stream_begin(Store *store, Subscription *subscription, const Pb__Subscribe *request,
                      const Pb__Mark *start) {
    Pb__Mark own_start = *start;
    own_start.origin = request->checkpoint->origin;
    Hold *hold = subscription_hold(store, subscription);
    if (hold == NULL || !adjoins(hold, request, &own_start)) {
        subscription_leave(store, subscription);
        subscription->route = 0;
        hold = hold_anew(store, request->changefeed_id, request, &own_start);
    }
    subscription->hold = hold;
    subscription->is_heard = false;
    message_replace(&subscription->request, request);
    if (subscription->pull == NULL)
        pulls_attach(store, subscription);
}

bool own_stream_is_accepted(const Subscription *subscription) {
    return subscription->pull->is_connected && !subscription->is_on_trial;
}

Subscription *filler_start(Store *store, const Subscription *subscription, const Pb__Subscribe *request) {
    g_autofree char *name = g_strconcat(subscription->changefeed_id, " filler", NULL);
    Subscription *filler = g_new(Subscription, 1);
    *filler = (Subscription){.index = subscription->index,
                             .request = message_copy(request),
                             .hold = hold_anew(store, name, request, request->checkpoint)};
    pulls_attach(store, filler);
    return filler;
}

void filler_end(Store *store, Subscription *filler) {
    if (filler == NULL)
        return;
    pulls_detach(store, filler);
    hold_release(filler->hold);
    message_free(filler->request);
    g_free(filler);
}
