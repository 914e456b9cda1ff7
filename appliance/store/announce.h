/* Tells the subscribers how far their streams have come. */
#pragma once

#include "appliance/store/state.h"

/* Sends an Advance to the subscribers of each pull that has news or has been silent for long. */
void announce_due(Store *store);
