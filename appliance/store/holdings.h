/* What this store keeps, as the other appliances of its cluster are told. */
#pragma once

#include "appliance/store/state.h"

/* It borrows from the subscription and its stream. False if that changefeed has no hold. */
bool holding_of(const Store *store, const Subscription *subscription, Pb__Holding *holding);
/* Tells the log coordinator now and then. */
void holdings_on_tick(Store *store);
