/* Any events are refused with a hint, or give chunks whose rows are in order and fit their definitions.
 * The input is one byte, odd for MariaDB, and then a binlog written with binlog_checksum=NONE, less its
 * magic. */
#include "appliance/sources/mount.h"
#include "appliance/sources/mysql/binlog_event.h"
#include "appliance/sources/mysql/decoder.h"
#include "proto/binlog_ts.h"
#include "proto/row.h"

enum {
    ROWS_MAX = 1000 /* A few compressed bytes can hold millions. */
};

static char *fixed_offset(void *context, int64_t time_us, GError **error) {
    (void)context;
    (void)time_us;
    (void)error;
    return g_strdup("+00:00");
}

static void check_refusal(const GError *error) {
    g_assert_nonnull(error);
    g_assert_nonnull(strstr(error->message, "\nhint: "));
}

static void check_row(Slice bytes, Slice definition) {
    Row row;
    g_assert_true(row_next(&bytes, &row) && bytes.size == 0);
    if (row.header.kind == ROW_DDL) {
        g_autoptr(Pb__Ddl) ddl = pb__ddl__unpack(NULL, row.after.size, row.after.data);
        g_assert_nonnull(ddl);
        return;
    }
    g_autoptr(Pb__Table) table = pb__table__unpack(NULL, definition.size, definition.data);
    g_assert_nonnull(table);
    g_autofree Cell *cells = g_new(Cell, table->n_columns);
    g_assert_true(row.header.kind == ROW_INSERT || image_read(row.before, cells, table->n_columns));
    g_assert_true(row.header.kind == ROW_DELETE || image_read(row.after, cells, table->n_columns));
}

static bool mount_chunk(RowCursor *cursor, const Chunk *chunk, GError **error) {
    Position last = {0};
    if (!row_cursor_open(cursor, chunk, last, error))
        return false;
    g_auto(Buffer) row = {0};
    for (int i = 0; i < ROWS_MAX && position_before(row_cursor_position(cursor), POSITION_MAX); i++) {
        g_assert_true(position_before(last, row_cursor_position(cursor)));
        last = row_cursor_position(cursor);
        g_assert_false(position_before(last, chunk->header.first));
        g_assert_false(position_before(chunk->header.last, last));
        Slice definition = row_cursor_definition(cursor);
        row.size = 0;
        if (!row_cursor_mount(cursor, 0, &row, error))
            return false;
        check_row(buffer_slice(&row), definition);
    }
    return row_cursor_open(cursor, chunk, last, error); /* As a scan that resumes. */
}

static bool mount_chunks(void *cursor, Slice chunks, const Pb__Mark *resolved) {
    (void)resolved;
    for (Chunk chunk; chunk_next(&chunks, &chunk);) {
        g_autoptr(GError) error = NULL;
        if (!mount_chunk(cursor, &chunk, &error))
            check_refusal(error);
    }
    g_assert_true(chunks.size == 0);
    return true;
}

/* Each event gets memory of its own, so that reading past it is noticed. */
static bool feed_next(Decoder *decoder, Slice *input, GError **error) {
    EventHeader header = {0};
    Slice ahead = *input;
    size_t size = input->size;
    if (wire_copy(&ahead, &header, sizeof header))
        size = CLAMP(header.size, sizeof header, input->size);
    g_autofree uint8_t *event = g_malloc(size);
    wire_copy(input, event, size);
    return decoder_feed(decoder, slice_of(event, size), error);
}

static void decode(Slice input, bool is_mariadb, const StreamOutput *output) {
    ServerFacts server = {.is_mariadb = is_mariadb, .system_time_offset = fixed_offset};
    Pb__Mark start = PB__MARK__INIT;
    start.file = "binlog.000001";
    start.offset = BINLOG_FIRST_OFFSET;
    start.ts = binlog_ts(0, 1, start.offset) - 1;
    g_autoptr(GError) error = NULL;
    g_autoptr(Decoder) decoder = decoder_new(&server, &start, start.ts, g_get_tmp_dir(), output, &error);
    while (input.size > 0 && error == NULL) {
        if (!feed_next(decoder, &input, &error))
            check_refusal(error);
    }
    /* After an error in the middle of a transaction, no mark may follow. */
    g_assert_true(decoder_flush(decoder, NULL) || error != NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;
    Mounter *mounter = mounter_new();
    RowCursor *cursor = row_cursor_new(mounter);
    decode(slice_of(data + 1, size - 1), data[0] % 2 != 0,
           &(StreamOutput){.deliver = mount_chunks, .context = cursor});
    row_cursor_free(cursor);
    mounter_free(mounter);
    return 0;
}
