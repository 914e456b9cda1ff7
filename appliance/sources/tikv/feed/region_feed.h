/* The committed changes to ranges of keys, whichever regions hold them. For one thread at a time.
 * Rows come in no order, and again after a region is subscribed anew. */
#pragma once

#include "appliance/sources/tikv/pd/cluster.h"
#include "appliance/sources/tikv_row.h"
#include "shm/ledger.h"

typedef struct RegionFeed RegionFeed;
typedef struct FeedRange FeedRange;

/* The row is lent. False fails the poll. */
typedef bool (*TikvRowTaker)(void *context, const TikvRow *row, GError **error);

/* Borrows the cluster, and keeps the cells up to date. */
RegionFeed *region_feed_new(TikvCluster *cluster, RegionLedger *cells);
void region_feed_free(RegionFeed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RegionFeed, region_feed_free)

/* Asks for the commits after `after_ts` from `start` up to but not including `end`, both raw.
 * Neither call may be made from a taker. */
FeedRange *region_feed_add(RegionFeed *feed, Slice start, Slice end, uint64_t after_ts, TikvRowTaker take,
                           void *context);
void region_feed_remove(RegionFeed *feed, FeedRange *range);

/* Waits up to `timeout_ms` for news, and hands a bounded amount of it to the takers. Region errors and lost
 * stores are dealt with inside. While nobody polls, TiKV is held back and its pings are still answered. */
bool region_feed_poll(RegionFeed *feed, int timeout_ms, GError **error);

/* Every commit in the range up to here has been taken. It starts at `after_ts` and never falls. */
uint64_t feed_range_resolved_ts(const FeedRange *range);
