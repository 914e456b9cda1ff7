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
           hold_ts(hold) <= start->ts;
}

void own_stream_begin(Store *store, Subscription *subscription, const Pb__Subscribe *request,
                      const Pb__Mark *start) {
    Pb__Mark own_start = *start;
    own_start.origin = request->checkpoint->origin;
    Hold *hold = subscription_hold(store, subscription);
    if (hold == NULL || !adjoins(hold, request, &own_start)) {
        subscription_leave(store, subscription);
        if (hold != NULL)
            hold_release(hold);
        subscription->route = 0;
        hold = reuse_begin_stream(store, request->changefeed_id, &own_start, request->scope);
        hold_admit(hold, request->source_uri); /* Its stream has only rows that this URI has read. */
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

void own_stream_announce(Subscription *subscription, const Pb__Subscribe *request, const Pb__Advance *lent) {
    subscription_start_epoch(subscription, request);
    subscription->lent = message_copy(lent);
    subscription->pull->has_news = true;
}
