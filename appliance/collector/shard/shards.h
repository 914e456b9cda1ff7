/* Merges tables, for the rest of the collector. A shard's DDL leaves the barriers as soon as its turn has
 * come among them, and waits in a queue of that shard's. So an open lock holds up that shard and the
 * checkpoint, and nothing else.
 *
 * With several sources, a table that only one of them has stays an ordinary table, which that source owns. It
 * hands the table over when a second source brings the name.
 *
 * All of these may be called for a changefeed that merges nothing. */
#pragma once

#include "appliance/collector/feed.h"

void shards_init(Feed *feed);
void shards_clear(Feed *feed);

/* Before it flows: puts the source's tables into their groups, and learns which are shards. It ends by
 * calling `then`, or `survey` if it needs to be called again with what the source has. */
void shards_load(Feed *feed, const Pb__Schema *surveyed, void (*survey)(Feed *), void (*then)(Feed *));
/* Once it has a checkpoint and its spans. */
void shards_restore(Feed *feed);

bool feed_has_peers(const Feed *feed);
/* Whether a table that goes to `target` is a shard. */
bool shards_share(const Feed *feed, const char *target);

/* Keeps a DDL on a database from taking other sources' tables with it. */
void shards_fit_plan(const Feed *feed, DdlPlan *plan);
/* Whether the DDL may have taken shards away, which the sink's record of it does not cover. */
bool shards_need_done_ddl(const Feed *feed, const Pb__Ddl *ddl);
/* For a barrier that no earlier one blocks. Returns false if it is to run as any other. Otherwise it is gone,
 * or asleep. */
bool shards_take_barrier(Feed *feed, Barrier *barrier);
/* A shard belongs into another group, which takes a new run. */
void shards_regroup(Feed *feed);
/* An ordinary DDL has run. */
void shards_note_ddl(Feed *feed, const Barrier *barrier);

/* The first DDL of a shard that its rows must wait for, or POSITION_MAX. */
Position shards_gate(const Dispatcher *dispatcher);
/* The first of any shard. */
Position shards_first_position(const Feed *feed);

/* How a source stands to the place where it is to stop, from the least busy up. */
typedef enum {
    PACE_ENDED,
    PACE_STALLED, /* All that is left waits for other shards. */
    PACE_WORKING,
} Pace;

Pace shards_pace(const Feed *feed);
/* At each tick, once it is known where it stops. Ends a run that waits for shards that cannot come any more.
 */
void shards_note_peers(Feed *feed, Pace busiest);
/* Whether the other sources need nothing more from this one, so that it may finish. */
bool shards_may_finish(Feed *feed);

/* Replaces the status's shard_locks. */
void shards_report(const Feed *feed, Pb__Status *status);

void shards_on_turn(Feed *feed);
