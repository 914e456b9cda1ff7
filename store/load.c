/* Finding again what an earlier process has stored. */
#include "store/internal.h"

/* False if the record is damaged. */
typedef bool (*RecordReader)(EventStore *store, Slice key, Slice value);

static Stream *stream_numbered(const EventStore *store, uint32_t number) {
    return g_hash_table_lookup(store->streams, GUINT_TO_POINTER(number));
}

static bool read_last_number(EventStore *store, Slice key, Slice value) {
    (void)key;
    return wire_copy(&value, &store->last_number, sizeof store->last_number);
}

static bool read_mark(EventStore *store, Slice key, Slice value) {
    uint32_t number = 0;
    g_autoptr(Pb__Mark) mark = pb__mark__unpack(NULL, value.size, value.data);
    if (mark == NULL || !numbered_key_read(key, KEY_MARK, &number))
        return false;
    stream_new(store, number, mark);
    return true;
}

static bool read_stream(EventStore *store, Slice key, Slice value) {
    uint32_t number = 0;
    Stream *stream = numbered_key_read(key, KEY_STREAM, &number) ? stream_numbered(store, number) : NULL;
    Pb__StreamRecord *record =
        stream == NULL ? NULL : pb__stream_record__unpack(NULL, value.size, value.data);
    if (record == NULL)
        return false;
    for (size_t i = 0; i < record->n_legs; i++)
        stream_add_leg(stream, record->legs[i]->extent, record->legs[i]->until_ts);
    for (size_t i = 0; i < record->n_files; i++)
        g_ptr_array_add(stream->files, message_copy(record->files[i]));
    stream->complete_from_ts = record->complete_from_ts;
    stream->read_from_ts = record->read_from_ts;
    stream->scope = message_copy(record->scope);
    message_free(record);
    return true;
}

static bool read_hold(EventStore *store, Slice key, Slice value) {
    g_autofree char *name = g_strndup((const char *)key.data + 1, key.size - 1);
    Pb__HoldRecord *record = pb__hold_record__unpack(NULL, value.size, value.data);
    Stream *stream = record == NULL ? NULL : stream_numbered(store, record->stream);
    if (stream != NULL)
        hold_load(stream, name, record);
    message_free(record);
    return stream != NULL;
}

static bool read_size(EventStore *store, Slice key, Slice value) {
    uint32_t number = 0;
    uint64_t ts = 0;
    uint64_t bytes = 0;
    if (!size_key_read(key, &number, &ts) || !wire_copy(&value, &bytes, sizeof bytes))
        return false;
    Extent *extent = g_hash_table_lookup(store->extents, GUINT_TO_POINTER(number));
    if (extent != NULL)
        extent_load_step(extent, ts, bytes);
    return true;
}

static bool read_records(EventStore *store, KeyTag tag, RecordReader read, GError **error) {
    g_autoptr(rocksdb_iterator_t) iterator = rocksdb_create_iterator(store->db, store->reading);
    rocksdb_iter_seek(iterator, &(char){(char)tag}, 1);
    for (; rocksdb_iter_valid(iterator) && iterator_key(iterator).data[0] == tag;
         rocksdb_iter_next(iterator)) {
        if (!read(store, iterator_key(iterator), iterator_value(iterator)))
            return store_fail(store, "a record is damaged", error);
    }
    return iterator_check(store, iterator, error);
}

/* Walks over the spans of one extent. */
typedef struct {
    EventStore *store;
    rocksdb_iterator_t *iterator;
    uint32_t extent;
} Walk;

/* Finds the ts of the span's newest chunk up to `until_ts`, or 0. */
static bool find_newest_ts(const Walk *walk, const char *span, uint64_t until_ts, uint64_t *ts,
                           GError **error) {
    Buffer *key = &walk->store->key;
    chunk_key_write(key, (ChunkKey){walk->extent, span, position_end_of(until_ts)});
    rocksdb_iter_seek_for_prev(walk->iterator, (const char *)key->data, key->size);
    ChunkKey found;
    bool is_own = iterator_chunk_key(walk->iterator, &found) && found.extent == walk->extent &&
                  g_str_equal(found.span, span);
    *ts = is_own ? found.last.ts : 0;
    return iterator_check(walk->store, walk->iterator, error);
}

static bool seek_next_span(const Walk *walk, const char *span, Position position, ChunkKey *found) {
    Buffer *key = &walk->store->key;
    chunk_key_write(key, (ChunkKey){walk->extent, span, position});
    rocksdb_iter_seek(walk->iterator, (const char *)key->data, key->size);
    return iterator_chunk_key(walk->iterator, found) && found->extent == walk->extent;
}

static bool load_span(Stream *stream, const Leg *leg, const Walk *walk, StoredSpan *span, GError **error) {
    uint64_t ts = 0;
    if (!find_newest_ts(walk, span->name, UINT64_MAX, &ts, error))
        return false;
    if (leg == stream_last_leg(stream) && ts > stream->resolved->ts) {
        span->written_ts = ts;
        g_ptr_array_add(stream->unresolved, span);
        if (!find_newest_ts(walk, span->name, stream->resolved->ts, &ts, error))
            return false;
    }
    ts = MIN(ts, leg->until_ts); /* A chunk that ends after the leg may begin in it. */
    span->resolved_ts = MAX(span->resolved_ts, ts);
    return true;
}

static bool load_spans(Stream *stream, const Leg *leg, GError **error) {
    EventStore *store = stream->store;
    g_autoptr(rocksdb_iterator_t) iterator = rocksdb_create_iterator(store->db, store->reading);
    Walk walk = {store, iterator, leg->extent->number};
    ChunkKey found;
    bool more = seek_next_span(&walk, "", (Position){0, 0}, &found);
    while (more) {
        StoredSpan *span = stream_span(stream, found.span);
        if (!load_span(stream, leg, &walk, span, error))
            return false;
        more = seek_next_span(&walk, span->name, POSITION_MAX, &found);
    }
    return iterator_check(store, iterator, error);
}

static bool finish_stream(Stream *stream, GError **error) {
    if (stream->holds->len == 0 || stream->legs->len == 0 || stream_last_leg(stream)->until_ts != UINT64_MAX)
        return store_fail(stream->store, "a stream's records are incomplete", error);
    stream_follow_holds(stream);
    for (guint i = 0; i < stream->legs->len; i++) {
        if (!load_spans(stream, stream_leg(stream, i), error))
            return false;
    }
    return true;
}

bool store_load(EventStore *store, GError **error) {
    if (!read_records(store, KEY_LAST_NUMBER, read_last_number, error) ||
        !read_records(store, KEY_MARK, read_mark, error) ||
        !read_records(store, KEY_STREAM, read_stream, error) ||
        !read_records(store, KEY_HOLD, read_hold, error) || !read_records(store, KEY_SIZE, read_size, error))
        return false;
    GHashTableIter streams;
    void *stream = NULL;
    g_hash_table_iter_init(&streams, store->streams);
    while (g_hash_table_iter_next(&streams, NULL, &stream)) {
        if (!finish_stream(stream, error))
            return false;
    }
    return true;
}
