/* The thread that takes, renews and ends the lease. It alone writes the lease's cells in the ledger. */
#pragma once

#include "appliance/coordinator/cluster/membership/shared.h"

void keeper_start(Shared *shared);
