/* Writing a stream, and knowing which of its spans have what. */
#include "store/internal.h"

enum {
    SIZE_STEP_BYTES = 1 << 20
};

typedef struct {
    uint64_t ts;
    uint64_t bytes;
} SizeStep;

static void span_free(void *data) {
    StoredSpan *span = data;
    g_free(span->name);
    g_free(span);
}

static StoredSpan *span_named(Stream *stream, const char *name) {
    StoredSpan *span = g_hash_table_lookup(stream->spans, name);
    if (span == NULL) {
        span = g_new0(StoredSpan, 1);
        span->name = g_strdup(name);
        g_hash_table_insert(stream->spans, span->name, span);
    }
    return span;
}

static void count_backlog(Stream *stream, uint64_t bytes) {
    GArray *sizes = stream->sizes;
    if (sizes->len == 0 || g_array_index(sizes, SizeStep, sizes->len - 1).bytes >= SIZE_STEP_BYTES)
        g_array_set_size(sizes, sizes->len + 1);
    SizeStep *last = &g_array_index(sizes, SizeStep, sizes->len - 1);
    last->ts = stream->resolved->ts;
    last->bytes += bytes;
    stream->backlog_bytes += bytes;
}

Stream *stream_new(EventStore *store, uint32_t number, const Pb__StreamRecord *record) {
    Stream *stream = g_new0(Stream, 1);
    stream->store = store;
    stream->number = number;
    stream->name = g_strdup(record->name);
    stream->floor_ts = record->floor_ts;
    stream->resolved = message_copy(record->resolved);
    stream->spans = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, span_free);
    stream->unresolved = g_ptr_array_new();
    stream->changed = g_ptr_array_new();
    stream->sizes = g_array_new(false, true, sizeof(SizeStep));
    count_backlog(stream, record->backlog_bytes);
    return stream;
}

void stream_free(Stream *stream) {
    g_array_unref(stream->sizes);
    g_ptr_array_unref(stream->changed);
    g_ptr_array_unref(stream->unresolved);
    g_hash_table_unref(stream->spans);
    message_free(stream->resolved);
    g_free(stream->name);
    g_free(stream);
}

const Pb__Mark *stream_resolved(const Stream *stream) {
    return stream->resolved;
}

uint64_t stream_backlog_bytes(const Stream *stream) {
    return stream->backlog_bytes;
}

static const char *write_key(Stream *stream, Buffer *out, const char *span, Position position) {
    chunk_key_write(out, (ChunkKey){stream->number, span, position});
    return (const char *)out->data;
}

/* The ts of the span's newest chunk up to `ts`, or 0. */
static uint64_t find_newest_ts(Stream *stream, rocksdb_iterator_t *iterator, const char *span, uint64_t ts) {
    Buffer *key = &stream->store->key;
    write_key(stream, key, span, position_end_of(ts));
    rocksdb_iter_seek_for_prev(iterator, (const char *)key->data, key->size);
    ChunkKey found;
    bool is_own = iterator_chunk_key(iterator, &found) && found.stream == stream->number &&
                  g_str_equal(found.span, span);
    return is_own ? found.last.ts : 0;
}

static bool seek_next_span(Stream *stream, rocksdb_iterator_t *iterator, const char *span, Position position,
                           ChunkKey *found) {
    Buffer *key = &stream->store->key;
    write_key(stream, key, span, position);
    rocksdb_iter_seek(iterator, (const char *)key->data, key->size);
    return iterator_chunk_key(iterator, found) && found->stream == stream->number;
}

bool stream_load(Stream *stream, GError **error) {
    EventStore *store = stream->store;
    g_autoptr(rocksdb_iterator_t) iterator = rocksdb_create_iterator(store->db, store->reading);
    ChunkKey found;
    bool more = seek_next_span(stream, iterator, "", (Position){0, 0}, &found);
    while (more) {
        StoredSpan *span = span_named(stream, found.span);
        span->written_ts = find_newest_ts(stream, iterator, span->name, UINT64_MAX);
        if (!iterator_check(store, iterator, error))
            return false;
        span->resolved_ts = find_newest_ts(stream, iterator, span->name, stream->resolved->ts);
        if (!iterator_check(store, iterator, error))
            return false;
        if (span->written_ts > stream->resolved->ts)
            g_ptr_array_add(stream->unresolved, span);
        more = seek_next_span(stream, iterator, span->name, POSITION_MAX, &found);
    }
    return iterator_check(store, iterator, error);
}

