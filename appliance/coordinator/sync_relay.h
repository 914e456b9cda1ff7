/* POST /local/sync_point: passes a step of a sync point to the collector, and its answer back. */
#pragma once

#include "appliance/coordinator/api.h"
#include "appliance/coordinator/changefeeds.h"

typedef struct SyncRelay SyncRelay;

SyncRelay *sync_relay_start(Api *api, Process *process, const Changefeeds *changefeeds);
void sync_relay_on_answer(SyncRelay *relay, const Pb__SyncPoint *answer);
/* Refuses the requests that have waited too long at that time. */
void sync_relay_expire(SyncRelay *relay, int64_t now_ms);
