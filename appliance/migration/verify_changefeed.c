/* Deals a changefeed's tables out: each source's own to its turn, and then the merged ones. */
#include "appliance/migration/verify_merged.h"
#include "appliance/migration/verify_scope.h"

static bool is_chosen(const ShardGroup *group, char *const *patterns, GHashTable *matched_patterns) {
    bool is_matched = verify_scope_matches(patterns, group->target, matched_patterns);
    for (guint i = 0; i < group->shards->len; i++)
        is_matched |= verify_scope_matches(patterns, shard_at(group, i)->span, matched_patterns);
    return is_matched;
}

static void deal_tables(const GPtrArray *groups, guint leg_number, GHashTable *foreign_targets) {
    for (guint i = 0; i < groups->len; i++) {
        const ShardGroup *group = groups->pdata[i];
        if (group->is_merged || shard_at(group, 0)->leg_number != leg_number)
            g_hash_table_add(foreign_targets, g_strdup(group->key));
        else
            g_hash_table_remove(foreign_targets, group->key);
    }
}

static bool verify_groups(MergedVerification *verification, const GPtrArray *groups, GError **error) {
    const GPtrArray *legs = verification->legs;
    g_autoptr(GHashTable) foreign_targets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) matched_patterns = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) merged = g_ptr_array_new();
    for (guint i = 0; i < groups->len; i++) {
        const ShardGroup *group = groups->pdata[i];
        if (group->is_merged && is_chosen(group, verification->options->tables, matched_patterns))
            g_ptr_array_add(merged, groups->pdata[i]);
    }
    for (guint i = 0; i < legs->len; i++) {
        VerifyTurn turn = {foreign_targets, matched_patterns, i + 1 == legs->len};
        deal_tables(groups, i, foreign_targets);
        if (!verify_source(legs->pdata[i], verification->options, &turn, error))
            return endpoints_name_in_error(legs->pdata[i], error);
    }
    for (guint i = 0; i < merged->len; i++) {
        if (!verify_merged(verification, merged->pdata[i], error))
            return false;
    }
    return true;
}

static bool may_merge(const GPtrArray *legs) {
    return legs->len > 1 ||
           ((const Endpoints *)legs->pdata[0])->config->n_routes > 0;
}

bool verify_changefeed(const GPtrArray *legs, const VerifyOptions *options, GError **error) {
    g_autofree SnapshotPair *snapshots = g_new0(SnapshotPair, legs->len);
    for (guint i = 0; i < legs->len; i++)
        snapshots[i].endpoints = legs->pdata[i];
    MergedVerification verification = {.legs = legs, .options = options, .snapshots = snapshots};
    g_autoptr(GPtrArray) groups = may_merge(legs) ? verify_merged_read_map(&verification, error) : g_ptr_array_new();
    verify_merged_disconnect(&verification);
    bool has_finished = groups != NULL && verify_groups(&verification, groups, error);
    verify_merged_disconnect(&verification);
    return has_finished;
}
