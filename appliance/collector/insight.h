/* A look at a flowing changefeed, for the metrics and the diagnosis. It changes nothing, and its work
 * follows the active tables, not all of them. */
#pragma once

#include "appliance/collector/feed.h"

/* The caller frees it with message_free. */
Pb__Insight *insight_of(const Feed *feed);
