#include "appliance/migration/quiet.h"

#include "appliance/migration/patience.h"
#include "appliance/sources/mysql/copy/snapshot_checks.h"
#include "appliance/sources/mysql/server.h"

#include <inttypes.h>

enum {
    POLL_MS = 50
};

void binlog_end_clear(BinlogEnd *end) {
    g_clear_pointer(&end->file, g_free);
}

bool quiet_confirm(Db *source, const BinlogEnd *end, GError **error) {
    g_auto(BinlogEnd) now = {0};
    if (!server_binlog_end(source, &now.file, &now.offset, error))
        return false;
    if (now.offset == end->offset && g_str_equal(now.file, end->file))
        return true;
    return fail_as(error, RF_ERROR_PASSING,
                   "%s still takes writes, up to %s:%" PRIu64
                   "\nhint: Stop its writers, run SET GLOBAL %s = ON there, and cut over again.",
                   source->address->label, now.file, now.offset,
                   source->is_mariadb ? "read_only" : "super_read_only");
}

/* These would commit later. Asking takes PROCESS and, on MySQL, XA_RECOVER_ADMIN; neither is demanded. */
static bool require_no_pending_writes(Db *source, GError **error) {
    bool has_prepared = false;
    if (xa_has_prepared(source, &has_prepared, NULL) && has_prepared)
        return fail_as(error, RF_ERROR_PASSING,
                       "%s has a prepared XA transaction\nhint: Find it with XA RECOVER there, and commit it "
                       "or roll it back.",
                       source->address->label);
    g_autofree char *thread =
        db_value(source, NULL,
                 "SELECT trx_mysql_thread_id FROM information_schema.innodb_trx WHERE trx_rows_modified > 0");
    if (db_number(thread) == 0)
        return true;
    return fail_as(
        error, RF_ERROR_PASSING,
        "%s has an open transaction that has changed rows\nhint: Let it end, or run KILL %s there.",
        source->address->label, thread);
}

bool quiet_await(Db *source, uint64_t quiet_ms, BinlogEnd *end, GError **error) {
    if (!server_binlog_end(source, &end->file, &end->offset, error))
        return false;
    for (int64_t until_ms = monotonic_ms() + (int64_t)quiet_ms; monotonic_ms() < until_ms;) {
        g_usleep(POLL_MS * G_TIME_SPAN_MILLISECOND);
        if (!quiet_confirm(source, end, error))
            return false;
    }
    return require_no_pending_writes(source, error);
}
