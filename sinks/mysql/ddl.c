/* A DDL runs exactly once. Its record goes from "started", with evidence, to "done". The statement and that
 * last step travel in one packet, which the server finishes even if ringfeed dies. */
#include "sinks/mysql/ddl.h"

#include "proto/span.h"
#include "sinks/mysql/client/db_errors.h"
#include "sinks/mysql/ddl_evidence.h"
#include "sinks/mysql/ddl_record.h"
#include "sinks/mysql/ddl_session.h"
#include "sinks/mysql/foreign_keys.h"
#include "sinks/mysql/meta.h"

#include <inttypes.h>

enum {
    ERROR_DATABASE_EXISTS = 1007,
    ERROR_TABLE_EXISTS = 1050,
    ERROR_UNKNOWN_TABLE = 1051,
    ERROR_ROUTINE_EXISTS = 1304,
    ERROR_UNKNOWN_ROUTINE = 1305,
    ERROR_UNKNOWN_VIEW = 4092,
};

typedef struct {
    Session *session;
    const DdlWork *work;
    Db *runner;   /* Holds this DDL's lock, and runs it. */
    char *record; /* The condition for its row. */
    char *token;
} Attempt;

/* An earlier connection may still be running the statement. */
static bool take_lock(const Attempt *attempt, GError **error) {
    g_autofree char *taken =
        db_value(attempt->runner, error, "SELECT GET_LOCK('ringfeed-%s', 1)", attempt->token);
    if (taken == NULL)
        return false;
    if (db_number(taken) == 1)
        return true;
    const MysqlSink *sink = attempt->session->sink;
    if (sink->duty != NULL &&
        !fence_free_ddl_lock(attempt->runner, mysql_sink_fence(sink), attempt->token, error))
        return false;
    return fail_as(error, RF_ERROR_LOCKED, "an earlier connection is still running it");
}

static bool restart_copies(Session *session, const GArray *moves, GError **error) {
    if (moves->len == 0 ||
        (batch_add(session->batch, "BEGIN", error) && meta_queue_moves(session, NULL, moves, error) &&
         meta_clear_tables(session, NULL, moves, error) && batch_finish(session->batch, error) &&
         db_runf(session->db, error, "COMMIT")))
        return true;
    batch_abandon(session->batch);
    db_runf(session->db, NULL, "ROLLBACK");
    return false;
}

static bool set_state(const Attempt *attempt, const char *state, GError **error) {
    return db_runf(attempt->session->db, error, "UPDATE ringfeed_meta.ddl SET state = '%s' WHERE %s", state,
                   attempt->record);
}

static bool settle_doubt(const Attempt *attempt, const char *evidence_before, bool *is_done, GError **error) {
    const Pb__Ddl *ddl = attempt->work->ddl;
    if (ddl->kind == PB__DDL__KIND__UNKNOWN)
        return fail(
            error,
            "it was cut short, and nothing tells whether it ran\n"
            "hint: Look at the target, run UPDATE ringfeed_meta.ddl SET state = 'done' WHERE %s there "
            "(or state = 'waiting' if it did not run), then start again.",
            attempt->record);
    if (ddl->kind == PB__DDL__KIND__DROP_TABLE && attempt->runner->is_mariadb)
        return true; /* It may have dropped only some; it is repeated as IF EXISTS. */
    g_autofree char *evidence = ddl_evidence_take(attempt->session->db, ddl, attempt->token, error);
    if (evidence == NULL)
        return false;
    *is_done = !g_str_equal(evidence, evidence_before);
    return !*is_done || set_state(attempt, "done", error);
}

/* Without a record, it is done if the checkpoint has passed it. A planned statement may wait at the
 * checkpoint's own ts, where its other steps have no record yet. */
