#include "appliance/config/from_tree.h"

#include "appliance/config/values.h"
#include "appliance/rules/spelling.h"

typedef struct {
    const TreeSource *source;
    bool is_json;
    Pb__Config *config;
    GPtrArray *warnings;
} Reader;

/* One value, and where it goes. */
typedef struct {
    const Node *node;
    const ConfigKey *key;
    const char *path; /* "filter.rules" */
    ProtobufCMessage *message;
} Place;

static bool read_section(Reader *reader, const Place *place, const ConfigKey *keys, GError **error);

/* The memory comes from malloc, as message_free expects. */
static ProtobufCMessage *new_message(const ProtobufCMessageDescriptor *type) {
    ProtobufCMessage *message = g_malloc(type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

static char *spell(const Reader *reader, const ConfigKey *key) {
    return reader->is_json ? config_key_json_name(key) : g_strdup(key->name);
}

static char *join_path(const char *path, const char *name) {
    return g_strconcat(path, path[0] == '\0' ? "" : ".", name, NULL);
}

static bool fail_at(const Reader *reader, const Place *place, GError *cause, GError **error) {
    error_add_hint(&cause, "Mend the value, or leave the key out.");
    tree_fail(reader->source, place->node->line, error, "%s%s%s", place->path,
              place->path[0] == '\0' ? "" : ": ", cause->message);
    g_error_free(cause);
    return false;
}

static bool fail_kind(const Reader *reader, const Place *place, const char *wanted, const char *hint,
                      GError **error) {
    GError *cause = NULL;
    value_fail_kind(place->node, wanted, hint, &cause);
    return fail_at(reader, place, cause, error);
}

static void warn_idle(const Reader *reader, const Place *place) {
    if (reader->warnings == NULL)
        return;
    const char *why = place->key->why_idle;
    g_autoptr(GError) warning = NULL;
    tree_fail(reader->source, place->node->line, &warning, "%s has no effect in ringfeed%s%s", place->path,
              why == NULL ? "" : ": ", why == NULL ? "" : why);
    g_ptr_array_add(reader->warnings, g_strdup(warning->message));
}

static void add_sink_option(Pb__Config *config, const ConfigKey *key, char *value) {
    Pb__SinkOption *option = (Pb__SinkOption *)new_message(&pb__sink_option__descriptor);
    option->name = config_key_option_name(key);
    option->value = value;
    config->sink_options = g_renew(Pb__SinkOption *, config->sink_options, config->n_sink_options + 1);
    config->sink_options[config->n_sink_options++] = option;
}

static bool read_bool(Reader *reader, const Place *place, GError **cause) {
    bool value = false;
    if (!value_read_bool(place->node, &value, cause))
        return false;
    if (place->key->field != NULL)
        *(protobuf_c_boolean *)config_key_value(place->key, place->message) = value;
    if (place->key->sinks != 0)
        add_sink_option(reader->config, place->key, g_strdup(value ? "true" : "false"));
    return true;
}

static bool read_number(Reader *reader, const Place *place, GError **cause) {
    uint64_t value = 0;
    if (!value_read_number(place->key, place->node, &value, cause))
        return false;
    if (place->key->field != NULL)
        *(uint64_t *)config_key_value(place->key, place->message) = value;
    if (place->key->sinks != 0 && (value != 0 || place->key->keeps_empty))
        add_sink_option(reader->config, place->key, g_strdup_printf("%" G_GUINT64_FORMAT, value));
    return true;
}

static bool read_fraction(Reader *reader, const Place *place, GError **cause) {
    if (!value_check_fraction(place->node, cause))
        return false;
    double value = g_ascii_strtod(place->node->text, NULL);
    if (place->key->sinks != 0)
        add_sink_option(reader->config, place->key, g_strdup_printf("%.15g", value));
    return true;
}

static bool read_text(Reader *reader, const Place *place, GError **cause) {
    const ConfigKey *key = place->key;
    const char *text = place->node->text;
    if (!value_check_text(key, place->node, cause))
        return false;
    if (text[0] == '\0' && !key->keeps_empty)
        return true;
    g_autofree char *value = key->choices == NULL ? g_strdup(text) : g_ascii_strdown(text, -1);
    if (key->sinks != 0)
        add_sink_option(reader->config, key, g_strdup(value));
    if (key->field == NULL)
        return true;
    char **field = config_key_value(key, place->message);
    if (*field != protobuf_c_empty_string)
        return fail(cause, "it is also given under its other name\nhint: Keep one.");
    *field = g_steal_pointer(&value);
    return true;
}

static bool read_scalar(Reader *reader, const Place *place, GError **error) {
    KeyType type = place->key->type;
    GError *cause = NULL;
    bool is_read = type == KEY_BOOL       ? read_bool(reader, place, &cause)
                   : type == KEY_TEXT     ? read_text(reader, place, &cause)
                   : type == KEY_FRACTION ? read_fraction(reader, place, &cause)
                                          : read_number(reader, place, &cause);
    return is_read || fail_at(reader, place, cause, error);
}

typedef union {
    char *text;
    uint64_t number;
    ProtobufCMessage *message;
} Item;
_Static_assert(sizeof(char *) == sizeof(uint64_t),
               "an array of Item stands for an array of any of its members");

/* Leaves in *item what the message must free, even when it fails. */
static bool read_item(Reader *reader, Place place, Item *item, GError **error) {
    const ConfigKey *key = place.key;
    if (key->type == KEY_SECTIONS) {
        item->message = place.message = new_message(config_key_item_type(key, place.message));
        return read_section(reader, &place, key->keys, error);
    }
    GError *cause = NULL;
    if (key->type == KEY_NUMBERS)
        return value_read_number(key, place.node, &item->number, &cause) ||
               fail_at(reader, &place, cause, error);
    if (key->field != NULL)
        item->text = g_strdup(place.node->text);
    return value_check_text(key, place.node, &cause) || fail_at(reader, &place, cause, error);
}

/* A list becomes one option, with spaces between its items. */
static void add_list_option(Reader *reader, const Place *place) {
    const GPtrArray *nodes = place->node->children;
    GString *words = g_string_new(NULL);
    for (guint i = 0; i < nodes->len; i++)
        g_string_append_printf(words, i == 0 ? "%s" : " %s", ((const Node *)nodes->pdata[i])->text);
    add_sink_option(reader->config, place->key, g_string_free(words, false));
}

static bool read_list(Reader *reader, const Place *place, GError **error) {
    const ConfigKey *key = place->key;
    if (place->node->kind != NODE_LIST)
        return fail_kind(reader, place, "a list",
                         key->type != KEY_SECTIONS
                             ? "Put the values in brackets, even if there is only one."
                             : "Start each entry with [[double brackets]] in TOML, or with \"- \" in YAML.",
                         error);
    const GPtrArray *nodes = place->node->children;
    Item *items = key->field == NULL ? NULL : g_new0(Item, nodes->len);
    if (items != NULL)
        *(Item **)config_key_value(key, place->message) = items;
    for (guint i = 0; i < nodes->len; i++) {
        g_autofree char *path =
            reader->is_json ? g_strdup_printf("%s[%u]", place->path, i) : g_strdup(place->path);
        Item unused = {0};
        if (items != NULL)
            *config_key_count(key, place->message) = i + 1;
        Place inner = {nodes->pdata[i], key, path, place->message};
        if (!read_item(reader, inner, items == NULL ? &unused : &items[i], error))
            return false;
    }
    if (key->sinks != 0 && nodes->len > 0)
        add_list_option(reader, place);
    return true;
}

static bool read_inner_section(Reader *reader, Place place, GError **error) {
    if (place.key->field != NULL) {
        ProtobufCMessage **field = config_key_value(place.key, place.message);
        *field = new_message(config_key_item_type(place.key, place.message));
        place.message = *field;
    }
    return read_section(reader, &place, place.key->keys, error);
}

static bool read_value(Reader *reader, const Place *place, GError **error) {
    const ConfigKey *key = place->key;
    if (place->node->kind == NODE_NULL)
        return true;
    if (key->type == KEY_SECTION)
        return read_inner_section(reader, *place, error);
    if (key->field == NULL && key->sinks == 0)
        warn_idle(reader, place);
    bool is_list = key->type == KEY_TEXTS || key->type == KEY_NUMBERS || key->type == KEY_SECTIONS;
    return is_list ? read_list(reader, place, error) : read_scalar(reader, place, error);
}

/* JSON also takes the file's spelling, since TiCDC's own JSON mixes the two. */
static const ConfigKey *find_key(const Reader *reader, const ConfigKey *section, const char *name) {
    g_autoptr(GPtrArray) keys = config_keys_of(section);
    for (guint i = 0; i < keys->len; i++) {
        const ConfigKey *key = keys->pdata[i];
        g_autofree char *spelled = spell(reader, key);
        g_autofree char *underscored = g_strdelimit(g_strdup(key->name), "-", '_');
        if (g_str_equal(name, spelled) || g_str_equal(name, key->name) ||
            (reader->is_json && g_str_equal(name, underscored)))
            return key;
    }
    return NULL;
}

/* The path of the first section that has such a key, or NULL. */
static char *find_home(const Reader *reader, const ConfigKey *section, const char *path, const char *name) {
    if (find_key(reader, section, name) != NULL)
        return g_strdup(path);
    g_autoptr(GPtrArray) keys = config_keys_of(section);
    for (guint i = 0; i < keys->len; i++) {
        const ConfigKey *key = keys->pdata[i];
        g_autofree char *spelled = spell(reader, key);
        g_autofree char *inner = join_path(path, spelled);
        char *home = key->keys == NULL ? NULL : find_home(reader, key->keys, inner, name);
        if (home != NULL)
            return home;
    }
    return NULL;
}

/* These cannot pass with a warning: the changefeed would take tables that they leave out. */
static bool is_old_table_list(const char *name) {
    static const char *const lists[] = {"do-dbs", "do-tables", "ignore-dbs", "ignore-tables", NULL};
    g_autofree char *dashed = g_strdelimit(g_strdup(name), "_", '-');
    return g_strv_contains(lists, dashed);
}

static char *hint_for_unknown(const Reader *reader, const ConfigKey *section, const char *name) {
    if (is_old_table_list(name))
        return g_strdup("Write it as filter.rules, such as [\"shop.*\", \"!shop.tmp\"].");
    g_autofree char *home = find_home(reader, config_schema, "", name);
    if (home != NULL)
        return home[0] == '\0' ? g_strdup("It belongs at the top, outside every section.")
                               : g_strdup_printf("It belongs in %s.", home);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) keys = config_keys_of(section);
    for (guint i = 0; i < keys->len; i++)
        g_ptr_array_add(names, spell(reader, keys->pdata[i]));
    g_ptr_array_add(names, NULL);
    return g_strdup_printf("Did you mean \"%s\"?", spelling_nearest(name, (const char *const *)names->pdata));
}

static bool fail_unknown(const Reader *reader, const char *path, const ConfigKey *keys, const Node *node,
                         GError **error) {
    g_autofree char *quoted = spelling_quote(node->key);
    g_autofree char *hint = hint_for_unknown(reader, keys, node->key);
    return tree_fail(reader->source, node->line, error, "unknown key %s%s%s\nhint: %s", quoted,
                     path[0] == '\0' ? "" : " in ", path, hint);
}

static bool check_required(const Reader *reader, const Place *place, const ConfigKey *keys, GError **error) {
    for (const ConfigKey *key = keys; key->name != NULL; key++) {
        if (key->is_required && *config_key_count(key, place->message) == 0)
            return tree_fail(reader->source, place->node->line, error,
                             "%s has no \"%s\"\nhint: Give it a list of at least one rule.", place->path,
                             key->name);
    }
    return true;
}

static bool read_section(Reader *reader, const Place *place, const ConfigKey *keys, GError **error) {
    if (place->node->kind != NODE_TABLE)
        return fail_kind(reader, place, "a section", "Give keys and their values.", error);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < place->node->children->len; i++) {
        const Node *child = place->node->children->pdata[i];
        const ConfigKey *key = find_key(reader, keys, child->key);
        if (key == NULL)
            return fail_unknown(reader, place->path, keys, child, error);
        g_autofree char *path = join_path(place->path, child->key);
        if (!g_hash_table_add(seen, (void *)key))
            return tree_fail(reader->source, child->line, error, "%s is given twice\nhint: Keep one.", path);
        if (!read_value(reader, &(Place){child, key, path, place->message}, error))
            return false;
    }
    return check_required(reader, place, keys, error);
}

