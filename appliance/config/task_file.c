#include "appliance/config/task_file.h"

#include "appliance/config/config_file.h"
#include "appliance/config/values.h"
#include "appliance/rules/spelling.h"

const Node *task_child(const Node *section, const char *key) {
    const Node *child = section == NULL ? NULL : node_child(section, key);
    return child == NULL || child->kind == NODE_NULL ? NULL : child;
}

const char *task_text(const Node *section, const char *key) {
    const Node *child = task_child(section, key);
    return child == NULL ? "" : child->text;
}

bool task_bool(const Node *section, const char *key, bool usual) {
    const Node *child = task_child(section, key);
    bool value = false;
    return child != NULL && value_read_bool(child, &value, NULL) ? value : usual;
}

uint64_t task_number(const Node *section, const char *key, uint64_t usual) {
    const Node *child = task_child(section, key);
    uint64_t value = 0;
    bool is_given = child != NULL && value_read_number(&(ConfigKey){.type = KEY_NUMBER}, child, &value, NULL);
    return is_given && value != 0 ? value : usual;
}

guint task_count(const Node *list) {
    return list == NULL ? 0 : list->children->len;
}

const Node *task_item(const Node *list, guint index) {
    return list->children->pdata[index];
}

void task_file_warn(const TaskFile *file, const Node *node, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GError) warning = NULL;
    tree_fail(&file->source, node->line, &warning, "%s", message);
    if (file->warnings != NULL &&
        !g_ptr_array_find_with_equal_func(file->warnings, warning->message, g_str_equal, NULL))
        g_ptr_array_add(file->warnings, g_strdup(warning->message));
}

/* One value, and what it should be. */
typedef struct {
    const TaskFile *file;
    const Node *node;
    const TaskKey *key;
    const char *path; /* "routes.orders.target-table" */
} Place;

static bool check_value(const Place *place, GError **error);

static bool fail_at(const Place *place, GError *cause, GError **error) {
    error_add_hint(&cause, "Mend the value, or leave the key out.");
    tree_fail(&place->file->source, place->node->line, error, "%s%s%s", place->path,
              place->path[0] == '\0' ? "" : ": ", cause->message);
    g_error_free(cause);
    return false;
}

static bool check_kind(const Place *place, NodeKind kind, GError **error) {
    if (place->node->kind == kind)
        return true;
    GError *cause = NULL;
    if (kind == NODE_LIST)
        value_fail_kind(place->node, "a list", "Put the values in brackets, or start each with \"- \".",
                        &cause);
    else
        value_fail_kind(place->node, "a section", "Give keys and their values, indented below it.", &cause);
    return fail_at(place, cause, error);
}

static bool check_scalar(const Place *place, GError **error) {
    const TaskKey *key = place->key;
    ConfigKey as_config = {.type = key->type == TASK_NUMBER  ? KEY_NUMBER
                                   : key->type == TASK_TEXTS ? KEY_TEXTS
                                                             : KEY_TEXT,
                           .most = key->most,
                           .choices = key->choices,
                           .check = key->check};
    GError *cause = NULL;
    bool is_valid = key->type == TASK_BOOL ? value_read_bool(place->node, &(bool){false}, &cause)
                    : key->type == TASK_NUMBER
                        ? value_read_number(&as_config, place->node, &(uint64_t){0}, &cause)
                        : value_check_text(&as_config, place->node, &cause);
    return is_valid || fail_at(place, cause, error);
}

static const TaskKey *find_key(const TaskKey *keys, const char *name) {
    for (const TaskKey *key = keys; key->name != NULL; key++) {
        if (g_str_equal(key->name, name))
            return key;
    }
    return NULL;
}

static char *hint_for_unknown(const TaskKey *keys, const char *name) {
    if (keys == task_keys && find_key(source_keys, name) != NULL)
        return g_strdup("It belongs in a source's file, which goes after --source-config.");
    if (keys == source_keys && find_key(task_keys, name) != NULL)
        return g_strdup("It belongs in the task's file, which goes after --task.");
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const TaskKey *key = keys; key->name != NULL; key++)
        g_ptr_array_add(names, (char *)key->name);
    g_ptr_array_add(names, NULL);
    return g_strdup_printf("Did you mean \"%s\"?", spelling_nearest(name, (const char *const *)names->pdata));
}

