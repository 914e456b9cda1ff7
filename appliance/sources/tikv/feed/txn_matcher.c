#include "appliance/sources/tikv/feed/txn_matcher.h"

#include "appliance/sources/tikv/rpc/fields.h"

#include <inttypes.h>
#include <zlib.h>

enum {
    OVERHEAD_BYTES = 48 /* Of the allocator and the hash table, for each entry. */
};

/* A copy of an entry. Its slices point into `data`. */
typedef struct {
    TikvRow row;
    uint64_t generation;
    bool is_rollback;
    bool is_doubtful; /* Another prewrite of the key had another value, and may be the later one. */
    uint8_t data[];
} Held;

static unsigned hash_held(const void *argument) {
    const TikvRow *row = argument;
    return (unsigned)crc32_z(g_int64_hash(&row->start_ts), row->key.data, row->key.size);
}

static gboolean is_same_write(const void *a, const void *b) {
    const TikvRow *one = a;
    const TikvRow *other = b;
    return one->start_ts == other->start_ts && slice_equal(one->key, other->key);
}

static size_t cost_of(const TikvRow *row) {
    return sizeof(Held) + OVERHEAD_BYTES + row->key.size + row->value.size + row->old_value.size;
}

static void move_into(uint8_t **place, Slice *slice) {
    if (slice->size > 0)
        memcpy(*place, slice->data, slice->size);
    slice->data = *place;
    *place += slice->size;
}

static Held *hold(TxnMatcher *matcher, const TikvRow *row) {
    Held *held = g_malloc(cost_of(row) - OVERHEAD_BYTES);
    *held = (Held){.row = *row};
    uint8_t *place = held->data;
    move_into(&place, &held->row.key);
    move_into(&place, &held->row.value);
    move_into(&place, &held->row.old_value);
    matcher->bytes += cost_of(row);
    return held;
}

static Held *find_prewrite(const TxnMatcher *matcher, const TikvRow *row) {
    return matcher->prewrites == NULL ? NULL : g_hash_table_lookup(matcher->prewrites, row);
}

static void drop_prewrite(TxnMatcher *matcher, Held *prewrite) {
    if (prewrite == NULL)
        return;
    matcher->bytes -= cost_of(&prewrite->row);
    g_hash_table_remove(matcher->prewrites, prewrite);
}

/* A transaction's heartbeat repeats a prewrite without its value. */
static bool supersedes(const TikvRow *row, uint64_t generation, const Held *known) {
    if (generation != known->generation && (row->value.size > 0 || row->is_delete))
        return generation > known->generation;
    return row->value.size > 0 || (known->row.value.size == 0 && row->old_value.size > 0);
}

/* Pipelined DML may prewrite a key many times, and most versions of TiKV do not number those. Until the scan
 * has ended, nothing then tells its old prewrite from a newer, live one. */
static bool casts_doubt(const TxnMatcher *matcher, const TikvRow *row, uint64_t generation,
                        const Held *known) {
    if (known == NULL || matcher->is_initialized || generation != known->generation)
        return false;
    return known->is_doubtful || (known->row.value.size > 0 && !slice_equal(known->row.value, row->value));
}

static void add_prewrite(TxnMatcher *matcher, const TikvRow *row, uint64_t generation) {
    Held *known = find_prewrite(matcher, row);
    if (matcher->has_forgotten || (known != NULL && !supersedes(row, generation, known)))
        return;
    bool is_doubtful = casts_doubt(matcher, row, generation, known);
    drop_prewrite(matcher, known);
    if (matcher->prewrites == NULL)
        matcher->prewrites = g_hash_table_new_full(hash_held, is_same_write, g_free, NULL);
    Held *held = hold(matcher, row);
    held->generation = generation;
    held->is_doubtful = is_doubtful;
    g_hash_table_add(matcher->prewrites, held);
}

static void defer(TxnMatcher *matcher, const TikvRow *row, bool is_rollback) {
    if (matcher->early == NULL)
        matcher->early = g_ptr_array_new_with_free_func(g_free);
    Held *held = hold(matcher, row);
    held->is_rollback = is_rollback;
    g_ptr_array_add(matcher->early, held);
}

static void miss(TxnMatcher *matcher, uint64_t commit_ts) {
    if (commit_ts > matcher->after_ts && (matcher->missed_ts == 0 || commit_ts < matcher->missed_ts))
        matcher->missed_ts = commit_ts;
}

static bool emit(const TxnMatcher *matcher, TikvRow row, const MatchOutput *output, GError **error) {
    if (row.is_delete)
        row.value = slice_of(NULL, 0);
    return row.commit_ts <= matcher->after_ts || output->take(output->context, &row, error);
}

static bool has_sure_value(const Held *prewrite) {
    return prewrite->row.value.size > 0 && !prewrite->is_doubtful;
}

static bool complete(TxnMatcher *matcher, const TikvRow *commit, Held *prewrite, const MatchOutput *output,
                     GError **error) {
    bool succeeded = true;
    if (prewrite == NULL || (!has_sure_value(prewrite) && !commit->is_delete)) {
        miss(matcher, commit->commit_ts);
    } else {
        TikvRow row = *commit;
        row.value = prewrite->row.value;
        row.old_value = prewrite->row.old_value;
        succeeded = emit(matcher, row, output, error);
    }
    drop_prewrite(matcher, prewrite);
    return succeeded;
}

