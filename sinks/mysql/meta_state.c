/* Loading and saving a changefeed's state as a whole. */
#include "sinks/mysql/client/sql_text.h"
#include "sinks/mysql/foreign_keys.h"
#include "sinks/mysql/meta.h"

#include <inttypes.h>

enum {
    SYNC_POINT_RETENTION_HOURS = 24
};

char *meta_changefeed_literal(const char *changefeed_id) {
    g_auto(Buffer) literal = {0};
    sql_add_string(&literal, slice_of_text(changefeed_id));
    return g_strdup(buffer_text(&literal));
}

static bool fail_damaged_row(const Session *session, const char *table, GError **error) {
    return fail(error,
                "this changefeed's row in ringfeed_meta.%s on %s is damaged\nhint: Copy the data again, "
                "under a new --changefeed-id.",
                table, session->db->address->label);
}

static bool load_checkpoint(Session *session, SinkState *state, GError **error) {
    g_autoptr(DbRows) rows = db_query(session->db, error,
                                      "SELECT mark, rows_expected, rows_copied, coverage FROM "
                                      "ringfeed_meta.checkpoint WHERE changefeed = %s",
                                      session->sink->changefeed);
    MYSQL_ROW row = rows == NULL ? NULL : mysql_fetch_row(rows);
    if (row == NULL)
        return rows != NULL;
    state->checkpoint = pb__mark__unpack(NULL, mysql_fetch_lengths(rows)[0], (const uint8_t *)row[0]);
    state->rows_expected = db_number(row[1]);
    state->rows_copied = db_number(row[2]);
    state->coverage = g_bytes_new(row[3], mysql_fetch_lengths(rows)[3]);
    return state->checkpoint != NULL || fail_damaged_row(session, "checkpoint", error);
}

static bool load_progress(Session *session, SinkState *state, GError **error) {
    g_autoptr(DbRows) rows = db_query(session->db, error,
                                      "SELECT span, version, ts, ordinal, copy_state, copy_cursor FROM "
                                      "ringfeed_meta.progress WHERE changefeed = %s",
                                      session->sink->changefeed);
    if (rows == NULL)
        return false;
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        if (db_number(row[4]) > COPY_STAGED)
            return fail_damaged_row(session, "progress", error);
        size_t cursor_size = mysql_fetch_lengths(rows)[5];
        SavedProgress saved = {.span = g_strdup(row[0])};
        saved.progress.version = db_number(row[1]);
        saved.progress.position = (Position){db_number(row[2]), db_number(row[3])};
        saved.progress.copy = (CopyState)db_number(row[4]);
        saved.progress.cursor = cursor_size == 0 ? NULL : g_bytes_new(row[5], cursor_size);
        g_array_append_val(state->progress, saved);
    }
    return true;
}

static bool load_ddls(Session *session, SinkState *state, GError **error) {
    g_autoptr(DbRows) rows = db_query(
        session->db, error,
        "SELECT ts, ordinal, IF(state = 'done', NULL, planned) FROM ringfeed_meta.ddl "
        "WHERE changefeed = %s AND step = 0 AND (state = 'done' OR planned IS NOT NULL) ORDER BY ts, ordinal",
        session->sink->changefeed);
    if (rows == NULL)
        return false;
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        SavedDdl saved = {.position = {db_number(row[0]), db_number(row[1])}};
        if (row[2] != NULL && (saved.planned = pb__ddl__unpack(NULL, mysql_fetch_lengths(rows)[2],
                                                               (const uint8_t *)row[2])) == NULL)
            return fail_damaged_row(session, "ddl", error);
        g_array_append_val(state->ddls, saved);
    }
    return true;
}

/* The tables are read in one snapshot, and the foreign keys after it: a DDL that ends in between is then
 * taken for unfinished, which is safe, and never the other way round. */
