#include "appliance/config/schema.h"

char *config_key_json_name(const ConfigKey *key) {
    return key->json_name != NULL ? g_strdup(key->json_name) : g_strdelimit(g_strdup(key->name), "-", '_');
}

static void add_keys(GPtrArray *all, const ConfigKey *keys) {
    for (const ConfigKey *key = keys; key->name != NULL; key++) {
        if (key->type == KEY_GROUP)
            add_keys(all, key->keys);
        else
            g_ptr_array_add(all, (void *)key);
    }
}

GPtrArray *config_keys_of(const ConfigKey *section) {
    GPtrArray *all = g_ptr_array_new();
    add_keys(all, section);
    return all;
}

static const ConfigKey *find_by_path(const ConfigKey *section, char *const *path) {
    g_autoptr(GPtrArray) keys = config_keys_of(section);
    for (guint i = 0; path[0] != NULL && i < keys->len; i++) {
        const ConfigKey *key = keys->pdata[i];
        if (g_str_equal(key->name, path[0]))
            return key->type == KEY_SECTION ? find_by_path(key->keys, path + 1) : key;
    }
    return NULL;
}

const ConfigKey *config_key_of_option(const Pb__SinkOption *option) {
    g_auto(GStrv) path = g_strsplit(option->name, ".", -1);
    return find_by_path(config_schema, path);
}

static char *find_path(const ConfigKey *section, const ConfigKey *wanted) {
    g_autoptr(GPtrArray) keys = config_keys_of(section);
    for (guint i = 0; i < keys->len; i++) {
        const ConfigKey *key = keys->pdata[i];
        if (key == wanted)
            return g_strdup(key->name);
        g_autofree char *rest = key->type == KEY_SECTION ? find_path(key->keys, wanted) : NULL;
        if (rest != NULL)
            return g_strconcat(key->name, ".", rest, NULL);
    }
    return NULL;
}

char *config_key_option_name(const ConfigKey *key) {
    return find_path(config_schema, key);
}

static const ProtobufCFieldDescriptor *field_of(const ConfigKey *key, const ProtobufCMessage *message) {
    return protobuf_c_message_descriptor_get_field_by_name(message->descriptor, key->field);
}

void *config_key_value(const ConfigKey *key, const ProtobufCMessage *message) {
    return (char *)message + field_of(key, message)->offset;
}

size_t *config_key_count(const ConfigKey *key, const ProtobufCMessage *message) {
    return (void *)((char *)message + field_of(key, message)->quantifier_offset);
}

const ProtobufCMessageDescriptor *config_key_item_type(const ConfigKey *key,
                                                       const ProtobufCMessage *message) {
    return field_of(key, message)->descriptor;
}
