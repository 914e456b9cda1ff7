#include "appliance/sources/mysql/copy/snapshot.h"

#include "appliance/sources/mysql/copy/copy_session.h"
#include "appliance/sources/mysql/copy/snapshot_checks.h"
#include "proto/binlog_ts.h"
#include "proto/span.h"
#include "sinks/mysql/client/db_errors.h"
#include "sinks/mysql/client/sql_text.h"

#include <poll.h>

#define PRIVILEGES "SELECT, LOCK TABLES"

enum {
    WRITE_LOCK_WAIT_MS = 200
};

static const char *span_at(const Snapshot *snapshot, guint index) {
    const Pb__CopyTable *table = snapshot->tables->pdata[index];
    return table->span;
}

/* In a transaction this keeps DDL away. The star needs the right to read every column.
 * Without its priority a read of a MyISAM table would queue behind the writers that wait for the guard. */
static bool open_table(Db *db, const char *span, GError **error) {
    return db_runf(db, error, "SELECT HIGH_PRIORITY * FROM %s LIMIT 0", span);
}

/* The table's type, and whether its engine has transactions. */
static DbRows *query_kind(Db *db, const char *span, GError **error) {
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;
    span_split(span, &database, &name);
    g_autofree char *database_literal = sql_literal(database);
    g_autofree char *name_literal = sql_literal(name);
    return db_query(
        db, error,
        "SELECT table_type, (SELECT transactions FROM information_schema.engines e WHERE e.engine "
        "= t.engine) FROM information_schema.tables t WHERE table_schema = %s AND table_name = %s",
        database_literal, name_literal);
}

/* Leaves out a table that is gone or has become a view. Opening it waits for a running DDL to be logged. */
static bool pin_table(Snapshot *snapshot, Pb__CopyTable *table, GError **error) {
    Db *guard = snapshot->guard;
    if (!open_table(guard, table->span, error)) {
        if (!copy_session_found_nothing(guard))
            return copy_session_explain_denial(guard, table->span, PRIVILEGES, error);
        g_clear_error(error);
        return true;
    }
    g_autoptr(DbRows) rows = query_kind(guard, table->span, error);
    if (rows == NULL)
        return false;
    MYSQL_ROW row = mysql_fetch_row(rows);
    if (row == NULL)
        return fail_as(error, RF_ERROR_LOCKED, "%s changed while it was opened", table->span);
    if (g_str_equal(row[0], "VIEW"))
        return true;
    snapshot->holds_writers |= g_strcmp0(row[1], "YES") != 0 || g_str_equal(row[0], "SEQUENCE");
    g_ptr_array_add(snapshot->tables, table);
    return true;
}

static bool pin_tables(Snapshot *snapshot, const Pb__CopyRead *request, GError **error) {
    if (!db_runf(snapshot->guard, error, "START TRANSACTION"))
        return false;
    for (size_t i = 0; i < request->n_tables; i++) {
        if (!pin_table(snapshot, request->tables[i], error))
            return false;
    }
    return true;
}

/* For an error from a table that was there a moment ago. */
static bool explain(Db *db, const char *span, GError **error) {
    if (!copy_session_found_nothing(db))
        return copy_session_explain_denial(db, span, PRIVILEGES, error);
    g_clear_error(error);
    return fail_as(error, RF_ERROR_LOCKED, "%s changed while it was opened", span);
}

static void add_lock(Buffer *sql, const Snapshot *snapshot, const char *mode) {
    for (guint i = 0; i < snapshot->tables->len; i++)
        buffer_printf(sql, "%s %s %s", i == 0 ? "LOCK TABLES" : ",", span_at(snapshot, i), mode);
}

/* On MariaDB only InnoDB's own lock waits for open transactions, and that is not taken under autocommit. */
static bool lock_for_reading(Snapshot *snapshot, GError **error) {
    g_auto(Buffer) sql = {0};
    if (snapshot->guard->is_mariadb)
        buffer_add_text(&sql, "SET autocommit = 0, innodb_table_locks = 1; ");
    add_lock(&sql, snapshot, "READ");
    return db_run(snapshot->guard, buffer_slice(&sql), error) ||
           explain(snapshot->guard, span_at(snapshot, 0), error);
}

/* Every user of the tables queues behind this request, and the server's own time limit is a second at least.
 */
static bool lock_for_writing(Snapshot *snapshot, GError **error) {
    Db *guard = snapshot->guard;
    g_auto(Buffer) sql = {0};
    add_lock(&sql, snapshot, "WRITE");
    if (mysql_send_query(guard->mysql, (const char *)sql.data, sql.size) != 0)
        return db_fail(guard, error);
    bool is_late =
        poll(&(struct pollfd){.fd = db_socket(guard), .events = POLLIN}, 1, WRITE_LOCK_WAIT_MS) == 0;
    if (is_late)
        db_runf(snapshot->reader, NULL, "KILL QUERY %lu", mysql_thread_id(guard->mysql));
    bool is_locked = mysql_read_query_result(guard->mysql) == 0;
    if (is_late)
        return fail_as(error, RF_ERROR_LOCKED, "a long transaction is using %s", span_at(snapshot, 0));
    return is_locked || db_fail(guard, error) || explain(guard, span_at(snapshot, 0), error);
}

