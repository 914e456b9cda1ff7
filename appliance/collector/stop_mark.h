/* The store announces a mark only now and then, so the one at a changefeed's target is asked of the puller.
 */
#pragma once

#include "appliance/collector/feed.h"

/* For a changefeed that has applied all up to its stop. True once the trail begins with the mark there, or
 * there is none to be had: the checkpoint then stays short of the target, which loses nothing. */
bool stop_mark_is_settled(Feed *feed);
void stop_mark_on_located(Feed *feed, const Pb__Located *located);
void stop_mark_on_new_puller(Feed *feed);
