#include "appliance/config/schema.h"

char *config_key_json_name(const ConfigKey *key) {
    return key->json_name != NULL ? g_strdup(key->json_name) : g_strdelimit(g_strdup(key->name), "-", '_');
}

const ConfigKey *config_key_of_option(const ConfigKey *keys, const char *name) {
    for (const ConfigKey *key = keys; key->name != NULL; key++) {
        if (key->sinks != 0 && g_str_equal(key->name, name))
            return key;
        const ConfigKey *inner = key->type == KEY_SECTION ? config_key_of_option(key->keys, name) : NULL;
        if (inner != NULL)
            return inner;
    }
    return NULL;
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
