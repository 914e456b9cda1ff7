/* POST /local/sync_point: passes a step of a sync point to the collector, and its answer back. */
#pragma once

#include "appliance/coordinator/changefeeds.h"
#include "appliance/coordinator/relay.h"

typedef struct SyncRelay SyncRelay;

SyncRelay *sync_relay_start(Api *api, Process *process, const Changefeeds *changefeeds, Relay *waiting);
void sync_relay_on_answer(SyncRelay *relay, const Pb__SyncPoint *answer);
