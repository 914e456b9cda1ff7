/* Fits subscriptions to the cluster's regions, and starts their scans a few at a time for each store. */
#pragma once

#include "appliance/sources/tikv/feed/subscription.h"

/* Does a bounded share of what is due. */
bool placement_work(RegionFeed *feed, GError **error);
/* When there is next something to do, or INT64_MAX. */
int64_t placement_due_us(const RegionFeed *feed);

/* The store's stream is gone, or could not be made. All its subscriptions start over. */
void placement_lose_store(RegionFeed *feed, StoreLink *link, const char *cause);
