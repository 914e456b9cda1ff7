#include "appliance/migration/quiet.h"

#include "appliance/migration/patience.h"
#include "appliance/sources/mysql/copy/snapshot_checks.h"
#include "appliance/sources/mysql/server.h"
#include "sinks/mysql/client/sql_text.h"

#include <inttypes.h>

enum {
    POLL_MS = 50,
    /* Columns of SHOW BINLOG EVENTS. */
    EVENT_TYPE = 2,
    EVENT_INFO = 5,
};

void binlog_end_clear(BinlogEnd *end) {
    g_clear_pointer(&end->file, g_free);
}

/* The server writes "table_id: 7 (shop.item)", so a dot in a name leaves several readings. */
static bool maps_wanted_table(const TableRules *tables, const char *info) {
    const char *first = strchr(info, '(');
    const char *last = strrchr(info, ')');
    if (first == NULL || last == NULL || last < first)
        return true;
    g_autofree char *names = g_strndup(first + 1, (size_t)(last - first - 1));
    for (char *dot = strchr(names, '.'); dot != NULL; dot = strchr(dot + 1, '.')) {
        g_autofree char *database = g_strndup(names, (size_t)(dot - names));
        if (table_rules_want_table(tables, database, dot + 1))
            return true;
    }
    return false;
}

/* Any statement counts, whatever it names, unless it only frames a transaction. */
static bool is_write(const TableRules *tables, const char *type, const char *info) {
    static const char *const frames[] = {"BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT ", "XA START ", "XA END "};
    if (g_str_equal(type, "Table_map"))
        return maps_wanted_table(tables, info);
    if (!g_str_has_prefix(type, "Query") && !g_str_equal(type, "Execute_load_query"))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(frames); i++) {
        if (g_str_has_prefix(info, frames[i]))
            return false;
    }
    return true;
}

static bool find_write(Db *source, const TableRules *tables, const BinlogEnd *end, bool *is_found,
                       GError **error) {
    g_auto(Buffer) file = {0};
    sql_add_string(&file, slice_of_text(end->file));
    g_autoptr(DbRows) rows =
        db_query(source, error, "SHOW BINLOG EVENTS IN %s FROM %" PRIu64, buffer_text(&file), end->offset);
    if (rows == NULL)
        return false;
    for (MYSQL_ROW row = NULL; !*is_found && (row = mysql_fetch_row(rows)) != NULL;) {
        const char *info = row[EVENT_INFO] == NULL ? "" : row[EVENT_INFO];
        *is_found = is_write(tables, row[EVENT_TYPE], info);
    }
    return true;
}

bool quiet_confirm(Db *source, const TableRules *tables, BinlogEnd *end, GError **error) {
    g_auto(BinlogEnd) now = {0};
    if (!server_binlog_end(source, &now.file, &now.offset, error))
        return false;
    bool is_same_file = g_str_equal(now.file, end->file);
    if (is_same_file && now.offset == end->offset)
        return true;
    if (tables == NULL)
        return fail_as(error, RF_ERROR_PASSING,
                       "%s still takes writes, up to %s:%" PRIu64
                       "\nhint: Stop its writers, run SET GLOBAL %s = ON there, and cut over again.",
                       source->address->label, now.file, now.offset,
                       source->is_mariadb ? "read_only" : "super_read_only");
    bool has_write = !is_same_file; /* A new file is rare enough to start over for. */
    if (!has_write && !find_write(source, tables, end, &has_write, error))
        return false;
    end->offset = now.offset;
    return !has_write || fail_as(error, RF_ERROR_PASSING,
                                 "%s still takes DDL, or writes to the changefeed's tables, up to %s:%" PRIu64
                                 "\nhint: Stop their writers, and cut over again.",
                                 source->address->label, now.file, now.offset);
}

/* These would commit later. Asking takes PROCESS and, on MySQL, XA_RECOVER_ADMIN; neither is demanded. */
static bool require_no_pending_writes(Db *source, const char *among, GError **error) {
    bool has_prepared = false;
    if (xa_has_prepared(source, &has_prepared, NULL) && has_prepared)
        return fail_as(error, RF_ERROR_PASSING,
                       "%s has a prepared XA transaction\nhint: Find it with XA RECOVER there, and commit it "
                       "or roll it back.",
                       source->address->label);
    g_autofree char *thread = db_value(
        source, NULL,
        "SELECT trx_mysql_thread_id FROM information_schema.innodb_trx WHERE trx_rows_modified > 0%s", among);
    if (db_number(thread) == 0)
        return true;
    return fail_as(
        error, RF_ERROR_PASSING,
        "%s has an open transaction that has changed rows\nhint: Let it end, or run KILL %s there.",
        source->address->label, thread);
}

/* Nothing tells which tables an open transaction has changed. Where others may still be written, only those
 * that are open for the whole wait count. */
static char *condition_for_writers(Db *source, const TableRules *tables) {
    if (tables == NULL)
        return g_strdup("");
    g_autofree char *last = db_value(source, NULL,
                                     "SELECT MAX(CAST(trx_id AS UNSIGNED)) FROM "
                                     "information_schema.innodb_trx WHERE trx_rows_modified > 0");
    return g_strdup_printf(" AND trx_id <= %" PRIu64, db_number(last));
}

bool quiet_await(Db *source, const TableRules *tables, uint64_t quiet_ms, BinlogEnd *end, GError **error) {
    g_autofree char *among = condition_for_writers(source, tables);
    if (!server_binlog_end(source, &end->file, &end->offset, error))
        return false;
    for (int64_t until_ms = monotonic_ms() + (int64_t)quiet_ms; monotonic_ms() < until_ms;) {
        g_usleep(POLL_MS * G_TIME_SPAN_MILLISECOND);
        if (!quiet_confirm(source, tables, end, error))
            return false;
    }
    return require_no_pending_writes(source, among, error);
}
