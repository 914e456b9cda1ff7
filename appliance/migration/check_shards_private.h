/* What the checks of shards share. */
#pragma once

#include "appliance/migration/check.h"
#include "appliance/migration/shard_map.h"
#include "sinks/mysql/client/catalog.h"

typedef struct {
    const GPtrArray *legs;
    Db **sources; /* For each leg; NULL if it does not answer. */
    Db *target;   /* NULL unless it answers, and the check is a full one. */
    Findings *findings;
} ShardCheck;

/* Warns if two shards may write one value of a unique key of `merged`: the target's table, or else a shard's.
 */
bool check_shard_keys(ShardCheck *check, const ShardGroup *group, const CatalogTable *shard_table,
                      const CatalogTable *merged, GError **error);
