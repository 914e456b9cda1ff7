#include "appliance/migration/verify_table.h"

#include "appliance/migration/patience.h"
#include "appliance/migration/repair.h"
#include "appliance/migration/row_names.h"

enum {
    FIRST_CHUNK_ROWS = 1000,
    CHUNK_ROWS_MIN = 10,
    CHUNK_ROWS_MAX = 100000,
    CHUNK_MS = 250,
    LONE_SIGHTINGS_NEEDED = 3,
};

/* What one chunk has shown. It counts only once the snapshots are confirmed. */
typedef struct {
    SnapshotPair *snapshots;
    Db *writer; /* NULL if nothing is to be repaired. */
    size_t names_wanted;
    GPtrArray *names;
    uint64_t differing_rows;
    uint64_t repaired_rows;
    const char *obstacle;
    bool wants_hold;
} ChunkOutcome;

void table_progress_reset(TableProgress *progress) {
    g_clear_pointer(&progress->verdict.row_names, g_ptr_array_unref);
    g_free(progress->verdict.definition_fault);
    g_free(progress->verdict.target_span);
    g_free(progress->signature);
    buffer_free(&progress->cursor);
    *progress = (TableProgress){0};
}

static uint64_t count_rows(const GArray *differences) {
    uint64_t rows = 0;
    for (guint i = 0; i < differences->len; i++) {
        const uint64_t *counts = g_array_index(differences, Difference, i).counts;
        uint64_t surplus =
            MAX(counts[DB_SOURCE], counts[DB_TARGET]) - MIN(counts[DB_SOURCE], counts[DB_TARGET]);
        rows += MAX(surplus, 1);
    }
    return rows;
}

static bool repair(ChunkOutcome *outcome, TablePair *pair, Slice where, const GArray *differences,
                   GError **error) {
    SnapshotPair *snapshots = outcome->snapshots;
    if (!snapshot_pair_confirm(snapshots, error) ||
        !repair_rows(outcome->writer, snapshots->hold, pair, where, differences, &outcome->obstacle, error))
        return false;
    if (outcome->obstacle == NULL)
        outcome->repaired_rows += count_rows(differences);
    else
        outcome->writer = NULL;
    return true;
}

static bool on_differences(void *context, TablePair *pair, Slice where, const GArray *differences,
                           GError **error) {
    ChunkOutcome *outcome = context;
    SnapshotPair *snapshots = outcome->snapshots;
    outcome->wants_hold =
        outcome->writer != NULL && snapshots->endpoints->has_appliance && snapshots->hold == NULL;
    if (outcome->wants_hold)
        return false; /* No error: the chunk is compared again under a hold. */
    outcome->differing_rows += count_rows(differences);
    size_t named = MIN(differences->len, outcome->names_wanted - outcome->names->len);
    if (!row_names_add(pair, where, &g_array_index(differences, Difference, 0), named, outcome->names, error))
        return false;
    return outcome->writer == NULL || repair(outcome, pair, where, differences, error);
}

static uint64_t next_chunk_rows(uint64_t rows, int64_t took_ms) {
    uint64_t fitting = rows * CHUNK_MS / (uint64_t)MAX(took_ms, 1);
    return CLAMP(MIN(fitting, rows * 4), CHUNK_ROWS_MIN, CHUNK_ROWS_MAX);
}

static void note_chunk(TableProgress *progress, const ChunkOutcome *outcome, uint64_t rows, Slice end) {
    TableVerdict *verdict = &progress->verdict;
    verdict->rows += rows;
    verdict->differing_rows += outcome->differing_rows;
    verdict->repaired_rows += outcome->repaired_rows;
    if (outcome->obstacle != NULL)
        verdict->repair_obstacle = outcome->obstacle;
    for (guint i = 0; i < outcome->names->len; i++)
        g_ptr_array_add(verdict->row_names, g_strdup(outcome->names->pdata[i]));
    progress->cursor.size = 0;
    buffer_add_slice(&progress->cursor, end);
    progress->is_done = end.size == 0;
}

