/* The configuration is put together in the API's form, so it can hold nothing that the API would lose. */
#include "appliance/config/task_instance.h"

#include "appliance/config/task_patterns.h"
#include "appliance/config/task_rules.h"
#include "appliance/rules/spelling.h"
#include "appliance/rules/table_rules.h"

static json_t *list_of_texts(const Node *list) {
    json_t *texts = json_array();
    for (guint i = 0; i < task_count(list); i++)
        json_array_append_new(texts, json_string(task_item(list, i)->text));
    return texts;
}

static json_t *common_part(const Node *root) {
    g_autofree char *named_mode = g_ascii_strdown(task_text(root, "shard-mode"), -1);
    const char *shard_mode =
        named_mode[0] == '\0' && task_bool(root, "is-sharding", false) ? "pessimistic" : named_mode;
    bool is_online = task_bool(root, "online-ddl", true) || task_text(root, "online-ddl-scheme")[0] != '\0';
    json_t *config = json_object();
    json_object_set_new(config, "shard-mode", json_string(shard_mode));
    json_object_set_new(config, "strict-optimistic-shard-mode",
                        json_boolean(task_bool(root, "strict-optimistic-shard-mode", false)));
    json_object_set_new(config, "case-sensitive", json_boolean(task_bool(root, "case-sensitive", false)));
    json_object_set_new(config, "online-ddl", json_boolean(is_online));
    json_object_set_new(config, "shadow-table-rules", list_of_texts(task_child(root, "shadow-table-rules")));
    json_object_set_new(config, "trash-table-rules", list_of_texts(task_child(root, "trash-table-rules")));
    return config;
}

Pb__Config *task_common_config(const TaskFile *task, GError **error) {
    const Node *root = task->root;
    if (task_bool(root, "strict-optimistic-shard-mode", false) &&
        g_ascii_strcasecmp(task_text(root, "shard-mode"), "optimistic") != 0) {
        tree_fail(&task->source, task_child(root, "strict-optimistic-shard-mode")->line, error,
                  "strict-optimistic-shard-mode is for another shard-mode\n"
                  "hint: Set `shard-mode: optimistic`, or leave the key out.");
        return NULL;
    }
    json_auto_t *config = common_part(root);
    return config_from_json(config, NULL, error);
}

static bool fail_dangling(const TaskFile *task, const char *section, const Node *name, GError **error) {
    const Node *rules = task_child(task->root, section);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < task_count(rules); i++)
        g_ptr_array_add(names, task_item(rules, i)->key);
    g_ptr_array_add(names, NULL);
    const char *nearest = spelling_nearest(name->text, (const char *const *)names->pdata);
    g_autofree char *quoted = spelling_quote(name->text);
    g_autofree char *quoted_nearest = nearest == NULL ? NULL : spelling_quote(nearest);
    g_autofree char *hint = nearest == NULL ? g_strdup("Define it there, or take the name out.")
                                            : g_strdup_printf("Did you mean %s?", quoted_nearest);
    return tree_fail(&task->source, name->line, error, "nothing under %s is called %s\nhint: %s", section,
                     quoted, hint);
}

/* Leaves *rule as it is if `name` is NULL or empty. */
static bool find_rule(const TaskInstance *instance, const char *section, const Node *name, const Node **rule,
                      GError **error) {
    if (name == NULL || name->text[0] == '\0')
        return true;
    const Node *rules = task_child(instance->task->root, section);
    *rule = rules == NULL ? NULL : node_child(rules, name->text);
    if (*rule == NULL)
        return fail_dangling(instance->task, section, name, error);
    g_hash_table_add(instance->used, (void *)*rule);
    return true;
}

/* The rules of `section` that the instance lists under `key`. */
static GPtrArray *find_rules(const TaskInstance *instance, const char *key, const char *section,
                             GError **error) {
    const Node *names = task_child(instance->node, key);
    g_autoptr(GPtrArray) rules = g_ptr_array_new();
    for (guint i = 0; i < task_count(names); i++) {
        const Node *rule = NULL;
        if (!find_rule(instance, section, task_item(names, i), &rule, error))
            return NULL;
        if (rule != NULL && !g_ptr_array_find(rules, rule, NULL))
            g_ptr_array_add(rules, (void *)rule);
    }
    return g_steal_pointer(&rules);
}

/* The settings of "syncer", for one: those that the instance names, or else its own. They may be NULL. */
static bool find_unit(const TaskInstance *instance, const char *unit, const Node **settings, GError **error) {
    g_autofree char *section = g_strconcat(unit, "s", NULL);
    g_autofree char *key = g_strconcat(unit, "-config-name", NULL);
    *settings = task_child(instance->node, unit);
    return find_rule(instance, section, task_child(instance->node, key), settings, error);
}

