/* The target's settings and privileges, alone and against the source's. */
#include "appliance/migration/check_private.h"

#define ROW_PRIVILEGES "SELECT, INSERT, UPDATE, DELETE"
#define DDL_PRIVILEGES                                                                                       \
    "CREATE, DROP, ALTER, INDEX, REFERENCES, CREATE VIEW, CREATE ROUTINE, ALTER ROUTINE, TRIGGER, EVENT"

enum {
    VERSIONS_IN_SERIES = 100
};

static const char *label(const Check *check) {
    return check->endpoints->target->label;
}

static void check_writable(Check *check) {
    const CheckedServer *target = &check->target;
    bool is_read_only = checked_variable_is(target, "super_read_only", "ON") ||
                        (checked_variable_is(target, "read_only", "ON") &&
                         !grants_have(target->grants, "READ_ONLY ADMIN", NULL));
    if (!is_read_only) {
        findings_add(check->findings, FINDING_OK, "target writable", "yes");
        return;
    }
    /* A changefeed that has begun keeps the source's changes meanwhile. */
    bool is_awaited = check->depth == CHECK_AT_START && check->may_resume;
    findings_add(check->findings, is_awaited ? FINDING_WARNING : FINDING_FAILURE, "target writable",
                 "%s is read-only\nhint: Run SET GLOBAL read_only = OFF there.", label(check));
}

static bool is_blind_to_triggers(const CheckedServer *target) {
    return !target->db->is_mariadb && grants_have(target->grants, "INSERT", NULL) &&
           !grants_have(target->grants, "TRIGGER", NULL);
}

/* Grants on single databases may be all that the changes need, so only ringfeed's own tables are a must. */
static void check_privileges(Check *check) {
    const CheckedServer *target = &check->target;
    g_autofree char *all =
        g_strconcat(ROW_PRIVILEGES ", " DDL_PRIVILEGES ", ", target->db->is_mariadb ? "DELETE HISTORY, " : "",
                    grants_definer_privilege(target->db), NULL);
    g_autofree char *lacking = grants_lacking(target->grants, all, NULL);
    g_autofree char *lacking_for_meta = grants_lacking(
        target->grants, check->may_resume ? ROW_PRIVILEGES : ROW_PRIVILEGES ", CREATE", "ringfeed_meta");
    const char *user = check->endpoints->target->user;
    const char *account = grants_account(target->grants);
    if (lacking_for_meta[0] != '\0')
        findings_add(check->findings, FINDING_FAILURE, "target privileges",
                     "the user %s lacks %s on ringfeed_meta, where %s keeps the progress\nhint: Run GRANT %s "
                     "ON *.* TO %s there.",
                     user, lacking_for_meta, label(check), lacking, account);
    else if (is_blind_to_triggers(target))
        findings_add(check->findings, FINDING_FAILURE, "target privileges",
                     "the user %s lacks TRIGGER, so %s hides triggers that would alter the rows\nhint: Run "
                     "GRANT %s ON *.* TO %s there.",
                     user, label(check), lacking, account);
    else if (lacking[0] != '\0')
        findings_add(
            check->findings, FINDING_WARNING, "target privileges",
            "the user %s lacks some privileges on all of %s, and a change that needs one will stop the "
            "changefeed\nhint: Run GRANT %s ON *.* TO %s there.",
            user, label(check), lacking, account);
    else
        findings_add(check->findings, FINDING_OK, "target privileges", "rows, DDL and definers");
}

static void check_stored_programs(Check *check) {
    const CheckedServer *target = &check->target;
    const char *name = "log_bin_trust_function_creators";
    if (!checked_variable_is(target, "log_bin", "ON") || !checked_variable_is(target, name, "OFF") ||
        grants_have(target->grants, "SUPER", NULL))
        return;
    g_autofree char *remedy = checked_setting_remedy(target, name, "ON");
    findings_add(check->findings, FINDING_WARNING, "stored programs",
                 "%s writes a binlog, so it will refuse this user's functions and triggers\nhint: %s.",
                 label(check), remedy);
}

