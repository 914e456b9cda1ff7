/* Encodes windows of rows into the outbox. */
#include "proto/span.h"
#include "sinks/codec/row_split.h"
#include "sinks/storage/layout.h"
#include "sinks/storage/session.h"
#include "sinks/storage/versions.h"

enum {
    BATCH_BYTES = 128 << 10, /* Still in the processor's cache when the outbox copies it. */
    KEEP_BYTES = 2 * BATCH_BYTES,
};

/* In SinkTable.cache. */
typedef struct {
    const CodecOps *ops;
    char *database;
    char *name;
    char *folder;
    /* Of the last rows */
    Buffer packed_definition;
    Pb__Table *definition;
    void *prepared;
    Buffer header;
    RowVersion version; /* Zeroed until it is looked up. */
} TableWriter;

static void forget_definition(TableWriter *writer) {
    if (writer->prepared != NULL)
        writer->ops->table_free(g_steal_pointer(&writer->prepared));
    g_clear_pointer(&writer->definition, message_free);
    buffer_free(&writer->packed_definition);
    buffer_free(&writer->header);
    writer->version = (RowVersion){0};
}

static void writer_free(void *data) {
    TableWriter *writer = data;
    forget_definition(writer);
    g_free(writer->database);
    g_free(writer->name);
    g_free(writer->folder);
    g_free(writer);
}

static TableWriter *writer_of(const StorageSession *session, SinkTable *table) {
    if (table->cache != NULL)
        return table->cache;
    TableWriter *writer = g_new0(TableWriter, 1);
    writer->ops = session->settings->codec->ops;
    if (!span_split(table->target, &writer->database, &writer->name))
        g_error("%s is no table's name", table->target);
    writer->folder = layout_folder(writer->database, writer->name);
    table->cache = writer;
    table->free_cache = writer_free;
    return writer;
}

static bool use_definition(TableWriter *writer, const StorageSettings *settings, Slice packed,
                           GError **error) {
    if (writer->prepared != NULL && slice_equal(buffer_slice(&writer->packed_definition), packed))
        return true;
    forget_definition(writer);
    writer->definition = pb__table__unpack(NULL, packed.size, packed.data);
    if (writer->definition == NULL)
        return fail(error, "the table's definition is damaged\nhint: Report this fault.");
    buffer_add_slice(&writer->packed_definition, packed);
    if (settings->csv != NULL && settings->csv->has_header) {
        csv_add_header(settings->csv, writer->definition, &writer->header);
        buffer_add_text(&writer->header, settings->terminator);
    }
    CodecTable table = {.database = writer->database, .name = writer->name, .definition = writer->definition};
    writer->prepared = writer->ops->table_new(settings->codec, &table, error);
    return writer->prepared != NULL;
}

static Destination destination_of(const TableWriter *writer) {
    return (Destination){writer->folder, writer->version.number, buffer_slice(&writer->header)};
}

static bool is_version_for(const TableWriter *writer, const Row *row) {
    return writer->version.number != 0 && row->header.position.ts + VERSION_ROOM < writer->version.next;
}

static bool use_version(const StorageSession *session, TableWriter *writer, const Row *row, GError **error) {
    SchemaFile file = {writer->database, writer->name, .definition = writer->definition};
    return is_version_for(writer, row) ||
           versions_for_rows(session->store, file, row->header.position.ts,
                             (row->header.flags & ROW_COPIED) != 0, &writer->version, error);
}

/* A CSV update has only the new values, so a reader must be able to find the row by them. A partial image is
 * not split in canal-json: its insert would lack columns, and the update tells the old key anyway. */
static bool must_split(const StorageSettings *settings, const TableWriter *writer, const Row *row) {
    if (row->header.kind != ROW_UPDATE)
        return false;
    if (settings->csv != NULL && settings->csv->has_old_values)
        return true;
    if (settings->keeps_updates_whole)
        return false;
    if (settings->csv == NULL)
        return (row->header.flags & ROW_PARTIAL) == 0 && row_changes_key(row, writer->definition);
    return writer->definition->n_primary_key == 0 || row_changes_key(row, writer->definition);
}

