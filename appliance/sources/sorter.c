/* An external merge sort. Rows gather in memory; a full batch becomes a sorted run in a spool, and every
 * RUNS_PER_LEVEL runs of one size become one, so that few are ever open. */
#include "appliance/sources/sorter.h"

#include "appliance/sources/mysql/spool.h"
#include "proto/key_order.h"

#include <inttypes.h>

enum {
    RUNS_PER_LEVEL = 8,
    IDLE_KEEP_BYTES = 1 << 20,
    /* An ordinal is the phase, the physical table's id and a count, under a top bit that is left for DDL. */
    TABLE_BITS = 29,
    COUNT_BITS = 32,
};

/* The order within one ts. */
typedef enum {
    PHASE_DELETE,
    PHASE_UPDATE, /* With the deleting halves of those that are split. */
    PHASE_INSERT,
    PHASE_SECOND_HALF,
} Phase;

/* A record is this, the key, the value and the old value. */
typedef struct {
    uint64_t commit_ts;
    uint64_t start_ts;
    uint32_t phase;
    uint32_t key_size;
    uint32_t value_size;
    uint32_t old_size;
} Head;

/* A record in the batch. The ts spares most comparisons a look at it. */
typedef struct {
    uint64_t commit_ts;
    size_t offset;
} Entry;

typedef struct {
    Spool *spool;
    unsigned level;
    uint64_t offset;
    Slice next; /* Empty at its end. */
} Run;

struct Sorter {
    const char *folder;
    size_t memory_bytes;
    uint64_t released_ts;
    Buffer batch;
    GArray *entries;
    GPtrArray *runs; /* Larger ones first. */

    /* While it releases */
    const SorterOutput *output;
    Buffer last; /* The head and the key of the last record. */
    Position position;
    Spool *second_halves;
};

static void run_free(void *data) {
    spool_free(((Run *)data)->spool);
    g_free(data);
}

Sorter *sorter_new(const char *folder, size_t memory_bytes, uint64_t after_ts) {
    Sorter *sorter = g_new(Sorter, 1);
    *sorter = (Sorter){.folder = folder,
                       .memory_bytes = memory_bytes,
                       .released_ts = after_ts,
                       .entries = g_array_new(false, false, sizeof(Entry)),
                       .runs = g_ptr_array_new_with_free_func(run_free),
                       .second_halves = spool_new(folder)};
    return sorter;
}

void sorter_free(Sorter *sorter) {
    spool_free(sorter->second_halves);
    g_ptr_array_unref(sorter->runs);
    g_array_unref(sorter->entries);
    buffer_free(&sorter->batch);
    buffer_free(&sorter->last);
    g_free(sorter);
}

static Head head_of(const uint8_t *record) {
    Head head;
    memcpy(&head, record, sizeof head);
    return head;
}

static TikvRow row_of(const uint8_t *record) {
    Head head = head_of(record);
    const uint8_t *key = record + sizeof head;
    return (TikvRow){.commit_ts = head.commit_ts,
                     .start_ts = head.start_ts,
                     .is_delete = head.phase == PHASE_DELETE,
                     .key = slice_of(key, head.key_size),
                     .value = slice_of(key + head.key_size, head.value_size),
                     .old_value = slice_of(key + head.key_size + head.value_size, head.old_size)};
}

/* A key is written once at a ts, so records that are equal in this order are one row. */
static int compare_records(const uint8_t *one, const uint8_t *other) {
    Head a = head_of(one);
    Head b = head_of(other);
    if (a.commit_ts != b.commit_ts)
        return a.commit_ts < b.commit_ts ? -1 : 1;
    if (a.phase != b.phase)
        return a.phase < b.phase ? -1 : 1;
    return key_compare(slice_of(one + sizeof a, a.key_size), slice_of(other + sizeof b, b.key_size));
}

static int compare_entries(const void *one, const void *other, void *batch) {
    const Entry *a = one;
    const Entry *b = other;
    if (a->commit_ts != b->commit_ts)
        return a->commit_ts < b->commit_ts ? -1 : 1;
    return compare_records((const uint8_t *)batch + a->offset, (const uint8_t *)batch + b->offset);
}

/* Empty past the last. */
static Slice batch_record(const Sorter *sorter, guint index) {
    if (index >= sorter->entries->len)
        return slice_of(NULL, 0);
    const uint8_t *record = sorter->batch.data + g_array_index(sorter->entries, Entry, index).offset;
    Head head = head_of(record);
    return slice_of(record, sizeof head + head.key_size + head.value_size + head.old_size);
}

static bool run_step(Run *run, GError **error) {
    run->next = slice_of(NULL, 0);
    return run->offset == spool_size(run->spool) || spool_read(run->spool, &run->offset, &run->next, error);
}