static void check_definers(Check *check) {
    const CheckedServer *target = &check->target;
    if (!target->db->is_mariadb && !grants_have(target->grants, "SYSTEM_USER", NULL))
        findings_add(check->findings, FINDING_WARNING, "definers",
                     "%s will refuse this user's views and routines whose definer is a system account, such "
                     "as root\nhint: Run GRANT SYSTEM_USER ON *.* TO %s there.",
                     label(check), grants_account(target->grants));
}

void check_target(Check *check) {
    check_writable(check);
    check_privileges(check);
    check_stored_programs(check);
    check_definers(check);
}

/* Names, ids and UUIDs can be alike on two servers and addresses can differ for one, but a lock is on one. */
bool check_servers_differ(Check *check, GError **error) {
    g_autofree char *random = g_uuid_string_random();
    if (!db_runf(check->source.db, error, "DO GET_LOCK('ringfeed-%s', 0)", random))
        return false;
    g_autofree char *holder = db_value(check->target.db, error, "SELECT IS_USED_LOCK('ringfeed-%s')", random);
    if (holder == NULL)
        return false;
    if (holder[0] == '\0')
        findings_add(check->findings, FINDING_OK, "two servers", "the target is not the source");
    else
        findings_add(check->findings, FINDING_FAILURE, "two servers",
                     "%s is the source itself, so each change would come round again\nhint: Give --sink-uri "
                     "another server.",
                     label(check));
    return true;
}

static void check_version(Check *check) {
    const Db *source = check->source.db;
    const Db *target = check->target.db;
    const char *version = checked_variable(&check->target, "version");
    if (source->is_mariadb != target->is_mariadb)
        findings_add(check->findings, FINDING_OK, "target version",
                     "%s; the schema must keep to what both flavors have", version);
    else if (target->version / VERSIONS_IN_SERIES < source->version / VERSIONS_IN_SERIES)
        findings_add(check->findings, FINDING_WARNING, "target version",
                     "%s is version %s, and may refuse DDL of the newer source\nhint: Upgrade it to %s.",
                     label(check), version, checked_variable(&check->source, "version"));
    else
        findings_add(check->findings, FINDING_OK, "target version", "%s", version);
}

static void check_packet_size(Check *check) {
    const char *name = "max_allowed_packet";
    const char *on_source = checked_variable(&check->source, name);
    const char *on_target = checked_variable(&check->target, name);
    if (db_number(on_target) >= db_number(on_source)) {
        findings_add(check->findings, FINDING_OK, name, "%s on the target", on_target);
        return;
    }
    g_autofree char *remedy = checked_setting_remedy(&check->target, name, on_source);
    findings_add(check->findings, FINDING_WARNING, name,
                 "%s has %s=%s, so it may refuse the source's largest rows\nhint: %s.", label(check), name,
                 on_target, remedy);
}

static void check_name_case(Check *check) {
    const char *name = "lower_case_table_names";
    const char *on_source = checked_variable(&check->source, name);
    if (checked_variable_is(&check->target, name, on_source))
        findings_add(check->findings, FINDING_OK, "name case", "%s=%s on both", name, on_source);
    else
        findings_add(check->findings, FINDING_WARNING, "name case",
                     "%s treats the case of table names unlike the source\nhint: Initialize it with "
                     "--lower-case-table-names=%s.",
                     label(check), on_source);
}

static void check_partial_json(Check *check) {
    const char *name = "binlog_row_value_options";
    if (!check->target.db->is_mariadb || checked_variable_is(&check->source, name, ""))
        return;
    g_autofree char *remedy = checked_setting_remedy(&check->source, name, "''");
    findings_add(
        check->findings, FINDING_WARNING, "partial JSON",
        "%s logs JSON updates as diffs, which MariaDB cannot apply\nhint: %s, then reconnect its writers.",
        check->endpoints->source->label, remedy);
}

void check_servers_agree(Check *check) {
    check_version(check);
    check_packet_size(check);
    check_name_case(check);
    check_partial_json(check);
}
