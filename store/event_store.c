/* Opening the database, and its list of streams. */
#include "store/internal.h"

enum {
    STORE_FORMAT = 1,
    WRITE_BUFFER_BYTES = 16 << 20,
    /* More than memctl lets fill, so that the puller pauses before a write would stall this process. */
    WRITE_BUFFERS_MAX = 12,
    NEVER_STALL_FILES = 1 << 20,
    OPEN_FILES_MAX = 256,
    FILE_BYTES = 256 << 20,
    GARBAGE_MIN_BYTES = 128 << 20,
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

bool store_commit(EventStore *store, GError **error) {
    char *problem = NULL;
    rocksdb_write(store->db, store->writing, store->batch, &problem);
    size_t size = 0;
    rocksdb_writebatch_data(store->batch, &size);
    rocksdb_writebatch_clear(store->batch);
    if (size > WRITE_BUFFER_BYTES) { /* Clearing keeps the memory that one huge row took. */
        rocksdb_writebatch_destroy(store->batch);
        store->batch = rocksdb_writebatch_create();
    }
    return store_check(store, problem, error);
}

/* A chunk is written once, read once soon after, and dropped: no cache, no compression, few rewrites. */
static rocksdb_options_t *new_options(void) {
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
    rocksdb_options_set_write_buffer_size(options, WRITE_BUFFER_BYTES);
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
    return options;
}

static bool check_version(EventStore *store, GError **error) {
    char *problem = NULL;
    size_t size = 0;
    char *found = rocksdb_get(store->db, store->reading, KEY_VERSION, strlen(KEY_VERSION), &size, &problem);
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
    rocksdb_writebatch_put(store->batch, KEY_VERSION, strlen(KEY_VERSION), version, strlen(version));
    return store_commit(store, error);
}

static Stream *add_stream(EventStore *store, uint32_t number, const Pb__StreamRecord *record) {
    Stream *stream = stream_new(store, number, record);
    g_hash_table_replace(store->streams, stream->name, stream);
    store->last_stream_number = MAX(store->last_stream_number, number);
    garbage_add_stream(store->garbage, number);
    return stream;
}

static bool load_streams(EventStore *store, GError **error) {
    g_autoptr(rocksdb_iterator_t) iterator = rocksdb_create_iterator(store->db, store->reading);
    uint32_t number = 0;
    rocksdb_iter_seek(iterator, KEY_STREAMS, strlen(KEY_STREAMS));
    for (; rocksdb_iter_valid(iterator) && stream_key_read(iterator_key(iterator), &number);
         rocksdb_iter_next(iterator)) {
        Slice value = iterator_value(iterator);
        Pb__StreamRecord *record = pb__stream_record__unpack(NULL, value.size, value.data);
        Stream *stream =
            record != NULL && record->resolved != NULL ? add_stream(store, number, record) : NULL;
        message_free(record);
        if (stream == NULL)
            return store_check(store, strdup("a stream's record is damaged"), error);
        if (!stream_load(stream, error))
            return false;
    }
    return iterator_check(store, iterator, error);
}

EventStore *event_store_open(const char *path, GError **error) {
    EventStore *store = g_new0(EventStore, 1);
    store->path = g_strdup(path);
    store->options = new_options();
    store->reading = rocksdb_readoptions_create();
    store->writing = rocksdb_writeoptions_create();
    store->batch = rocksdb_writebatch_create();
    store->garbage = garbage_new(store->options);
    store->streams = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)stream_free);
    char *problem = NULL;
    store->db = rocksdb_open(store->options, path, &problem);
    if (!store_check(store, problem, error) || !check_version(store, error) || !load_streams(store, error)) {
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
    g_hash_table_unref(store->streams);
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

static bool stream_serves(const Stream *stream, const Pb__Mark *checkpoint) {
    const Pb__Mark *resolved = stream->resolved;
    bool same_numbering =
        g_str_equal(resolved->server, checkpoint->server) && resolved->ts_base == checkpoint->ts_base;
    bool same_start = resolved->origin == checkpoint->origin;
    return same_numbering && same_start && stream->floor_ts <= checkpoint->ts &&
           checkpoint->ts <= resolved->ts;
}

Stream *event_store_stream(EventStore *store, const char *name, const Pb__Mark *checkpoint, bool *is_new,
                           GError **error) {
    Stream *old = g_hash_table_lookup(store->streams, name);
    *is_new = old == NULL || !stream_serves(old, checkpoint);
    if (!*is_new)
        return old;
    uint32_t old_number = old == NULL ? 0 : old->number;
    stream_key_write(&store->key, old_number);
    rocksdb_writebatch_delete(store->batch, (const char *)store->key.data, store->key.size);
    Pb__StreamRecord record = PB__STREAM_RECORD__INIT;
    record.name = (char *)name;
    record.floor_ts = checkpoint->ts;
    record.resolved = (Pb__Mark *)checkpoint;
    Stream *stream = add_stream(store, store->last_stream_number + 1, &record);
    stream_put_record(stream);
    if (!store_commit(store, error))
        return NULL;
    garbage_propose_floor(store->garbage, old_number, UINT64_MAX);
    return stream;
}

static uint64_t property(EventStore *store, const char *name) {
    uint64_t value = 0;
    return rocksdb_property_int(store->db, name, &value) == 0 ? value : 0;
}

uint64_t event_store_memory_bytes(EventStore *store) {
    return property(store, "rocksdb.cur-size-all-mem-tables");
}

void event_store_flush(EventStore *store) {
    rocksdb_flushoptions_t *options = rocksdb_flushoptions_create();
    rocksdb_flushoptions_set_wait(options, false);
    char *problem = NULL;
    rocksdb_flush(store->db, options, &problem);
    rocksdb_free(problem); /* The next write reports it. */
    rocksdb_flushoptions_destroy(options);
}

/* Waits until half is garbage, so that no byte is rewritten more often than one is reclaimed. */
void event_store_collect_garbage(EventStore *store) {
    uint64_t live_bytes = 0;
    GHashTableIter streams;
    void *value = NULL;
    g_hash_table_iter_init(&streams, store->streams);
    while (g_hash_table_iter_next(&streams, NULL, &value)) {
        const Stream *stream = value;
        live_bytes += stream->backlog_bytes + stream->unresolved_bytes;
        garbage_propose_floor(store->garbage, stream->number, stream->floor_ts);
    }
    if (property(store, "rocksdb.live-sst-files-size") > 2 * live_bytes + GARBAGE_MIN_BYTES)
        garbage_compact(store->garbage, store->db);
}
