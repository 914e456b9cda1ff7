/* Hands the dispatchers' rows to the sink's workers. */
#pragma once

#include "appliance/collector/feed.h"

/* Looks at the touched dispatchers, and starts as many writes as there are workers for. */
void apply_on_turn(Feed *feed);

/* For a write that failed: says where, and ends the feed unless it was a lock. Takes over `error`. */
void apply_failed(Dispatcher *dispatcher, const Window *window, GError *error);
