/* Opening the database, writing to it, and keeping its files small. */
#include "store/internal.h"

#include <glib/gstdio.h>

enum {
    STORE_FORMAT = 1,
    BATCH_KEEP_BYTES = 16 << 20,
    /* More than memctl lets fill, so that the puller pauses before a write would stall this process. */
    WRITE_BUFFERS_MAX = 12,
    NEVER_STALL_FILES = 1 << 20,
    OPEN_FILES_MAX = 256,
    FILE_BYTES = 256 << 20,
    GARBAGE_MIN_BYTES = 128 << 20,
    GARBAGE_SHARE_OF_CAP = 4,
    LOG_FILE_BYTES = 4 << 20,
    WARN_LOG_LEVEL = 2,
};

bool store_check(const EventStore *store, char *problem, GError **error) {
    if (problem == NULL)
        return true;
    if (strstr(problem, "No space left") != NULL)
        fail_as(error, RF_ERROR_PASSING,
                "the disk of the store in %s is full\nhint: Free some space there, or lower --disk-cap.",
                store->path);
    else
        fail(error,
             "the store in %s failed: %s\n"
             "hint: Check that disk. If the store is damaged, delete it: it is read from the source again.",
             store->path, problem);
    rocksdb_free(problem);
    return false;
}

bool store_fail(const EventStore *store, const char *problem, GError **error) {
    return store_check(store, strdup(problem), error);
}

void store_put(EventStore *store, Slice value) {
    rocksdb_writebatch_put(store->batch, (const char *)store->key.data, store->key.size,
                           (const char *)value.data, value.size);
}

void store_put_message(EventStore *store, const void *message) {
    store->value.size = 0;
    message_pack(message, &store->value);
    store_put(store, buffer_slice(&store->value));
}

void store_delete(EventStore *store) {
    rocksdb_writebatch_delete(store->batch, (const char *)store->key.data, store->key.size);
}

uint32_t store_new_number(EventStore *store) {
    store->last_number++;
    named_key_write(&store->key, KEY_LAST_NUMBER, "");
    store_put(store, slice_of(&store->last_number, sizeof store->last_number));
    return store->last_number;
}

bool event_store_commit(EventStore *store, GError **error) {
    if (rocksdb_writebatch_count(store->batch) == 0)
        return true;
    char *problem = NULL;
    rocksdb_write(store->db, store->writing, store->batch, &problem);
    size_t size = 0;
    rocksdb_writebatch_data(store->batch, &size);
    rocksdb_writebatch_clear(store->batch);
    if (size > BATCH_KEEP_BYTES) { /* Clearing keeps the memory that one huge row took. */
        rocksdb_writebatch_destroy(store->batch);
        store->batch = rocksdb_writebatch_create();
    }
    return store_check(store, problem, error);
}

/* A chunk is written once, read once soon after, and dropped: no cache, no compression, few rewrites. */
static rocksdb_options_t *new_options(size_t write_buffer_bytes) {
    rocksdb_options_t *options = rocksdb_options_create();
    rocksdb_options_set_create_if_missing(options, true);
    rocksdb_options_set_compression(options, rocksdb_no_compression);
    rocksdb_options_set_compaction_style(options, rocksdb_universal_compaction);
    rocksdb_options_set_level0_file_num_compaction_trigger(options, 16);
    rocksdb_options_set_level0_slowdown_writes_trigger(options, NEVER_STALL_FILES);
    rocksdb_options_set_level0_stop_writes_trigger(options, NEVER_STALL_FILES);
    rocksdb_options_set_soft_pending_compaction_bytes_limit(options, 0);
    rocksdb_options_set_hard_pending_compaction_bytes_limit(options, 0);
    rocksdb_options_set_target_file_size_base(options, FILE_BYTES);
    rocksdb_options_set_write_buffer_size(options, write_buffer_bytes);
    rocksdb_options_set_max_write_buffer_number(options, WRITE_BUFFERS_MAX);
    rocksdb_options_set_max_open_files(options, OPEN_FILES_MAX);
    rocksdb_options_set_avoid_unnecessary_blocking_io(options, true);
    rocksdb_options_set_info_log_level(options, WARN_LOG_LEVEL);
    rocksdb_options_set_max_log_file_size(options, LOG_FILE_BYTES);
    rocksdb_options_set_keep_log_file_num(options, 2);
    rocksdb_block_based_table_options_t *table = rocksdb_block_based_options_create();
    rocksdb_block_based_options_set_no_block_cache(table, true);
    rocksdb_options_set_block_based_table_factory(options, table);
    rocksdb_block_based_options_destroy(table);
    /* A block is as large as a chunk, so a seek must learn from the index alone which files it can pass over.
     * The C API has no setters for these. */
    char *problem = NULL;
    rocksdb_get_options_from_string(
        options,
        "block_based_table_factory={index_type=kBinarySearchWithFirstKey;index_shortening=kNoShortening;"
        "block_size_deviation=99;max_auto_readahead_size=0}",
        options, &problem);
    g_assert(problem == NULL);
    return options;
}

