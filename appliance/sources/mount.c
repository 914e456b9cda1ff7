/* Gives each chunk to the mounter for its format. */
#include "appliance/sources/mount.h"

#include "appliance/sources/mysql/mount.h"
#include "appliance/sources/tikv/mount.h"

struct Mounter {
    BinlogMounter *binlog;
    TikvMounter *tikv;
};

struct RowCursor {
    Mounter *mounter;
    BinlogCursor *binlog;
    TikvCursor *tikv; /* NULL until it meets such a chunk. */
    bool is_tikv;
    bool adds_origins;
};

Mounter *mounter_new(void) {
    Mounter *mounter = g_new(Mounter, 1);
    *mounter = (Mounter){binlog_mounter_new(), tikv_mounter_new()};
    return mounter;
}

void mounter_free(Mounter *mounter) {
    binlog_mounter_free(mounter->binlog);
    tikv_mounter_free(mounter->tikv);
    g_free(mounter);
}

void mounter_trim(Mounter *mounter) {
    binlog_mounter_trim(mounter->binlog);
    tikv_mounter_trim(mounter->tikv);
}

RowCursor *row_cursor_new(Mounter *mounter) {
    RowCursor *cursor = g_new(RowCursor, 1);
    *cursor = (RowCursor){.mounter = mounter, .binlog = binlog_cursor_new(mounter->binlog)};
    return cursor;
}

void row_cursor_add_origins(RowCursor *cursor, bool adds_origins) {
    cursor->adds_origins = adds_origins;
}

void row_cursor_free(RowCursor *cursor) {
    binlog_cursor_free(cursor->binlog);
    g_clear_pointer(&cursor->tikv, tikv_cursor_free);
    g_free(cursor);
}

bool row_cursor_open(RowCursor *cursor, const Chunk *chunk, Position after, GError **error) {
    cursor->is_tikv = chunk->header.format == CHUNK_TIKV_ROWS;
    if (!cursor->is_tikv)
        return binlog_cursor_open(cursor->binlog, chunk, after, cursor->adds_origins, error);
    if (cursor->tikv == NULL)
        cursor->tikv = tikv_cursor_new(cursor->mounter->tikv);
    return tikv_cursor_open(cursor->tikv, chunk, after, error);
}

Position row_cursor_position(const RowCursor *cursor) {
    return cursor->is_tikv ? tikv_cursor_position(cursor->tikv) : binlog_cursor_position(cursor->binlog);
}

Slice row_cursor_key(const RowCursor *cursor) {
    return cursor->is_tikv ? tikv_cursor_key(cursor->tikv) : slice_of(NULL, 0);
}

Slice row_cursor_definition(const RowCursor *cursor) {
    return cursor->is_tikv ? tikv_cursor_definition(cursor->tikv) : binlog_cursor_definition(cursor->binlog);
}

bool row_cursor_mount(RowCursor *cursor, uint32_t table, Buffer *out, GError **error) {
    return cursor->is_tikv ? tikv_cursor_mount(cursor->tikv, table, out, error)
                           : binlog_cursor_mount(cursor->binlog, table, out, error);
}

bool row_cursor_skip(RowCursor *cursor, GError **error) {
    return tikv_cursor_skip(cursor->tikv, error);
}
