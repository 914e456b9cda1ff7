/* The collector's part in a cluster: it knows the members, and hands what comes over a link to the run that
 * the link serves. A deputy dials its maintainer, and each link ends with either's run. */
#pragma once

#include "appliance/collector/feed.h"
#include "appliance/peers/peers.h"

/* Gives the run at a place, or NULL, and sees to it that the place gets a turn. */
typedef Feed *(*FeedFinder)(void *owner, uint32_t index);

/* NULL if the appliance is in no cluster. */
Crew *crew_new(Process *process, FeedFinder find_feed, void *owner);

/* These three take NULL. */
void crew_on_turn(Crew *crew);
void crew_on_members(Crew *crew, const Pb__Members *members);
/* `definition` is what has been ordered at that place; NULL if the changefeed is gone. */
void crew_on_order(Crew *crew, uint32_t index, const Pb__Changefeed *definition);

const char *crew_own_id(const Crew *crew);
/* NULL unless it is a member now. */
const Pb__Member *crew_member(const Crew *crew, const char *id);
/* Appliances' ids, by the names of the tables that an operator has put there. They outlast a run. */
GHashTable *crew_pins(Crew *crew, const Feed *feed);

PeerLink *crew_dial(Crew *crew, Feed *feed, const Pb__Member *member);
