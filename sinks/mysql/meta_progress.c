/* The progress rows, which move in the transaction that writes the rows they stand for. */
#include "sinks/mysql/client/catalog.h"
#include "sinks/mysql/client/db_errors.h"
#include "sinks/mysql/client/sql_text.h"
#include "sinks/mysql/meta.h"

static void add_row_condition(Buffer *sql, const Session *session, const ProgressMove *move,
                              const char *joint) {
    buffer_add_text(sql, "changefeed=");
    buffer_add_text(sql, session->sink->changefeed);
    buffer_add_text(sql, joint);
    buffer_add_text(sql, "span=");
    sql_add_string(sql, slice_of_text(move->table->span));
}

static void add_number(Buffer *sql, const char *before, uint64_t value) {
    buffer_add_text(sql, before);
    buffer_add_uint(sql, value);
}

static void add_copy_state(Buffer *sql, const Progress *to) {
    gsize cursor_size = 0;
    const void *cursor = to->cursor == NULL ? NULL : g_bytes_get_data(to->cursor, &cursor_size);
    add_number(sql, ",copy_state=", to->copy);
    buffer_add_text(sql, ",copy_cursor=");
    sql_add_string(sql, slice_of(cursor, cursor_size));
}

static void add_move(Buffer *sql, const Session *session, const ProgressMove *move) {
    const Progress *to = &move->to;
    bool is_first = to->version == 1;
    buffer_add_text(sql,
                    is_first ? "INSERT IGNORE INTO ringfeed_meta.progress" : "UPDATE ringfeed_meta.progress");
    add_number(sql, " SET version=", to->version);
    add_number(sql, ",ts=", to->position.ts);
    add_number(sql, ",ordinal=", to->position.ordinal);
    if (is_first || !move->keeps_copy)
        add_copy_state(sql, to);
    buffer_add_text(sql, is_first ? "," : " WHERE ");
    add_row_condition(sql, session, move, is_first ? "," : " AND ");
    if (!is_first)
        add_number(sql, " AND version=", to->version - 1);
}

bool meta_queue_moves(Session *session, Window *window, const GArray *moves, GError **error) {
    for (guint i = 0; i < moves->len; i++) {
        add_move(batch_sql(session->batch), session, &g_array_index(moves, ProgressMove, i));
        if (!batch_end_statement(session->batch,
                                 (Statement){.expect = EXPECT_PROGRESS, .rows = 1, .window = window}, error))
            return false;
    }
    return true;
}

static bool clear_table(Session *session, const char *span, GError **error) {
    g_autoptr(CatalogTable) table = catalog_read_table(session->db, span, error);
    if (table == NULL &&
        (db_errno(session->db) == DB_ERROR_NO_TABLE || db_errno(session->db) == DB_ERROR_NO_DATABASE)) {
        g_clear_error(error);
        return true;
    }
    if (table == NULL)
        return false;
    if (table->is_sequence || table->is_view || table->is_merge)
        return true;
    /* Some engines, such as ARCHIVE, refuse even a DELETE that would find nothing. */
    g_autofree char *has_rows = db_value(session->db, error, "SELECT 1 FROM %s%s LIMIT 1 LOCK IN SHARE MODE",
                                         span, table->is_versioned ? " FOR SYSTEM_TIME ALL" : "");
    if (has_rows == NULL || db_number(has_rows) == 0)
        return has_rows != NULL;
    session->checks_foreign_keys = false;
    return db_runf(session->db, error, "SET foreign_key_checks=0; DELETE FROM %s", span) &&
           (!table->is_versioned || db_runf(session->db, error, "DELETE HISTORY FROM %s", span));
}

bool meta_clear_tables(Session *session, Window *window, const GArray *moves, GError **error) {
    for (guint i = 0; i < moves->len; i++) {
        const ProgressMove *move = &g_array_index(moves, ProgressMove, i);
        if (move->clears && !move->table->is_shared &&
            !(batch_finish(session->batch, error) && clear_table(session, move->table->target, error))) {
            window_blame(window, move->table, 0);
            return false;
        }
    }
    return true;
}

static bool lock_one(Session *session, const ProgressMove *move, GError **error) {
    g_auto(Buffer) condition = {0};
    add_row_condition(&condition, session, move, " AND ");
    g_autofree char *version =
        db_value(session->db, error, "SELECT version FROM ringfeed_meta.progress WHERE %s FOR UPDATE",
                 buffer_text(&condition));
    if (version == NULL)
        return false;
    if (db_number(version) != move->to.version - 1)
        return fail_as(error, RF_ERROR_PASSING,
                       "another connection has moved this changefeed's progress on %s",
                       session->db->address->label);
    return db_runf(session->db, error, "SELECT 1 FROM %s LIMIT 0 FOR UPDATE", move->table->target);
}

bool meta_lock_progress(Session *session, Window *window, GError **error) {
    for (guint i = 0; i < window->moves->len; i++) {
        const ProgressMove *move = &g_array_index(window->moves, ProgressMove, i);
        if (!lock_one(session, move, error)) {
            window_blame(window, move->table, 0);
            return false;
        }
    }
    return true;
}
