/* The API's form of a configuration, in both directions. */
#include "appliance/config/from_tree.h"
#include "appliance/config/schema.h"
#include "appliance/config/secrets.h"

enum {
    NS_PER_MS = 1000000
};

Pb__Config *config_from_json(const json_t *replica_config, GPtrArray *warnings, GError **error) {
    TreeSource source = {.name = "replica_config"};
    g_autoptr(Node) root = tree_from_json(&source, replica_config, error);
    return root == NULL ? NULL : config_from_tree(&source, root, true, warnings, error);
}

static json_t *write_section(const Pb__Config *config, const ConfigKey *keys,
                             const ProtobufCMessage *message);

static json_t *write_list(const Pb__Config *config, const ConfigKey *key, const ProtobufCMessage *message) {
    json_t *list = json_array();
    const void *items = *(void **)config_key_value(key, message);
    for (size_t i = 0; i < *config_key_count(key, message); i++) {
        if (key->type == KEY_TEXTS)
            json_array_append_new(list, json_string(((char *const *)items)[i]));
        else if (key->type == KEY_NUMBERS)
            json_array_append_new(list, json_integer((json_int_t)((const uint64_t *)items)[i]));
        else
            json_array_append_new(list,
                                  write_section(config, key->keys, ((ProtobufCMessage *const *)items)[i]));
    }
    return list;
}

/* NULL for a value that is not set. */
static json_t *write_field(const Pb__Config *config, const ConfigKey *key, const ProtobufCMessage *message) {
    const void *value = config_key_value(key, message);
    switch (key->type) {
    case KEY_BOOL:
        return json_boolean(*(const protobuf_c_boolean *)value);
    case KEY_TEXT:
        return json_string(*(char *const *)value);
    case KEY_NUMBER:
    case KEY_SIZE:
    case KEY_DURATION: {
        uint64_t number = *(const uint64_t *)value * (key->type == KEY_DURATION ? NS_PER_MS : 1);
        return number == 0 ? NULL : json_integer((json_int_t)number);
    }
    default:
        return write_list(config, key, message);
    }
}

static json_t *write_words(const char *text) {
    json_t *list = json_array();
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    for (char **word = words; *word != NULL; word++)
        json_array_append_new(list, json_string(*word));
    return list;
}

static json_t *write_option_value(const ConfigKey *key, const char *value) {
    switch (key->type) {
    case KEY_TEXT:
        return json_string(value);
    case KEY_TEXTS:
        return write_words(value);
    case KEY_DURATION:
        return json_integer(g_ascii_strtoll(value, NULL, 10) * NS_PER_MS);
    default:
        return json_loads(value, JSON_DECODE_ANY, NULL);
    }
}

static json_t *write_sink_option(const Pb__Config *config, const ConfigKey *key) {
    for (size_t i = 0; i < config->n_sink_options; i++) {
        if (config_key_of_option(config->sink_options[i]) == key)
            return write_option_value(key, config->sink_options[i]->value);
    }
    return NULL;
}

static json_t *write_key(const Pb__Config *config, const ConfigKey *key, const ProtobufCMessage *message) {
    if (key->type == KEY_SECTION) {
        if (key->field != NULL)
            message = *(ProtobufCMessage **)config_key_value(key, message);
        return message == NULL ? NULL : write_section(config, key->keys, message);
    }
    if (key->field != NULL)
        return key->is_alias ? NULL : write_field(config, key, message);
    return key->sinks != 0 ? write_sink_option(config, key) : NULL;
}

/* NULL if none of its keys is set. */
static json_t *write_section(const Pb__Config *config, const ConfigKey *keys,
                             const ProtobufCMessage *message) {
    json_t *section = NULL;
    g_autoptr(GPtrArray) all = config_keys_of(keys);
    for (guint i = 0; i < all->len; i++) {
        json_t *value = write_key(config, all->pdata[i], message);
        if (value == NULL)
            continue;
        g_autofree char *name = config_key_json_name(all->pdata[i]);
        section = section == NULL ? json_object() : section;
        json_object_set_new(section, name, value);
    }
    return section;
}

json_t *config_to_json_with_secrets(const Pb__Config *config) {
    Pb__Config shown = PB__CONFIG__INIT;
    if (config != NULL)
        shown = *config;
    char *everything[] = {"*.*"};
    if (shown.n_rules == 0) {
        shown.rules = everything;
        shown.n_rules = 1;
    }
    return write_section(&shown, config_schema, &shown.base);
}

json_t *config_to_json(const Pb__Config *config) {
    g_autoptr(Pb__Config) masked = config_masked(config);
    return config_to_json_with_secrets(masked);
}
