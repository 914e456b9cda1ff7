#include "appliance/sources/mysql/mount.h"

#include "appliance/sources/mysql/binlog_chunk.h"
#include "appliance/sources/mysql/table_map.h"
#include "proto/row.h"

enum {
    MAPS_MAX = 4096,
    VALUE_OPTION_PARTIAL_JSON = 1,
};

struct BinlogMounter {
    GHashTable *maps; /* TableMap by its event's bytes. */
};

/* Which columns an image has. */
typedef struct {
    Slice bitmap;
    size_t count;
} Presence;

struct BinlogCursor {
    BinlogMounter *mounter;
    bool adds_origins;
    Buffer origin; /* Of the entry's rows. */
    Slice common_origin;
    Position position;
    bool is_ddl;
    Slice entries; /* Those not yet begun, or the DDL. */
    const TableMap *map;
    ChunkEntry entry;
    Slice rows; /* What is left of the entry. */
    uint32_t row_number;
    Presence before;
    Presence after;
};

BinlogMounter *binlog_mounter_new(void) {
    BinlogMounter *mounter = g_new(BinlogMounter, 1);
    mounter->maps = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                          (GDestroyNotify)table_map_free);
    return mounter;
}

void binlog_mounter_free(BinlogMounter *mounter) {
    g_hash_table_unref(mounter->maps);
    g_free(mounter);
}

void binlog_mounter_trim(BinlogMounter *mounter) {
    if (g_hash_table_size(mounter->maps) > MAPS_MAX)
        g_hash_table_remove_all(mounter->maps);
}

static const TableMap *find_map(BinlogMounter *mounter, Slice bytes, bool is_mariadb, GError **error) {
    g_auto(Buffer) identity = {0};
    buffer_add_byte(&identity, is_mariadb);
    buffer_add_slice(&identity, bytes);
    g_autoptr(GBytes) key = g_bytes_new(identity.data, identity.size);
    TableMap *map = g_hash_table_lookup(mounter->maps, key);
    if (map == NULL && (map = table_map_parse(bytes, is_mariadb, error)) != NULL)
        g_hash_table_insert(mounter->maps, g_steal_pointer(&key), map);
    return map;
}

BinlogCursor *binlog_cursor_new(BinlogMounter *mounter) {
    BinlogCursor *cursor = g_new0(BinlogCursor, 1);
    cursor->mounter = mounter;
    cursor->position = POSITION_MAX;
    return cursor;
}

void binlog_cursor_free(BinlogCursor *cursor) {
    buffer_free(&cursor->origin);
    g_free(cursor);
}

Position binlog_cursor_position(const BinlogCursor *cursor) {
    return cursor->position;
}

Slice binlog_cursor_definition(const BinlogCursor *cursor) {
    return cursor->is_ddl ? slice_of(NULL, 0) : buffer_slice(&cursor->map->definition);
}

static bool bit_is_set(Slice bitmap, size_t index) {
    return (bitmap.data[index / 8] >> index % 8 & 1) != 0;
}

static bool read_presence(Slice *rows, size_t column_count, Presence *presence) {
    if (!wire_take(rows, (column_count + 7) / 8, &presence->bitmap))
        return false;
    presence->count = 0;
    for (size_t i = 0; i < column_count; i++)
        presence->count += bit_is_set(presence->bitmap, i);
    return true;
}

static bool begin_rows(BinlogCursor *cursor, Slice rows) {
    uint64_t count = 0;
    if (cursor->map == NULL || cursor->entry.row_kind > ROW_DELETE || !wire_packed(&rows, &count) ||
        count != cursor->map->column_count || !read_presence(&rows, count, &cursor->before))
        return false;
    cursor->after = cursor->before;
    if (cursor->entry.row_kind == ROW_UPDATE && !read_presence(&rows, count, &cursor->after))
        return false;
    cursor->rows = rows;
    cursor->row_number = 0;
    if (cursor->adds_origins) {
        Origin origin = entry_origin(&cursor->entry, origin_read(cursor->common_origin));
        cursor->origin.size = 0;
        origin_pack(&origin, &cursor->origin);
    }
    return true;
}

/* A minimal image of a row with nothing but defaults takes no bytes, and its event holds just that row. */
static bool rows_are_empty(const BinlogCursor *cursor) {
    return cursor->before.count == 0 && cursor->after.count == 0;
}

