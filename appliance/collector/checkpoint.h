/* Works out how far everything is applied, saves that, and ends a changefeed that has come to its end. */
#pragma once

#include "appliance/collector/feed.h"

/* Brings feed->applied_ts up to date, and returns the newest mark that it covers. */
const Pb__Mark *checkpoint_update(Feed *feed);

/* For a deputy, whose maintainer has saved `saved_ts`: lets the store drop what neither needs any more. */
void checkpoint_follow(Feed *feed, uint64_t saved_ts);

void checkpoint_on_tick(Feed *feed);
void checkpoint_on_turn(Feed *feed);