static bool add_table_rules(const TaskInstance *instance, json_t *filter, GError **error) {
    const Node *name = task_child(instance->node, "block-allow-list");
    bool has_old_section = task_count(task_child(instance->task->root, "block-allow-list")) == 0 &&
                           task_child(instance->task->root, "black-white-list") != NULL;
    if (name == NULL || name->text[0] == '\0')
        name = task_child(instance->node, "black-white-list");
    const Node *list = NULL;
    if (!find_rule(instance, has_old_section ? "black-white-list" : "block-allow-list", name, &list, error))
        return false;
    json_object_set_new(filter, "rules", task_list_rules(list));
    return true;
}

static bool add_event_filters(const TaskInstance *instance, json_t *filter, GError **error) {
    g_autoptr(GPtrArray) filters = find_rules(instance, "filter-rules", "filters", error);
    g_autoptr(GPtrArray) expressions =
        filters == NULL ? NULL : find_rules(instance, "expression-filters", "expression-filter", error);
    if (expressions == NULL)
        return false;
    const Node *of_source = task_child(instance->source->root, "filters");
    json_t *entries = json_array();
    for (guint i = 0; i < filters->len; i++)
        json_array_append_new(entries, task_filter(instance->task, filters->pdata[i]));
    for (guint i = 0; i < task_count(of_source); i++)
        json_array_append_new(entries, task_filter(instance->source, task_item(of_source, i)));
    for (guint i = 0; i < expressions->len; i++)
        json_array_append_new(entries, task_expression_filter(expressions->pdata[i]));
    json_object_set_new(filter, "event-filters", entries);
    return true;
}

/* In DM a route for tables wins over one for their database, and here the first does. */
static bool add_routes(const TaskInstance *instance, json_t *sink, GError **error) {
    g_autoptr(GPtrArray) routes = find_rules(instance, "route-rules", "routes", error);
    if (routes == NULL)
        return false;
    json_t *entries = json_array();
    size_t table_route_count = 0;
    for (guint i = 0; i < routes->len; i++) {
        bool is_for_tables = task_text(routes->pdata[i], "table-pattern")[0] != '\0';
        json_array_insert_new(entries, is_for_tables ? table_route_count++ : i, task_route(routes->pdata[i]));
    }
    json_object_set_new(sink, "dispatchers", entries);
    return true;
}

static bool add_syncer(const TaskInstance *instance, json_t *sink, GError **error) {
    const Node *syncer = NULL;
    if (!find_unit(instance, "syncer", &syncer, error))
        return false;
    uint64_t workers = task_number(instance->node, "syncer-thread", task_number(syncer, "worker-count", 0));
    json_object_set_new(sink, "mysql-config", json_pack("{s:I}", "worker-count", (json_int_t)workers));
    if (task_bool(syncer, "safe-mode", false))
        json_object_set_new(sink, "safe-mode", json_true());
    return true;
}

/* A warning is not enough for what picks the rows of the dump: the target would get rows that it leaves out.
 */
static bool check_dump_option(const TaskInstance *instance, const Node *option, const char *harmful,
                              GError **error) {
    if (option == NULL)
        return true;
    if (instance->copies && g_regex_match_simple(harmful, option->text, 0, 0))
        return tree_fail(&instance->task->source, option->line, error,
                         "the dump's %s picks rows, which ringfeed's copy cannot do\n"
                         "hint: Take it out; or load the rows yourself, and use `task-mode: incremental`.",
                         option->key);
    task_file_warn(instance->task, option, "the dump's %s has no effect in ringfeed", option->key);
    return true;
}

static bool check_idle_units(const TaskInstance *instance, GError **error) {
    const Node *dump = NULL;
    const Node *unused = NULL;
    return find_unit(instance, "mydumper", &dump, error) && find_unit(instance, "loader", &unused, error) &&
           find_unit(instance, "validator", &unused, error) &&
           check_dump_option(instance, task_child(dump, "where"), "\\S", error) &&
           check_dump_option(instance, task_child(dump, "extra-args"), "--where\\b", error);
}

Pb__Config *task_instance_config(const TaskInstance *instance, GError **error) {
    json_auto_t *json = common_part(instance->task->root);
    json_t *filter = json_object();
    json_t *sink = json_object();
    json_object_set_new(json, "filter", filter);
    json_object_set_new(json, "sink", sink);
    if (task_bool(instance->source->root, "case-sensitive", false))
        json_object_set_new(json, "case-sensitive", json_true());
    if (!add_table_rules(instance, filter, error) || !add_event_filters(instance, filter, error) ||
        !add_routes(instance, sink, error) || !add_syncer(instance, sink, error) ||
        !check_idle_units(instance, error))
        return NULL;
    g_autoptr(GError) cause = NULL;
    g_autoptr(Pb__Config) config = config_from_json(json, NULL, &cause);
    g_autoptr(TableRules) rules = config == NULL ? NULL : table_rules_new(config, &cause);
    if (rules != NULL)
        return g_steal_pointer(&config);
    tree_fail(&instance->task->source, instance->node->line, error, "%s", cause->message);
    return NULL;
}
