/* Reading the chunks of several spans so that the reader can merge their rows in source order. */
#include "store/internal.h"

#include <inttypes.h>

/* Stands on the next chunk of one span. */
typedef struct {
    rocksdb_iterator_t *iterator;
    rocksdb_readoptions_t *reading;
    Buffer end; /* The key at which the span ends. */
    Chunk chunk;
    bool has_chunk;
} Cursor;

static void cursor_clear(void *data) {
    Cursor *cursor = data;
    rocksdb_iter_destroy(cursor->iterator);
    rocksdb_readoptions_destroy(cursor->reading);
    buffer_free(&cursor->end);
}

/* Without a bound, RocksDB would read the next span's first chunk to find that this one has ended. */
static Cursor cursor_after(EventStore *store, ChunkKey key) {
    Cursor cursor = {.reading = rocksdb_readoptions_create()};
    chunk_key_write(&cursor.end, (ChunkKey){key.extent, key.span, POSITION_MAX});
    rocksdb_readoptions_set_iterate_upper_bound(cursor.reading, (const char *)cursor.end.data,
                                                cursor.end.size);
    cursor.iterator = rocksdb_create_iterator(store->db, cursor.reading);
    chunk_key_write(&store->key, key);
    buffer_add_byte(&store->key, 0); /* The smallest key after it. */
    rocksdb_iter_seek(cursor.iterator, (const char *)store->key.data, store->key.size);
    return cursor;
}

static bool cursor_read(Cursor *cursor, const Stream *stream, uint64_t until_ts, GError **error) {
    cursor->has_chunk = false;
    if (!rocksdb_iter_valid(cursor->iterator))
        return iterator_check(stream->store, cursor->iterator, error);
    Slice value = iterator_value(cursor->iterator);
    if (!chunk_next(&value, &cursor->chunk))
        return store_fail(stream->store, "a stored chunk is damaged", error);
    cursor->has_chunk = cursor->chunk.header.first.ts <= until_ts;
    return true;
}

/* A scan stays within one leg: that of its earliest position. */
static const Leg *first_leg(const Stream *stream, const Pb__Scan *scan) {
    Position earliest = POSITION_MAX;
    for (size_t i = 0; i < scan->n_after; i++)
        earliest = position_min(earliest, position_of_field(scan->after[i]));
    const Leg *leg = stream_leg(stream, 0);
    while (leg != stream_last_leg(stream) && !position_before(earliest, position_end_of(leg->until_ts)))
        leg++;
    return leg;
}

static bool open_cursors(Stream *stream, const Pb__Scan *scan, uint32_t extent, uint64_t until_ts,
                         GArray *cursors, GError **error) {
    for (size_t i = 0; i < scan->n_after; i++) {
        Position after = position_of_field(scan->after[i]);
        if (position_before(after, position_end_of(stream->floor_ts)))
            return fail_as(error, RF_ERROR_PASSING,
                           "a scan of %s starts at ts %" PRIu64 ", below what the store has kept (%" PRIu64
                           ")",
                           scan->after[i]->span, after.ts, stream->floor_ts);
        const StoredSpan *span = g_hash_table_lookup(stream->spans, scan->after[i]->span);
        if (span == NULL || !position_before(after, position_end_of(span->resolved_ts)))
            continue;
        Cursor cursor = cursor_after(stream->store, (ChunkKey){extent, span->name, after});
        bool is_read = cursor_read(&cursor, stream, until_ts, error);
        g_array_append_val(cursors, cursor);
        if (!is_read)
            return false;
    }
    return true;
}

/* The cursor whose chunk ends first, or NULL. */
static Cursor *earliest(GArray *cursors) {
    Cursor *best = NULL;
    for (guint i = 0; i < cursors->len; i++) {
        Cursor *cursor = &g_array_index(cursors, Cursor, i);
        if (cursor->has_chunk &&
            (best == NULL || position_before(cursor->chunk.header.last, best->chunk.header.last)))
            best = cursor;
    }
    return best;
}

/* The other spans' chunks that begin before the horizon and end after it. The puller cut them together
 * with the chunk that set the horizon, so they are no more than one of its batches. */
static void add_straddling(GArray *cursors, Position horizon, Buffer *out) {
    for (guint i = 0; i < cursors->len; i++) {
        const Cursor *cursor = &g_array_index(cursors, Cursor, i);
        if (cursor->has_chunk && !position_before(horizon, cursor->chunk.header.first))
            buffer_add_slice(out, cursor->chunk.whole);
    }
}

static bool fits(const Cursor *cursor, const Pb__Scan *scan, size_t taken_bytes) {
    return taken_bytes + cursor->chunk.whole.size <= scan->limit_bytes;
}

bool stream_scan(Stream *stream, const Pb__Scan *scan, Buffer *out, Position *horizon, GError **error) {
    const Leg *leg = first_leg(stream, scan);
    uint64_t until_ts = MIN(scan->until_ts, stream->resolved->ts);
    until_ts = MIN(until_ts, leg->until_ts);
    g_autoptr(GArray) cursors = g_array_new(false, false, sizeof(Cursor));
    g_array_set_clear_func(cursors, cursor_clear);
    if (!open_cursors(stream, scan, leg->extent->number, until_ts, cursors, error))
        return false;
    *horizon = position_end_of(until_ts);
    size_t start = out->size;
    Position taken = {0, 0};
    bool is_cut_short = false;
    for (Cursor *cursor = earliest(cursors); cursor != NULL; cursor = earliest(cursors)) {
        if (out->size > start && !fits(cursor, scan, out->size - start))
            break;
        buffer_add_slice(out, cursor->chunk.whole);
        taken = cursor->chunk.header.last;
        /* Stepping reads the next chunk, in vain if that is as large as this one. */
        if (!fits(cursor, scan, out->size - start)) {
            cursor->has_chunk = false;
            is_cut_short = true;
            break;
        }
        rocksdb_iter_next(cursor->iterator);
        if (!cursor_read(cursor, stream, until_ts, error))
            return false;
    }
    if (is_cut_short || earliest(cursors) != NULL) {
        *horizon = position_min(*horizon, taken);
        add_straddling(cursors, *horizon, out);
    }
    return true;
}
