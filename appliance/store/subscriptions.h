/* Which changefeeds exist, which of them are subscribed, and which have holds. */
#pragma once

#include "appliance/store/state.h"

void subscriptions_on_roster(Store *store, const Pb__Roster *roster);
void subscription_on_subscribe(Store *store, Subscription *subscription, const Pb__Subscribe *request);
void subscription_on_checkpoint(Store *store, const Subscription *subscription, uint64_t ts);

/* NULL if it has none. */
Hold *subscription_hold(const Store *store, const Subscription *subscription);
/* NULL until the Roster or a Subscribe has named that changefeed. */
Subscription *subscription_of_hold(Store *store, const Hold *hold);
/* If its changefeed is subscribed, it is asked to subscribe again, and then reads the source anew. */
void subscriptions_take_hold(Store *store, Hold *hold);
