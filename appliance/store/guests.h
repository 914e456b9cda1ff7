/* Serving changefeeds of other appliances. A guest has a hold and is on no pull, so it causes no reading of
 * the source. The broker numbers the guests, since their places in the ledger may be those of changefeeds
 * here.
 *
 * Broker dies: its links are gone, so all guests lose their holds.
 * Store dies:  the same; its successor releases the stored holds at the first Roster. */
#pragma once

#include "appliance/store/state.h"

/* For all with Control.guest set, but a Scan. */
void guests_on_message(Store *store, const Pb__Control *control);
void guests_on_new_broker(Store *store);
/* Announces to them. Doing it only here keeps them off the path of this appliance's own rows. */
void guests_on_tick(Store *store);

/* NULL if that guest has gone. */
Stream *guests_stream(const Store *store, uint64_t id);
/* `index` is below store->guests->len. */
Hold *guest_hold(const Store *store, guint index);
bool guests_have_hold(const Store *store, const Hold *hold);
/* If it is a guest's, sends that guest away for want of room on the disk. */
bool guests_give_up_hold(Store *store, const Hold *hold);
