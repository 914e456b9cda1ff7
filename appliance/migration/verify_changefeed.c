/* Deals a changefeed's tables out: each source's own to its turn, and then the merged ones. */
#include "appliance/migration/grants.h"
#include "appliance/migration/table_list.h"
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

static bool verify_groups(MergedVerification *verification, const GPtrArray *groups,
                          GHashTable *older_targets, GError **error) {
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
        VerifyTurn turn = {foreign_targets, matched_patterns, older_targets, i + 1 == legs->len};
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

/* A server hides in silence the shards that an account may not read. */
static bool require_sight(SnapshotPair *snapshots, GError **error) {
    g_autoptr(Grants) grants =
        snapshot_pair_connect(snapshots, error) ? grants_read(snapshots->source, error) : NULL;
    return (grants != NULL &&
            grants_require(grants, snapshots->source, "SELECT", "to find every shard", error)) ||
           endpoints_name_in_error(snapshots->endpoints, error);
}

static bool verify_several_sources(MergedVerification *verification, GError **error) {
    for (guint i = 0; i < verification->legs->len; i++) {
        if (!require_sight(&verification->snapshots[i], error))
            return false;
    }
    g_autoptr(GPtrArray) on_target = table_list_names(verification->snapshots->target, error);
    g_autoptr(GPtrArray) groups = on_target == NULL ? NULL : verify_merged_read_map(verification, error);
    if (groups == NULL)
        return false;
    g_autoptr(GHashTable) older_targets = table_list_as_set(on_target);
    verify_merged_disconnect(verification);
    return verify_groups(verification, groups, older_targets, error);
}

static bool has_merged_table(const GPtrArray *groups) {
    for (guint i = 0; i < groups->len; i++) {
        if (((const ShardGroup *)groups->pdata[i])->is_merged)
            return true;
    }
    return false;
}

static bool verify_one_source(MergedVerification *verification, GError **error) {
    bool has_routes = verification->snapshots->endpoints->config->n_routes > 0;
    g_autoptr(GPtrArray) groups =
        has_routes ? verify_merged_read_map(verification, error) : g_ptr_array_new();
    if (groups == NULL || (has_merged_table(groups) && !require_sight(verification->snapshots, error)))
        return false;
    verify_merged_disconnect(verification);
    return verify_groups(verification, groups, NULL, error);
}

bool verify_changefeed(const GPtrArray *legs, const VerifyOptions *options, GError **error) {
    g_autofree SnapshotPair *snapshots = g_new0(SnapshotPair, legs->len);
    for (guint i = 0; i < legs->len; i++)
        snapshots[i].endpoints = legs->pdata[i];
    MergedVerification verification = {.legs = legs, .options = options, .snapshots = snapshots};
    bool has_finished = legs->len > 1 ? verify_several_sources(&verification, error)
                                      : verify_one_source(&verification, error);
    verify_merged_disconnect(&verification);
    return has_finished;
}
