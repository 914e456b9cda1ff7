#include "sinks/mysql/session.h"

enum {
    MARIADB_INSERT_HISTORY_VERSION = 101100
};

static bool check_witness(const MysqlSink *sink, Db *db, GError **error) {
    g_autofree char *holder = db_value(db, error, "SELECT IS_USED_LOCK('%s')", sink->witness_lock);
    if (holder == NULL)
        return false;
    return holder[0] != '\0' ||
           fail_as(error, RF_ERROR_PASSING, "%s has restarted, or has closed ringfeed's first connection",
                   sink->address->label);
}

Db *mysql_sink_connect_again(MysqlSink *sink, GError **error) {
    g_autoptr(Db) db = db_connect_for_loading(sink->address, error);
    if (db == NULL || (sink->duty != NULL && !fence_admit(db, mysql_sink_fence(sink), error)))
        return NULL;
    return check_witness(sink, db, error) ? g_steal_pointer(&db) : NULL;
}

static bool raise_fence(const MysqlSink *sink, Db *db, GError **error) {
    return sink_lease_check(sink->sink.lease, error) &&
           fence_raise(db, mysql_sink_fence(sink), sink->duty, sink->revision, error);
}

static Db *connect_first(MysqlSink *sink, GError **error) {
    g_autoptr(Db) db = db_connect_for_loading(sink->address, error);
    if (db == NULL || !db_runf(db, error, "DO GET_LOCK('%s', 0)", sink->witness_lock))
        return NULL;
    if (sink->duty != NULL && !raise_fence(sink, db, error))
        return NULL;
    atomic_store(&sink->has_witness, true);
    return g_steal_pointer(&db);
}

/* Short lock waits turn a locked table into RF_ERROR_LOCKED, which frees the connection for other tables. */
static bool prepare_for_rows(Db *db, GError **error) {
    if (!db_runf(db, error,
                 "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; SET " SHORT_LOCK_WAITS
                 ", unique_checks = 1, completion_type = 0, sql_notes = 0"))
        return false;
    /* The source has checked its constraints, or was told not to. MySQL keeps as many warnings by default. */
    return !db->is_mariadb ||
           db_runf(db, error,
                   "SET check_constraint_checks = 0, max_error_count = 1024, idle_transaction_timeout = 0, "
                   "idle_readonly_transaction_timeout = 0%s",
                   db->version >= MARIADB_INSERT_HISTORY_VERSION ? ", system_versioning_insert_history = 1"
                                                                 : "");
}

Session *session_open(MysqlSink *sink, GError **error) {
    g_autoptr(Db) db =
        atomic_load(&sink->has_witness) ? mysql_sink_connect_again(sink, error) : connect_first(sink, error);
    if (db == NULL || !prepare_for_rows(db, error))
        return NULL;
    Session *session = g_new0(Session, 1);
    session->sink = sink;
    session->batch = batch_new(db);
    session->db = g_steal_pointer(&db);
    session->named_rows = g_ptr_array_new_with_free_func(g_free);
    session->compactor = compactor_new();
    session->causality = causality_new();
    session->is_strict = -1;
    session->checks_foreign_keys = -1;
    return session;
}

void session_close(void *data) {
    Session *session = data;
    batch_free(session->batch);
    compactor_free(session->compactor);
    causality_free(session->causality);
    buffer_free(&session->changes);
    buffer_free(&session->images);
    buffer_free(&session->encoded);
    g_ptr_array_unref(session->named_rows);
    g_clear_pointer(&session->onlooker, db_close);
    db_close(session->db);
    g_free(session);
}

Db *session_onlooker(Session *session, GError **error) {
    if (session->onlooker != NULL)
        return session->onlooker;
    g_autoptr(Db) db = mysql_sink_connect_again(session->sink, error);
    if (db != NULL && prepare_for_rows(db, error))
        session->onlooker = g_steal_pointer(&db);
    return session->onlooker;
}

bool session_roll_back(Session *session, GError **error) {
    batch_abandon(session->batch);
    session->in_transaction = false;
    session->is_chained = false;
    session->waits_for_locks = false;
    session->is_strict = -1;
    session->checks_foreign_keys = -1;
    return db_runf(session->db, error, "ROLLBACK; SET timestamp=DEFAULT, " SHORT_LOCK_WAITS);
}