static bool fail_unknown(const Place *section, const Node *node, GError **error) {
    g_autofree char *quoted = spelling_quote(node->key);
    g_autofree char *hint = hint_for_unknown(section->key->keys, node->key);
    return tree_fail(&section->file->source, node->line, error, "unknown key %s%s%s\nhint: %s", quoted,
                     section->path[0] == '\0' ? "" : " in ", section->path, hint);
}

static bool is_empty(const Node *node) {
    return node == NULL || node->kind == NODE_NULL || (node->text[0] == '\0' && node->children->len == 0);
}

static bool check_required(const Place *place, GError **error) {
    for (const TaskKey *key = place->key->keys; key->name != NULL; key++) {
        if (key->is_required && is_empty(node_child(place->node, key->name)))
            return tree_fail(&place->file->source, place->node->line, error,
                             "%s has no \"%s\"\nhint: Add it.",
                             place->path[0] == '\0' ? "the file" : place->path, key->name);
    }
    return true;
}

/* A name of the user's choice may hold anything. */
static char *path_to(const Place *parent, const char *name) {
    bool is_plain = g_regex_match_simple("\\A[\\w.-]{1,64}\\z", name, G_REGEX_RAW, 0);
    g_autofree char *shown = is_plain ? g_strdup(name) : spelling_quote(name);
    return g_strconcat(parent->path, parent->path[0] == '\0' ? "" : ".", shown, NULL);
}

/* With `each`, its keys are names of the user's choice, and each value is one of those. */
static bool check_members(const Place *place, const TaskKey *each, GError **error) {
    if (!check_kind(place, NODE_TABLE, error))
        return false;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < task_count(place->node); i++) {
        const Node *child = task_item(place->node, i);
        const TaskKey *key = each != NULL ? each : find_key(place->key->keys, child->key);
        if (key == NULL)
            return fail_unknown(place, child, error);
        g_autofree char *path = path_to(place, child->key);
        if (!g_hash_table_add(seen, child->key))
            return tree_fail(&place->file->source, child->line, error, "%s is given twice\nhint: Keep one.",
                             path);
        Place inner = {place->file, child, key, path};
        bool is_blank_section = each != NULL && child->kind == NODE_NULL;
        if (is_blank_section ? !check_required(&inner, error) : !check_value(&inner, error))
            return false;
    }
    return each != NULL || check_required(place, error);
}

static bool check_items(const Place *place, GError **error) {
    if (!check_kind(place, NODE_LIST, error))
        return false;
    for (guint i = 0; i < task_count(place->node); i++) {
        Place item = {place->file, task_item(place->node, i), place->key, place->path};
        if (place->key->type == TASK_TEXTS ? !check_scalar(&item, error) : !check_members(&item, NULL, error))
            return false;
    }
    return true;
}

static bool pass_over(const Place *place, GError **error) {
    const TaskKey *key = place->key;
    if (key->refusal != NULL && !is_empty(place->node))
        return tree_fail(&place->file->source, place->node->line, error, "%s %s", place->path, key->refusal);
    task_file_warn(place->file, place->node, "%s has no effect in ringfeed%s%s", place->path,
                   key->why_idle == NULL ? "" : ": ", key->why_idle == NULL ? "" : key->why_idle);
    return true;
}

static bool check_value(const Place *place, GError **error) {
    if (place->node->kind == NODE_NULL)
        return true;
    switch (place->key->type) {
    case TASK_ANY:
        return pass_over(place, error);
    case TASK_TEXTS:
    case TASK_SECTIONS:
        return check_items(place, error);
    case TASK_SECTION:
        return check_members(place, NULL, error);
    case TASK_NAMED:
        return check_members(place, &(TaskKey){.type = TASK_SECTION, .keys = place->key->keys}, error);
    default:
        return check_scalar(place, error);
    }
}

TaskFile *task_file_read(const char *path, const TaskKey *keys, GPtrArray *warnings, GError **error) {
    g_autoptr(TaskFile) file = g_new(TaskFile, 1);
    *file = (TaskFile){.source.name = path, .warnings = warnings};
    file->root = config_file_read_yaml(&file->source, error);
    Place top = {file, file->root, &(TaskKey){.type = TASK_SECTION, .keys = keys}, ""};
    return file->root != NULL && check_members(&top, NULL, error) ? g_steal_pointer(&file) : NULL;
}

void task_file_free(TaskFile *file) {
    node_free(file->root);
    g_free(file);
}
