/* A maintainer spreads its groups over its deputies. It keeps a dispatcher for each, and alone runs DDL.
 *
 * To the rest of the collector, a group that is away is one long write: its dispatcher has no flow and no
 * rows, counts as writing, and has received what the deputy has committed. The deputy knows of no DDL. It is
 * given a limit for each group, which is that dispatcher's gate at some moment, so it applies nothing that
 * the maintainer's own workers could not have been handed. A group that has come up to a DDL is called back,
 * and so all that a DDL does to groups happens at home. Whenever no deputy has a group, the maintainer writes
 * it.
 *
 * Deputy dies with groups: the run ends, since only the sink knows how far they are. The next run's fence
 *                          shuts the deputy out. See also probation.h and stragglers.h.
 * Deputy dies without:     nothing happens.
 * Maintainer dies:         its links close, and the deputies stop.
 *
 * feed->spread is NULL unless it spreads. */
#pragma once

#include "appliance/collector/spread/talk.h"

/* For a changefeed that is about to flow. It does nothing unless that is to be spread. */
void spread_start(Feed *feed);
/* These take any feed. */
void spread_end(Feed *feed);
void spread_clear(Feed *feed);
void spread_on_tick(Feed *feed);
/* After all else that looks at dispatchers, and also while the run is stopping. */
void spread_on_turn(Feed *feed);
/* For a run that is stopping: whether no deputy writes any more. */
bool spread_has_halted(const Feed *feed);
/* Adds those of the deputies that hold groups to the maintainer's own. */
void spread_add_workers(const Feed *feed, Pb__Insight *insight);

/* `feed` is the run at the offer's place, or NULL. A refusal that is not passing holds for this order. */
bool spread_take_offer(Feed *feed, PeerLink *link, const Pb__SpreadOffer *offer, GError **refusal);
/* False if it makes no sense. */
bool spread_on_report(Feed *feed, PeerLink *link, const Pb__SpreadReport *report);
/* The link is about to be freed. */
void spread_on_parting(Feed *feed, PeerLink *link, const Parting *parting);

/* For a touched dispatcher of a feed that spreads. Returns whether it is away, and so needs nothing else. */
bool spread_look_at(Dispatcher *dispatcher);

/* These take any dispatcher. */
/* Something waits for it to be at home, so it is looked at even if it is idle. */
void spread_await(Dispatcher *dispatcher);
/* It has gained a span whose rows are applied up to there. */
void spread_note_gain(Dispatcher *dispatcher, Position applied);
/* It is at home, and about to be freed. */
void spread_forget(Dispatcher *dispatcher);
/* What its deputy last said of it; NULL unless it is away. */
const Pb__SpreadWait *spread_wait_of(const Dispatcher *dispatcher);
/* False, leaving *state alone, if it is at home and stays there. */
bool spread_state_of(const Dispatcher *dispatcher, Pb__TableState *state);

/* `feed` is the run at that place, or NULL. */
void spread_on_table_order(Process *process, uint32_t index, Feed *feed, const Pb__TableOrder *order);
