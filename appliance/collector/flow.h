/* The talk with the broker and memctl: the subscription, each dispatcher's flow, credit, and releases. */
#pragma once

#include "appliance/collector/feed.h"

void flow_subscribe(Feed *feed);
void flow_on_advance(Feed *feed, const Pb__Advance *advance);
void flow_on_event(Feed *feed, const Pb__Event *event, Slice rows);
void flow_on_release(Feed *feed, const Pb__Paths *release);
/* Asks again for whatever has gone unanswered, and tells memctl which paths block. */
void flow_on_tick(Feed *feed);

/* The store has rows for it up to this ts. Call it before resolved-ts moves. */
void flow_note_rows(Dispatcher *dispatcher, uint64_t newest_ts);
/* Opens the flow if rows are wanted, and gives credit for those that have gone. */
void flow_tend(Dispatcher *dispatcher);
void flow_close(Dispatcher *dispatcher);
/* With the flow closed: drops the rows that the sink does not have. They will be asked for again. */
void flow_drop_waiting(Dispatcher *dispatcher);
/* Frees all of a blocking path that can be freed. */
void flow_release(Dispatcher *dispatcher);

/* Checks the rows, so that later readers need not. Leaves *last alone if there are none. */
bool flow_find_last_row(const Pb__Event *event, Slice rows, Position *last);
/* Whether a flow that wants rows has waited too long for the broker. */
bool flow_has_gone_silent(FlowState state, int64_t silent_ms);
