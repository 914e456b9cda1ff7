#include "appliance/rules/row_rules_private.h"

#include <stdlib.h>

static int compare_ts(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static bool compile_event_rule(const Pb__EventFilter *message, bool case_sensitive, EventRule *rule,
                               GError **error) {
    rule->message = message;
    rule->ignored = event_names_parse_all(message->ignore_event, message->n_ignore_event) & DML_EVENTS;
    if (message->n_keep_event > 0)
        rule->ignored |= DML_EVENTS & ~event_names_parse_all(message->keep_event, message->n_keep_event);
    rule->stopping = event_names_parse_all(message->stop_event, message->n_stop_event) & DML_EVENTS;
    rule->tables = matcher_new_tables(message->matcher, message->n_matcher, case_sensitive, error);
    return rule->tables != NULL;
}

static bool compile_column_rule(const Pb__ColumnSelector *message, bool case_sensitive, ColumnRule *rule,
                                GError **error) {
    rule->tables = matcher_new_tables(message->matcher, message->n_matcher, case_sensitive, error);
    if (rule->tables != NULL)
        rule->columns = matcher_new_columns(message->columns, message->n_columns, error);
    return rule->columns != NULL;
}

RowRules *row_rules_new(const Pb__Config *given, GError **error) {
    static const Pb__Config defaults = PB__CONFIG__INIT;
    Pb__Config *config = message_copy(given == NULL ? &defaults : given);
    g_autoptr(RowRules) rules = g_new0(RowRules, 1);
    rules->config = config;
    rules->events = g_new0(EventRule, config->n_event_filters);
    rules->selectors = g_new0(ColumnRule, config->n_column_selectors);
    if (config->n_ignore_txn_start_ts > 0)
        qsort(config->ignore_txn_start_ts, config->n_ignore_txn_start_ts, sizeof(uint64_t), compare_ts);
    for (size_t i = 0; i < config->n_event_filters; i++) {
        if (!compile_event_rule(config->event_filters[i], config->case_sensitive, &rules->events[i], error))
            return NULL;
    }
    for (size_t i = 0; i < config->n_column_selectors; i++) {
        if (!compile_column_rule(config->column_selectors[i], config->case_sensitive, &rules->selectors[i],
                                 error))
            return NULL;
    }
    rules->tables = table_rules_new(config, error);
    return rules->tables == NULL ? NULL : g_steal_pointer(&rules);
}

void row_rules_name_source(RowRules *rules, const char *source_id) {
    g_free(rules->source_id);
    rules->source_id = g_strdup(source_id);
}

void row_rules_free(RowRules *rules) {
    if (rules == NULL)
        return;
    for (size_t i = 0; i < rules->config->n_event_filters; i++)
        g_clear_pointer(&rules->events[i].tables, matcher_free);
    for (size_t i = 0; i < rules->config->n_column_selectors; i++) {
        g_clear_pointer(&rules->selectors[i].tables, matcher_free);
        g_clear_pointer(&rules->selectors[i].columns, matcher_free);
    }
    table_rules_free(rules->tables);
    g_free(rules->source_id);
    g_free(rules->events);
    g_free(rules->selectors);
    message_free(rules->config);
    g_free(rules);
}

bool row_rules_ignore_transaction(const RowRules *rules, uint64_t ts) {
    const Pb__Config *config = rules->config;
    return config->n_ignore_txn_start_ts > 0 &&
           bsearch(&ts, config->ignore_txn_start_ts, config->n_ignore_txn_start_ts, sizeof ts, compare_ts) !=
               NULL;
}

static const ColumnRule *first_selector(const RowRules *rules, const char *database, const char *table) {
    for (size_t i = 0; i < rules->config->n_column_selectors; i++) {
        if (matcher_has_table(rules->selectors[i].tables, database, table))
            return &rules->selectors[i];
    }
    return NULL;
}

bool event_filter_has_conditions(const Pb__EventFilter *filter) {
    return filter->ignore_insert_value_expr[0] != '\0' || filter->ignore_update_old_value_expr[0] != '\0' ||
           filter->ignore_update_new_value_expr[0] != '\0' || filter->ignore_delete_value_expr[0] != '\0';
}

static bool drops_changes(const EventRule *rule) {
    return rule->ignored != 0 || event_filter_has_conditions(rule->message);
}

unsigned row_rules_effects(const RowRules *rules, const char *database, const char *table) {
    unsigned effects = rules->config->n_ignore_txn_start_ts > 0 ? ROWS_DROP_TRANSACTIONS : 0;
    for (size_t i = 0; i < rules->config->n_event_filters; i++) {
        const EventRule *rule = &rules->events[i];
        unsigned own =
            (drops_changes(rule) ? ROWS_DROP_CHANGES : 0) | (rule->stopping != 0 ? ROWS_MAY_STOP : 0);
        if (own != 0 && matcher_has_table(rule->tables, database, table))
            effects |= own;
    }
    g_autoptr(GArray) extracted = row_rules_extracted(rules, database, table);
    if (extracted->len > 0)
        effects |= ROWS_ADD_COLUMNS;
    return first_selector(rules, database, table) == NULL ? effects : effects | ROWS_CUT_COLUMNS;
}

bool row_rules_keep_column(const RowRules *rules, const char *database, const char *table,
                           const char *column) {
    const ColumnRule *selector = first_selector(rules, database, table);
    return selector == NULL || matcher_has_column(selector->columns, column);
}

GArray *row_rules_extracted(const RowRules *rules, const char *database, const char *table) {
    return table_rules_extract(rules->tables, rules->source_id == NULL ? "" : rules->source_id, database,
                               table);
}
