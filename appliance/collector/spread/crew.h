/* The collector's part in a cluster: it knows the members, and hands what comes over a link to the run that
 * the link serves. A deputy dials its maintainer, and each link ends with either's run. */
#pragma once

#include "appliance/collector/feed.h"
#include "appliance/collector/spread/probation.h"
#include "appliance/peers/peers.h"

/* Gives the run at a place, or NULL, and sees to it that the place gets a turn. */
typedef Feed *(*FeedFinder)(void *owner, uint32_t index);

/* NULL if the appliance is in no cluster. */
Crew *crew_new(Process *process, FeedFinder find_feed, void *owner);

/* These four take NULL. */
void crew_on_turn(Crew *crew);
void crew_on_members(Crew *crew, const Pb__Members *members);
/* `definition` is what has been ordered at that place; NULL if the changefeed is gone. */
void crew_on_order(Crew *crew, uint32_t index, const Pb__Changefeed *definition);
/* False while a deputy may still write for an earlier run at that place. See stragglers.h. */
bool crew_is_clear(Crew *crew, uint32_t index);

const char *crew_own_id(const Crew *crew);
/* NULL unless it is a member now. */
const Pb__Member *crew_member(const Crew *crew, const char *id);
/* Never NULL. It outlasts the run, for as long as this appliance is the maintainer. */
Probation *crew_probation(Crew *crew, const Feed *feed, const char *appliance);
/* The next run waits for the deputy at the other end. `link` is NULL if it has broken. */
void crew_add_straggler(Crew *crew, const Feed *feed, const PeerLink *link);

PeerLink *crew_dial(Crew *crew, Feed *feed, const Pb__Member *member);
