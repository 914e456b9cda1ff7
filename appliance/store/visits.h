/* Having a changefeed served from another appliance's store, until this one has caught up.
 *
 *   asking ─► calling ─► on trial ─► flowing ─► sharing ─► served from here
 *
 * While it flows, the host serves all of it. Once this store is level with the host, the two share it: the
 * host keeps only the dispatchers that are below this store's stream, so a table with a backlog holds up no
 * other. If no host is found, or one fails and no other is found, the source is read from the checkpoint.
 *
 * Every Subscribe comes here, and this store says who answers it. So it brings about a change by having the
 * collector subscribe again, as after any lost subscription. */
#pragma once

#include "appliance/store/state.h"

/* False if this store is to serve it. */
bool visit_take_request(Store *store, Subscription *subscription, const Pb__Subscribe *request);
void visit_on_talk(Store *store, Subscription *subscription, const Pb__ReuseTalk *talk);
/* The host's first, which the broker passes on while the two share the changefeed. */
void visit_on_advance(Subscription *subscription, const Pb__Advance *advance);
void visit_on_checkpoint(Visit *visit, uint64_t ts);
/* Ends its visit, if it has one, and has the collector subscribe again. */
void visit_cancel(Store *store, Subscription *subscription);
/* Takes NULL. */
bool visit_flows(const Visit *visit);

void visits_on_turn(Store *store);
void visits_on_new_broker(Store *store);
/* Before the problem is announced: what the source no longer has may still be in another store. */
void visits_on_problem(Store *store, const Pull *pull);
