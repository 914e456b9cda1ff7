/* Works out how far everything is applied, saves that, and ends a changefeed that has come to its end. */
#pragma once

#include "appliance/collector/feed.h"

/* Brings feed->applied_ts up to date, and returns the newest mark that it covers. */
const Pb__Mark *checkpoint_update(Feed *feed);

void checkpoint_on_tick(Feed *feed);
void checkpoint_on_turn(Feed *feed);
