#include "sinks/mysql/mysql_sink.h"

#include "sinks/mysql/ddl.h"
#include "sinks/mysql/meta.h"
#include "sinks/mysql/write.h"

enum {
    DEFAULT_WORKERS = 16,
    WORKERS_MAX = 1024,
    MARIADB_INSERT_HISTORY_VERSION = 101100,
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
    g_autoptr(Db) db = db_connect(sink->address, error);
    return db != NULL && check_witness(sink, db, error) ? g_steal_pointer(&db) : NULL;
}

static Db *connect_first(MysqlSink *sink, GError **error) {
    g_autoptr(Db) db = db_connect(sink->address, error);
    if (db == NULL || !db_runf(db, error, "DO GET_LOCK('%s', 0)", sink->witness_lock))
        return NULL;
    atomic_store(&sink->has_witness, true);
    return g_steal_pointer(&db);
}

/* Short lock waits turn a locked table into RF_ERROR_LOCKED, which frees the connection for other tables. */
static bool prepare_for_rows(Db *db, GError **error) {
    if (!db_runf(db, error,
                 "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; SET " SHORT_LOCK_WAITS
                 ", unique_checks = 1, completion_type = 0"))
        return false;
    /* The source has checked its constraints, or was told not to. */
    return !db->is_mariadb ||
           db_runf(db, error, "SET check_constraint_checks = 0%s",
                   db->version >= MARIADB_INSERT_HISTORY_VERSION ? ", system_versioning_insert_history = 1"
                                                                 : "");
}

static void *session_connect(Sink *base, GError **error) {
    MysqlSink *sink = (MysqlSink *)base;
    g_autoptr(Db) db =
        atomic_load(&sink->has_witness) ? mysql_sink_connect_again(sink, error) : connect_first(sink, error);
    if (db == NULL || !prepare_for_rows(db, error))
        return NULL;
    Session *session = g_new0(Session, 1);
    session->sink = sink;
    session->batch = batch_new(db);
    session->db = g_steal_pointer(&db);
    session->compactor = compactor_new();
    session->is_strict = -1;
    session->checks_foreign_keys = -1;
    return session;
}

static void session_disconnect(void *data) {
    Session *session = data;
    batch_free(session->batch);
    compactor_free(session->compactor);
    buffer_free(&session->changes);
    db_close(session->db);
    g_free(session);
}

static bool session_ping(void *session, GError **error) {
    return db_runf(((Session *)session)->db, error, "DO 0");
}

/* Their effects are in the binlog, and would happen twice. `ringfeed cutover` creates them. */
static bool wants_ddl(const Pb__Ddl *ddl) {
    return ddl->kind != PB__DDL__KIND__TRIGGER && ddl->kind != PB__DDL__KIND__EVENT;
}

static void sink_free(Sink *base) {
    MysqlSink *sink = (MysqlSink *)base;
    db_address_free(sink->address);
    g_free(sink->changefeed);
    g_free(sink->witness_lock);
    g_free(sink);
}

static const SinkOps ops = {
    .connect = session_connect,
    .disconnect = session_disconnect,
    .load = meta_load,
    .begin = meta_begin,
    .save = meta_save,
    .ping = session_ping,
    .record_sync_point = meta_record_sync_point,
    .write = write_windows,
    .wants_ddl = wants_ddl,
    .run_ddl = ddl_run,
    .free = sink_free,
};

DbAddress *mysql_sink_address(const char *uri, GError **error) {
    static const char *const parameters[] = {"worker-count", "safe-mode", "transaction-atomicity", NULL};
    return db_address_parse(uri, DB_TARGET, parameters, error);
}

Sink *mysql_sink_open(const char *uri, const char *changefeed_id, GError **error) {
    static const char *const booleans[] = {"false", "true", NULL};
    static const char *const atomicities[] = {"none", "table", "global", NULL};
    g_autoptr(DbAddress) address = mysql_sink_address(uri, error);
    unsigned workers = DEFAULT_WORKERS;
    unsigned safe_mode = false;
    unsigned atomicity = ATOMICITY_NONE;
    if (address == NULL || !db_address_number(address, "worker-count", WORKERS_MAX, &workers, error) ||
        !db_address_choice(address, "safe-mode", booleans, &safe_mode, error) ||
        !db_address_choice(address, "transaction-atomicity", atomicities, &atomicity, error))
        return NULL;
    g_autofree char *random = g_uuid_string_random();
    MysqlSink *sink = g_new0(MysqlSink, 1);
    sink->sink = (Sink){.ops = &ops, .worker_count = workers, .atomicity = atomicity};
    sink->address = g_steal_pointer(&address);
    sink->changefeed = meta_changefeed_literal(changefeed_id);
    sink->safe_mode = safe_mode;
    sink->witness_lock = g_strconcat("ringfeed-", random, NULL);
    return &sink->sink;
}