static bool find_out_if_done(const Attempt *attempt, bool *is_done, GError **error) {
    g_autoptr(DbRows) rows = db_query(attempt->session->db, error,
                                      "SELECT c.ts, d.state, d.evidence FROM ringfeed_meta.checkpoint c "
                                      "LEFT JOIN (SELECT state, evidence FROM ringfeed_meta.ddl WHERE %s) d "
                                      "ON TRUE WHERE c.changefeed = %s",
                                      attempt->record, attempt->session->sink->changefeed);
    if (rows == NULL)
        return false;
    MYSQL_ROW row = mysql_fetch_row(rows);
    if (row == NULL)
        return fail_as(error, RF_ERROR_PASSING, "the checkpoint has been deleted from the target");
    const DdlWork *work = attempt->work;
    bool is_passed =
        work->step == 0 ? db_number(row[0]) >= work->position.ts : db_number(row[0]) > work->position.ts;
    *is_done = row[1] == NULL ? is_passed : g_str_equal(row[1], "done");
    return g_strcmp0(row[1], "started") != 0 || settle_doubt(attempt, row[2], is_done, error);
}

static bool record_intent(const Attempt *attempt, GError **error) {
    Db *db = attempt->session->db;
    const DdlWork *work = attempt->work;
    if (ddl_needs_marker(work->ddl) && !ddl_marker_create(db, attempt->token, error))
        return false;
    g_autofree char *evidence = ddl_evidence_take(db, work->ddl, attempt->token, error);
    return evidence != NULL && db_runf(db, error,
                                       "INSERT INTO ringfeed_meta.ddl VALUES (%s, %" PRIu64 ", %" PRIu64
                                       ", %" PRIu64 ", 'started', '%s', NULL) "
                                       "ON DUPLICATE KEY UPDATE state = 'started', evidence = '%s'",
                                       attempt->session->sink->changefeed, work->position.ts,
                                       work->position.ordinal, work->step, evidence, evidence);
}

static bool enter_session(const Attempt *attempt, GError **error) {
    Db *runner = attempt->runner;
    const Pb__Ddl *ddl = attempt->work->ddl;
    /* MariaDB drops what it finds of a list, and logs the whole list even if some were missing. */
    bool may_be_gone = runner->is_mariadb && (ddl->kind == PB__DDL__KIND__DROP_TABLE ||
                                              (ddl->kind == PB__DDL__KIND__VIEW && ddl->n_names > 1));
    return ddl_session_enter(runner, ddl, error) &&
           (!attempt->work->meets_copy || db_runf(runner, error, "SET foreign_key_checks = 0")) &&
           (!may_be_gone || db_runf(runner, error, "SET sql_if_exists = 1"));
}

static void explain_refusal(const Attempt *attempt, GError **error) {
    g_autoptr(GError) refusal = g_steal_pointer(error);
    const char *hint = strstr(refusal->message, "\nhint: ");
    fail(error, "%s%s To pass over it, run UPDATE ringfeed_meta.ddl SET state = 'done' WHERE %s there.",
         refusal->message,
         hint == NULL ? "\nhint: Mend what is in its way on the target, then start again." : "",
         attempt->record);
}

/* The target would draw other values for its rows than the source did. */
static bool check_repeatable(const Attempt *attempt, GError **error) {
    const Pb__Ddl *ddl = attempt->work->ddl;
    if (!ddl->fills_unlogged_values || ddl->n_names == 0)
        return true;
    g_autofree char *table = span_name(ddl->names[0]->database, ddl->names[0]->table);
    g_autofree char *has_rows = db_value(attempt->session->db, error, "SELECT 1 FROM %s LIMIT 1", table);
    if (has_rows == NULL || db_number(has_rows) == 0)
        return has_rows != NULL;
    return set_state(attempt, "waiting", error) &&
           fail(error,
                "it gave the existing rows values that differ each time and are not in the binlog\n"
                "hint: On the target, run the statement and then UPDATE ringfeed_meta.ddl SET state = 'done' "
                "WHERE %s. Start again, and fetch the values with `ringfeed verify --repair`.",
                attempt->record);
}

/* The same database, view or routine may be on several sources, and the target has one of it. */
static bool is_done_by_peer(const Attempt *attempt) {
    unsigned number = db_errno(attempt->runner);
    if (!attempt->work->has_peers)
        return false;
    switch (attempt->work->ddl->kind) {
    case PB__DDL__KIND__CREATE_DATABASE:
        return number == ERROR_DATABASE_EXISTS;
    case PB__DDL__KIND__VIEW:
        return number == ERROR_TABLE_EXISTS || number == ERROR_UNKNOWN_TABLE || number == ERROR_UNKNOWN_VIEW;
    case PB__DDL__KIND__ROUTINE:
        return number == ERROR_ROUTINE_EXISTS || number == ERROR_UNKNOWN_ROUTINE;
    default:
        return false;
    }
}

