#include "sinks/mysql/meta_lanes.h"

#include "sinks/mysql/client/sql_text.h"
#include "sinks/mysql/lane.pb-c.h"

#include <inttypes.h>
#include <stdlib.h>

struct LaneLedger {
    GMutex lock;
    GHashTable *applied; /* Rising positions, by span. None is empty. */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__LaneRows, message_free)

LaneLedger *lane_ledger_new(void) {
    LaneLedger *ledger = g_new0(LaneLedger, 1);
    g_mutex_init(&ledger->lock);
    ledger->applied = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    return ledger;
}

void lane_ledger_free(LaneLedger *ledger) {
    g_hash_table_unref(ledger->applied);
    g_mutex_clear(&ledger->lock);
    g_free(ledger);
}

static int compare_positions(const void *left, const void *right) {
    Position a = *(const Position *)left;
    Position b = *(const Position *)right;
    return position_before(b, a) - position_before(a, b);
}

bool positions_contain(const GArray *positions, Position position) {
    return bsearch(&position, positions->data, positions->len, sizeof position, compare_positions) != NULL;
}

static Position last_of(const GArray *positions) {
    return g_array_index(positions, Position, positions->len - 1);
}

static void pack_positions(const GArray *positions, Buffer *out) {
    g_autofree uint64_t *ts_steps = g_new(uint64_t, positions->len);
    g_autofree uint64_t *ordinal_steps = g_new(uint64_t, positions->len);
    Position last = {0, 0};
    for (guint i = 0; i < positions->len; i++) {
        Position next = g_array_index(positions, Position, i);
        ts_steps[i] = next.ts - last.ts;
        ordinal_steps[i] = next.ordinal - (next.ts == last.ts ? last.ordinal : 0);
        last = next;
    }
    Pb__LaneRows rows = PB__LANE_ROWS__INIT;
    rows.n_ts_steps = positions->len;
    rows.ts_steps = ts_steps;
    rows.n_ordinal_steps = positions->len;
    rows.ordinal_steps = ordinal_steps;
    message_pack(&rows, out);
}

static bool unpack_positions(Slice packed, GArray *positions) {
    g_autoptr(Pb__LaneRows) rows = pb__lane_rows__unpack(NULL, packed.size, packed.data);
    if (rows == NULL || rows->n_ts_steps == 0 || rows->n_ts_steps != rows->n_ordinal_steps)
        return false;
    Position next = {0, 0};
    for (size_t i = 0; i < rows->n_ts_steps; i++) {
        next.ordinal = rows->ordinal_steps[i] + (rows->ts_steps[i] == 0 ? next.ordinal : 0);
        next.ts += rows->ts_steps[i];
        g_array_append_val(positions, next);
    }
    return true;
}

static bool load_record(LaneLedger *ledger, const char *span, Slice packed, uint64_t *ahead_ts) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ledger->lock);
    GArray *positions = g_hash_table_lookup(ledger->applied, span);
    if (positions == NULL) {
        positions = g_array_new(false, false, sizeof(Position));
        g_hash_table_insert(ledger->applied, g_strdup(span), positions);
    }
    if (!unpack_positions(packed, positions))
        return false;
    g_array_sort(positions, compare_positions);
    *ahead_ts = MAX(*ahead_ts, last_of(positions).ts);
    return true;
}

/* A lane that is about to commit holds its record's lock, so the DELETE learns how it ended. */
static bool fence_open_lanes(Session *session, GError **error) {
    return db_runf(session->db, error,
                   "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;"
                   "DELETE FROM ringfeed_meta.lane WHERE changefeed = %s AND LENGTH(applied) = 0",
                   session->sink->changefeed);
}

static bool load_records(Session *session, const char *condition, uint64_t *ahead_ts, GError **error) {
    g_autoptr(DbRows) rows =
        db_query(session->db, error,
                 "SELECT span, applied FROM ringfeed_meta.lane WHERE %s AND LENGTH(applied) > 0", condition);
    if (rows == NULL)
        return false;
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        if (!load_record(session->sink->lane_ledger, row[0], slice_of(row[1], mysql_fetch_lengths(rows)[1]),
                         ahead_ts))
            return fail(error,
                        "this changefeed's row in ringfeed_meta.lane on %s is damaged\nhint: Copy the data "
                        "again, under a new --changefeed-id.",
                        session->db->address->label);
    }
    return true;
}

bool meta_lanes_load(Session *session, SinkState *state, GError **error) {
    g_autofree char *condition = g_strconcat("changefeed = ", session->sink->changefeed, NULL);
    return fence_open_lanes(session, error) && load_records(session, condition, &state->ahead_ts, error);
}