static bool check_version(EventStore *store, GError **error) {
    char *problem = NULL;
    size_t size = 0;
    named_key_write(&store->key, KEY_VERSION, "");
    char *found = rocksdb_get(store->db, store->reading, (const char *)store->key.data, store->key.size,
                              &size, &problem);
    g_autofree char *version = found == NULL ? g_strdup_printf("%d", STORE_FORMAT) : g_strndup(found, size);
    rocksdb_free(found);
    if (!store_check(store, problem, error))
        return false;
    if (!g_ascii_string_to_unsigned(version, 10, 1, STORE_FORMAT, NULL, NULL))
        return fail(error,
                    "the store in %s has format \"%.20s\", and this ringfeed reads up to %d\n"
                    "hint: Run the newer ringfeed that wrote it, or delete the store: it is read from the "
                    "source again.",
                    store->path, version, STORE_FORMAT);
    store_put(store, slice_of_text(version));
    return event_store_commit(store, error);
}

EventStore *event_store_open(const char *path, size_t write_buffer_bytes, GError **error) {
    EventStore *store = g_new0(EventStore, 1);
    store->path = g_strdup(path);
    store->write_buffer_bytes = write_buffer_bytes;
    store->options = new_options(write_buffer_bytes);
    store->reading = rocksdb_readoptions_create();
    store->writing = rocksdb_writeoptions_create();
    store->batch = rocksdb_writebatch_create();
    store->garbage = garbage_new(store->options);
    store->holds = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)hold_free);
    store->streams = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)stream_free);
    store->extents = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)extent_free);
    store->ended_extents = g_array_new(false, false, sizeof(uint32_t));
    char *problem = NULL;
    store->db = rocksdb_open(store->options, path, &problem);
    if (!store_check(store, problem, error) || !check_version(store, error) || !store_load(store, error)) {
        event_store_close(store);
        return NULL;
    }
    garbage_know_all(store->garbage);
    return store;
}

void event_store_close(EventStore *store) {
    if (store->db != NULL) {
        garbage_stop(store->garbage, store->db);
        rocksdb_close(store->db);
    }
    g_hash_table_unref(store->holds);
    g_hash_table_unref(store->streams);
    g_hash_table_unref(store->extents);
    g_array_unref(store->ended_extents);
    rocksdb_writebatch_destroy(store->batch);
    rocksdb_writeoptions_destroy(store->writing);
    rocksdb_readoptions_destroy(store->reading);
    rocksdb_options_destroy(store->options);
    garbage_free(store->garbage);
    buffer_free(&store->key);
    buffer_free(&store->value);
    g_free(store->path);
    g_free(store);
}

static uint64_t property(EventStore *store, const char *name) {
    uint64_t value = 0;
    return rocksdb_property_int(store->db, name, &value) == 0 ? value : 0;
}

uint64_t event_store_memory_bytes(EventStore *store) {
    return property(store, "rocksdb.cur-size-all-mem-tables");
}

uint64_t event_store_backlog_bytes(EventStore *store) {
    extents_settle(store);
    return store->backlog_bytes;
}

uint64_t event_store_disk_bytes(const EventStore *store) {
    g_autoptr(GDir) folder = g_dir_open(store->path, 0, NULL);
    uint64_t bytes = 0;
    for (const char *name = NULL; folder != NULL && (name = g_dir_read_name(folder)) != NULL;) {
        g_autofree char *path = g_build_filename(store->path, name, NULL);
        GStatBuf status;
        if (g_stat(path, &status) == 0)
            bytes += (uint64_t)status.st_size;
    }
    return bytes;
}

void event_store_flush(EventStore *store) {
    rocksdb_flushoptions_t *options = rocksdb_flushoptions_create();
    rocksdb_flushoptions_set_wait(options, false);
    char *problem = NULL;
    rocksdb_flush(store->db, options, &problem);
    rocksdb_free(problem); /* The next write reports it. */
    rocksdb_flushoptions_destroy(options);
}

static void propose_floors(EventStore *store) {
    for (guint i = 0; i < store->ended_extents->len; i++)
        garbage_propose_floor(store->garbage, g_array_index(store->ended_extents, uint32_t, i), UINT64_MAX);
    g_array_set_size(store->ended_extents, 0);
    GHashTableIter extents;
    void *value = NULL;
    g_hash_table_iter_init(&extents, store->extents);
    while (g_hash_table_iter_next(&extents, NULL, &value)) {
        const Extent *extent = value;
        garbage_propose_floor(store->garbage, extent->number, extent->floor_ts);
    }
}

static uint64_t live_bytes(EventStore *store) {
    uint64_t bytes = event_store_backlog_bytes(store);
    GHashTableIter streams;
    void *stream = NULL;
    g_hash_table_iter_init(&streams, store->streams);
    while (g_hash_table_iter_next(&streams, NULL, &stream))
        bytes += ((const Stream *)stream)->unresolved_bytes;
    return bytes;
}

static void forget_passed_spans(void *number, void *stream, void *unused) {
    (void)number, (void)unused;
    stream_forget_passed_spans(stream);
}

/* Below the cap it waits until half is garbage, so that no byte is rewritten more often than one is
 * reclaimed. */
bool event_store_collect_garbage(EventStore *store, uint64_t disk_cap, GError **error) {
    if (!event_store_commit(store, error))
        return false;
    g_hash_table_foreach(store->streams, forget_passed_spans, NULL);
    uint64_t live = live_bytes(store);
    propose_floors(store);
    uint64_t in_files = property(store, "rocksdb.live-sst-files-size");
    uint64_t tolerated = live + GARBAGE_MIN_BYTES;
    if (in_files > disk_cap)
        tolerated = MIN(tolerated, MAX(disk_cap / GARBAGE_SHARE_OF_CAP, store->write_buffer_bytes));
    if (in_files > live + tolerated)
        garbage_compact(store->garbage, store->db);
    return true;
}
