/* The causes that lie in a cluster. */
#include "appliance/coordinator/sight/causes.h"

static Finding *explain(const FeedStanding *standing) {
    switch (standing->kind) {
    case STANDING_NO_LEASE:
        return finding_advise(
            finding_new(FINDING_NO_LEASE, NULL,
                        "This appliance holds no lease in etcd, so it writes nothing."),
            "See that etcd is up and can be reached from here. Another appliance may have taken over.");
    case STANDING_UNPLACED:
        return finding_advise(finding_new(FINDING_UNPLACED, NULL, "No appliance runs it at the moment."),
                              "Wait a moment. If it lasts, see that one is elected: ringfeed capture list.");
    case STANDING_MOVING:
        return finding_advise(
            finding_new(FINDING_MOVING, NULL, "It is being handed to the appliance at %s.",
                        standing->appliance),
            "Wait. If it lasts, look in the target's process list for a write or a DDL that is under way.");
    default:
        return finding_advise(
            finding_new(FINDING_UNREACHABLE, NULL, "Its appliance, at %s, does not answer this one.",
                        standing->appliance),
            "If that one is down, another takes over when its lease ends. Else see that its --peer-addr can "
            "be reached from here.");
    }
}

Finding *find_bad_standing(const FeedStanding *standing) {
    if (standing->kind == STANDING_HERE)
        return NULL;
    return finding_quote_error(explain(standing), standing->trouble == NULL ? "" : standing->trouble);
}