static bool is_idle_route(const Pb__Route *route) {
    return route->target_schema[0] == '\0' && route->target_table[0] == '\0' && route->topic[0] == '\0' &&
           route->partition[0] == '\0' && route->index[0] == '\0' && route->n_columns == 0 &&
           route->n_extract_columns == 0;
}

static void drop_idle_routes(Pb__Config *config) {
    size_t kept = 0;
    for (size_t i = 0; i < config->n_routes; i++) {
        Pb__Route *route = config->routes[i];
        if (is_idle_route(route))
            message_free(route);
        else
            config->routes[kept++] = route;
    }
    config->n_routes = kept;
}

static int compare_options(const void *a, const void *b) {
    return strcmp((*(Pb__SinkOption *const *)a)->name, (*(Pb__SinkOption *const *)b)->name);
}

/* Configurations that mean the same should be the same message. */
static void normalise(Pb__Config *config) {
    drop_idle_routes(config);
    if (config->consistent != NULL && pb__consistent__get_packed_size(config->consistent) == 0)
        g_clear_pointer(&config->consistent, message_free);
    if (config->n_rules == 1 && g_str_equal(config->rules[0], "*.*"))
        g_free(config->rules[--config->n_rules]);
    if (config->n_sink_options > 0)
        qsort(config->sink_options, config->n_sink_options, sizeof *config->sink_options, compare_options);
}

Pb__Config *config_from_tree(const TreeSource *source, const Node *root, bool is_json, GPtrArray *warnings,
                             GError **error) {
    g_autoptr(Pb__Config) config = (Pb__Config *)new_message(&pb__config__descriptor);
    Reader reader = {source, is_json, config, warnings};
    Place top = {root, NULL, "", &config->base};
    if (root->kind != NODE_NULL && !read_section(&reader, &top, config_schema, error))
        return NULL;
    normalise(config);
    return g_steal_pointer(&config);
}
