/* Writing a stream, and knowing which of its spans have what. */
#include "store/internal.h"

static const char *write_key(const Stream *stream, Buffer *out, const char *span, Position position) {
    chunk_key_write(out, (ChunkKey){stream_last_leg(stream)->extent->number, span, position});
    return (const char *)out->data;
}

bool stream_rewind(Stream *stream, GError **error) {
    EventStore *store = stream->store;
    for (guint i = 0; i < stream->unresolved->len; i++) {
        StoredSpan *span = stream->unresolved->pdata[i];
        const char *from =
            write_key(stream, &store->key, span->name, (Position){stream->resolved->ts + 1, 0});
        const char *to = write_key(stream, &store->value, span->name, POSITION_MAX);
        rocksdb_writebatch_delete_range(store->batch, from, store->key.size, to, store->value.size);
        span->written_ts = 0;
    }
    g_ptr_array_set_size(stream->unresolved, 0);
    stream->unresolved_bytes = 0;
    return event_store_commit(store, error);
}

/* An extent has one floor, so a fork that stands still would keep all that is added to it. */
static void leave_shared_extent(Stream *stream) {
    if (stream_last_leg(stream)->extent->uses == 1 || stream->unresolved->len > 0)
        return;
    stream_last_leg(stream)->until_ts = stream->resolved->ts;
    stream_add_leg(stream, store_new_number(stream->store), UINT64_MAX);
    stream_put_record(stream);
}

static void put_chunk(Stream *stream, const Chunk *chunk) {
    StoredSpan *span = stream_span(stream, chunk->span);
    if (span->written_ts == 0)
        g_ptr_array_add(stream->unresolved, span);
    span->written_ts = chunk->header.last.ts;
    stream->unresolved_bytes += chunk->whole.size;
    write_key(stream, &stream->store->key, chunk->span, chunk->header.last);
    store_put(stream->store, chunk->whole);
}

static void resolve_spans(Stream *stream) {
    for (guint i = 0; i < stream->unresolved->len; i++) {
        StoredSpan *span = stream->unresolved->pdata[i];
        span->resolved_ts = span->written_ts;
        span->written_ts = 0;
        if (!span->is_changed)
            g_ptr_array_add(stream->changed, span);
        span->is_changed = true;
    }
    g_ptr_array_set_size(stream->unresolved, 0);
    if (stream->unresolved_bytes > 0)
        extent_count(stream->store, stream_last_leg(stream)->extent, stream->resolved->ts,
                     stream->unresolved_bytes);
    stream->unresolved_bytes = 0;
}

static void resolve(Stream *stream, const Pb__Mark *resolved) {
    bool has_moved = resolved->ts != stream->resolved->ts;
    bool has_news = stream_note_mark(stream, resolved);
    message_replace(&stream->resolved, resolved);
    if (has_moved)
        resolve_spans(stream);
    if (has_news)
        stream_put_record(stream);
    if (has_moved || has_news) /* A heartbeat is not worth a write. */
        stream_put_mark(stream);
}

bool stream_append(Stream *stream, Slice chunks, const Pb__Mark *resolved, GError **error) {
    if (chunks.size > 0)
        leave_shared_extent(stream);
    Chunk chunk;
    while (chunk_next(&chunks, &chunk))
        put_chunk(stream, &chunk);
    if (chunks.size > 0)
        return store_fail(stream->store, "it was sent a damaged chunk", error);
    if (resolved != NULL)
        resolve(stream, resolved);
    return event_store_commit(stream->store, error);
}

bool stream_has_unresolved(const Stream *stream) {
    return stream->unresolved->len > 0;
}

void stream_list_spans(const Stream *stream, uint64_t after_ts, SpanList *out) {
    GHashTableIter spans;
    void *value = NULL;
    g_hash_table_iter_init(&spans, stream->spans);
    while (g_hash_table_iter_next(&spans, NULL, &value)) {
        const StoredSpan *span = value;
        if (span->resolved_ts > after_ts)
            span_list_add(out, span->name, position_end_of(span->resolved_ts));
    }
}

void stream_list_changed_spans(Stream *stream, SpanList *out) {
    for (guint i = 0; i < stream->changed->len; i++) {
        StoredSpan *span = stream->changed->pdata[i];
        span_list_add(out, span->name, position_end_of(span->resolved_ts));
        span->is_changed = false;
    }
    g_ptr_array_set_size(stream->changed, 0);
}
