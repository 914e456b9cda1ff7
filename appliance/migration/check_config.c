/* Holds the changefeed's configuration against the tables that the source has now. */
#include "appliance/migration/check_private.h"
#include "appliance/migration/table_list.h"
#include "proto/span.h"
#include "sinks/mysql/client/table_definition.h"

#define SUBJECT "configuration"

enum {
    TABLES_AT_START_MAX = 50
};

/* A changefeed that starts in the past meets the tables as they were then. */
Severity severity_of_misfit(const Check *check) {
    bool begins_copy = check->will_copy && !check->may_resume;
    return check->depth == CHECK_IN_FULL || begins_copy ? FINDING_FAILURE : FINDING_WARNING;
}

static bool has_row_rules(const Check *check, const char *span) {
    g_autofree char *database = NULL;
    g_autofree char *table = NULL;
    return span_split(span, &database, &table) &&
           (row_rules_effects(check->endpoints->rows, database, table) &
            (ROWS_DROP_CHANGES | ROWS_CUT_COLUMNS)) != 0;
}

/* Leaves `out` empty for a view. */
static bool describe_table(Db *db, Collations *collations, const char *span, Buffer *out, GError **error) {
    g_autoptr(CatalogTable) table = catalog_read_table(db, span, error);
    if (table == NULL || table->is_view)
        return table != NULL;
    g_autoptr(TableKey) key = table_key_read(db, span, table, error);
    return key != NULL && table_definition_pack(db, collations, span, table, key, out, error);
}

static bool check_row_rules(Check *check, const GPtrArray *spans, GError **error) {
    g_autoptr(Collations) collations = NULL;
    guint left = check->depth == CHECK_AT_START ? TABLES_AT_START_MAX : spans->len;
    for (guint i = 0; i < spans->len && left > 0; i++) {
        if (!has_row_rules(check, spans->pdata[i]))
            continue;
        left--;
        collations = collations == NULL ? collations_read(check->source.db, error) : collations;
        g_auto(Buffer) definition = {0};
        if (collations == NULL ||
            !describe_table(check->source.db, collations, spans->pdata[i], &definition, error))
            return false;
        g_autoptr(GError) misfit = NULL;
        if (definition.size > 0)
            row_filter_free(row_filter_new(check->endpoints->rows, buffer_slice(&definition), &misfit));
        if (misfit != NULL)
            findings_add(check->findings, severity_of_misfit(check), SUBJECT, "%s", misfit->message);
    }
    return true;
}

static bool has_conditions(const Pb__Config *config) {
    for (size_t i = 0; i < config->n_event_filters; i++) {
        if (event_filter_has_conditions(config->event_filters[i]))
            return true;
    }
    return false;
}

static void check_row_image(Check *check) {
    const char *name = "binlog_row_image";
    if (!has_conditions(check->endpoints->config) ||
        g_str_has_prefix(checked_variable(&check->source, name), "FULL"))
        return;
    g_autofree char *remedy = checked_setting_remedy(&check->source, name, "'FULL'");
    findings_add(check->findings, FINDING_WARNING, name,
                 "%s leaves columns out of its binlog, and a condition that needs one will stop the "
                 "changefeed\nhint: %s, then reconnect its writers.",
                 check->endpoints->source->label, remedy);
}

bool check_config(Check *check, GError **error) {
    const Endpoints *endpoints = check->endpoints;
    const Pb__Config *config = endpoints->config;
    check_row_image(check);
    if (config->n_rules + config->n_routes + config->n_event_filters + config->n_column_selectors == 0)
        return true;
    if (!sees_all_tables(check)) {
        findings_add(check->findings, FINDING_OK, SUBJECT,
                     "not held against the tables: that takes SELECT on the source");
        return true;
    }
    g_autoptr(GPtrArray) spans =
        table_list_keep_wanted(table_list_names(check->source.db, error), endpoints->tables);
    if (spans == NULL)
        return false;
    g_autofree char *names = names_in_brief(spans);
    if (spans->len == 0 && endpoints_are_filtered(endpoints))
        findings_add(check->findings, FINDING_WARNING, SUBJECT,
                     "filter.rules match no table of %s\nhint: Unless the tables are yet to be created, mend "
                     "the rules: the last one that matches decides.",
                     endpoints->source->label);
    else
        findings_add(check->findings, FINDING_OK, SUBJECT, "takes %s",
                     spans->len == 0 ? "every table" : names);
    return check_row_rules(check, spans, error);
}
