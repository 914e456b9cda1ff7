/* This store's stream for a changefeed that another appliance serves. It begins where the host's stands, so
 * the backlog is not read twice, and may be gone from the source. */
#pragma once

#include "appliance/store/state.h"

/* Starts to read the source at `start`, unless a stream from an earlier visit begins no later. Announces
 * nothing. */
void own_stream_begin(Store *store, Subscription *subscription, const Pb__Subscribe *request,
                      const Pb__Mark *start);
/* Whether the source has let the changefeed's URI read that stream. */
bool own_stream_is_accepted(const Subscription *subscription);

/* Answers the request, although its checkpoint is below the stream. `lent` is the host's first Advance, which
 * tells the spans that have rows in between. */
void own_stream_announce(Subscription *subscription, const Pb__Subscribe *request, const Pb__Advance *lent);

/* Whether its pull has met more than a passing fault. */
static inline bool subscription_has_failed(const Subscription *subscription) {
    const Pb__Problem *problem = subscription->pull->problem;
    return problem != NULL && problem->code != RF_ERROR_PASSING;
}
