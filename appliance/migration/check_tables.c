/* The checks that read the catalogs: keyless tables, and triggers, events and tables on the target. */
#include "appliance/migration/check_private.h"
#include "appliance/migration/table_list.h"
#include "proto/span.h"

#define BASE_TABLES                                                                                          \
    "SELECT table_schema, table_name FROM information_schema.tables WHERE table_type IN ('BASE TABLE', "     \
    "'SYSTEM VERSIONED') AND table_schema " IS_REPLICATED
/* A catalog shows a unique key of NOT NULL columns as PRI where there is no primary key. */
#define KEYED_TABLES                                                                                         \
    "SELECT table_schema, table_name FROM information_schema.columns WHERE column_key = 'PRI' AND "          \
    "table_schema " IS_REPLICATED

bool sees_all_tables(const Check *check) {
    return grants_have(check->source.grants, "SELECT", NULL);
}

/* A new array of those in `spans` that are, or are not, among `others`. It borrows them. */
static GPtrArray *select_spans(const GPtrArray *spans, const GPtrArray *others, bool are_among) {
    g_autoptr(GHashTable) set = table_list_as_set(others);
    GPtrArray *selected = g_ptr_array_new();
    for (guint i = 0; i < spans->len; i++) {
        if ((bool)g_hash_table_contains(set, spans->pdata[i]) == are_among)
            g_ptr_array_add(selected, spans->pdata[i]);
    }
    return selected;
}

static void report_keyless(Check *check, const GPtrArray *keyless) {
    if (keyless->len == 0) {
        findings_add(check->findings, FINDING_OK, "keyless tables", "none");
        return;
    }
    g_autofree char *names = names_in_brief(keyless);
    findings_add(check->findings, FINDING_WARNING, "keyless tables",
                 "there is no key in %s, so each update or delete of a row there scans the target's table\n"
                 "hint: Run ALTER TABLE %s ADD COLUMN row_id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY "
                 "INVISIBLE on the source%s.",
                 names, (const char *)keyless->pdata[0],
                 keyless->len == 1 ? "" : ", and likewise for the others");
}

static bool check_long_locks(Check *check, const GPtrArray *keyless, GError **error) {
    g_autoptr(GPtrArray) without_snapshots = table_list_query(
        check->source.db,
        BASE_TABLES
        " AND engine IN (SELECT engine FROM information_schema.engines WHERE transactions = 'NO')",
        error);
    if (without_snapshots == NULL)
        return false;
    g_autoptr(GPtrArray) locked = select_spans(keyless, without_snapshots, true);
    g_autofree char *names = names_in_brief(locked);
    if (locked->len > 0)
        findings_add(check->findings, FINDING_WARNING, "long locks",
                     "with neither a key nor transactions, %s must keep writers out while it is read\nhint: "
                     "Run ALTER TABLE %s ENGINE = InnoDB on the source.",
                     names, (const char *)locked->pdata[0]);
    return true;
}

bool check_keyless_tables(Check *check, GError **error) {
    if (!sees_all_tables(check)) {
        findings_add(check->findings, FINDING_OK, "keyless tables",
                     "not looked for: that takes SELECT on the source");
        return true;
    }
    g_autoptr(GPtrArray) tables = table_list_keep_wanted(
        table_list_query(check->source.db, BASE_TABLES, error), check->endpoints->tables);
    g_autoptr(GPtrArray) keyed =
        tables == NULL ? NULL : table_list_query(check->source.db, KEYED_TABLES, error);
    if (keyed == NULL)
        return false;
    g_autoptr(GPtrArray) keyless = select_spans(tables, keyed, false);
    report_keyless(check, keyless);
    return keyless->len == 0 || !check->will_copy || check_long_locks(check, keyless, error);
}

static void report_triggers(Check *check, Severity severity, const GPtrArray *triggers) {
    g_autofree char *names = names_in_brief(triggers);
    g_autoptr(GString) drops = g_string_new(NULL);
    for (guint i = 0; i < triggers->len; i++)
        g_string_append_printf(drops, "DROP TRIGGER %s; ", (const char *)triggers->pdata[i]);
    findings_add(
        check->findings, severity, "target triggers",
        "%s has the trigger%s %s, whose effects would happen twice\nhint: Unless you have cut over, run "
        "%sthere. `ringfeed cutover` creates the source's triggers at the end.",
        check->endpoints->target->label, plural(triggers->len), names, drops->str);
}

