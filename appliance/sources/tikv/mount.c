#include "appliance/sources/tikv/mount.h"

#include "appliance/sources/tikv/chunk_format.h"
#include "appliance/sources/tikv/codec/row_decoder.h"
#include "proto/row.h"
#include "proto/tso.h"

enum {
    DECODERS_MAX = 4096
};

struct TikvMounter {
    GHashTable *decoders; /* By their layout's bytes. */
};

typedef struct {
    TikvEntry head;
    Slice key;
    Slice value;
    Slice old_value;
} Entry;

struct TikvCursor {
    TikvMounter *mounter;
    Position position;
    Entry row;
    Slice entries;        /* Those after `row`. */
    Entry description;    /* The layout or the fault that holds for it. */
    TidbDecoder *decoder; /* NULL until a row needs it. */
};

TikvMounter *tikv_mounter_new(void) {
    TikvMounter *mounter = g_new(TikvMounter, 1);
    mounter->decoders = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                              (GDestroyNotify)tidb_decoder_free);
    return mounter;
}

void tikv_mounter_free(TikvMounter *mounter) {
    g_hash_table_unref(mounter->decoders);
    g_free(mounter);
}

void tikv_mounter_trim(TikvMounter *mounter) {
    if (g_hash_table_size(mounter->decoders) > DECODERS_MAX)
        g_hash_table_remove_all(mounter->decoders);
}

static TidbDecoder *find_decoder(TikvMounter *mounter, Slice layout) {
    g_autoptr(GBytes) key = g_bytes_new(layout.data, layout.size);
    TidbDecoder *decoder = g_hash_table_lookup(mounter->decoders, key);
    if (decoder == NULL && (decoder = tidb_decoder_new(layout)) != NULL)
        g_hash_table_insert(mounter->decoders, g_steal_pointer(&key), decoder);
    return decoder;
}

TikvCursor *tikv_cursor_new(TikvMounter *mounter) {
    TikvCursor *cursor = g_new0(TikvCursor, 1);
    cursor->mounter = mounter;
    cursor->position = POSITION_MAX;
    return cursor;
}

void tikv_cursor_free(TikvCursor *cursor) {
    g_free(cursor);
}

Position tikv_cursor_position(const TikvCursor *cursor) {
    return cursor->position;
}

Slice tikv_cursor_key(const TikvCursor *cursor) {
    return cursor->row.key;
}

Slice tikv_cursor_definition(const TikvCursor *cursor) {
    return tidb_decoder_definition(cursor->decoder);
}

static bool fail_chunk(GError **error) {
    return fail(error,
                "a stored chunk of TiDB rows is damaged\n"
                "hint: Stop ringfeed and delete the store in its data folder, to read the source again.");
}

static bool take_entry(Slice *entries, Entry *out) {
    TikvEntry *head = &out->head;
    return wire_copy(entries, head, sizeof *head) && head->kind >= TIKV_ENTRY_ROW &&
           head->kind <= TIKV_ENTRY_FAULT && head->row_kind <= ROW_DELETE &&
           wire_take(entries, head->key_size, &out->key) &&
           wire_take(entries, head->value_size, &out->value) &&
           wire_take(entries, head->old_value_size, &out->old_value);
}

static bool stand_at(TikvCursor *cursor, const Entry *row, GError **error) {
    const Entry *description = &cursor->description;
    cursor->row = *row;
    cursor->position = row->head.position;
    if (description->head.kind == TIKV_ENTRY_FAULT)
        return fail(error, "%.*s", (int)description->value.size, (const char *)description->value.data);
    if (cursor->decoder == NULL && description->head.kind == TIKV_ENTRY_LAYOUT)
        cursor->decoder = find_decoder(cursor->mounter, description->value);
    return cursor->decoder != NULL || fail_chunk(error);
}

static bool move_past(TikvCursor *cursor, Position after, GError **error) {
    cursor->position = position_max(cursor->position, position_next(after)); /* Where any damage lies. */
    while (cursor->entries.size > 0) {
        Entry entry;
        if (!take_entry(&cursor->entries, &entry))
            return fail_chunk(error);
        if (entry.head.kind != TIKV_ENTRY_ROW && cursor->entries.size == 0) /* Its row is missing. */
            return fail_chunk(error);
        if (entry.head.kind != TIKV_ENTRY_ROW) {
            cursor->description = entry;
            cursor->decoder = NULL;
        } else if (position_before(after, entry.head.position)) {
            return stand_at(cursor, &entry, error);
        }
    }
    cursor->position = POSITION_MAX;
    return true;
}

bool tikv_cursor_open(TikvCursor *cursor, const Chunk *chunk, Position after, GError **error) {
    *cursor = (TikvCursor){.mounter = cursor->mounter,
                           .position = position_max(chunk->header.first, position_next(after)),
                           .entries = chunk->payload};
    uint8_t version = 0;
    if (!wire_copy(&cursor->entries, &version, 1) || version == 0 || cursor->entries.size == 0)
        return fail_chunk(error);
    if (version > TIKV_CHUNK_VERSION)
        return fail(error,
                    "the store has TiDB rows in format %u, and this ringfeed reads up to format %d\n"
                    "hint: Run the newer ringfeed that wrote them.",
                    version, TIKV_CHUNK_VERSION);
    return move_past(cursor, after, error);
}

bool tikv_cursor_skip(TikvCursor *cursor, GError **error) {
    return move_past(cursor, cursor->position, error);
}

static bool add_row(const TikvCursor *cursor, uint32_t table, Buffer *out, GError **error) {
    const Entry *row = &cursor->row;
    RowHeader header = {.position = cursor->position,
                        .commit_time_us = tso_time_us(cursor->position.ts),
                        .table = table,
                        .kind = (uint8_t)row->head.row_kind};
    size_t start = row_start(out);
    if (header.kind != ROW_INSERT &&
        !tidb_decoder_add_image(cursor->decoder, row->key, row->old_value, out, error))
        return false;
    size_t after_start = out->size;
    if (header.kind != ROW_DELETE &&
        !tidb_decoder_add_image(cursor->decoder, row->key, row->value, out, error))
        return false;
    row_finish(out, start, after_start, header);
    return true;
}

bool tikv_cursor_mount(TikvCursor *cursor, uint32_t table, Buffer *out, GError **error) {
    size_t start = out->size;
    if (add_row(cursor, table, out, error))
        return tikv_cursor_skip(cursor, error);
    out->size = start;
    return false;
}