/* Among the runs from `first` on, the one whose next record comes first; NULL if all have ended. */
static Run *earliest_run(const Sorter *sorter, guint first) {
    Run *best = NULL;
    for (guint i = first; i < sorter->runs->len; i++) {
        Run *run = sorter->runs->pdata[i];
        if (run->next.size > 0 && (best == NULL || compare_records(run->next.data, best->next.data) < 0))
            best = run;
    }
    return best;
}

/* Takes over the spool. */
static bool add_run(Sorter *sorter, Spool *spool, unsigned level, GError **error) {
    Run *run = g_new(Run, 1);
    *run = (Run){.spool = spool, .level = level};
    g_ptr_array_add(sorter->runs, run);
    return spool_park(spool, error) && run_step(run, error);
}

static unsigned level_of(const Sorter *sorter, guint index) {
    return ((const Run *)sorter->runs->pdata[index])->level;
}

static bool merge_runs_from(Sorter *sorter, guint first, GError **error) {
    unsigned level = level_of(sorter, first) + 1;
    g_autoptr(Spool) merged = spool_new(sorter->folder);
    for (Run *run = earliest_run(sorter, first); run != NULL; run = earliest_run(sorter, first)) {
        if (!spool_add(merged, slice_of(NULL, 0), run->next, error) || !run_step(run, error))
            return false;
    }
    g_ptr_array_set_size(sorter->runs, (gint)first);
    return add_run(sorter, g_steal_pointer(&merged), level, error);
}

static bool merge_full_levels(Sorter *sorter, GError **error) {
    while (sorter->runs->len >= RUNS_PER_LEVEL) {
        guint first = sorter->runs->len - RUNS_PER_LEVEL;
        if (level_of(sorter, first) != level_of(sorter, sorter->runs->len - 1))
            break;
        if (!merge_runs_from(sorter, first, error))
            return false;
    }
    return true;
}

static bool spill(Sorter *sorter, GError **error) {
    g_array_sort_with_data(sorter->entries, compare_entries, sorter->batch.data);
    g_autoptr(Spool) spool = spool_new(sorter->folder);
    for (guint i = 0; i < sorter->entries->len; i++) {
        if (!spool_add(spool, slice_of(NULL, 0), batch_record(sorter, i), error))
            return false;
    }
    g_array_set_size(sorter->entries, 0);
    buffer_reset(&sorter->batch, 2 * sorter->memory_bytes);
    return add_run(sorter, g_steal_pointer(&spool), 0, error) && merge_full_levels(sorter, error);
}

/* A row's key is 't' and the id, with its top bit flipped. UINT64_MAX if it is not. */
static uint64_t table_id_of(Slice key) {
    uint64_t tag = 0;
    uint64_t id = 0;
    bool has_id = wire_uint(&key, 1, &tag) && tag == 't' && wire_uint_big_endian(&key, sizeof id, &id);
    return has_id ? id ^ UINT64_C(1) << 63 : UINT64_MAX;
}

static bool check_row(const Sorter *sorter, const TikvRow *row, GError **error) {
    uint64_t table_id = table_id_of(row->key);
    if (table_id >> TABLE_BITS != 0)
        return fail(error,
                    "TiKV sent a row at the ts %" PRIu64 " that is of no table with an id below 2^%d\n"
                    "hint: Leave that table out with a filter rule.",
                    row->commit_ts, TABLE_BITS);
    return row->commit_ts > sorter->released_ts ||
           fail(error,
                "TiKV sent a row of the table with the id %" PRIu64 " at the ts %" PRIu64
                ", though it had resolved the ts %" PRIu64 ", so the sink may lack that row\n"
                "hint: Copy the data again, under a new --changefeed-id.",
                table_id, row->commit_ts, sorter->released_ts);
}

bool sorter_add(Sorter *sorter, const TikvRow *row, GError **error) {
    if (!check_row(sorter, row, error))
        return false;
    Phase put_phase = row->old_value.size > 0 ? PHASE_UPDATE : PHASE_INSERT;
    Head head = {.commit_ts = row->commit_ts,
                 .start_ts = row->start_ts,
                 .phase = row->is_delete ? PHASE_DELETE : put_phase,
                 .key_size = (uint32_t)row->key.size,
                 .value_size = (uint32_t)row->value.size,
                 .old_size = (uint32_t)row->old_value.size};
    Entry entry = {row->commit_ts, sorter->batch.size};
    g_array_append_val(sorter->entries, entry);
    buffer_add(&sorter->batch, &head, sizeof head);
    buffer_add_slice(&sorter->batch, row->key);
    buffer_add_slice(&sorter->batch, row->value);
    buffer_add_slice(&sorter->batch, row->old_value);
    return sorter->batch.size + sorter->entries->len * sizeof entry < sorter->memory_bytes ||
           spill(sorter, error);
}

