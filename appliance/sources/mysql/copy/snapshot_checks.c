#include "appliance/sources/mysql/copy/snapshot_checks.h"

#include "sinks/mysql/client/sql_text.h"

#include <inttypes.h>

/* The columns of SHOW BINLOG EVENTS. */
enum {
    EVENT_TYPE = 2,
    EVENT_INFO = 5,
};

bool xa_commits_begun(Db *db, uint64_t *count, GError **error) {
    g_autoptr(DbRows) rows = db_query(db, error, "SHOW GLOBAL STATUS LIKE 'Com_xa_commit'");
    if (rows == NULL)
        return false;
    MYSQL_ROW row = mysql_fetch_row(rows);
    *count = row == NULL ? 0 : db_number(row[1]);
    return true;
}

bool xa_has_prepared(Db *db, bool *has_prepared, GError **error) {
    g_autoptr(DbRows) rows = db_query(db, error, "XA RECOVER");
    if (rows == NULL)
        return false;
    *has_prepared = mysql_num_rows(rows) > 0;
    return true;
}

static bool controls_transaction(const char *statement) {
    static const char *const starts[] = {"BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT", "XA "};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        if (g_str_has_prefix(statement, starts[i]))
            return true;
    }
    return false;
}

/* What follows a rotation is not listed. */
static bool may_be_ddl(MYSQL_ROW event) {
    if (g_str_equal(event[EVENT_TYPE], "Query"))
        return event[EVENT_INFO] == NULL || !controls_transaction(event[EVENT_INFO]);
    return g_str_equal(event[EVENT_TYPE], "Rotate");
}

bool binlog_require_no_ddl(Db *db, const char *file, uint64_t offset, GError **error) {
    g_auto(Buffer) name = {0};
    sql_add_string(&name, slice_of_text(file));
    g_autoptr(DbRows) events =
        db_query(db, error, "SHOW BINLOG EVENTS IN %s FROM %" PRIu64, buffer_text(&name), offset);
    if (events == NULL)
        return false;
    for (MYSQL_ROW event = NULL; (event = mysql_fetch_row(events)) != NULL;) {
        if (may_be_ddl(event))
            return fail_as(error, RF_ERROR_LOCKED, "%s ran a DDL just as a snapshot began",
                           db->address->label);
    }
    return true;
}
