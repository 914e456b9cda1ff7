/* Who needs which stream from where on. They are stored with the chunks, so GC never waits to be told. */
#include "store/internal.h"

static void hold_put(const Hold *hold) {
    EventStore *store = hold->stream->store;
    Pb__HoldRecord record = PB__HOLD_RECORD__INIT;
    record.stream = hold->stream->number;
    record.origin = hold->origin;
    record.ts = hold->ts;
    record.admitted_digest = hold->admitted_digest;
    named_key_write(&store->key, KEY_HOLD, hold->name);
    store_put_message(store, &record);
}

Hold *hold_load(Stream *stream, const char *name, const Pb__HoldRecord *record) {
    Hold *hold = g_new(Hold, 1);
    *hold = (Hold){g_strdup(name), stream, record->origin, record->ts, record->admitted_digest};
    g_hash_table_insert(stream->store->holds, hold->name, hold);
    g_ptr_array_add(stream->holds, hold);
    return hold;
}

void hold_free(Hold *hold) {
    g_free(hold->name);
    g_free(hold);
}

Hold *hold_new(EventStore *store, const char *name, const Pb__Mark *checkpoint) {
    return hold_new_on(stream_begin(store, checkpoint), name, checkpoint);
}

Hold *hold_new_on(Stream *stream, const char *name, const Pb__Mark *checkpoint) {
    Pb__HoldRecord record = {.origin = checkpoint->origin, .ts = checkpoint->ts};
    Hold *hold = hold_load(stream, name, &record);
    hold_put(hold);
    stream_follow_holds(hold->stream);
    return hold;
}

void hold_release(Hold *hold) {
    Stream *stream = hold->stream;
    EventStore *store = stream->store;
    named_key_write(&store->key, KEY_HOLD, hold->name);
    store_delete(store);
    g_ptr_array_remove(stream->holds, hold);
    g_hash_table_remove(store->holds, hold->name);
    if (stream->holds->len == 0)
        stream_delete(stream);
    else
        stream_follow_holds(stream);
}

void hold_hand_over(Hold *hold, Stream *stream) {
    g_ptr_array_remove(hold->stream->holds, hold);
    g_ptr_array_add(stream->holds, hold);
    hold->stream = stream;
    hold_put(hold);
}

Hold *event_store_find_hold(const EventStore *store, const char *name) {
    return g_hash_table_lookup(store->holds, name);
}

GList *event_store_holds(const EventStore *store) {
    return g_hash_table_get_values(store->holds);
}

const char *hold_name(const Hold *hold) {
    return hold->name;
}

Stream *hold_stream(const Hold *hold) {
    return hold->stream;
}

uint64_t hold_ts(const Hold *hold) {
    return hold->ts;
}

uint64_t hold_origin(const Hold *hold) {
    return hold->origin;
}

uint64_t hold_bytes(const Hold *hold) {
    return stream_bytes_after(hold->stream, hold->ts);
}

bool hold_serves(const Hold *hold, const Pb__Mark *checkpoint) {
    const Stream *stream = hold->stream;
    const Pb__Mark *resolved = stream->resolved;
    bool same_numbering =
        g_str_equal(resolved->server, checkpoint->server) && resolved->ts_base == checkpoint->ts_base;
    /* Behind its own hold lies what others have read, who skipped other transactions or none. */
    uint64_t earliest_ts = checkpoint->skip_gtids[0] == '\0' ? stream->floor_ts : hold->ts;
    return same_numbering && hold->origin == checkpoint->origin && earliest_ts <= checkpoint->ts &&
           checkpoint->ts <= resolved->ts;
}

void hold_move(Hold *hold, uint64_t ts) {
    ts = CLAMP(ts, hold->stream->floor_ts, hold->stream->resolved->ts);
    if (ts == hold->ts)
        return;
    hold->ts = ts;
    hold_put(hold);
    stream_follow_holds(hold->stream);
}

uint64_t hold_uri_digest(uint64_t origin, const char *source_uri) {
    g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA256, (const guchar *)&origin, sizeof origin);
    g_hmac_update(hmac, (const guchar *)source_uri, -1);
    uint64_t words[4];
    gsize size = sizeof words;
    g_hmac_get_digest(hmac, (guint8 *)words, &size);
    return words[0];
}

void hold_admit(Hold *hold, const char *source_uri) {
    hold->admitted_digest = hold_uri_digest(hold->origin, source_uri);
    hold_put(hold);
}

bool hold_admits_digest(const Hold *hold, uint64_t digest) {
    return hold->admitted_digest == digest;
}

bool hold_admits(const Hold *hold, const char *source_uri) {
    return hold_admits_digest(hold, hold_uri_digest(hold->origin, source_uri));
}