static bool give(Sorter *sorter, const TikvRow *row, Phase phase, GError **error) {
    uint64_t first = ((uint64_t)phase << TABLE_BITS | table_id_of(row->key)) << COUNT_BITS;
    Position last = sorter->position;
    bool follows = last.ts == row->commit_ts && last.ordinal >= first;
    sorter->position = (Position){row->commit_ts, follows ? last.ordinal + 1 : first};
    if (sorter->position.ordinal - first > UINT32_MAX)
        return fail(error,
                    "the transaction at the ts %" PRIu64 " changes more than 2^32 rows of one table\n"
                    "hint: Copy the data again, under a new --changefeed-id.",
                    row->commit_ts);
    return sorter->output->take(sorter->output->context, row, sorter->position, error);
}

static bool give_second_halves(Sorter *sorter, GError **error) {
    for (uint64_t offset = 0; offset < spool_size(sorter->second_halves);) {
        Slice record;
        if (!spool_read(sorter->second_halves, &offset, &record, error))
            return false;
        TikvRow row = row_of(record.data);
        row.old_value = slice_of(NULL, 0);
        if (!give(sorter, &row, PHASE_SECOND_HALF, error))
            return false;
    }
    spool_truncate(sorter->second_halves, 0);
    return true;
}

static bool release_record(Sorter *sorter, Slice record, GError **error) {
    if (sorter->last.size > 0 && compare_records(sorter->last.data, record.data) == 0)
        return true;
    Head head = head_of(record.data);
    sorter->last.size = 0;
    buffer_add(&sorter->last, record.data, sizeof head + head.key_size);
    if (head.commit_ts != sorter->position.ts && !give_second_halves(sorter, error))
        return false;
    TikvRow row = row_of(record.data);
    if (head.phase == PHASE_UPDATE && sorter->output->changes_unique_key(sorter->output->context, &row)) {
        if (!spool_add(sorter->second_halves, slice_of(NULL, 0), record, error))
            return false;
        row.is_delete = true;
        row.value = slice_of(NULL, 0);
    }
    return give(sorter, &row, head.phase, error);
}

/* Moves the batch's entries up to `ts` to its front, and sorts those. Returns how many they are. */
static guint sort_due_entries(Sorter *sorter, uint64_t ts) {
    Entry *entries = (Entry *)sorter->entries->data;
    guint count = 0;
    for (guint i = 0; i < sorter->entries->len; i++) {
        Entry entry = entries[i];
        if (entry.commit_ts > ts)
            continue;
        entries[i] = entries[count];
        entries[count++] = entry;
    }
    if (count > 0)
        qsort_r(entries, count, sizeof *entries, compare_entries, sorter->batch.data);
    return count;
}

static void drop_entries(Sorter *sorter, guint count) {
    if (count == 0)
        return;
    Buffer kept = {0};
    for (guint i = count; i < sorter->entries->len; i++) {
        Slice record = batch_record(sorter, i);
        g_array_index(sorter->entries, Entry, i).offset = kept.size;
        buffer_add_slice(&kept, record);
    }
    g_array_remove_range(sorter->entries, 0, count);
    buffer_reset(&sorter->batch, IDLE_KEEP_BYTES);
    buffer_add_slice(&sorter->batch, buffer_slice(&kept));
    buffer_free(&kept);
}

static void drop_ended_runs(Sorter *sorter) {
    for (guint i = sorter->runs->len; i > 0; i--) {
        if (((const Run *)sorter->runs->pdata[i - 1])->next.size == 0)
            g_ptr_array_remove_index(sorter->runs, i - 1);
    }
}

/* Gives out the runs' records up to `ts` that come before `limit`, which may be empty. */
static bool release_runs(Sorter *sorter, uint64_t ts, Slice limit, GError **error) {
    for (Run *run = earliest_run(sorter, 0); run != NULL; run = earliest_run(sorter, 0)) {
        if (head_of(run->next.data).commit_ts > ts ||
            (limit.size > 0 && compare_records(run->next.data, limit.data) > 0))
            break;
        if (!release_record(sorter, run->next, error) || !run_step(run, error))
            return false;
    }
    return true;
}

bool sorter_release(Sorter *sorter, uint64_t resolved_ts, const SorterOutput *output, GError **error) {
    if (resolved_ts <= sorter->released_ts)
        return true;
    sorter->released_ts = resolved_ts;
    sorter->output = output;
    guint due_count = sort_due_entries(sorter, resolved_ts);
    for (guint i = 0; i < due_count; i++) {
        Slice record = batch_record(sorter, i);
        if (!release_runs(sorter, resolved_ts, record, error) || !release_record(sorter, record, error))
            return false;
    }
    if (!release_runs(sorter, resolved_ts, slice_of(NULL, 0), error) || !give_second_halves(sorter, error))
        return false;
    drop_entries(sorter, due_count);
    drop_ended_runs(sorter);
    return true;
}
