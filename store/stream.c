/* A stream's life, its legs and its record. */
#include "store/internal.h"

static void span_free(void *data) {
    StoredSpan *span = data;
    g_free(span->name);
    g_free(span);
}

StoredSpan *stream_span(Stream *stream, const char *name) {
    StoredSpan *span = g_hash_table_lookup(stream->spans, name);
    if (span == NULL) {
        span = g_new0(StoredSpan, 1);
        span->name = g_strdup(name);
        g_hash_table_insert(stream->spans, span->name, span);
    }
    return span;
}

static gboolean is_passed(void *name, void *value, void *stream) {
    (void)name;
    const StoredSpan *span = value;
    return span->resolved_ts <= ((const Stream *)stream)->floor_ts && span->written_ts == 0 &&
           !span->is_changed;
}

void stream_forget_passed_spans(Stream *stream) {
    g_hash_table_foreach_remove(stream->spans, is_passed, stream);
}

Stream *stream_new(EventStore *store, uint32_t number, const Pb__Mark *resolved) {
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){
        .store = store,
        .number = number,
        .legs = g_array_new(false, false, sizeof(Leg)),
        .holds = g_ptr_array_new(),
        .resolved = message_copy(resolved),
        .files = g_ptr_array_new_with_free_func(message_free),
        .spans = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, span_free),
        .unresolved = g_ptr_array_new(),
        .changed = g_ptr_array_new(),
    };
    g_hash_table_insert(store->streams, GUINT_TO_POINTER(number), stream);
    return stream;
}

Stream *stream_begin(EventStore *store, const Pb__Mark *start) {
    Stream *stream = stream_new(store, store_new_number(store), start);
    stream->complete_from_ts = UINT64_MAX;
    stream->read_from_ts = start->reread_ts != 0 ? start->reread_ts : start->ts + 1;
    stream_note_mark(stream, start);
    stream_add_leg(stream, store_new_number(store), UINT64_MAX);
    stream_put_record(stream);
    stream_put_mark(stream);
    return stream;
}

void stream_delete(Stream *stream) {
    EventStore *store = stream->store;
    for (guint i = 0; i < stream->legs->len; i++)
        extent_let_go(store, stream_leg(stream, i)->extent);
    numbered_key_write(&store->key, KEY_STREAM, stream->number);
    store_delete(store);
    numbered_key_write(&store->key, KEY_MARK, stream->number);
    store_delete(store);
    g_hash_table_remove(store->streams, GUINT_TO_POINTER(stream->number));
}

void stream_free(Stream *stream) {
    g_ptr_array_unref(stream->changed);
    g_ptr_array_unref(stream->unresolved);
    g_hash_table_unref(stream->spans);
    g_ptr_array_unref(stream->files);
    message_free(stream->resolved);
    message_free(stream->scope);
    g_ptr_array_unref(stream->holds);
    g_array_unref(stream->legs);
    g_free(stream);
}

void stream_add_leg(Stream *stream, uint32_t extent, uint64_t until_ts) {
    Leg leg = {extent_use(stream->store, extent), until_ts};
    g_array_append_val(stream->legs, leg);
}

void stream_put_record(Stream *stream) {
    g_autoptr(GPtrArray) legs = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < stream->legs->len; i++) {
        Pb__StreamRecord__Leg leg = PB__STREAM_RECORD__LEG__INIT;
        leg.extent = stream_leg(stream, i)->extent->number;
        leg.until_ts = stream_leg(stream, i)->until_ts;
        g_ptr_array_add(legs, g_memdup2(&leg, sizeof leg));
    }
    Pb__StreamRecord record = PB__STREAM_RECORD__INIT;
    record.legs = (Pb__StreamRecord__Leg **)legs->pdata;
    record.n_legs = legs->len;
    record.files = (Pb__StreamRecord__File **)stream->files->pdata;
    record.n_files = stream->files->len;
    record.complete_from_ts = stream->complete_from_ts;
    record.read_from_ts = stream->read_from_ts;
    record.scope = stream->scope;
    numbered_key_write(&stream->store->key, KEY_STREAM, stream->number);
    store_put_message(stream->store, &record);
}

void stream_put_mark(Stream *stream) {
    numbered_key_write(&stream->store->key, KEY_MARK, stream->number);
    store_put_message(stream->store, stream->resolved);
}

static bool drop_passed_legs(Stream *stream) {
    guint passed = 0;
    for (; stream_leg(stream, passed)->until_ts <= stream->floor_ts; passed++)
        extent_let_go(stream->store, stream_leg(stream, passed)->extent);
    g_array_remove_range(stream->legs, 0, passed);
    return passed > 0;
}

static void drop_passed_files(Stream *stream) {
    guint passed = 0;
    for (guint i = 1; i < stream->files->len; i++) {
        const Pb__StreamRecord__File *file = stream->files->pdata[i];
        if (file->entered_ts > stream->floor_ts)
            break;
        passed = i;
    }
    g_ptr_array_remove_range(stream->files, 0, passed);
}

void stream_follow_holds(Stream *stream) {
    stream->floor_ts = stream->resolved->ts;
    for (guint i = 0; i < stream->holds->len; i++)
        stream->floor_ts = MIN(stream->floor_ts, hold_ts(stream->holds->pdata[i]));
    stream->store->floors_have_moved = true;
    drop_passed_files(stream);
    if (drop_passed_legs(stream))
        stream_put_record(stream);
}

const Pb__Mark *stream_resolved(const Stream *stream) {
    return stream->resolved;
}

uint64_t stream_floor_ts(const Stream *stream) {
    return stream->floor_ts;
}

const Pb__Scope *stream_scope(const Stream *stream) {
    return stream->scope;
}

void stream_set_scope(Stream *stream, const Pb__Scope *scope) {
    message_replace(&stream->scope, scope);
    stream_put_record(stream);
}

const GPtrArray *stream_holds(const Stream *stream) {
    return stream->holds;
}

uint64_t stream_bytes_after(const Stream *stream, uint64_t ts) {
    uint64_t bytes = 0;
    for (guint i = 0; i < stream->legs->len; i++) {
        const Leg *leg = stream_leg(stream, i);
        if (leg->until_ts > ts)
            bytes += extent_bytes_after(leg->extent, MAX(ts, stream_leg_floor(stream, i)));
    }
    return bytes;
}

uint64_t stream_backlog_bytes(const Stream *stream) {
    return stream_bytes_after(stream, stream->floor_ts);
}
