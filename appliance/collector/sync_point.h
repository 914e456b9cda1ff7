/* Sync points: the changefeed applies everything up to one position and nothing after it, records that in the
 * sink, and waits there if someone wants to look. */
#pragma once

#include "appliance/collector/feed.h"

void sync_point_on_request(Feed *feed, const Pb__SyncPoint *request);
/* For a request that comes while the changefeed is not flowing. */
void sync_point_refuse(Process *process, uint32_t index, const Pb__SyncPoint *request, const char *why);
void sync_point_on_tick(Feed *feed);
void sync_point_on_turn(Feed *feed);
