/* What the legs of a changefeed add up to. */
#pragma once

#include "appliance/coordinator/changefeeds.h"

/* Renews the state, status and counts of a changefeed that has legs. The state is the worst of theirs, the
 * error names its source, and the time that the sink has reached is the earliest. */
void leg_summary_renew(Changefeed *whole);