static bool execute(const Attempt *attempt, GError **error) {
    Db *runner = attempt->runner;
    g_auto(Buffer) sql = {0};
    buffer_add_slice(&sql, slice_of_field(attempt->work->ddl->text));
    if (ddl_needs_marker(attempt->work->ddl))
        ddl_marker_add_clause(&sql, attempt->token);
    /* MySQL would take the semicolon into a routine's body, so there the evidence alone covers the gap. */
    bool goes_alone = attempt->work->ddl->kind == PB__DDL__KIND__ROUTINE;
    if (!goes_alone)
        buffer_printf(&sql, "\n; UPDATE ringfeed_meta.ddl SET state = 'done' WHERE %s", attempt->record);
    if (mysql_real_query(runner->mysql, (const char *)sql.data, sql.size) != 0) {
        if (is_done_by_peer(attempt)) {
            g_message("a DDL is passed over, since another source or shard has done the same: %s",
                      mysql_error(runner->mysql));
            return set_state(attempt, "done", error);
        }
        db_fail(runner, error);
        /* A refused statement has not run, whatever a person then changes to let it through. */
        if (!error_is(*error, RF_ERROR_PASSING))
            set_state(attempt, "waiting", NULL);
        if (!error_is(*error, RF_ERROR_PASSING) && !error_is(*error, RF_ERROR_LOCKED))
            explain_refusal(attempt, error);
        return false;
    }
    if (goes_alone)
        return set_state(attempt, "done", error);
    mysql_free_result(mysql_store_result(runner->mysql)); /* Partition maintenance answers with rows. */
    return mysql_next_result(runner->mysql) == 0 || db_fail(runner, error);
}

static bool run_once(const Attempt *attempt, GError **error) {
    bool is_done = false;
    if (!take_lock(attempt, error) || !find_out_if_done(attempt, &is_done, error))
        return false;
    if (!is_done && !(enter_session(attempt, error) && record_intent(attempt, error) &&
                      check_repeatable(attempt, error) && execute(attempt, error)))
        return false;
    return !ddl_needs_marker(attempt->work->ddl) ||
           ddl_marker_drop(attempt->session->db, attempt->token, error);
}

static bool note_done(Session *session, Position position, GError **error) {
    return db_runf(session->db, error,
                   "INSERT INTO ringfeed_meta.ddl VALUES (%s, %" PRIu64 ", %" PRIu64 ", 0, 'done', '', NULL) "
                   "ON DUPLICATE KEY UPDATE state = 'done'",
                   session->sink->changefeed, position.ts, position.ordinal);
}

bool ddl_run(void *data, DdlWork *work, GError **error) {
    Session *session = data;
    if (!restart_copies(session, work->moves, error))
        return false;
    work->has_moved = true;
    if (work->ddl == NULL)
        return note_done(session, work->position, error) &&
               foreign_keys_read(session->db, work->reread_keys, work->foreign_keys, error);
    g_autoptr(Db) runner = mysql_sink_connect_again(session->sink, error);
    g_autofree char *record = ddl_record_condition(session->sink->changefeed, work->position, work->step);
    g_autofree char *token = ddl_record_token(record);
    Attempt attempt = {.session = session, .work = work, .runner = runner, .record = record, .token = token};
    return runner != NULL && run_once(&attempt, error) &&
           foreign_keys_read(session->db, work->reread_keys, work->foreign_keys, error);
}

bool ddl_list_tables(void *data, const char *database, GPtrArray *tables, GError **error) {
    Db *db = ((Session *)data)->db;
    g_autofree char *quoted = quote_name(database);
    g_autoptr(DbRows) rows =
        db_query(db, error, "SHOW FULL TABLES FROM %s WHERE Table_type <> 'VIEW'", quoted);
    if (rows == NULL && db_errno(db) != DB_ERROR_NO_DATABASE)
        return false;
    g_clear_error(error);
    for (MYSQL_ROW row = NULL; rows != NULL && (row = mysql_fetch_row(rows)) != NULL;)
        g_ptr_array_add(tables, span_name(database, row[0]));
    return true;
}
