#include "appliance/config/task_rules.h"

#include "appliance/config/checks.h"
#include "appliance/config/task_patterns.h"
#include "proto/span.h"

/* DM tells these by holding a MODIFY or a CHANGE against the column as it was, which the binlog does not
 * give. */
static const struct {
    const char *name;
    const char *sure_part; /* The event that covers what the statement's text does tell. */
} unsure_events[] = {
    {"incompatible ddl changes", "incompatible ddl changes"},
    {"modify default value", "set default value"},
    {"modify charset", "modify table charset and collate"},
    {"modify collation", "modify table charset and collate"},
    {"value range decrease", "none"},
    {"precision decrease", "none"},
    {"modify columns order", "none"},
    {"remove auto increment", "none"},
    {"drop unique key", "none"},
};

/* NULL for an event that is not among those. */
static const char *sure_part_of(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(unsure_events); i++) {
        if (g_ascii_strcasecmp(unsure_events[i].name, name) == 0)
            return unsure_events[i].sure_part;
    }
    return NULL;
}

bool task_event_check(const char *name, GError **error) {
    return sure_part_of(name) != NULL || check_event_name(name, error);
}

static json_t *with_matcher(const Node *rule) {
    g_autofree char *matcher =
        task_pattern_rule(task_text(rule, "schema-pattern"), task_text(rule, "table-pattern"));
    return json_pack("{s:[s]}", "matcher", matcher);
}

json_t *task_route(const Node *route) {
    static const char *const origins[] = {"table", "schema", "source"};
    json_t *columns = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(origins); i++) {
        g_autofree char *key = g_strconcat("extract-", origins[i], NULL);
        g_autofree char *regexp_key = g_strconcat(origins[i], "-regexp", NULL);
        const Node *extract = task_child(route, key);
        if (extract != NULL)
            json_array_append_new(columns, json_pack("{s:s, s:s, s:s}", "from", origins[i], "regexp",
                                                     task_text(extract, regexp_key), "target-column",
                                                     task_text(extract, "target-column")));
    }
    json_t *entry = with_matcher(route);
    json_object_set_new(entry, "target-schema", json_string(task_text(route, "target-schema")));
    json_object_set_new(entry, "target-table", json_string(task_text(route, "target-table")));
    json_object_set_new(entry, "extract-columns", columns);
    return entry;
}

static void add_to_list(json_t *entry, const char *action, const char *subject, const char *text) {
    g_autofree char *key = g_strconcat(action, "-", subject, NULL);
    if (json_object_get(entry, key) == NULL)
        json_object_set_new(entry, key, json_array());
    json_array_append_new(json_object_get(entry, key), json_string(text));
}

/* Where it cannot tell whether a statement is meant, it stops and lets a person say. */
static void add_event(const TaskFile *file, json_t *entry, const char *action, const Node *event) {
    const char *sure_part = sure_part_of(event->text);
    add_to_list(entry, action, "event", sure_part == NULL ? event->text : sure_part);
    if (sure_part == NULL)
        return;
    task_file_warn(
        file, event,
        "ringfeed cannot tell whether a MODIFY or CHANGE of a column is \"%s\", so each of them stops "
        "the changefeed",
        event->text);
    add_to_list(entry, "stop", "event", "modify column");
    if (g_str_equal(action, "keep"))
        add_to_list(entry, action, "event", "modify column");
}

static const char *action_of(const Node *filter) {
    const char *action = task_text(filter, "action");
    if (g_ascii_strcasecmp(action, "Do") == 0)
        return "keep";
    return g_ascii_strcasecmp(action, "Error") == 0 ? "stop" : "ignore";
}

json_t *task_filter(const TaskFile *file, const Node *filter) {
    const char *action = action_of(filter);
    const char *table = task_text(filter, "table-pattern");
    const Node *events = task_child(filter, "events");
    const Node *patterns = task_child(filter, "sql-pattern");
    json_t *entry = with_matcher(filter);
    json_object_set_new(entry, "binlog-only", json_true());
    json_object_set_new(entry, "tables-only", json_boolean(table[0] != '\0' && !g_str_equal(table, "*")));
    for (guint i = 0; i < task_count(events); i++)
        add_event(file, entry, action, task_item(events, i));
    for (guint i = 0; i < task_count(patterns); i++)
        add_to_list(entry, action, "sql", task_item(patterns, i)->text);
    if (g_str_equal(action, "keep") && task_count(events) == 0) {
        task_file_warn(file, filter,
                       "a filter with action Do and no events ignores every change of its tables");
        add_to_list(entry, action, "event", "none");
    }
    return entry;
}

json_t *task_expression_filter(const Node *filter) {
    static const char *const conditions[] = {"insert-value-expr", "update-old-value-expr",
                                             "update-new-value-expr", "delete-value-expr"};
    g_autofree char *table = span_name(task_text(filter, "schema"), task_text(filter, "table"));
    json_t *entry = json_pack("{s:[s], s:b, s:b, s:b}", "matcher", table, "binlog-only", true,
                              "match-both-values", true, "allow-missing-columns", true);
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++) {
        g_autofree char *key = g_strconcat("ignore-", conditions[i], NULL);
        json_object_set_new(entry, key, json_string(task_text(filter, conditions[i])));
    }
    return entry;
}
