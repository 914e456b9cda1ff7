#include "appliance/collector/lease_guard.h"

#include "appliance/runtime/faults.h"
#include "appliance/runtime/lease.h"

static bool is_held(const void *process) {
    return lease_is_held(process) || faults_ignore_lease();
}

SinkLease lease_guard_for_sink(const Process *process) {
    if (process_settings(process)->cluster == NULL)
        return (SinkLease){0};
    return (SinkLease){.is_held = is_held, .holder = process};
}

bool lease_guard_check(const Process *process, GError **error) {
    return sink_lease_check(lease_guard_for_sink(process), error);
}
