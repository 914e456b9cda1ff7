/* Without its lease, an appliance of a cluster starts no run and no job, and ends the runs that it has. */
#pragma once

#include "appliance/runtime/process.h"
#include "sinks/sink.h"

/* For Sink.lease. */
SinkLease lease_guard_for_sink(const Process *process);
/* Fails with RF_ERROR_PASSING if the appliance may not write. Safe on any thread. */
bool lease_guard_check(const Process *process, GError **error);
