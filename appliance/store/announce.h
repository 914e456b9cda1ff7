/* Tells the subscribers how far their streams have come. */
#pragma once

#include "appliance/store/state.h"

/* Sends an Advance to the subscribers of each pull that has news or has been silent for long. */
void announce_due(Store *store);
/* Announces at once, if it may, and sends along the chunks that are all that the stream has after `after_ts`.
 */
void announce_with_chunks(Store *store, Pull *pull, Slice chunks, uint64_t after_ts);
