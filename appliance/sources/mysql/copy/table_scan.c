#include "appliance/sources/mysql/copy/table_scan.h"

#include "appliance/sources/mysql/copy/key_range.h"
#include "appliance/sources/mysql/copy/result_cells.h"

#include <sys/socket.h>

enum {
    PIECE_BYTES = 2 << 20,
    RANGE_BYTES = 32 << 20,
    RANGE_BYTES_MAX = 2 * RANGE_BYTES,
    CELL_BYTES_GUESS = 9,
    ERROR_DEFINITION_CHANGED = 1412,
};

typedef struct {
    const ScanRequest *request;
    PieceWriter *writer;
    JsonTree tree;
    uint64_t row_count;
    uint64_t byte_count;
    size_t last_image_start; /* A piece is flushed only before a row, so the last one is still in it. */
} Scan;

bool piece_writer_flush(PieceWriter *writer, GError **error) {
    if (writer->rows.size == 0)
        return true;
    bool is_added = spool_add(writer->spool, slice_of(NULL, 0), buffer_slice(&writer->rows), error);
    buffer_reset(&writer->rows, (size_t)2 * PIECE_BYTES);
    return is_added;
}

static uint64_t rows_in_range(uint64_t row_bytes) {
    return MAX(RANGE_BYTES / row_bytes, 1);
}

static uint64_t first_row_limit(const CatalogTable *table) {
    uint64_t least_bytes = (uint64_t)table->columns->len * CELL_BYTES_GUESS;
    return rows_in_range(sizeof(RowHeader) + MAX(table->average_row_bytes, least_bytes));
}

static bool fail_query(Db *db, GError **error) {
    if (db_errno(db) == ERROR_DEFINITION_CHANGED)
        return fail_as(error, RF_ERROR_LOCKED, "%s changed it after the snapshot began", db->address->label);
    return db_fail(db, error);
}

static DbRows *start_query(Db *db, const ScanRequest *request, uint64_t row_limit, GError **error) {
    g_auto(Buffer) sql = {0};
    /* The writers of a table without transactions are waiting for this read, so it must not wait for them. */
    buffer_add_text(&sql, request->table->is_transactional ? "SELECT " : "SELECT HIGH_PRIORITY ");
    result_cells_add_sql(request->table, db->is_mariadb, &sql);
    seen_members_add_sql(request->members, &sql);
    buffer_printf(&sql, " FROM %s%s AS " RESULT_TABLE_ALIAS, request->span,
                  request->table->is_versioned ? " FOR SYSTEM_TIME ALL" : "");
    /* Some history rows can only be made by a delete, which needs their unique values still free. */
    for (guint i = 0; request->key == NULL && i < request->table->columns->len; i++) {
        if (catalog_column(request->table, i)->is_row_end)
            buffer_printf(&sql, " ORDER BY " RESULT_TABLE_ALIAS ".%s",
                          catalog_column(request->table, i)->quoted_name);
    }
    if (request->key != NULL)
        key_range_add_sql(request->key, request->cursor, row_limit, &sql);
    bool is_sent = mysql_real_query(db->mysql, (const char *)sql.data, sql.size) == 0;
    DbRows *rows = is_sent ? mysql_use_result(db->mysql) : NULL;
    if (rows == NULL)
        fail_query(db, error);
    return rows;
}

static bool add_row(Scan *scan, MYSQL_ROW values, const unsigned long *sizes, GError **error) {
    Buffer *out = &scan->writer->rows;
    if (out->size >= PIECE_BYTES && !piece_writer_flush(scan->writer, error))
        return false;
    size_t start = row_start(out);
    scan->last_image_start = out->size;
    if (!result_cells_add_image(scan->request->table, values, sizes, &scan->tree, out, error))
        return false;
    row_finish(out, start, scan->last_image_start, scan->request->header);
    row_add_origin(out, start, scan->request->origin);
    scan->row_count++;
    scan->byte_count += out->size - start;
    return true;
}

static bool is_overfull(const Scan *scan) {
    return scan->request->key != NULL && scan->byte_count >= RANGE_BYTES_MAX;
}

/* Freeing a result reads it to its end, however long that takes, unless the socket is shut. */
static void hang_up(Db *db) {
    shutdown(db_socket(db), SHUT_RDWR);
}

static bool read_rows(Scan *scan, Db *db, DbRows *rows, GError **error) {
    size_t value_count = mysql_num_fields(rows);
    for (MYSQL_ROW values = NULL; (values = mysql_fetch_row(rows)) != NULL;) {
        const unsigned long *sizes = mysql_fetch_lengths(rows);
        seen_members_note(scan->request->members, values, sizes, value_count);
        bool is_added = add_row(scan, values, sizes, error);
        if (!is_added || is_overfull(scan)) {
            hang_up(db);
            return is_added;
        }
    }
    return db_errno(db) == 0 || fail_query(db, error);
}

static void note_progress(const Scan *scan, uint64_t row_limit, ScanResult *result) {
    result->has_hung_up = is_overfull(scan);
    if (scan->request->key == NULL || scan->row_count == 0)
        return;
    result->next_row_limit = rows_in_range(scan->byte_count / scan->row_count);
    if (scan->row_count < row_limit && !result->has_hung_up)
        return;
    Slice last_image = buffer_slice(&scan->writer->rows);
    wire_skip(&last_image, scan->last_image_start);
    last_image.size -= scan->request->origin.size;
    key_range_add_cursor(scan->request->key, last_image, &result->cursor);
}

bool table_scan(Db *db, const ScanRequest *request, PieceWriter *writer, ScanResult *result, GError **error) {
    uint64_t row_limit = request->row_limit != 0 ? request->row_limit : first_row_limit(request->table);
    g_autoptr(DbRows) rows = start_query(db, request, row_limit, error);
    if (rows == NULL)
        return false;
    Scan scan = {.request = request, .writer = writer};
    bool is_read = read_rows(&scan, db, rows, error);
    json_tree_free(&scan.tree);
    if (is_read)
        note_progress(&scan, row_limit, result);
    return is_read;
}
