/* Rows as BINLOG statements. */
#include "proto/base64.h"
#include "sinks/mysql/row_sql.h"
#include "sinks/mysql/shapes/shapes.h"

#include <inttypes.h>

enum {
    /* Fewer rows would not pay for the look at the catalog. */
    BINLOG_ROWS_MIN = 200,
    EVENTS_KEEP_BYTES = 1 << 20,
};

/* The target's own id, so that its binlog and its replicas take the rows for its own, as they do with SQL. */
static EventOrigin origin_now(const Session *session) {
    return (EventOrigin){session->shapes.server_id, (uint32_t)(g_get_real_time() / G_USEC_PER_SEC)};
}

static void add_statement(Buffer *sql, Slice events) {
    buffer_add_text(sql, "BINLOG '");
    base64_add(sql, events);
    buffer_add_byte(sql, '\'');
}

/* On MySQL the event leaves gtid_next undefined, and nothing can be written until it is set. So the right to
 * set it is tried first. */
bool binlog_send_format(Session *session, GError **error) {
    Db *db = session->db;
    const char *restore = db->is_mariadb ? "DO 0" : "SET gtid_next='AUTOMATIC'";
    g_auto(Buffer) event = {0};
    g_auto(Buffer) sql = {0};
    binlog_add_format(&event, origin_now(session));
    add_statement(&sql, buffer_slice(&event));
    return db_run(db, slice_of_text(restore), error) && db_run(db, buffer_slice(&sql), error) &&
           db_run(db, slice_of_text(restore), error);
}

/* The copy puts a JSON document together by itself, and leaves it to SQL to pack. */
bool binlog_suits(const RowList *list) {
    const Writer *writer = list->writer;
    return list->count >= BINLOG_ROWS_MIN && list->plan->binlog != NULL && writer->manner == MANNER_FASTEST &&
           writer->session->shapes.has_binlog && !list->overwrites &&
           !(list->is_copied && list->plan->has_json);
}

/* Events know columns only by their place, so they need the table to be as it was read, which its lock then
 * ensures until the commit. */
static bool queue_guard(const RowList *list, GError **error) {
    Session *session = list->writer->session;
    if (list->writer->guarded == list->plan)
        return true;
    list->writer->guarded = list->plan;
    session->used_binlog = true;
    Buffer *sql = batch_sql(session->batch);
    Statement statement = writer_statement(list->writer, list->plan, list->ts);
    buffer_printf(sql, "SELECT 1 FROM %s LIMIT 0", list->plan->target);
    if (!batch_end_statement(session->batch, statement, error))
        return false;
    buffer_printf(sql, "SELECT 1 FROM DUAL WHERE @@global.%s <> 'STRICT' OR (%s)",
                  db_exec_mode_variable(session->db), list->plan->catalog->has_changed_query);
    statement.expect = EXPECT_SAME_TABLE;
    return batch_end_statement(session->batch, statement, error);
}

/* Adds rows from *next on until the statement is full. */
static bool add_rows(const RowList *list, const RowsEvent *event, size_t *next, GError **error) {
    size_t bytes_max = batch_statement_goal(list->writer->session->batch) / 4 * 3;
    do {
        if (!row_sql_read_after(list->plan, list->images[(*next)++], error))
            return false;
        if (!rows_event_add(event, list->plan->after))
            return fail(error, "a value cannot go into a rows event");
    } while (*next < list->count && event->out->size < bytes_max);
    rows_event_finish(event);
    return true;
}

/* The statement resets the server's parser, so no other may follow it in the packet. */
static bool send_events(const RowList *list, Buffer *events, GError **error) {
    Batch *batch = list->writer->session->batch;
    add_statement(batch_sql(batch), buffer_slice(events));
    buffer_reset(events, EVENTS_KEEP_BYTES);
    return batch_end_statement(batch, writer_statement(list->writer, list->plan, list->ts), error) &&
           batch_send(batch, error);
}

/* The statement counts no rows, and MariaDB may send them to another database by a replica's rule that no
 * variable shows. So the last row, which the plan still holds, is looked for. */
static bool queue_spot_check(const RowList *list, ColumnMask written, GError **error) {
    const Plan *plan = list->plan;
    Batch *batch = list->writer->session->batch;
    Buffer *sql = batch_sql(batch);
    buffer_printf(sql, "SELECT 1 FROM %s", plan->target);
    if (!row_sql_add_where(sql, plan, plan->after, error))
        return false;
    for (size_t i = 0; i < plan->column_count; i++) {
        if (!mask_has(written, i))
            continue;
        buffer_add_text(sql, " AND ");
        if (!value_sql_add_exact_match(sql, &plan->columns[i].format, &plan->after[i], error))
            return false;
    }
    Statement statement = writer_statement(list->writer, plan, list->ts);
    statement.expect = EXPECT_EVENT_ROW;
    statement.rows = 1;
    return batch_end_statement(batch, statement, error);
}

static bool write_events(const RowList *list, bool is_update, ColumnMask written, GError **error) {
    Session *session = list->writer->session;
    if (!queue_guard(list, error))
        return false;
    const BinlogTable *table = list->plan->binlog;
    Buffer *events = &session->encoded;
    events->size = 0;
    for (size_t next = 0; next < list->count;) {
        RowsEvent event = is_update ? rows_event_begin_updates(table, origin_now(session), written, events)
                                    : rows_event_begin_inserts(table, origin_now(session), events);
        if (!add_rows(list, &event, &next, error) || !send_events(list, events, error))
            return false;
    }
    /* An event leaves the session's clock standing at its own time. */
    return batch_add(session->batch, "SET timestamp=DEFAULT", error) &&
           queue_spot_check(list, written, error);
}

bool binlog_insert(const RowList *list, GError **error) {
    return write_events(list, false, ALL_COLUMNS, error);
}

bool binlog_update(const RowList *list, ColumnMask written, GError **error) {
    return write_events(list, true, written, error);
}
