#include "appliance/migration/verify_merged.h"

#include "appliance/migration/patience.h"
#include "proto/span.h"

#define MERGED_OBSTACLE "a merged table is not repaired; copy these rows from their shards yourself"

enum {
    ROUND_MS = 2000
};

void verify_merged_disconnect(MergedVerification *verification) {
    for (guint i = 0; i < verification->legs->len; i++)
        snapshot_pair_disconnect(&verification->snapshots[i]);
}

GPtrArray *verify_merged_read_map(MergedVerification *verification, GError **error) {
    const GPtrArray *legs = verification->legs;
    g_autofree Db **sources = g_new(Db *, legs->len);
    for (guint i = 0; i < legs->len; i++) {
        if (!snapshot_pair_connect(&verification->snapshots[i], error)) {
            endpoints_name_in_error(legs->pdata[i], error);
            return NULL;
        }
        sources[i] = verification->snapshots[i].source;
    }
    g_autofree char *folding =
        db_value(verification->snapshots->target, error, "SELECT @@lower_case_table_names");
    verification->folds_case = db_number(folding) != 0;
    g_autoptr(GPtrArray) groups =
        folding == NULL ? NULL : shard_map_read(legs, sources, verification->folds_case, error);
    if (groups == NULL ||
        !shard_map_recall_merges(groups, legs->pdata[0], verification->snapshots->target, error))
        return NULL;
    return g_steal_pointer(&groups);
}

static bool begin_leg(SnapshotPair *snapshots, const ShardGroup *group, guint leg_number, GError **error) {
    g_autoptr(GPtrArray) spans = g_ptr_array_new();
    for (guint i = 0; i < group->shards->len; i++) {
        if (shard_at(group, i)->leg_number == leg_number)
            g_ptr_array_add(spans, shard_at(group, i)->span);
    }
    return (snapshot_pair_connect(snapshots, error) &&
            snapshot_pair_begin(snapshots, (char **)spans->pdata, spans->len, true, error)) ||
           endpoints_name_in_error(snapshots->endpoints, error);
}

/* Returns the last leg's snapshots, whose target alone has seen all the legs held, and whose fellows are the
 * others. An earlier one's target would only keep a later leg's DDL waiting. */
static SnapshotPair *begin_round(MergedVerification *verification, const ShardGroup *group, GError **error) {
    SnapshotPair *last = NULL;
    for (guint i = 0; i < group->shards->len; i++) {
        guint leg_number = shard_at(group, i)->leg_number;
        SnapshotPair *snapshots = &verification->snapshots[leg_number];
        if (snapshots == last)
            continue;
        if ((last != NULL && !db_runf(last->target, error, "ROLLBACK")) ||
            !begin_leg(snapshots, group, leg_number, error))
            return NULL;
        snapshots->fellow = last;
        last = snapshots;
    }
    return last;
}

static bool for_each_leg(SnapshotPair *last, bool (*step)(SnapshotPair *, GError **), GError **error) {
    for (SnapshotPair *snapshots = last; snapshots != NULL; snapshots = snapshots->fellow) {
        if (!step(snapshots, error))
            return false;
    }
    return true;
}

static void end_early(TableProgress *progress, const char *fault, const char *excuse) {
    progress->is_done = true;
    progress->verdict.excuse = excuse;
    if (progress->verdict.definition_fault == NULL)
        progress->verdict.definition_fault = g_strdup(fault);
}

/* Leaves *all NULL, and the table done, if it cannot be compared. */
static bool read_shards(MergedVerification *verification, const ShardGroup *group, Db *target,
                        TablePair **all, TableProgress *progress, GError **error) {
    g_autoptr(TablePair) first = NULL;
    for (guint i = 0; i < group->shards->len; i++) {
        const Shard *shard = shard_at(group, i);
        SnapshotPair *snapshots = &verification->snapshots[shard->leg_number];
        if (!g_hash_table_contains(snapshots->on_source, shard->span)) {
            end_early(progress, NULL, "a shard was dropped or renamed meanwhile; verify again");
            return true;
        }
        TablePair *pair =
            table_pair_read(snapshots->endpoints, snapshots->source, target, shard->span, error);
        if (pair == NULL)
            return false;
        if (first == NULL) {
            first = pair;
        } else if (!table_pair_add_shard(first, pair)) {
            end_early(progress, "its shards differ in their columns, so its rows were not compared", NULL);
            return true;
        }
    }
    *all = g_steal_pointer(&first);
    return true;
}

