/* Rows as one LOAD DATA LOCAL, whose text is made while the server reads it. */
#include "proto/byte_scan.h"
#include "sinks/mysql/client/db_errors.h"
#include "sinks/mysql/client/sql_text.h"
#include "sinks/mysql/row_sql.h"
#include "sinks/mysql/shapes/shapes.h"
#include "sinks/mysql/warnings.h"

#include <inttypes.h>

enum {
    /* It takes two more round trips than an INSERT, and waits for all before it. */
    LOAD_ROWS_MIN = 200,
    PIECE_BYTES = 64 << 10,
    TEXT_KEEP_BYTES = 1 << 20,
};

typedef struct {
    const RowList *list;
    size_t next;
    GError *error;
} Load;

/* LOCAL turns errors into warnings, so only a table that needs no strict mode can do without them. */
bool load_data_suits(const RowList *list) {
    const Plan *plan = list->plan;
    if (plan->is_shared && list->writer->manner != MANNER_FASTEST)
        return false; /* It would pass over a duplicate key, and there may be no later try to find it. */
    return list->count >= LOAD_ROWS_MIN && list->writer->manner <= MANNER_WITHOUT_BINLOG &&
           list->writer->session->shapes.has_load_data && plan->is_exact && plan->catalog->is_transactional &&
           plan->text_columns == ALL_COLUMNS;
}

static void add_field(Buffer *out, Slice bytes) {
    static const ByteSet special = {.bytes = {'\t', '\n', '\\', '\\'}};
    for (Slice plain; wire_take(&bytes, byte_scan(bytes, &special), &plain);) {
        buffer_add_slice(out, plain);
        if (!wire_take(&bytes, 1, &plain))
            return;
        buffer_add_byte(out, '\\');
        buffer_add_slice(out, plain);
    }
}

static void add_cell(Buffer *out, const Cell *cell) {
    if (cell->kind == CELL_NULL)
        buffer_add_text(out, "\\N");
    else if (cell->kind == CELL_INT)
        buffer_add_int(out, cell->as_int);
    else if (cell->kind == CELL_UINT)
        buffer_add_uint(out, cell->as_uint);
    else
        add_field(out, cell->bytes);
}

static void add_line(Buffer *out, const Plan *plan) {
    for (size_t i = 0; i < plan->column_count; i++) {
        if (plan->columns[i].is_written) {
            add_cell(out, &plan->after[i]);
            buffer_add_byte(out, '\t');
        }
    }
    out->data[out->size - 1] = '\n';
}

static Slice next_piece(void *context) {
    Load *load = context;
    const RowList *list = load->list;
    Buffer *text = &list->writer->session->encoded;
    buffer_reset(text, TEXT_KEEP_BYTES);
    while (load->next < list->count && text->size < PIECE_BYTES && load->error == NULL &&
           row_sql_read_after(list->plan, list->images[load->next++], &load->error))
        add_line(text, list->plan);
    return buffer_slice(text);
}

/* A duplicate key only makes the server skip the row. A row that replaces another counts twice. */
static bool check_outcome(const RowList *list, GError **error) {
    Db *db = list->writer->session->db;
    uint64_t count = mysql_affected_rows(db->mysql);
    if (count < list->count)
        return fail_as(error, RF_ERROR_CONFLICT,
                       "%s took %" PRIu64 " of %zu new rows, so it has some already", db->address->label,
                       count, list->count);
    if (mysql_warning_count(db->mysql) == 0)
        return true;
    g_autoptr(DbRows) warnings = db_query(db, error, "SHOW WARNINGS");
    return warnings != NULL && warnings_check(list->plan, warnings, error);
}

static bool run_load(const RowList *list, GError **error) {
    Db *db = list->writer->session->db;
    g_autofree char *sql =
        g_strdup_printf("LOAD DATA LOCAL INFILE '' %s INTO TABLE %s CHARACTER SET binary (%s)",
                        list->overwrites ? "REPLACE" : "", list->plan->target, list->plan->column_names);
    Load load = {.list = list};
    if (!db_load(db, sql, next_piece, &load, error)) {
        g_clear_error(&load.error);
        /* It has been turned off since the probe, and a new session will do without. */
        if (db_error_forbids_load_data(db_errno(db)))
            (*error)->code = RF_ERROR_PASSING;
        return false;
    }
    if (load.error == NULL)
        return check_outcome(list, error);
    g_propagate_error(error, load.error);
    return false;
}

bool load_data_insert(const RowList *list, GError **error) {
    return batch_finish(list->writer->session->batch, error) && run_load(list, error);
}