/* "changefeed='a' AND span='b'", or the same as assignments. */
static void add_owner(Buffer *sql, const Session *session, const SinkTable *table, const char *joint) {
    buffer_printf(sql, "changefeed=%s%sspan=", session->sink->changefeed, joint);
    sql_add_string(sql, slice_of_text(table->span));
}

static void drop_positions(LaneLedger *ledger, const SinkTable *table) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ledger->lock);
    g_hash_table_remove(ledger->applied, table->span);
}

bool meta_lanes_reload(Session *session, const SinkTable *table, GError **error) {
    g_auto(Buffer) condition = {0};
    add_owner(&condition, session, table, " AND ");
    drop_positions(session->sink->lane_ledger, table);
    return load_records(session, buffer_text(&condition), &(uint64_t){0}, error);
}

/* The version moves, and not the position. A writer that has not seen this can then move neither. */
static bool queue_version_step(Session *session, Window *window, const ProgressMove *move, GError **error) {
    Buffer *sql = batch_sql(session->batch);
    uint64_t version = move->to.version;
    if (version == 1) {
        buffer_printf(sql,
                      "INSERT IGNORE INTO ringfeed_meta.progress SET version=1,ts=0,ordinal=0,copy_state=%d,"
                      "copy_cursor='',",
                      COPY_DONE);
        add_owner(sql, session, move->table, ",");
    } else {
        buffer_printf(sql,
                      "UPDATE ringfeed_meta.progress SET version=%" PRIu64 " WHERE version=%" PRIu64 " AND ",
                      version, version - 1);
        add_owner(sql, session, move->table, " AND ");
    }
    return batch_end_statement(session->batch,
                               (Statement){.expect = EXPECT_PROGRESS, .rows = 1, .window = window}, error);
}

static bool queue_empty_record(Session *session, Window *window, const ProgressMove *move, unsigned lane,
                               GError **error) {
    Buffer *sql = batch_sql(session->batch);
    buffer_printf(sql, "REPLACE INTO ringfeed_meta.lane SET lane=%u,version=%" PRIu64 ",applied='',", lane,
                  move->to.version);
    add_owner(sql, session, move->table, ",");
    return batch_end_statement(session->batch, (Statement){.window = window}, error);
}

bool meta_lanes_open(Session *session, Window *window, ProgressMove *move, unsigned count, GError **error) {
    bool is_queued =
        batch_add(session->batch, "BEGIN", error) && queue_version_step(session, window, move, error);
    for (unsigned lane = 0; is_queued && lane < count; lane++)
        is_queued = queue_empty_record(session, window, move, lane, error);
    if (!is_queued || !batch_finish(session->batch, error) || !db_runf(session->db, error, "COMMIT"))
        return false;
    move->took_version = true;
    move->to.version++;
    return true;
}

bool meta_lanes_queue_claim(Session *session, const ProgressMove *move, unsigned lane,
                            const GArray *positions, GError **error) {
    g_auto(Buffer) packed = {0};
    pack_positions(positions, &packed);
    Buffer *sql = batch_sql(session->batch);
    buffer_add_text(sql, "UPDATE ringfeed_meta.lane SET applied=");
    sql_add_string(sql, buffer_slice(&packed));
    buffer_printf(sql, " WHERE lane=%u AND version=%" PRIu64 " AND ", lane, move->to.version - 1);
    add_owner(sql, session, move->table, " AND ");
    return batch_end_statement(session->batch, (Statement){.expect = EXPECT_PROGRESS, .rows = 1}, error);
}

void meta_lanes_note(MysqlSink *sink, const SinkTable *table, GArray *positions) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->lane_ledger->lock);
    g_hash_table_insert(sink->lane_ledger->applied, g_strdup(table->span), positions);
}

const GArray *meta_lanes_applied(MysqlSink *sink, const SinkTable *table) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->lane_ledger->lock);
    return g_hash_table_lookup(sink->lane_ledger->applied, table->span);
}

static bool passes_all(MysqlSink *sink, const ProgressMove *move) {
    const GArray *positions = meta_lanes_applied(sink, move->table);
    return positions != NULL && !position_before(move->to.position, last_of(positions));
}

bool meta_lanes_queue_close(Session *session, Window *window, const ProgressMove *move, GError **error) {
    if (!passes_all(session->sink, move))
        return true;
    buffer_add_text(batch_sql(session->batch), "DELETE FROM ringfeed_meta.lane WHERE ");
    add_owner(batch_sql(session->batch), session, move->table, " AND ");
    return batch_end_statement(session->batch, (Statement){.window = window}, error);
}

void meta_lanes_forget(MysqlSink *sink, const ProgressMove *move) {
    if (passes_all(sink, move))
        drop_positions(sink->lane_ledger, move->table);
}
