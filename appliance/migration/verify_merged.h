/* Compares a merged table with the union of its shards. Every leg that has a shard is held at its source's
 * snapshot before the target's begins. */
#pragma once

#include "appliance/migration/shard_map.h"
#include "appliance/migration/verify_table.h"

typedef struct {
    const GPtrArray *legs;
    const VerifyOptions *options;
    SnapshotPair *snapshots; /* One for each leg. */
    bool folds_case;
} MergedVerification;

/* Connects, and reads which tables go where. */
GPtrArray *verify_merged_read_map(MergedVerification *verification, GError **error);
void verify_merged_disconnect(MergedVerification *verification);
/* Gives the verdict on one table. */
bool verify_merged(MergedVerification *verification, const ShardGroup *group, GError **error);
