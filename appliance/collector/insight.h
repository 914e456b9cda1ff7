/* A look at a flowing changefeed, for the metrics and the diagnosis. It changes nothing that rows depend on,
 * and its work follows the active tables, not all of them. */
#pragma once

#include "appliance/collector/feed.h"

/* The caller frees it with message_free. */
Pb__Insight *insight_of(const Feed *feed);

/* The span has rows to apply or to copy, so it counts as one of the changefeed's tables. */
void insight_count_table(Feed *feed, Span *span);
/* The barrier has run: tables that it dropped or renamed count no longer. */
void insight_pass_barrier(Feed *feed, const Barrier *barrier);
