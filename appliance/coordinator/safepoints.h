/* Keeps a service safepoint at the checkpoint of each changefeed of a TiDB cluster, so that GC leaves it what
 * it has yet to read. PD is called on threads. Only for the loop's thread. */
#pragma once

#include "appliance/coordinator/changefeeds.h"

typedef struct Safepoints Safepoints;

Safepoints *safepoints_new(Process *process, const Changefeeds *changefeeds);
void safepoints_on_tick(Safepoints *safepoints);
/* Before the appliance ends: sends the last checkpoints, and waits a moment for PD to take them. */
void safepoints_flush(Safepoints *safepoints);
