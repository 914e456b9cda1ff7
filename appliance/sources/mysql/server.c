#include "appliance/sources/mysql/server.h"

#include <inttypes.h>

enum {
    SILENCE_LIMIT_S = 60,
    MARIADB_VERSION_MIN = 100500, /* The first with binlog_row_metadata. */
    MYSQL_VERSION_MIN = 80001,
    MYSQL_BINARY_LOG_STATUS_VERSION = 80200,
    ERROR_NEEDS_PRIVILEGE = 1227,
    ERROR_ACCESS_DENIED = 1045,
};

DbAddress *server_address_parse(const char *uri, GError **error) {
    DbAddress *address = db_address_parse(uri, DB_SOURCE, (const char *const[]){NULL}, error);
    if (address != NULL)
        address->read_timeout_s = SILENCE_LIMIT_S;
    return address;
}

bool server_check_setting(const Db *db, const char *name, const char *value, const char *wanted,
                          GError **error) {
    if (g_ascii_strcasecmp(value, wanted) == 0)
        return true;
    return fail(error,
                "%s has %s=%s, and ringfeed needs %s\nhint: Run SET %s %s = '%s' there%s, then reconnect its "
                "writers.",
                db->address->label, name, value, wanted, db->is_mariadb ? "GLOBAL" : "PERSIST", name, wanted,
                db->is_mariadb ? " and put it in its configuration file" : "");
}

bool server_check_version(const Db *db, GError **error) {
    if (db->version >= (db->is_mariadb ? MARIADB_VERSION_MIN : MYSQL_VERSION_MIN))
        return true;
    return fail(error,
                "%s is version %s, whose binlog does not name its columns\nhint: Upgrade it to MySQL 8.0 or "
                "MariaDB 10.5, or later.",
                db->address->label, mysql_get_server_info(db->mysql));
}

bool server_check_log_bin(const Db *db, bool is_on, GError **error) {
    return is_on || fail(error,
                         "%s writes no binlog\nhint: Restart it with --log-bin --binlog-format=ROW "
                         "--binlog-row-metadata=FULL.",
                         db->address->label);
}

/* Asked over a connection of its own, since the one that streams cannot take a query. */
static char *system_time_offset(void *address, int64_t time_us, GError **error) {
    g_autoptr(Db) db = db_connect(address, error);
    if (db == NULL ||
        !db_runf(db, error, "SET time_zone = 'SYSTEM', timestamp = %" PRId64, time_us / G_USEC_PER_SEC))
        return NULL;
    g_autofree char *text = db_value(db, error, "SELECT TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), NOW())");
    if (text == NULL)
        return NULL;
    int minutes = (int)g_ascii_strtoll(text, NULL, 10);
    return g_strdup_printf("%c%02d:%02d", minutes < 0 ? '-' : '+', ABS(minutes) / 60, ABS(minutes) % 60);
}

static char *utc_offset(void *address, int64_t time_us, GError **error) {
    (void)address, (void)time_us, (void)error;
    return g_strdup("+00:00");
}

static bool read_facts(Db *db, ServerFacts *facts, GError **error) {
    g_autoptr(DbRows) rows =
        db_query(db, error,
                 "SELECT @@log_bin, @@global.binlog_format, @@global.binlog_row_metadata, "
                 "@@global.binlog_checksum, @@system_time_zone, %s, @@lower_case_table_names",
                 db->is_mariadb ? "CONCAT('mariadb-', @@global.server_id)" : "@@server_uuid");
    if (rows == NULL)
        return false;
    MYSQL_ROW row = mysql_fetch_row(rows);
    *facts = (ServerFacts){
        .is_mariadb = db->is_mariadb,
        .folds_names = db_number(row[6]) == 1,
        .logs_names = g_ascii_strcasecmp(row[2], "FULL") == 0,
        .has_checksum = !g_str_equal(row[3], "NONE"),
        .system_time_offset = g_str_equal(row[4], "UTC") ? utc_offset : system_time_offset,
        .context = (void *)db->address,
    };
    g_strlcpy(facts->system_time_zone, row[4], sizeof facts->system_time_zone);
    g_strlcpy(facts->identity, row[5], sizeof facts->identity);
    return server_check_log_bin(db, db_number(row[0]) != 0, error) &&
           server_check_setting(db, "binlog_format", row[1], "ROW", error);
}

Db *server_connect(const DbAddress *address, ServerFacts *facts, GError **error) {
    g_autoptr(Db) db = db_connect(address, error);
    if (db == NULL || !server_check_version(db, error) || !read_facts(db, facts, error))
        return NULL;
    return g_steal_pointer(&db);
}

void server_explain_denial(Db *db, const char *privileges, GError **error) {
    if (db_errno(db) != ERROR_NEEDS_PRIVILEGE && db_errno(db) != ERROR_ACCESS_DENIED)
        return;
    g_clear_error(error);
    fail(error, "the user %s may not read the binlog of %s\nhint: Run GRANT %s ON *.* TO that account there.",
         db->address->user, db->address->label, privileges);
}

bool server_binlog_end(Db *db, char **file, uint64_t *offset, GError **error) {
    bool is_renamed = !db->is_mariadb && db->version >= MYSQL_BINARY_LOG_STATUS_VERSION;
    g_autoptr(DbRows) rows = db_query(db, error, "SHOW %s STATUS", is_renamed ? "BINARY LOG" : "MASTER");
    if (rows == NULL) {
        server_explain_denial(db, "REPLICATION SLAVE, REPLICATION CLIENT", error);
        return false;
    }
    MYSQL_ROW row = mysql_fetch_row(rows);
    if (row == NULL)
        return fail(error, "%s has stopped writing its binlog\nhint: See its error log, and restart it.",
                    db->address->label);
    *file = g_strdup(row[0]);
    *offset = db_number(row[1]);
    return true;
}

char *server_gtids(Db *db, GError **error) {
    return db_value(db, error, "SELECT %s",
                    db->is_mariadb ? "@@global.gtid_binlog_pos"
                                   : "IF(@@global.gtid_mode = 'ON', @@global.gtid_executed, '')");
}
