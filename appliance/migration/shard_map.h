/* Which of the sources' tables go to each table of the target. */
#pragma once

#include "appliance/migration/endpoints.h"
#include "sinks/mysql/client/db.h"

typedef struct {
    guint leg_number;
    char *span;
} Shard;

typedef struct {
    char *key; /* The target's name, folded if case does not count there. */
    char *target;
    GArray *shards; /* By leg, and then by name. */
    bool is_merged; /* Several tables go there, or may, or a route adds columns. */
} ShardGroup;

/* A new array of ShardGroups, by their keys. `legs` holds Endpoints, and `sources` a connection for each, or
 * NULL for one to leave out. Views are left out. */
GPtrArray *shard_map_read(const GPtrArray *legs, Db *const *sources, bool folds_case, GError **error);

/* Also marks as merged the tables that the target knows to have had other shards, whose rows they keep. */
bool shard_map_recall_merges(GPtrArray *groups, const Endpoints *endpoints, Db *target, GError **error);

static inline const Shard *shard_at(const ShardGroup *group, guint number) {
    return &g_array_index(group->shards, Shard, number);
}

/* Its span, and its source's id if that has one. The caller frees it. */
char *shard_describe(const GPtrArray *legs, const Shard *shard);
/* A new array of Extracted. */
GArray *shard_extracted(const GPtrArray *legs, const Shard *shard);
