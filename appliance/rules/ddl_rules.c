#include "appliance/rules/ddl_rules.h"

#include "appliance/rules/ddl_events.h"
#include "appliance/rules/ddl_text.h"
#include "appliance/rules/event_names.h"
#include "appliance/rules/table_rules.h"
#include "proto/matcher.h"

typedef struct {
    Matcher *matcher;
    EventSet events;
    GPtrArray *patterns;
} Filter;

struct DdlRules {
    GArray *filters;
};

static void filter_clear(void *element) {
    Filter *filter = element;
    matcher_free(filter->matcher);
    g_ptr_array_unref(filter->patterns);
}

static GRegex *compile(const char *pattern, GError **error) {
    g_autofree char *valid = g_utf8_make_valid(pattern, -1);
    g_autoptr(GError) problem = NULL;
    GRegex *regex = g_regex_new(valid, G_REGEX_CASELESS | G_REGEX_DOTALL, 0, &problem);
    if (regex == NULL)
        fail(error, "ignore-sql is not valid: %s\nhint: Write a regular expression, such as ^DROP\\s+TABLE.",
             problem->message);
    return regex;
}

bool ddl_pattern_check(const char *pattern, GError **error) {
    g_autoptr(GRegex) regex = compile(pattern, error);
    return regex != NULL;
}

static bool fill_filter(Filter *filter, const Pb__EventFilter *given, GError **error) {
    for (size_t i = 0; i < given->n_ignore_event; i++) {
        EventSet events = event_names_parse(given->ignore_event[i]);
        if (events == 0)
            return fail(error,
                        "ignore-event has the unknown name \"%s\"\n"
                        "hint: Use names such as \"delete\", \"drop table\" or \"all ddl\".",
                        given->ignore_event[i]);
        filter->events |= events;
    }
    for (size_t i = 0; i < given->n_ignore_sql; i++) {
        GRegex *regex = compile(given->ignore_sql[i], error);
        if (regex == NULL)
            return false;
        g_ptr_array_add(filter->patterns, regex);
    }
    return true;
}

DdlRules *ddl_rules_new(const Pb__Config *config, GError **error) {
    g_autoptr(TableRules) tables = table_rules_new(config, error);
    if (tables == NULL)
        return NULL;
    g_autoptr(DdlRules) rules = g_new(DdlRules, 1);
    rules->filters = g_array_new(false, false, sizeof(Filter));
    g_array_set_clear_func(rules->filters, filter_clear);
    for (size_t i = 0; config != NULL && i < config->n_event_filters; i++) {
        const Pb__EventFilter *given = config->event_filters[i];
        Filter filter = {
            .matcher = matcher_new_tables(given->matcher, given->n_matcher, config->case_sensitive, error),
            .patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref)};
        bool is_valid = filter.matcher != NULL && fill_filter(&filter, given, error);
        g_array_append_val(rules->filters, filter);
        if (!is_valid)
            return NULL;
    }
    return g_steal_pointer(&rules);
}

void ddl_rules_free(DdlRules *rules) {
    if (rules == NULL)
        return;
    g_array_unref(rules->filters);
    g_free(rules);
}

static bool applies_to(const Filter *filter, const char *database, const char *table) {
    return table[0] == '\0' ? matcher_has_database(filter->matcher, database)
                            : matcher_has_table(filter->matcher, database, table);
}

static bool matches_text(const Filter *filter, const Pb__Ddl *ddl) {
    g_autofree char *text = filter->patterns->len == 0 ? NULL : ddl_text_in_utf8(ddl);
    for (guint i = 0; i < filter->patterns->len; i++) {
        if (g_regex_match(filter->patterns->pdata[i], text, 0, NULL))
            return true;
    }
    return false;
}

DdlVerdict ddl_rules_judge(const DdlRules *rules, const Pb__Ddl *ddl, const char *database,
                           const char *table) {
    EventSet ignored = 0;
    for (guint i = 0; i < rules->filters->len; i++) {
        const Filter *filter = &g_array_index(rules->filters, Filter, i);
        if (!applies_to(filter, database, table))
            continue;
        if (matches_text(filter, ddl))
            return DDL_IGNORED;
        ignored |= filter->events;
    }
    if (ignored == 0)
        return DDL_KEPT;
    g_autoptr(GArray) changes = ddl_changes(ddl);
    guint count = 0;
    for (guint i = 0; i < changes->len; i++)
        count += (g_array_index(changes, EventSet, i) & ignored) != 0;
    if (count == 0)
        return DDL_KEPT;
    return count == changes->len ? DDL_IGNORED : DDL_PARTLY_IGNORED;
}

bool ddl_rules_may_keep_rows(const DdlRules *rules, const char *database, const char *table) {
    const EventSet removals = EVENT_BIT(EVENT_ANY_DDL) | EVENT_BIT(EVENT_ALTER_TABLE) |
                              EVENT_BIT(EVENT_DROP_DATABASE) | EVENT_BIT(EVENT_DROP_TABLE) |
                              EVENT_BIT(EVENT_TRUNCATE_TABLE) | EVENT_BIT(EVENT_DROP_PARTITION) |
                              EVENT_BIT(EVENT_TRUNCATE_PARTITION);
    for (guint i = 0; i < rules->filters->len; i++) {
        const Filter *filter = &g_array_index(rules->filters, Filter, i);
        bool may_ignore = (filter->events & removals) != 0 || filter->patterns->len > 0;
        if (may_ignore && applies_to(filter, database, table))
            return true;
    }
    return false;
}