static bool verify_chunk(SnapshotPair *snapshots, Db *writer, TablePair *pair, const VerifyOptions *options,
                         TableProgress *progress, GError **error) {
    int64_t started_ms = monotonic_ms();
    g_auto(Buffer) where = {0};
    g_auto(Buffer) end = {0};
    if (!table_pair_next_chunk(pair, buffer_slice(&progress->cursor), progress->chunk_rows, &where, &end,
                               error))
        return false;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    ChunkOutcome outcome = {
        .snapshots = snapshots,
        .writer = writer,
        .names_wanted = options->names_max - progress->verdict.row_names->len,
        .names = names,
    };
    uint64_t rows = 0;
    bool is_compared = chunk_compare(pair, buffer_slice(&where), on_differences, &outcome, &rows, error);
    progress->wants_hold = outcome.wants_hold;
    if (!is_compared || !snapshot_pair_confirm(snapshots, error))
        return outcome.wants_hold;
    note_chunk(progress, &outcome, rows, buffer_slice(&end));
    progress->chunk_rows = next_chunk_rows(progress->chunk_rows, monotonic_ms() - started_ms);
    return true;
}

/* A cursor means nothing under another key, so the table then starts over. Differences found stay found. */
static void adopt_definition(TableProgress *progress, TablePair *pair) {
    TableVerdict *verdict = &progress->verdict;
    g_autofree char *signature = table_pair_signature(pair);
    if (g_strcmp0(signature, progress->signature) != 0) {
        g_free(progress->signature);
        progress->signature = g_steal_pointer(&signature);
        progress->cursor.size = 0;
        progress->chunk_rows = FIRST_CHUNK_ROWS;
        verdict->rows = 0;
    }
    if (pair->column_faults->len > 0 && verdict->definition_fault == NULL)
        verdict->definition_fault = g_strdup(pair->column_faults->str);
    verdict->cut_columns = pair->cut_columns;
    if (verdict->repair_obstacle == NULL)
        verdict->repair_obstacle = repair_obstacle(pair);
}

/* A table that was created just as the source's snapshot began is seen only on the target, so that must be
 * seen several times. */
static bool judge_lone_table(TableProgress *progress, bool is_on_source, bool is_on_target, GError **error) {
    TableVerdict *verdict = &progress->verdict;
    if (is_on_target && ++progress->lone_sightings < LONE_SIGHTINGS_NEEDED)
        return fail_as(error, RF_ERROR_LOCKED, "it was being created or dropped");
    progress->is_done = true;
    verdict->is_gone = !is_on_source && !is_on_target;
    if (verdict->is_gone)
        return true;
    g_free(verdict->definition_fault);
    verdict->definition_fault =
        g_strdup(is_on_source ? "the target lacks the table" : "only the target has the table");
    verdict->repair_obstacle = is_on_source ? "create the table there, empty, and repair again"
                                            : "drop the table there if it is not meant to stay";
    return true;
}

bool verify_table(SnapshotPair *snapshots, Db *writer, const VerifyOptions *options, int64_t until_ms,
                  TableProgress *progress, GError **error) {
    TableVerdict *verdict = &progress->verdict;
    if (verdict->row_names == NULL) {
        verdict->row_names = g_ptr_array_new_with_free_func(g_free);
        verdict->target_span = table_rules_route_span(snapshots->endpoints->tables, verdict->span);
    }
    bool is_on_source = g_hash_table_contains(snapshots->on_source, verdict->span);
    bool is_on_target = g_hash_table_contains(snapshots->on_target, verdict->span);
    if (!is_on_source || !is_on_target)
        return judge_lone_table(progress, is_on_source, is_on_target, error);
    g_autoptr(TablePair) pair =
        table_pair_read(snapshots->endpoints, snapshots->source, snapshots->target, verdict->span, error);
    return pair != NULL && verify_pair(snapshots, writer, pair, options, until_ms, progress, error);
}

bool verify_pair(SnapshotPair *snapshots, Db *writer, TablePair *pair, const VerifyOptions *options,
                 int64_t until_ms, TableProgress *progress, GError **error) {
    const TableVerdict *verdict = &progress->verdict;
    adopt_definition(progress, pair);
    do {
        if (!verify_chunk(snapshots, verdict->repair_obstacle == NULL ? writer : NULL, pair, options,
                          progress, error))
            return false;
    } while (!progress->is_done && !progress->wants_hold && monotonic_ms() < until_ms);
    return true;
}
