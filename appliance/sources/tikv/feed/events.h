/* Acts on what a store's stream brings: rows, resolved-ts and the errors of regions. */
#pragma once

#include "appliance/sources/tikv/feed/subscription.h"

bool events_take(RegionFeed *feed, const RpcNews *news, GError **error);
