/* The feeds of the wanted tables' rows, and the table that each row belongs to. For one thread at a time.
 * A feed opens as soon as the schema store knows of its table, so that the scans of many new tables overlap.
 * Whose its rows are changes only when the stream reaches that ts. */
#pragma once

#include "appliance/sources/sorter.h"
#include "appliance/sources/source.h"
#include "appliance/sources/tikv/feed/region_feed.h"
#include "appliance/sources/tikv/schema/catalog.h"

typedef struct TableFeeds TableFeeds;

/* Borrows all three. The rows go into the sorter. */
TableFeeds *table_feeds_new(RegionFeed *feed, Sorter *sorter, const StreamOutput *output);
/* The feeds that are open end with the RegionFeed. */
void table_feeds_free(TableFeeds *feeds);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TableFeeds, table_feeds_free)

/* Asks for the commits after `ts` of the wanted ones among these TidbTables. */
void table_feeds_open(TableFeeds *feeds, const GPtrArray *tables, uint64_t ts);
/* The stream has reached `ts`, where the tables `after`, which were opened, replace those `before`. */
void table_feeds_replace(TableFeeds *feeds, const GPtrArray *before, const GPtrArray *after, uint64_t ts);

/* NULL if the row is of no wanted table now, as when it was committed after a DROP. */
const TidbTable *table_feeds_owner(const TableFeeds *feeds, Slice key);
/* The sorter has every commit up to here. UINT64_MAX without any feed. */
uint64_t table_feeds_resolved_ts(TableFeeds *feeds);
