#include "appliance/runtime/faults.h"

#include <glib.h>

void faults_init(Faults *faults) {
    const char *percent = g_getenv("RINGFEED_DROP_PERCENT");
    faults->drop_share = percent == NULL ? 0 : g_ascii_strtod(percent, NULL) / 100;
}

bool faults_drop_message(const Faults *faults, Role from, Role to) {
    bool on_event_link =
        (from == ROLE_BROKER && to == ROLE_COLLECTOR) || (from == ROLE_COLLECTOR && to == ROLE_BROKER);
    return faults->drop_share > 0 && on_event_link && g_random_double() < faults->drop_share;
}

bool faults_ignore_lease(void) {
    return g_getenv("RINGFEED_IGNORE_LEASE") != NULL;
}
