/* What a cascade changes is not in the binlog: the sink makes those changes from the parent's. So in a
 * cascading group, a wanted table needs its parents. */
#pragma once

#include "appliance/collector/feed.h"

/* Looks at the groups that have these keys, whose dispatchers are idle. Ends the changefeed if a parent is
 * not wanted, and has a table copied again with a parent that is yet to be copied. A worker for DDL must be
 * idle. */
void parents_check(Feed *feed, const GArray *foreign_keys);
