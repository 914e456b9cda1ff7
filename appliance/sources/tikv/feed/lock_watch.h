/* Looks for the locks behind a resolved-ts that stands still, and shows the oldest in the ledger.
 * It resolves them only if the source's URI asks for that. */
#pragma once

#include "appliance/sources/tikv/feed/subscription.h"

/* Does a bounded amount, and nothing if it has just run. */
void lock_watch_work(RegionFeed *feed);
void lock_watch_show(RegionLedger *cells, const Tikv__Lock *lock);