static bool use_snapshots(MergedVerification *verification, const ShardGroup *group, SnapshotPair *last,
                          TableProgress *progress, GError **error) {
    g_autoptr(TablePair) pair = NULL;
    if (g_hash_table_size(last->on_target) == 0)
        end_early(progress, "the target lacks the table", NULL);
    else if (!read_shards(verification, group, last->target, &pair, progress, error))
        return false;
    if (pair == NULL)
        return true;
    if (pair->sides[DB_TARGET].table->is_transactional &&
        !for_each_leg(last, snapshot_pair_release_hold, error))
        return false;
    return verify_pair(last, NULL, pair, verification->options, monotonic_ms() + ROUND_MS, progress, error);
}

static bool met_new_definition(const SnapshotPair *last) {
    for (const SnapshotPair *snapshots = last; snapshots != NULL; snapshots = snapshots->fellow) {
        if (db_errno(snapshots->source) == ERROR_DEFINITION_CHANGED ||
            db_errno(snapshots->target) == ERROR_DEFINITION_CHANGED)
            return true;
    }
    return false;
}

static bool run_round(MergedVerification *verification, const ShardGroup *group, TableProgress *progress,
                      GError **error) {
    SnapshotPair *last = begin_round(verification, group, error);
    if (last != NULL && use_snapshots(verification, group, last, progress, error))
        return for_each_leg(last, snapshot_pair_end, error);
    if (met_new_definition(last))
        (*error)->code = RF_ERROR_LOCKED;
    g_prefix_error(error, "could not verify %s: ", group->target);
    return false;
}

static bool run_rounds(MergedVerification *verification, const ShardGroup *group, TableProgress *progress,
                       GError **error) {
    Patience patience = {.limit_ms = verification->options->timeout_ms};
    while (!progress->is_done) {
        if (run_round(verification, group, progress, error)) {
            patience_note_headway(&patience);
            continue;
        }
        verify_merged_disconnect(verification);
        if (!patience_allows_retry(&patience, error))
            return false;
    }
    return true;
}

static bool have_same_shards(const ShardGroup *earlier, const ShardGroup *now) {
    bool are_same = earlier->shards->len == now->shards->len;
    for (guint i = 0; are_same && i < now->shards->len; i++)
        are_same = shard_at(earlier, i)->leg_number == shard_at(now, i)->leg_number &&
                   g_str_equal(shard_at(earlier, i)->span, shard_at(now, i)->span);
    return are_same;
}

/* The rows of a shard that is newer than the map would show as extra. */
static bool confirm_shards(MergedVerification *verification, const ShardGroup *group, TableVerdict *verdict,
                           GError **error) {
    g_autoptr(GPtrArray) groups = verify_merged_read_map(verification, error);
    for (guint i = 0; groups != NULL && i < groups->len; i++) {
        const ShardGroup *now = groups->pdata[i];
        if (g_str_equal(now->key, group->key) && !have_same_shards(group, now))
            verdict->excuse = "a shard was created or dropped meanwhile; verify again";
    }
    return groups != NULL;
}

static bool has_filtered_shard(const GPtrArray *legs, const ShardGroup *group) {
    for (guint i = 0; i < group->shards->len; i++) {
        const Endpoints *endpoints = legs->pdata[shard_at(group, i)->leg_number];
        g_autofree char *database = NULL;
        g_autofree char *table = NULL;
        span_split(shard_at(group, i)->span, &database, &table);
        if ((row_rules_effects(endpoints->rows, database, table) & ROWS_DROP_CHANGES) != 0)
            return true;
    }
    return false;
}

bool verify_merged(MergedVerification *verification, const ShardGroup *group, GError **error) {
    TableProgress progress = {.verdict = {.span = group->target,
                                          .target_span = g_strdup(group->target),
                                          .shard_count = group->shards->len,
                                          .row_names = g_ptr_array_new_with_free_func(g_free),
                                          .repair_obstacle = MERGED_OBSTACLE}};
    TableVerdict *verdict = &progress.verdict;
    if (has_filtered_shard(verification->legs, group))
        end_early(&progress, NULL, FILTERED_TABLE_EXCUSE);
    bool has_finished = run_rounds(verification, group, &progress, error) &&
                        (verdict->differing_rows == 0 || confirm_shards(verification, group, verdict, error));
    if (has_finished)
        verification->options->on_verdict(verification->options->context, verdict);
    table_progress_reset(&progress);
    return has_finished;
}
