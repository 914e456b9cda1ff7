/* A look at a flowing changefeed, for the metrics and the diagnosis. It changes nothing, and its work
 * follows the active tables, not all of them. */
#pragma once

#include "appliance/collector/feed.h"

/* The caller frees it with message_free. */
Pb__Insight *insight_of(const Feed *feed);

Pb__TableState insight_table_state(const Span *span);
Pb__SlowestTable__Wait insight_wait_of(const Dispatcher *dispatcher);
/* When the source committed the first row that it holds; 0 if it holds none. */
int64_t insight_oldest_row_us(const Dispatcher *dispatcher);
unsigned insight_busy_workers(const Feed *feed);
/* Of the jobs under way. */
uint64_t insight_longest_job_ms(const Pool *pool);
