/* Passes a changefeed's messages between the collector and another appliance's broker, as the store orders.
 * The collector cannot tell. Each changefeed has a link of its own. */
#pragma once

#include "appliance/broker/state.h"

/* Sees every message of this appliance's roles about the changefeed. True if that is all it needs. */
bool relay_intercept(Broker *broker, Feed *feed, const Pb__Control *control);
/* False if the link is not to a host. */
bool relay_on_host_message(Broker *broker, PeerLink *link, const Pb__Control *control, Slice body);

/* Takes any link. */
void relays_on_closed(Broker *broker, const PeerLink *link, const char *why);
void relays_on_new_store(Broker *broker);
void relays_on_tick(Broker *broker);
