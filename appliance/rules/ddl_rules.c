#include "appliance/rules/ddl_rules.h"

#include "appliance/rules/ddl_events.h"
#include "appliance/rules/ddl_text.h"
#include "appliance/rules/event_names.h"
#include "appliance/rules/table_rules.h"
#include "proto/matcher.h"

/* The statements that one action of a filter picks. */
typedef struct {
    EventSet events;
    GPtrArray *patterns;
} Choice;

typedef struct {
    Matcher *matcher;
    bool is_for_tables_only;
    Choice ignored;
    Choice kept;
    Choice stopping;
} Filter;

struct DdlRules {
    GArray *filters;
};

static void filter_clear(void *element) {
    Filter *filter = element;
    matcher_free(filter->matcher);
    g_clear_pointer(&filter->ignored.patterns, g_ptr_array_unref);
    g_clear_pointer(&filter->kept.patterns, g_ptr_array_unref);
    g_clear_pointer(&filter->stopping.patterns, g_ptr_array_unref);
}

static GRegex *compile(const char *pattern, GError **error) {
    g_autofree char *valid = g_utf8_make_valid(pattern, -1);
    g_autoptr(GError) problem = NULL;
    GRegex *regex = g_regex_new(valid, G_REGEX_CASELESS | G_REGEX_DOTALL, 0, &problem);
    if (regex == NULL)
        fail(error,
             "a pattern for SQL is not valid: %s\nhint: Write a regular expression, such as ^DROP\\s+TABLE.",
             problem->message);
    return regex;
}

bool ddl_pattern_check(const char *pattern, GError **error) {
    g_autoptr(GRegex) regex = compile(pattern, error);
    return regex != NULL;
}

static bool fill_choice(Choice *choice, char *const *names, size_t name_count, char *const *patterns,
                        size_t pattern_count, GError **error) {
    choice->events = event_names_parse_all(names, name_count);
    choice->patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    for (size_t i = 0; i < name_count; i++) {
        if (event_names_parse(names[i]) == 0)
            return fail(error,
                        "an event filter has the unknown name \"%s\"\n"
                        "hint: Use names such as \"delete\", \"drop table\" or \"all ddl\".",
                        names[i]);
    }
    for (size_t i = 0; i < pattern_count; i++) {
        GRegex *regex = compile(patterns[i], error);
        if (regex == NULL)
            return false;
        g_ptr_array_add(choice->patterns, regex);
    }
    return true;
}

static bool fill_filter(Filter *filter, const Pb__EventFilter *given, GError **error) {
    return fill_choice(&filter->ignored, given->ignore_event, given->n_ignore_event, given->ignore_sql,
                       given->n_ignore_sql, error) &&
           fill_choice(&filter->kept, given->keep_event, given->n_keep_event, given->keep_sql,
                       given->n_keep_sql, error) &&
           fill_choice(&filter->stopping, given->stop_event, given->n_stop_event, given->stop_sql,
                       given->n_stop_sql, error);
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
            .is_for_tables_only = given->tables_only};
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
    return table[0] == '\0' ? !filter->is_for_tables_only && matcher_has_database(filter->matcher, database)
                            : matcher_has_table(filter->matcher, database, table);
}

static bool matches_text(const Choice *choice, const Pb__Ddl *ddl) {
    g_autofree char *text = choice->patterns->len == 0 ? NULL : ddl_text_in_utf8(ddl);
    for (guint i = 0; i < choice->patterns->len; i++) {
        if (g_regex_match(choice->patterns->pdata[i], text, 0, NULL))
            return true;
    }
    return false;
}

static bool ignores_text(const Filter *filter, const Pb__Ddl *ddl) {
    return matches_text(&filter->ignored, ddl) ||
           (filter->kept.patterns->len > 0 && !matches_text(&filter->kept, ddl));
}

static bool ignores_change(const Filter *filter, EventSet change) {
    return (filter->ignored.events & change) != 0 ||
           (filter->kept.events != 0 && (filter->kept.events & change) == 0);
}

GArray *ddl_rules_ignored_changes(const DdlRules *rules, const Pb__Ddl *ddl, const char *database,
                                  const char *table) {
    g_autoptr(GArray) changes = ddl_changes(ddl);
    GArray *ignored = g_array_set_size(g_array_new(false, true, sizeof(EventSet)), changes->len);
    for (guint i = 0; i < rules->filters->len; i++) {
        const Filter *filter = &g_array_index(rules->filters, Filter, i);
        if (!applies_to(filter, database, table))
            continue;
        bool ignores_all = ignores_text(filter, ddl);
        for (guint n = 0; n < changes->len; n++) {
            EventSet change = g_array_index(changes, EventSet, n);
            if (ignores_all || ignores_change(filter, change))
                g_array_index(ignored, EventSet, n) = change;
        }
    }
    return ignored;
}

DdlVerdict ddl_rules_judge(const DdlRules *rules, const Pb__Ddl *ddl, const char *database,
                           const char *table) {
    if (rules->filters->len == 0)
        return DDL_KEPT;
    g_autoptr(GArray) ignored = ddl_rules_ignored_changes(rules, ddl, database, table);
    guint count = 0;
    for (guint i = 0; i < ignored->len; i++)
        count += g_array_index(ignored, EventSet, i) != 0;
    if (count == 0)
        return DDL_KEPT;
    return count == ignored->len ? DDL_IGNORED : DDL_PARTLY_IGNORED;
}

bool ddl_rules_stop_at(const DdlRules *rules, const Pb__Ddl *ddl, const char *database, const char *table) {
    for (guint i = 0; i < rules->filters->len; i++) {
        const Filter *filter = &g_array_index(rules->filters, Filter, i);
        const Choice *choice = &filter->stopping;
        bool is_picked =
            (choice->events != 0 && (choice->events & ddl_events(ddl)) != 0) || matches_text(choice, ddl);
        if (is_picked && applies_to(filter, database, table))
            return true;
    }
    return false;
}

static bool may_ignore_removal(const Filter *filter) {
    static const EventSet removals[] = {
        EVENT_BIT(EVENT_DROP_DATABASE),
        EVENT_BIT(EVENT_DROP_TABLE),
        EVENT_BIT(EVENT_TRUNCATE_TABLE),
        EVENT_BIT(EVENT_ALTER_TABLE) | EVENT_BIT(EVENT_DROP_PARTITION),
        EVENT_BIT(EVENT_ALTER_TABLE) | EVENT_BIT(EVENT_TRUNCATE_PARTITION),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(removals); i++) {
        if (ignores_change(filter, removals[i] | EVENT_BIT(EVENT_ANY_DDL)))
            return true;
    }
    return filter->ignored.patterns->len + filter->kept.patterns->len > 0;
}

bool ddl_rules_may_keep_rows(const DdlRules *rules, const char *database, const char *table) {
    for (guint i = 0; i < rules->filters->len; i++) {
        const Filter *filter = &g_array_index(rules->filters, Filter, i);
        if (may_ignore_removal(filter) && applies_to(filter, database, table))
            return true;
    }
    return false;
}
