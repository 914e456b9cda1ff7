/* Warming this store for a changefeed that another appliance serves. Nothing of it is announced until then.
 *
 * Its stream begins where the host's stands, so the backlog is not read twice, and may be gone from the
 * source. A filler reads the gap below that, from the checkpoint, and joins that stream as any other would.
 */
#pragma once

#include "appliance/store/state.h"

/* Starts to read the source at `start`, unless a stream from an earlier visit begins no later. */
void own_stream_begin(Store *store, Subscription *subscription, const Pb__Subscribe *request,
                      const Pb__Mark *start);
/* Whether the source has let the changefeed's URI read that stream. */
bool own_stream_is_accepted(const Subscription *subscription);

Subscription *filler_start(Store *store, const Subscription *subscription, const Pb__Subscribe *request);
/* Releases its hold too. Takes NULL. */
void filler_end(Store *store, Subscription *filler);

/* Whether its pull has met more than a passing fault. */
static inline bool subscription_has_failed(const Subscription *subscription) {
    const Pb__Problem *problem = subscription->pull->problem;
    return problem != NULL && problem->code != RF_ERROR_PASSING;
}