/* A trigger on a table that only the target has does no harm. */
static bool report_harmful_triggers(Check *check, DbRows *rows, GError **error) {
    g_autoptr(GPtrArray) source_tables =
        table_list_target_names(check->source.db, check->endpoints->tables, error);
    if (source_tables == NULL)
        return false;
    const TableRules *rules = check->endpoints->tables;
    g_autoptr(GHashTable) replicated = table_list_as_set(source_tables);
    g_autoptr(GPtrArray) harmful = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) doubtful = g_ptr_array_new_with_free_func(g_free);
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        g_autofree char *table = span_name(row[0], row[1]);
        if (g_hash_table_contains(replicated, table))
            g_ptr_array_add(harmful, span_name(row[0], row[2]));
        else if (table_rules_have_routes(rules) || table_rules_want_span(rules, table))
            g_ptr_array_add(doubtful, span_name(row[0], row[2]));
    }
    if (harmful->len > 0)
        report_triggers(check, FINDING_FAILURE, harmful);
    else if (doubtful->len > 0 && !sees_all_tables(check))
        report_triggers(check, FINDING_WARNING, doubtful);
    else
        findings_add(check->findings, FINDING_OK, "target triggers", "none on the source's tables");
    return true;
}

static bool check_triggers(Check *check, GError **error) {
    g_autoptr(DbRows) rows = db_query(check->target.db, error,
                                      "SELECT trigger_schema, event_object_table, trigger_name FROM "
                                      "information_schema.triggers WHERE event_object_schema " IS_REPLICATED);
    if (rows == NULL)
        return false;
    if (mysql_num_rows(rows) > 0)
        return report_harmful_triggers(check, rows, error);
    bool sees_all = grants_have(check->target.grants, "TRIGGER", NULL);
    findings_add(check->findings, FINDING_OK, "target triggers",
                 sees_all ? "none" : "none that this user may see");
    return true;
}

static bool check_events(Check *check, GError **error) {
    if (!checked_variable_is(&check->target, "event_scheduler", "ON"))
        return true;
    g_autoptr(GPtrArray) events =
        table_list_query(check->target.db,
                         "SELECT event_schema, event_name FROM information_schema.events "
                         "WHERE status = 'ENABLED' AND event_schema " IS_REPLICATED,
                         error);
    if (events == NULL || events->len == 0)
        return events != NULL;
    g_autofree char *names = names_in_brief(events);
    findings_add(
        check->findings, FINDING_WARNING, "target events",
        "%s runs the event%s %s, which may change replicated rows\nhint: Run SET GLOBAL event_scheduler = "
        "OFF there until the cutover.",
        check->endpoints->target->label, plural(events->len), names);
    return true;
}

/* A merged table may exist beforehand. Which tables several sources share is not known here. */
static void leave_out_merged(const Check *check, GPtrArray *targets) {
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) repeated = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < targets->len; i++) {
        if (!g_hash_table_add(seen, targets->pdata[i]))
            g_hash_table_add(repeated, targets->pdata[i]);
    }
    for (guint i = targets->len; i > 0; i--) {
        const char *target = targets->pdata[i - 1];
        if (endpoints_have_fellows(check->endpoints) || g_hash_table_contains(repeated, target) ||
            table_rules_merge_into(check->endpoints->tables, target))
            g_ptr_array_remove_index(targets, i - 1);
    }
}

static bool check_room_for_copy(Check *check, GError **error) {
    g_autoptr(GPtrArray) on_target = table_list_names(check->target.db, error);
    g_autoptr(GPtrArray) on_source =
        on_target == NULL ? NULL : table_list_target_names(check->source.db, check->endpoints->tables, error);
    if (on_source == NULL)
        return false;
    g_autoptr(GPtrArray) on_both = select_spans(on_source, on_target, true);
    leave_out_merged(check, on_both);
    g_autofree char *names = names_in_brief(on_both);
    /* Before the start, they may be a backup that is to be followed. */
    Severity severity = check->depth == CHECK_AT_START ? FINDING_FAILURE : FINDING_WARNING;
    if (on_both->len == 0)
        findings_add(check->findings, FINDING_OK, "target tables", "none is in the copy's way");
    else
        findings_add(check->findings, severity, "target tables",
                     "%s already has %s, which the copy is to create\nhint: If they may go, run DROP TABLE "
                     "%s there, and likewise for any others. To "
                     "follow from a backup's position instead, give --mode incremental --start-at.",
                     check->endpoints->target->label, names, (const char *)on_both->pdata[0]);
    return true;
}

bool check_target_tables(Check *check, GError **error) {
    bool begins_copy = check->will_copy && !check->may_resume;
    return check_triggers(check, error) && check_events(check, error) &&
           (!begins_copy || check_room_for_copy(check, error));
}
