/* The dispatchers that serve the spans, and how far each has come. */
#pragma once

#include "appliance/collector/spans.h"

void groups_init(Feed *feed);
void groups_clear(Feed *feed);

/* Frees the span and its dispatcher, which is idle and has no other. */
void span_retire(Feed *feed, Span *span);

/* Gives the span a dispatcher if it has none. All its rows up to `applied` are applied. */
Dispatcher *span_attach(Feed *feed, Span *span, Position applied);
bool span_is_misgrouped(const Feed *feed, const Span *span);
/* Gives a key range a dispatcher, which waits for its table's barriers but is in no group. */
Dispatcher *range_attach(Feed *feed, Span *range, const Span *table, Position applied);
/* For a deputy: gives the spans, which have none, a dispatcher that is filed under no key. */
Dispatcher *group_attach(Feed *feed, const GPtrArray *spans, Position applied);
/* It no longer waits for a worker. */
void dispatcher_leave_queue(Dispatcher *dispatcher);
/* It is not writing. Its spans stay. */
void dispatcher_remove(Feed *feed, Dispatcher *dispatcher);
/* After a DDL: puts the spans of these folded names, whose dispatchers are idle, into their new groups. */
void groups_reform(Feed *feed, const GPtrArray *tables);
/* The dispatcher that has, or would have, the table with this folded name; NULL if there is none yet. */
Dispatcher *group_of(const Feed *feed, const char *table);

/* Copies `from`, which may share its cursor. */
void progress_set(Progress *progress, const Progress *from);

/* Has the dispatcher looked at before the turn ends. Call it after any change. */
void dispatcher_touch(Dispatcher *dispatcher);
void groups_touch_active(Feed *feed);
bool dispatcher_is_caught_up(const Dispatcher *dispatcher);
/* Whether its spans' progress is what the sink has committed. */
bool dispatcher_is_between_writes(const Dispatcher *dispatcher);
/* Every row up to here is in the path or applied. */
Position dispatcher_received(const Dispatcher *dispatcher);
/* Every row up to here is committed. */
Position dispatcher_applied(const Dispatcher *dispatcher);
/* The first DDL that it must wait for, or POSITION_MAX. */
Position dispatcher_barrier_gate(const Dispatcher *dispatcher);
/* The last position that it may apply now. */
Position dispatcher_gate(const Dispatcher *dispatcher);
/* Whether a DDL at that position need not wait for it. */
bool dispatcher_has_come_up(const Dispatcher *dispatcher, Position barrier);
/* Whether it waits for something other than the broker or a free worker. */
bool dispatcher_is_blocking(const Dispatcher *dispatcher);
bool dispatcher_waits_for_horizon(const Dispatcher *dispatcher);
/* Call after its path has changed from `bytes_before`. */
void dispatcher_account(Dispatcher *dispatcher, uint64_t bytes_before);

/* All DDL up to here is known, and nothing holds the changefeed before it. */
Position feed_horizon(const Feed *feed);
void feed_horizon_moved(Feed *feed);
