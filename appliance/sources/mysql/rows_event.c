#include "appliance/sources/mysql/rows_event.h"

#include "appliance/sources/mysql/compression.h"
#include "proto/row.h"

enum {
    TABLE_ID_SIZE = 6,
    ROWS_NO_FOREIGN_KEY_CHECKS = 0x02,
    ROWS_CASCADES_ARE_LOGGED = 0x10, /* MySQL 9.6 and later */
};

typedef struct {
    bool is_known;
    RowKind kind;
    bool has_extra_data;
    bool is_compressed;
} RowsForm;

static const RowsForm forms[UINT8_MAX + 1] = {
    [EVENT_WRITE_ROWS_V1] = {true, ROW_INSERT, false, false},
    [EVENT_UPDATE_ROWS_V1] = {true, ROW_UPDATE, false, false},
    [EVENT_DELETE_ROWS_V1] = {true, ROW_DELETE, false, false},
    [EVENT_WRITE_ROWS] = {true, ROW_INSERT, true, false},
    [EVENT_UPDATE_ROWS] = {true, ROW_UPDATE, true, false},
    [EVENT_DELETE_ROWS] = {true, ROW_DELETE, true, false},
    [EVENT_PARTIAL_UPDATE_ROWS] = {true, ROW_UPDATE, true, false},
    [EVENT_COMPRESSED_WRITE_ROWS_V1] = {true, ROW_INSERT, false, true},
    [EVENT_COMPRESSED_UPDATE_ROWS_V1] = {true, ROW_UPDATE, false, true},
    [EVENT_COMPRESSED_DELETE_ROWS_V1] = {true, ROW_DELETE, false, true},
    [EVENT_COMPRESSED_WRITE_ROWS] = {true, ROW_INSERT, true, true},
    [EVENT_COMPRESSED_UPDATE_ROWS] = {true, ROW_UPDATE, true, true},
    [EVENT_COMPRESSED_DELETE_ROWS] = {true, ROW_DELETE, true, true},
};

bool rows_event_is(uint8_t event_type) {
    return event_type == EVENT_TABLE_MAP || forms[event_type].is_known;
}

static bool skip_extra_data(Slice *body) {
    uint64_t size = 0; /* Counts its own two bytes. */
    return wire_uint(body, 2, &size) && size >= 2 && wire_skip(body, size - 2);
}

/* The column count and the bitmaps of present columns are left plain; only the rows are compressed. */
static bool inflate_rows(Slice *body, RowKind kind, Buffer *scratch) {
    Slice rows = *body;
    uint64_t columns = 0;
    if (!wire_packed(&rows, &columns) || columns > UINT16_MAX ||
        !wire_skip(&rows, (columns + 7) / 8 * (kind == ROW_UPDATE ? 2 : 1)))
        return false;
    scratch->size = 0;
    buffer_add(scratch, body->data, body->size - rows.size);
    if (!inflate_event_part(rows, scratch))
        return false;
    *body = buffer_slice(scratch);
    return true;
}

bool rows_event_read(const BinlogEvent *event, bool is_mariadb, Buffer *scratch, PendingHeader *header,
                     Slice *content, GError **error) {
    const RowsForm *form = &forms[event->header.type];
    uint64_t flags = 0;
    *content = event->body;
    *header =
        (PendingHeader){.kind = form->is_known ? PENDING_ROWS : PENDING_TABLE_MAP, .row_kind = form->kind};
    if (!wire_uint(content, TABLE_ID_SIZE, &header->table_id) || !wire_uint(content, 2, &flags) ||
        (form->has_extra_data && !skip_extra_data(content)) ||
        (form->is_compressed && !inflate_rows(content, form->kind, scratch)))
        return fail_damaged(error, "a rows event");
    bool cascades_are_logged = !is_mariadb && (flags & ROWS_CASCADES_ARE_LOGGED);
    if (!(flags & ROWS_NO_FOREIGN_KEY_CHECKS) && !cascades_are_logged)
        header->flags |= ENTRY_CASCADES;
    if (is_mariadb)
        header->flags |= ENTRY_FROM_MARIADB;
    if (event->header.type == EVENT_PARTIAL_UPDATE_ROWS)
        header->flags |= ENTRY_PARTIAL_JSON;
    return true;
}