/* Moves to the first row of the next event that has rows after `after`. */
static bool next_entry(BinlogCursor *cursor, Position after, GError **error) {
    while (cursor->entries.size > 0) {
        Slice bytes;
        if (!wire_copy(&cursor->entries, &cursor->entry, sizeof cursor->entry) ||
            !wire_take(&cursor->entries, cursor->entry.size, &bytes))
            return fail_damaged(error, "a stored chunk");
        cursor->position = entry_row_position(&cursor->entry, 0);
        if (cursor->entry.kind == ENTRY_ORIGIN) {
            cursor->common_origin = bytes;
        } else if (cursor->entry.kind == ENTRY_TABLE_MAP) {
            cursor->map =
                find_map(cursor->mounter, bytes, (cursor->entry.flags & ENTRY_FROM_MARIADB) != 0, error);
            if (cursor->map == NULL)
                return false;
        } else if (position_before(after, entry_row_position(&cursor->entry, UINT32_MAX))) {
            if (!begin_rows(cursor, bytes))
                return fail_damaged(error, "a rows event");
            if (cursor->rows.size > 0 || rows_are_empty(cursor))
                return true;
        }
    }
    cursor->position = POSITION_MAX;
    return true;
}

/* An update's after image may begin with a bit for each JSON column, set if its value is a diff. */
static bool read_diff_bitmap(BinlogCursor *cursor, Slice *diffs) {
    uint64_t options = 0;
    if (!(cursor->entry.flags & ENTRY_PARTIAL_JSON))
        return true;
    return wire_packed(&cursor->rows, &options) &&
           (!(options & VALUE_OPTION_PARTIAL_JSON) ||
            wire_take(&cursor->rows, (cursor->map->json_column_count + 7) / 8, diffs));
}

static bool mount_image(BinlogCursor *cursor, const Presence *presence, Slice diffs, Buffer *out,
                        RowHeader *header) {
    Slice nulls;
    if (!wire_take(&cursor->rows, (presence->count + 7) / 8, &nulls))
        return false;
    if (presence->count < cursor->map->column_count)
        header->flags |= ROW_PARTIAL;
    size_t present = 0;
    size_t json_index = 0;
    for (size_t i = 0; i < cursor->map->column_count; i++) {
        const BinlogColumn *column = &cursor->map->columns[i];
        bool is_diff = column->is_json && diffs.size > 0 && bit_is_set(diffs, json_index++);
        if (is_diff)
            header->flags |= ROW_PARTIAL;
        if (!bit_is_set(presence->bitmap, i))
            buffer_add_byte(out, CELL_ABSENT);
        else if (bit_is_set(nulls, present++))
            buffer_add_byte(out, CELL_NULL);
        else if (!(is_diff ? column_read_json_diff : column->read)(column, &cursor->rows, out))
            return false;
    }
    return true;
}

static bool mount_row(BinlogCursor *cursor, uint32_t table, Buffer *out) {
    RowHeader header = {
        .position = cursor->position,
        .commit_time_us = cursor->entry.commit_time_us,
        .table = table,
        .kind = cursor->entry.row_kind,
        .flags = cursor->entry.flags & ENTRY_CASCADES ? ROW_CASCADES : 0,
    };
    Slice diffs = {0};
    size_t start = row_start(out);
    if (header.kind != ROW_INSERT && !mount_image(cursor, &cursor->before, diffs, out, &header))
        return false;
    size_t after_start = out->size;
    if (header.kind != ROW_DELETE &&
        (!read_diff_bitmap(cursor, &diffs) || !mount_image(cursor, &cursor->after, diffs, out, &header)))
        return false;
    row_finish(out, start, after_start, header);
    if (cursor->adds_origins)
        row_add_origin(out, start, buffer_slice(&cursor->origin));
    return true;
}

static void mount_ddl(BinlogCursor *cursor, uint32_t table, Buffer *out) {
    size_t start = row_start(out);
    size_t after_start = out->size;
    buffer_add_slice(out, cursor->entries);
    row_finish(out, start, after_start,
               (RowHeader){.position = cursor->position, .table = table, .kind = ROW_DDL});
    cursor->position = POSITION_MAX;
}

bool binlog_cursor_mount(BinlogCursor *cursor, uint32_t table, Buffer *out, GError **error) {
    if (cursor->is_ddl) {
        mount_ddl(cursor, table, out);
        return true;
    }
    size_t start = out->size;
    if (!mount_row(cursor, table, out)) {
        out->size = start;
        return fail_damaged(error, "a row");
    }
    if (cursor->rows.size == 0 || rows_are_empty(cursor))
        return next_entry(cursor, cursor->position, error);
    cursor->position = entry_row_position(&cursor->entry, ++cursor->row_number);
    return true;
}

bool binlog_cursor_open(BinlogCursor *cursor, const Chunk *chunk, Position after, bool adds_origins,
                        GError **error) {
    *cursor = (BinlogCursor){
        .mounter = cursor->mounter,
        .adds_origins = adds_origins,
        .origin = cursor->origin,
        .position = chunk->header.first,
        .is_ddl = chunk->header.format == CHUNK_DDL,
        .entries = chunk->payload,
    };
    if (!cursor->is_ddl && !next_entry(cursor, after, error))
        return false;
    /* Rows have no length, so the way past one is to read it. */
    g_auto(Buffer) skipped = {0};
    while (!position_before(after, cursor->position)) {
        skipped.size = 0;
        if (!binlog_cursor_mount(cursor, 0, &skipped, error))
            return false;
    }
    return true;
}