void stream_put_record(Stream *stream) {
    EventStore *store = stream->store;
    Pb__StreamRecord record = PB__STREAM_RECORD__INIT;
    record.name = stream->name;
    record.floor_ts = stream->floor_ts;
    record.resolved = stream->resolved;
    record.backlog_bytes = stream->backlog_bytes;
    stream_key_write(&store->key, stream->number);
    store->value.size = 0;
    message_pack(&record, &store->value);
    rocksdb_writebatch_put(store->batch, (const char *)store->key.data, store->key.size,
                           (const char *)store->value.data, store->value.size);
}

bool stream_rewind(Stream *stream, GError **error) {
    EventStore *store = stream->store;
    for (guint i = 0; i < stream->unresolved->len; i++) {
        StoredSpan *span = stream->unresolved->pdata[i];
        const char *from =
            write_key(stream, &store->key, span->name, (Position){stream->resolved->ts + 1, 0});
        const char *to = write_key(stream, &store->value, span->name, POSITION_MAX);
        rocksdb_writebatch_delete_range(store->batch, from, store->key.size, to, store->value.size);
        span->written_ts = span->resolved_ts;
    }
    g_ptr_array_set_size(stream->unresolved, 0);
    stream->unresolved_bytes = 0;
    return store_commit(store, error);
}

static void put_chunk(Stream *stream, const Chunk *chunk) {
    EventStore *store = stream->store;
    StoredSpan *span = span_named(stream, chunk->span);
    if (span->written_ts == span->resolved_ts)
        g_ptr_array_add(stream->unresolved, span);
    span->written_ts = chunk->header.last.ts;
    stream->unresolved_bytes += chunk->whole.size;
    const char *key = write_key(stream, &store->key, chunk->span, chunk->header.last);
    rocksdb_writebatch_put(store->batch, key, store->key.size, (const char *)chunk->whole.data,
                           chunk->whole.size);
}

static void resolve(Stream *stream, const Pb__Mark *resolved) {
    message_replace(&stream->resolved, resolved);
    for (guint i = 0; i < stream->unresolved->len; i++) {
        StoredSpan *span = stream->unresolved->pdata[i];
        span->resolved_ts = span->written_ts;
        if (!span->is_changed)
            g_ptr_array_add(stream->changed, span);
        span->is_changed = true;
    }
    g_ptr_array_set_size(stream->unresolved, 0);
    count_backlog(stream, stream->unresolved_bytes);
    stream->unresolved_bytes = 0;
}

bool stream_append(Stream *stream, Slice chunks, const Pb__Mark *resolved, GError **error) {
    if (chunks.size == 0 && resolved != NULL && resolved->ts == stream->resolved->ts) {
        message_replace(&stream->resolved, resolved); /* A heartbeat is not worth a write. */
        return true;
    }
    Chunk chunk;
    while (chunk_next(&chunks, &chunk))
        put_chunk(stream, &chunk);
    if (chunks.size > 0)
        return store_check(stream->store, strdup("it was sent a damaged chunk"), error);
    if (resolved != NULL) {
        resolve(stream, resolved);
        stream_put_record(stream);
    }
    return store_commit(stream->store, error);
}

static void forget_changes(Stream *stream) {
    for (guint i = 0; i < stream->changed->len; i++) {
        StoredSpan *span = stream->changed->pdata[i];
        span->is_changed = false;
    }
    g_ptr_array_set_size(stream->changed, 0);
}

void stream_list_spans(Stream *stream, uint64_t after_ts, SpanList *out) {
    GHashTableIter spans;
    void *value = NULL;
    g_hash_table_iter_init(&spans, stream->spans);
    while (g_hash_table_iter_next(&spans, NULL, &value)) {
        const StoredSpan *span = value;
        if (span->resolved_ts > after_ts)
            span_list_add(out, span->name, position_end_of(span->resolved_ts));
    }
    forget_changes(stream);
}

void stream_list_changed_spans(Stream *stream, SpanList *out) {
    for (guint i = 0; i < stream->changed->len; i++) {
        const StoredSpan *span = stream->changed->pdata[i];
        span_list_add(out, span->name, position_end_of(span->resolved_ts));
    }
    forget_changes(stream);
}

bool stream_raise_floor(Stream *stream, uint64_t ts, GError **error) {
    ts = MIN(ts, stream->resolved->ts);
    if (ts <= stream->floor_ts)
        return true;
    stream->floor_ts = ts;
    guint passed = 0;
    for (; passed < stream->sizes->len && g_array_index(stream->sizes, SizeStep, passed).ts <= ts; passed++)
        stream->backlog_bytes -= g_array_index(stream->sizes, SizeStep, passed).bytes;
    g_array_remove_range(stream->sizes, 0, passed);
    stream_put_record(stream);
    return store_commit(stream->store, error);
}
