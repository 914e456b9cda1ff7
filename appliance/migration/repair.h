/* Makes the target's rows of some differences what the source's snapshot has. */
#pragma once

#include "appliance/migration/chunk_compare.h"
#include "appliance/migration/feed_hold.h"

Db *repair_connect(const DbAddress *target, GError **error);

/* Why this table's rows cannot be written again, or NULL. */
const char *repair_obstacle(const TablePair *pair);

/* `hold` is at the snapshot's position, or is NULL if no changefeed runs. After an error, close `writer`,
 * which rolls back. If the target does not take the rows as they are, *obstacle says why. */
bool repair_rows(Db *writer, FeedHold *hold, TablePair *pair, Slice where, const GArray *differences,
                 const char **obstacle, GError **error);