static bool read_snapshot_status(Db *db, char **file, uint64_t *offset, GError **error) {
    g_autoptr(DbRows) rows = db_query(db, error, "SHOW STATUS LIKE 'binlog\\_snapshot\\_%%'");
    if (rows == NULL)
        return false;
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        if (g_ascii_strcasecmp(row[0], "binlog_snapshot_position") == 0)
            *offset = db_number(row[1]);
        else if (*file == NULL && g_ascii_strcasecmp(row[0], "binlog_snapshot_file") == 0)
            *file = g_strdup(row[1]);
    }
    return true;
}

/* MariaDB knows where a snapshot stands. On MySQL it is the binlog's end, if the tables have no writers. */
static bool start(Snapshot *snapshot, GError **error) {
    Db *db = snapshot->reader;
    g_clear_pointer(&snapshot->file, g_free);
    if (!db_runf(db, error, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"))
        return false;
    return db->is_mariadb ? read_snapshot_status(db, &snapshot->file, &snapshot->offset, error)
                          : server_binlog_end(db, &snapshot->file, &snapshot->offset, error);
}

static bool find_ts(Snapshot *snapshot, const Pb__Mark *checkpoint, GError **error) {
    const char *label = snapshot->reader->address->label;
    uint32_t number = 0;
    if (snapshot->file == NULL || !binlog_file_number(snapshot->file, &number))
        return fail(error, "%s gives its snapshots no binlog position\nhint: Restart it with --log-bin.",
                    label);
    snapshot->ts = binlog_ts(checkpoint->ts_base, number, snapshot->offset) - 1;
    /* A transaction is sent to replicas a moment before it can be read. */
    if (snapshot->ts < checkpoint->ts)
        return fail_as(error, RF_ERROR_LOCKED, "%s has logged a commit that it has not finished", label);
    return true;
}

static bool open_tables(Snapshot *snapshot, GError **error) {
    for (guint i = 0; i < snapshot->tables->len; i++) {
        if (!open_table(snapshot->reader, span_at(snapshot, i), error))
            return explain(snapshot->reader, span_at(snapshot, i), error);
    }
    return true;
}

static bool release(Snapshot *snapshot, GError **error) {
    return db_runf(snapshot->guard, error, "UNLOCK TABLES; ROLLBACK");
}

static bool start_pinned(Snapshot *snapshot, GError **error) {
    return start(snapshot, error) && open_tables(snapshot, error) &&
           (snapshot->holds_writers || release(snapshot, error));
}

/* MySQL lets writers pass a waiting read lock, so on a busy table one may never be granted. A write lock is,
 * but it keeps the reader out too. The tables are then opened unguarded, and the binlog shows if that was
 * safe. */
static bool start_between_writers(Snapshot *snapshot, GError **error) {
    return lock_for_writing(snapshot, error) && start(snapshot, error) && release(snapshot, error) &&
           open_tables(snapshot, error) &&
           binlog_require_no_ddl(snapshot->guard, snapshot->file, snapshot->offset, error);
}

static bool start_locked(Snapshot *snapshot, GError **error) {
    if (lock_for_reading(snapshot, error))
        return start_pinned(snapshot, error);
    Db *guard = snapshot->guard;
    if (guard->is_mariadb || snapshot->holds_writers || db_errno(guard) != DB_ERROR_LOCK_TIMEOUT)
        return false;
    g_clear_error(error);
    return start_between_writers(snapshot, error);
}

/* Holds up no writer, unless XA transactions are about. */
static bool start_on_mariadb(Snapshot *snapshot, GError **error) {
    uint64_t commits_before = 0;
    uint64_t commits_after = 0;
    bool has_prepared = false;
    if (!xa_commits_begun(snapshot->guard, &commits_before, error) ||
        !xa_has_prepared(snapshot->guard, &has_prepared, error) || !start(snapshot, error) ||
        !xa_commits_begun(snapshot->guard, &commits_after, error))
        return false;
    if (has_prepared || commits_after != commits_before)
        return start_locked(snapshot, error);
    return open_tables(snapshot, error) && release(snapshot, error);
}

static bool start_as_needed(Snapshot *snapshot, GError **error) {
    if (snapshot->tables->len == 0)
        return start_pinned(snapshot, error);
    if (snapshot->guard->is_mariadb && !snapshot->holds_writers)
        return start_on_mariadb(snapshot, error);
    return start_locked(snapshot, error);
}

bool snapshot_begin(Snapshot *snapshot, const Pb__CopyRead *request, GError **error) {
    snapshot->tables = g_ptr_array_new();
    return pin_tables(snapshot, request, error) && start_as_needed(snapshot, error) &&
           find_ts(snapshot, request->checkpoint, error);
}

/* A guard that has lost its connection has lost its locks too, so its answer counts. */
bool snapshot_end(Snapshot *snapshot, GError **error) {
    return (!snapshot->holds_writers || release(snapshot, error)) &&
           (snapshot->reader == NULL || db_runf(snapshot->reader, error, "ROLLBACK"));
}

void snapshot_clear(Snapshot *snapshot) {
    g_clear_pointer(&snapshot->tables, g_ptr_array_unref);
    g_clear_pointer(&snapshot->file, g_free);
}
