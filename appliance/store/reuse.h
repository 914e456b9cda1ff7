/* Serving a changefeed from a stream that has more tables than it wants, until one with just its own has
 * caught up. That pending stream has a stand-in for its only subscriber, which nothing is announced to. */
#pragma once

#include "appliance/store/state.h"

/* A hold on a stream that can serve the request as it is, or else on a new one. NULL if the request is kept
 * for later: a stream is about to reach its checkpoint, or it allows no new one, which the collector is told.
 */
Hold *reuse_take_hold(Store *store, Subscription *subscription, const Pb__Subscribe *request);
/* Tries those requests again. Call it as soon as a stream has moved, before its holds can follow. */
void reuse_serve_waiting(Store *store);
void reuse_forget_unserved(Subscription *subscription);
/* Once the subscription is on a pull: starts or ends its pending stream. */
void reuse_settle(Store *store, Subscription *subscription);
void reuse_end_pending(Store *store, Subscription *subscription);
/* For a pull with a stand-in: hands it the changefeed if it has caught up. */
void reuse_on_mark(Store *store, Pull *pending);
bool reuse_needs_hold(const Store *store, const Hold *hold);
/* A hold on a new stream. The name must have none yet. */
Hold *reuse_begin_stream(Store *store, const char *name, const Pb__Mark *start, const Pb__Scope *scope);
void reuse_set_state(const Store *store, Subscription *subscription, ReuseState state);

static inline bool pull_is_pending(const Pull *pull) {
    return pull_subscriber(pull, 0)->stands_in_for != NULL;
}