static bool add_commit(TxnMatcher *matcher, const TikvRow *commit, const MatchOutput *output,
                       GError **error) {
    Held *prewrite = find_prewrite(matcher, commit);
    bool is_last_word = prewrite != NULL && prewrite->row.value.size > 0 && prewrite->generation == 0;
    if (matcher->is_initialized || matcher->has_forgotten || is_last_word)
        return complete(matcher, commit, prewrite, output, error);
    defer(matcher, commit, false);
    return true;
}

static void add_rollback(TxnMatcher *matcher, const TikvRow *rollback) {
    if (matcher->is_initialized || matcher->has_forgotten)
        drop_prewrite(matcher, find_prewrite(matcher, rollback));
    else
        defer(matcher, rollback, true);
}

static bool initialize(TxnMatcher *matcher, const MatchOutput *output, GError **error) {
    matcher->is_initialized = true;
    g_autoptr(GPtrArray) early = g_steal_pointer(&matcher->early);
    for (size_t i = 0; early != NULL && i < early->len; i++) {
        const Held *held = early->pdata[i];
        matcher->bytes -= cost_of(&held->row);
        /* A commit without a prewrite was in the scan's snapshot, and has come as COMMITTED. */
        Held *prewrite = held->is_rollback ? NULL : find_prewrite(matcher, &held->row);
        if (prewrite != NULL && !complete(matcher, &held->row, prewrite, output, error))
            return false;
    }
    for (size_t i = 0; early != NULL && i < early->len; i++) {
        const Held *held = early->pdata[i];
        if (held->is_rollback)
            add_rollback(matcher, &held->row);
    }
    return true;
}

static bool check_commit(const TxnMatcher *matcher, const Tikv__Entry *entry, GError **error) {
    if (entry->operation != TIKV__OPERATION__PUT && entry->operation != TIKV__OPERATION__DELETE)
        return fail(error,
                    "TiKV sent a commit at TSO %" PRIu64 " that is neither a put nor a delete\n"
                    "hint: This version of TiKV may need a newer ringfeed.",
                    entry->commit_ts);
    return entry->commit_ts <= matcher->after_ts || entry->commit_ts > matcher->resolved_ts ||
           fail(error,
                "TiKV sent a commit at TSO %" PRIu64 " after it had resolved up to %" PRIu64 "\n"
                "hint: The target may lack that change. Compare it with the source, or copy the tables anew.",
                entry->commit_ts, matcher->resolved_ts);
}

bool txn_matcher_add(TxnMatcher *matcher, const Tikv__Entry *entry, const MatchOutput *output,
                     GError **error) {
    TikvRow row = {
        .commit_ts = entry->commit_ts,
        .start_ts = entry->start_ts,
        .is_delete = entry->operation == TIKV__OPERATION__DELETE,
        .key = field_slice(entry->key),
        .value = field_slice(entry->value),
        .old_value = field_slice(entry->old_value),
    };
    switch (entry->type) {
    case TIKV__ENTRY_TYPE__PREWRITE:
        add_prewrite(matcher, &row, entry->generation);
        return true;
    case TIKV__ENTRY_TYPE__COMMIT:
        return check_commit(matcher, entry, error) && add_commit(matcher, &row, output, error);
    case TIKV__ENTRY_TYPE__ROLLBACK:
        add_rollback(matcher, &row);
        return true;
    case TIKV__ENTRY_TYPE__COMMITTED:
        return check_commit(matcher, entry, error) && emit(matcher, row, output, error);
    case TIKV__ENTRY_TYPE__INITIALIZED:
        return initialize(matcher, output, error);
    default:
        return fail(error,
                    "TiKV sent a change of the unknown type %d\n"
                    "hint: This version of TiKV may need a newer ringfeed.",
                    entry->type);
    }
}

bool txn_matcher_resolve(TxnMatcher *matcher, uint64_t ts) {
    if (!matcher->is_initialized)
        return false;
    if (matcher->bytes == 0) /* Most regions are idle most of the time. */
        g_clear_pointer(&matcher->prewrites, g_hash_table_unref);
    bool has_gap = matcher->missed_ts != 0 && ts >= matcher->missed_ts;
    matcher->resolved_ts = MAX(matcher->resolved_ts, has_gap ? matcher->missed_ts - 1 : ts);
    return has_gap;
}

void txn_matcher_forget(TxnMatcher *matcher) {
    for (size_t i = 0; matcher->early != NULL && i < matcher->early->len; i++) {
        const Held *held = matcher->early->pdata[i];
        if (!held->is_rollback)
            miss(matcher, held->row.commit_ts);
    }
    g_clear_pointer(&matcher->early, g_ptr_array_unref);
    g_clear_pointer(&matcher->prewrites, g_hash_table_unref);
    matcher->bytes = 0;
    matcher->has_forgotten = true;
}
