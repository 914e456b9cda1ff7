/* The source's version, settings and privileges. */
#include "appliance/migration/check_private.h"

#include "appliance/sources/mysql/server.h"

#define FOLLOW_PRIVILEGES "REPLICATION SLAVE, REPLICATION CLIENT"
#define COPY_PRIVILEGES FOLLOW_PRIVILEGES ", SELECT, SHOW VIEW, LOCK TABLES"

enum {
    MYSQL_BINARY_LOG_STATUS_VERSION = 80200,
    RETENTION_ADVISED_S = 24 * 3600,
    /* The columns of SHOW MASTER STATUS. */
    LOGGED_DATABASES = 2,
    IGNORED_DATABASES = 3,
};

static const char *label(const Check *check) {
    return check->endpoints->source->label;
}

static void report(Check *check, const char *name, const char *value, const GError *refusal) {
    findings_add(check->findings, refusal == NULL ? FINDING_OK : FINDING_FAILURE, name, "%s",
                 refusal == NULL ? value : refusal->message);
}

static bool check_version(Check *check) {
    g_autoptr(GError) refusal = NULL;
    server_check_version(check->source.db, &refusal);
    report(check, "source version", checked_variable(&check->source, "version"), refusal);
    return refusal == NULL;
}

static void check_binlog(Check *check) {
    g_autoptr(GError) refusal = NULL;
    server_check_log_bin(check->source.db, checked_variable_is(&check->source, "log_bin", "ON"), &refusal);
    report(check, "log_bin", "ON", refusal);
}

static void check_setting(Check *check, const char *name, const char *wanted) {
    g_autoptr(GError) refusal = NULL;
    server_check_setting(check->source.db, name, checked_variable(&check->source, name), wanted, &refusal);
    report(check, name, wanted, refusal);
}

static void check_row_metadata(Check *check) {
    const char *name = "binlog_row_metadata";
    if (check->endpoints->target == NULL || checked_variable_is(&check->source, name, "FULL")) {
        check_setting(check, name, "FULL");
        return;
    }
    g_autofree char *remedy = checked_setting_remedy(&check->source, name, "'FULL'");
    findings_add(check->findings, FINDING_WARNING, name,
                 "%s has %s=%s, so its rows come without names, and their columns go by position\n"
                 "hint: %s; or keep each table on the target exactly as the source has it.",
                 check->source.db->address->label, name, checked_variable(&check->source, name), remedy);
}

static void check_retention(Check *check) {
    const char *name = "binlog_expire_logs_seconds";
    const char *seconds = checked_variable(&check->source, name);
    if (seconds[0] == '\0')
        return;
    if (db_number(seconds) == 0 || db_number(seconds) >= RETENTION_ADVISED_S) {
        findings_add(check->findings, FINDING_OK, "binlog retention", "%s=%s", name, seconds);
        return;
    }
    g_autofree char *remedy = checked_setting_remedy(&check->source, name, "259200");
    findings_add(check->findings, FINDING_WARNING, "binlog retention",
                 "%s keeps its binlog for only %s s, so a longer stop means copying again\nhint: %s.",
                 label(check), seconds, remedy);
}

/* The lack of a binlog or of the privilege to look is reported by another check. */
static void check_filters(Check *check) {
    Db *db = check->source.db;
    bool is_renamed = !db->is_mariadb && db->version >= MYSQL_BINARY_LOG_STATUS_VERSION;
    g_autoptr(DbRows) rows = db_query(db, NULL, "SHOW %s STATUS", is_renamed ? "BINARY LOG" : "MASTER");
    MYSQL_ROW row = rows == NULL ? NULL : mysql_fetch_row(rows);
    if (row == NULL)
        return;
    if (row[LOGGED_DATABASES][0] == '\0' && row[IGNORED_DATABASES][0] == '\0')
        findings_add(check->findings, FINDING_OK, "binlog filters", "none");
    else
        findings_add(check->findings, FINDING_WARNING, "binlog filters",
                     "%s leaves some databases out of its binlog, so their changes will not arrive\nhint: "
                     "Restart it without binlog-do-db and binlog-ignore-db.",
                     label(check));
}

/* Only an account that may see the replication status learns of this. */
static void check_relayed_changes(Check *check) {
    const CheckedServer *source = &check->source;
    if (checked_variable_is(source, "log_slave_updates", "ON") ||
        checked_variable_is(source, "log_replica_updates", "ON"))
        return;
    g_autoptr(DbRows) rows = db_query(source->db, NULL, "SHOW REPLICA STATUS");
    if (rows != NULL && mysql_num_rows(rows) > 0)
        findings_add(check->findings, FINDING_WARNING, "relayed changes",
                     "%s is a replica that does not log what it applies, so those changes will not arrive\n"
                     "hint: Restart it with --log-slave-updates.",
                     label(check));
}

static void check_privileges(Check *check) {
    const char *privileges = check->will_copy ? COPY_PRIVILEGES : FOLLOW_PRIVILEGES;
    const char *purpose = check->will_copy ? "to copy and follow" : "to read the binlog";
    g_autoptr(GError) error = NULL;
    if (grants_require(check->source.grants, check->source.db, privileges, purpose, &error))
        findings_add(check->findings, FINDING_OK, "source privileges", "%s", privileges);
    else
        findings_add(check->findings, FINDING_FAILURE, "source privileges", "%s", error->message);
}

void check_source(Check *check) {
    if (!check_version(check))
        return;
    check_binlog(check);
    check_setting(check, "binlog_format", "ROW");
    check_row_metadata(check);
    check_retention(check);
    check_filters(check);
    check_relayed_changes(check);
    check_privileges(check);
}