static bool add_record(StorageSession *session, const TableWriter *writer, const Row *row, GError **error) {
    if (!writer->ops->add_row(&session->encoder, writer->prepared, row, error))
        return false;
    buffer_add_text(&session->encoder.out, session->settings->terminator);
    return true;
}

static bool add_row(StorageSession *session, const TableWriter *writer, const Row *row, GError **error) {
    if (!must_split(session->settings, writer, row))
        return add_record(session, writer, row, error);
    Row deletion = row_half(row, ROW_DELETE);
    Row insertion = row_half(row, ROW_INSERT);
    return add_record(session, writer, &deletion, error) && add_record(session, writer, &insertion, error);
}

/* The rows of a run, with the next one at hand. */
typedef struct {
    RowRun run;
    Row row;
    bool has_row;
} RowCursor;

static void advance(RowCursor *cursor) {
    cursor->has_row = row_next(&cursor->run.rows, &cursor->row);
}

/* Takes rows for as long as they go into the same file. After a failure the cursor is at the row to blame. */
static bool write_batch(StorageSession *session, RowCursor *cursor, GError **error) {
    Encoder *encoder = &session->encoder;
    uint32_t index = cursor->row.header.table;
    const RunTable *table = &cursor->run.tables[index];
    TableWriter *writer = writer_of(session, table->table);
    if (!use_definition(writer, session->settings, table->definition, error) ||
        !use_version(session, writer, &cursor->row, error))
        return false;
    Destination destination = destination_of(writer);
    size_t room = outbox_room(session->outbox, &destination);
    buffer_reset(&encoder->out, KEEP_BYTES);
    buffer_reset(&encoder->scratch, KEEP_BYTES);
    encoder->now_ms = g_get_real_time() / 1000;
    do {
        if (!add_row(session, writer, &cursor->row, error))
            return false;
        advance(cursor);
    } while (cursor->has_row && cursor->row.header.table == index && is_version_for(writer, &cursor->row) &&
             encoder->out.size < MIN(room, BATCH_BYTES));
    return outbox_add(session->outbox, &destination, buffer_slice(&encoder->out), error);
}

static bool write_run(StorageSession *session, Window *window, RowRun run, GError **error) {
    RowCursor cursor = {.run = run};
    for (advance(&cursor); cursor.has_row;) {
        if (!write_batch(session, &cursor, error)) {
            window_blame(window, run.tables[cursor.row.header.table].table, cursor.row.header.position.ts);
            return false;
        }
    }
    return true;
}

static bool clear_table(StorageSession *session, Window *window, const ProgressMove *move, GError **error) {
    TableWriter *writer = writer_of(session, move->table);
    writer->version = (RowVersion){0};
    if (outbox_flush(session->outbox, writer->folder, error) &&
        versions_clear(session->store, writer->database, writer->name, move->to.position.ts, error))
        return true;
    window_blame(window, move->table, move->to.position.ts);
    return false;
}

static bool write_window(StorageSession *session, Window *window, GError **error) {
    for (guint i = 0; i < window->moves->len; i++) {
        const ProgressMove *move = &g_array_index(window->moves, ProgressMove, i);
        if (move->clears && !clear_table(session, window, move, error))
            return false;
    }
    for (guint i = 0; i < window->runs->len; i++) {
        if (!write_run(session, window, g_array_index(window->runs, RowRun, i), error))
            return false;
    }
    for (guint i = 0; i < window->moves->len; i++) {
        const ProgressMove *move = &g_array_index(window->moves, ProgressMove, i);
        outbox_add_progress(session->outbox, writer_of(session, move->table)->folder, move->table->span,
                            &move->to);
    }
    window->is_written = true;
    return true;
}

bool storage_write(void *session, Window *const *windows, size_t count, bool commit, GError **error) {
    (void)commit;
    for (size_t i = 0; i < count; i++) {
        if (!write_window(session, windows[i], error))
            return false;
    }
    return true;
}
