/* The metrics and the diagnosis of a TiDB source. Both take only a changefeed whose stream has `regions`. */
#pragma once

#include "appliance/coordinator/sight/exposition.h"
#include "appliance/coordinator/sight/finding.h"
#include "appliance/coordinator/sight/readings.h"

void regions_add_metrics(Series series, const FeedReading *feed, const FeedLedger *cells, int64_t now_us);
/* What keeps resolved-ts back. NULL if the regions tell nothing. */
Finding *find_region_trouble(const FeedReading *feed, int64_t now_us);
uint64_t regions_error_count(const RegionLedger *regions);
