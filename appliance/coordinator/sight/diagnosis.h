/* Why a changefeed lags. Pure. Resolved lag arises before the store; what the checkpoint lags beyond that
 * arises after it. */
#pragma once

#include "appliance/coordinator/sight/finding.h"
#include "appliance/coordinator/sight/readings.h"

enum {
    LAG_LIMIT_MS = 3000,     /* Less is healthy. MariaDB logs only the second of a commit. */
    SILENCE_LIMIT_MS = 2000, /* Loops and heartbeats come several times a second. */
};

Finding *diagnose(const ApplianceReading *appliance, const FeedReading *feed);
