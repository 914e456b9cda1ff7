/* Having a changefeed served from another appliance's store, until this one has caught up.
 *
 *   asking ─► calling ─► on trial ─► flowing ─► served from here
 *      │         │                      │
 *      └────┬────┘                      ▼
 *           ▼                        broken ─► asking, a few times
 *     served from here
 *
 * Every Subscribe comes here, and either this store answers it or the broker is told to relay it. So a change
 * of server is always a new epoch, which the collector is asked for as after any lost subscription. */
#pragma once

#include "appliance/store/state.h"

/* False if this store is to serve it. */
bool visit_take_request(Store *store, Subscription *subscription, const Pb__Subscribe *request);
void visit_on_talk(Store *store, Subscription *subscription, const Pb__ReuseTalk *talk);
void visit_on_checkpoint(Store *store, Visit *visit, uint64_t ts);
/* Ends its visit, if it has one, and has the collector subscribe again. */
void visit_cancel(Store *store, Subscription *subscription);
/* Takes NULL. */
bool visit_flows(const Visit *visit);

void visits_on_turn(Store *store);
void visits_on_new_broker(Store *store);
/* Before the problem is announced: what the source no longer has may still be in another store. */
void visits_on_problem(Store *store, const Pull *pull);

bool visits_have_hold(const Store *store, const Hold *hold);
/* If it is a filler's, ends that filler. */
bool visits_give_up_hold(Store *store, const Hold *hold);
