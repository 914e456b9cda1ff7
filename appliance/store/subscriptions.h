/* Which changefeeds exist, which of them are subscribed, and which have holds. */
#pragma once

#include "appliance/store/state.h"

void subscriptions_on_roster(Store *store, const Pb__Roster *roster);
void subscription_on_subscribe(Store *store, Subscription *subscription, const Pb__Subscribe *request);
void subscription_on_checkpoint(Store *store, const Subscription *subscription, uint64_t ts);
/* From this store, for a changefeed that has its place. */
void subscription_serve(Store *store, Subscription *subscription, const Pb__Subscribe *request);
/* Its next Advance is the first for that request. */
void subscription_start_epoch(Subscription *subscription, const Pb__Subscribe *request);
/* Takes it off its pull. It keeps its hold. */
void subscription_leave(Store *store, Subscription *subscription);
/* Has the collector subscribe again, if that epoch is still its own. */
void subscription_say_lost(Store *store, const Subscription *subscription, uint64_t epoch);
/* Answers the request with the problem, and no rows. */
void subscription_say_problem(Store *store, const Subscription *subscription, const Pb__Subscribe *request,
                              const Pb__Problem *problem);
/* Whether its hold has all that the request asks for, up to the stream's resolved-ts. */
bool subscription_can_serve(const Store *store, const Subscription *subscription,
                            const Pb__Subscribe *request);

/* NULL if it has none. */
Hold *subscription_hold(const Store *store, const Subscription *subscription);
/* NULL until the Roster or a Subscribe has named that changefeed. */
Subscription *subscription_of_hold(Store *store, const Hold *hold);
/* If its changefeed is subscribed, it is asked to subscribe again, and then reads the source anew. */
void subscriptions_take_hold(Store *store, Hold *hold);