bool meta_load(void *data, SinkState *state, GError **error) {
    Session *session = data;
    Db *db = session->db;
    return meta_prepare(db, error) &&
           db_runf(db, error, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; BEGIN") &&
           load_checkpoint(session, state, error) &&
           (state->checkpoint == NULL ||
            (load_progress(session, state, error) && load_ddls(session, state, error))) &&
           db_runf(db, error, "COMMIT") && foreign_keys_read(db, NULL, state->foreign_keys, error);
}

static void add_packed(Buffer *sql, const void *message) {
    g_auto(Buffer) packed = {0};
    message_pack(message, &packed);
    sql_add_string(sql, buffer_slice(&packed));
}

static void add_mark_assignments(Buffer *sql, const Pb__Mark *mark) {
    buffer_printf(sql, "ts = %" PRIu64 ", binlog_offset = %" PRIu64 ", binlog_file = ", mark->ts,
                  mark->offset);
    sql_add_string(sql, slice_of_text(mark->file));
    buffer_add_text(sql, ", gtids = ");
    sql_add_string(sql, slice_of_text(mark->gtids));
    buffer_add_text(sql, ", mark = ");
    add_packed(sql, mark);
}

static void add_bytes(Buffer *sql, GBytes *bytes) {
    gsize size = 0;
    const void *data = bytes == NULL ? NULL : g_bytes_get_data(bytes, &size);
    sql_add_string(sql, slice_of(data, size));
}

static bool queue_planned(Session *session, const GArray *ddls, GError **error) {
    Buffer *sql = batch_sql(session->batch);
    for (guint i = 0; i < ddls->len; i++) {
        const SavedDdl *ddl = &g_array_index(ddls, SavedDdl, i);
        buffer_printf(
            sql, "INSERT INTO ringfeed_meta.ddl VALUES (%s, %" PRIu64 ", %" PRIu64 ", 0, 'waiting', '', ",
            session->sink->changefeed, ddl->position.ts, ddl->position.ordinal);
        add_packed(sql, ddl->planned);
        if (!batch_add(session->batch, ")", error))
            return false;
    }
    return true;
}

static bool queue_progress(Session *session, const GArray *progress, GError **error) {
    g_autoptr(GArray) moves = g_array_new(false, false, sizeof(ProgressMove));
    for (guint i = 0; i < progress->len; i++) {
        const SavedProgress *saved = &g_array_index(progress, SavedProgress, i);
        ProgressMove move = {.table = &(SinkTable){.span = saved->span}, .to = saved->progress};
        g_array_set_size(moves, 0);
        g_array_append_val(moves, move);
        if (!meta_queue_moves(session, NULL, moves, error))
            return false;
    }
    return true;
}

static bool queue_beginning(Session *session, const SinkState *state, GError **error) {
    const char *changefeed = session->sink->changefeed;
    Batch *batch = session->batch;
    Buffer *sql = batch_sql(batch);
    buffer_printf(sql,
                  "INSERT IGNORE INTO ringfeed_meta.checkpoint SET changefeed = %s, rows_copied = 0, "
                  "rows_expected = %" PRIu64 ", ",
                  changefeed, state->rows_expected);
    add_mark_assignments(sql, state->checkpoint);
    buffer_add_text(sql, ", coverage = ");
    add_bytes(sql, state->coverage);
    bool is_queued = batch_end_statement(batch, (Statement){.expect = EXPECT_PROGRESS, .rows = 1}, error);
    /* Rows left by a changefeed of this id whose checkpoint was deleted. */
    for (const char *const *table = (const char *const[]){"progress", "lane", "ddl", "shard_source", NULL};
         is_queued && *table != NULL; table++) {
        buffer_printf(sql, "DELETE FROM ringfeed_meta.%s WHERE changefeed = %s", *table, changefeed);
        is_queued = batch_end_statement(batch, (Statement){0}, error);
    }
    return is_queued && queue_planned(session, state->ddls, error) &&
           queue_progress(session, state->progress, error);
}

bool meta_begin(void *data, const SinkState *state, GError **error) {
    Session *session = data;
    return batch_add(session->batch, "BEGIN", error) && queue_beginning(session, state, error) &&
           batch_finish(session->batch, error) && db_runf(session->db, error, "COMMIT");
}

/* A compare-and-set, in case an earlier run's commit is still on its way. */
static bool queue_coverage(Session *session, const SinkAddition *addition, GError **error) {
    Buffer *sql = batch_sql(session->batch);
    buffer_printf(sql, "UPDATE ringfeed_meta.checkpoint SET rows_expected = %" PRIu64 ", coverage = ",
                  addition->rows_expected);
    add_bytes(sql, addition->coverage);
    buffer_printf(sql, " WHERE changefeed = %s AND coverage = ", session->sink->changefeed);
    add_bytes(sql, addition->old_coverage);
    return batch_end_statement(session->batch, (Statement){.expect = EXPECT_PROGRESS, .rows = 1}, error);
}

bool meta_adopt(void *data, const SinkAddition *addition, GError **error) {
    Session *session = data;
    return batch_add(session->batch, "BEGIN", error) && queue_coverage(session, addition, error) &&
           queue_planned(session, addition->ddls, error) &&
           queue_progress(session, addition->progress, error) && batch_finish(session->batch, error) &&
           db_runf(session->db, error, "COMMIT");
}

/* The conditions keep a call that comes late, from a run that has ended, from deleting newer progress. */
bool meta_forget(void *data, const GPtrArray *spans, GError **error) {
    Session *session = data;
    const char *changefeed = session->sink->changefeed;
    g_auto(Buffer) list = {0};
    for (guint i = 0; i < spans->len; i++) {
        buffer_add_text(&list, i == 0 ? "" : ",");
        sql_add_string(&list, slice_of_text(spans->pdata[i]));
    }
    g_autofree char *ts = db_value(
        session->db, error, "SELECT ts FROM ringfeed_meta.checkpoint WHERE changefeed = %s", changefeed);
    return ts != NULL && db_runf(session->db, error,
                                 "DELETE FROM ringfeed_meta.progress WHERE changefeed = %s AND span IN (%s) "
                                 "AND copy_state = %d "
                                 "AND ts <= %" PRIu64,
                                 changefeed, buffer_text(&list), COPY_DONE, db_number(ts));
}

/* A DDL's record goes in the commit that makes it needless, so one of the two always says that it is done.
 * Only planned statements can wait at the checkpoint's own ts. */
bool meta_save(void *data, const SinkCheckpoint *checkpoint, GError **error) {
    Session *session = data;
    const char *changefeed = session->sink->changefeed;
    uint64_t ts = checkpoint->mark->ts;
    g_auto(Buffer) sql = {0};
    buffer_printf(&sql, "BEGIN; UPDATE ringfeed_meta.checkpoint SET rows_copied = %" PRIu64 ", ",
                  checkpoint->rows_copied);
    add_mark_assignments(&sql, checkpoint->mark);
    buffer_printf(&sql, " WHERE changefeed = %s AND ts <= %" PRIu64 ";", changefeed, ts);
    buffer_printf(&sql,
                  "DELETE FROM ringfeed_meta.ddl WHERE changefeed = %s AND ts <= %" PRIu64
                  " AND (ts < %" PRIu64 " OR (step = 0 AND state = 'done')); COMMIT",
                  changefeed, ts, ts);
    if (db_run(session->db, buffer_slice(&sql), error))
        return true;
    db_runf(session->db, NULL, "ROLLBACK");
    return false;
}

bool meta_record_sync_point(void *data, uint64_t ts, const char *place, GError **error) {
    Session *session = data;
    const char *changefeed = session->sink->changefeed;
    g_autofree char *place_literal = sql_literal(place);
    return db_runf(session->db, error,
                   "REPLACE INTO ringfeed_meta.sync_point VALUES (%s, %" PRIu64 ", %s, @@global.%s, NOW(6));"
                   "DELETE FROM ringfeed_meta.sync_point WHERE changefeed = %s AND recorded_at < NOW() - "
                   "INTERVAL %d HOUR",
                   changefeed, ts, place_literal,
                   session->db->is_mariadb ? "gtid_binlog_pos" : "gtid_executed", changefeed,
                   SYNC_POINT_RETENTION_HOURS);
}
