#include "store/garbage.h"

#include "store/keys.h"

#include <stdatomic.h>

typedef struct {
    uint64_t proposed_ts;
    uint64_t syncing_ts;
    uint64_t durable_ts;
} Floor;

struct Garbage {
    rocksdb_compactionfilter_t *filter;
    GMutex lock; /* RocksDB's threads read the floors. */
    GHashTable *floors;
    bool knows_all;
    rocksdb_t *db;
    GThread *compactor;
    atomic_bool is_compacting;
};

static unsigned char is_garbage(void *state, int level, const char *key_bytes, size_t key_size,
                                const char *value, size_t value_size, char **new_value,
                                size_t *new_value_size, unsigned char *changed) {
    (void)level, (void)value, (void)value_size, (void)new_value, (void)new_value_size, (void)changed;
    Garbage *garbage = state;
    ChunkKey key;
    Slice bytes = slice_of(key_bytes, key_size);
    if (!chunk_key_read(bytes, &key) && !size_key_read(bytes, &key.extent, &key.last.ts))
        return false;
    g_mutex_lock(&garbage->lock);
    const Floor *floor = g_hash_table_lookup(garbage->floors, GUINT_TO_POINTER(key.extent));
    bool drop = floor == NULL ? garbage->knows_all : key.last.ts <= floor->durable_ts;
    g_mutex_unlock(&garbage->lock);
    return drop;
}

static const char *filter_name(void *state) {
    (void)state;
    return "ringfeed.floor";
}

static void keep_state(void *state) {
    (void)state;
}

Garbage *garbage_new(rocksdb_options_t *options) {
    Garbage *garbage = g_new0(Garbage, 1);
    garbage->floors = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    garbage->filter = rocksdb_compactionfilter_create(garbage, keep_state, is_garbage, filter_name);
    rocksdb_options_set_compaction_filter(options, garbage->filter);
    return garbage;
}

void garbage_know_all(Garbage *garbage) {
    g_mutex_lock(&garbage->lock);
    garbage->knows_all = true;
    g_mutex_unlock(&garbage->lock);
}

void garbage_add_extent(Garbage *garbage, uint32_t extent) {
    g_mutex_lock(&garbage->lock);
    g_hash_table_insert(garbage->floors, GUINT_TO_POINTER(extent), g_new0(Floor, 1));
    g_mutex_unlock(&garbage->lock);
}

void garbage_propose_floor(Garbage *garbage, uint32_t extent, uint64_t floor_ts) {
    g_mutex_lock(&garbage->lock);
    Floor *floor = g_hash_table_lookup(garbage->floors, GUINT_TO_POINTER(extent));
    if (floor != NULL)
        floor->proposed_ts = floor_ts;
    g_mutex_unlock(&garbage->lock);
}

static gboolean begin_sync(void *extent, void *value, void *unused) {
    (void)extent, (void)unused;
    Floor *floor = value;
    floor->syncing_ts = floor->proposed_ts;
    return false;
}

/* An extent that has ended is forgotten, which makes all of it garbage. */
static gboolean end_sync(void *extent, void *value, void *unused) {
    (void)extent, (void)unused;
    Floor *floor = value;
    floor->durable_ts = floor->syncing_ts;
    return floor->durable_ts == UINT64_MAX;
}

static void for_each_floor(Garbage *garbage, GHRFunc visit) {
    g_mutex_lock(&garbage->lock);
    g_hash_table_foreach_remove(garbage->floors, visit, NULL);
    g_mutex_unlock(&garbage->lock);
}

static void *compact_all(void *state) {
    Garbage *garbage = state;
    char *problem = NULL;
    for_each_floor(garbage, begin_sync);
    rocksdb_flush_wal(garbage->db, true, &problem);
    if (problem == NULL)
        for_each_floor(garbage, end_sync);
    rocksdb_free(problem); /* The next write reports it. */
    rocksdb_compact_range(garbage->db, NULL, 0, NULL, 0);
    atomic_store(&garbage->is_compacting, false);
    return NULL;
}

void garbage_compact(Garbage *garbage, rocksdb_t *db) {
    if (atomic_exchange(&garbage->is_compacting, true))
        return;
    if (garbage->compactor != NULL)
        g_thread_join(garbage->compactor);
    garbage->db = db;
    garbage->compactor = g_thread_new("gc", compact_all, garbage);
}

void garbage_stop(Garbage *garbage, rocksdb_t *db) {
    rocksdb_cancel_all_background_work(db, true);
    if (garbage->compactor != NULL)
        g_thread_join(g_steal_pointer(&garbage->compactor));
}

void garbage_free(Garbage *garbage) {
    rocksdb_compactionfilter_destroy(garbage->filter);
    g_hash_table_unref(garbage->floors);
    g_free(garbage);
}
