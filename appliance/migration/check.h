/* Looks for what would stop or spoil a migration, before it does. It changes nothing. */
#pragma once

#include "appliance/migration/endpoints.h"
#include "appliance/migration/findings.h"

typedef enum {
    CHECK_IN_FULL,
    /* Spends little time, and leaves to the appliance what that reports or waits for itself. */
    CHECK_AT_START,
} CheckDepth;

/* `wants_copy` is what the mode asks for; a stored checkpoint wins over it. */
Findings *check_migration(const Endpoints *endpoints, bool wants_copy, CheckDepth depth);
/* What shows only across a changefeed's sources and shards. `legs` holds Endpoints. A source that does not
 * answer is left out: check_migration reports it. */
Findings *check_shards(const GPtrArray *legs, CheckDepth depth);
