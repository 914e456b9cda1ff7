/* Changefeeds of other appliances that read this one's store. Each has a link and a Feed of its own, so one
 * that stops reading holds up nobody. */
#pragma once

#include "appliance/broker/state.h"

void hosting_on_guest_message(Broker *broker, PeerLink *link, const Pb__Control *control);
/* Takes any link. */
void hosting_on_closed(Broker *broker, PeerLink *link);
/* For all with Control.guest set. */
void hosting_on_store_message(Broker *broker, const Pb__Control *control, Slice body);
void hosting_on_new_store(Broker *broker);
void hosting_on_tick(Broker *broker);
