/* Frees the span, the dispatcher and the progress row of a dropped table, once the checkpoint has passed it.
 */
#pragma once

#include "appliance/collector/feed.h"

/* The DDL has run. `tables` are all that it touched, by folded name. */
void retirement_note_ddl(Feed *feed, const Barrier *barrier, const GPtrArray *tables);
void retirement_note_dropped(Feed *feed, Span *span, uint64_t ts);
void retirement_on_tick(Feed *feed);
