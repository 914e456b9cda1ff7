#include "appliance/config/secrets.h"

#include "appliance/changefeed/uri_mask.h"
#include "appliance/config/schema.h"

typedef struct {
    const ConfigKey *key;
    char **text;
} Secret;

static void add_secret_fields(GArray *secrets, const ConfigKey *section, const ProtobufCMessage *message) {
    g_autoptr(GPtrArray) keys = config_keys_of(section);
    for (guint i = 0; message != NULL && i < keys->len; i++) {
        const ConfigKey *key = keys->pdata[i];
        void *field = key->field == NULL ? NULL : config_key_value(key, message);
        if (key->type == KEY_SECTION)
            add_secret_fields(secrets, key->keys, field == NULL ? message : *(ProtobufCMessage **)field);
        else if (key->secrecy != SECRET_NONE && field != NULL && (*(char **)field)[0] != '\0')
            g_array_append_val(secrets, ((Secret){key, field}));
    }
}

static GArray *secrets_of(const Pb__Config *config) {
    GArray *secrets = g_array_new(false, false, sizeof(Secret));
    if (config == NULL)
        return secrets;
    add_secret_fields(secrets, config_schema, &config->base);
    for (size_t i = 0; i < config->n_sink_options; i++) {
        Secret secret = {config_key_of_option(config->sink_options[i]), &config->sink_options[i]->value};
        if (secret.key != NULL && secret.key->secrecy != SECRET_NONE)
            g_array_append_val(secrets, secret);
    }
    return secrets;
}

static void replace_text(const Secret *secret, char *text) {
    g_free(*secret->text);
    *secret->text = text;
}

Pb__Config *config_masked(const Pb__Config *config) {
    Pb__Config *copy = message_copy(config);
    g_autoptr(GArray) secrets = secrets_of(copy);
    for (guint i = 0; i < secrets->len; i++) {
        const Secret *secret = &g_array_index(secrets, Secret, i);
        bool is_uri = secret->key->secrecy == SECRET_IN_URI;
        replace_text(secret, is_uri ? uri_mask(*secret->text) : g_strdup(SECRET_MASK));
    }
    return copy;
}

static void mask_config(Pb__Config **config) {
    g_autoptr(Pb__Config) plain = *config;
    *config = config_masked(plain);
}

void config_mask_all(Pb__Changefeed *definition) {
    mask_config(&definition->config);
    for (size_t i = 0; i < definition->n_sources; i++)
        mask_config(&definition->sources[i]->config);
}

static const char *earlier_text(const GArray *earlier, const ConfigKey *key) {
    for (guint i = 0; i < earlier->len; i++) {
        if (g_array_index(earlier, Secret, i).key == key)
            return *g_array_index(earlier, Secret, i).text;
    }
    return "";
}

static char *unmask(const Secret *secret, const char *earlier, GError **error) {
    g_autofree char *name = config_key_option_name(secret->key);
    if (secret->key->secrecy == SECRET_IN_URI)
        return uri_unmask(name, *secret->text, earlier, error);
    if (!g_str_equal(*secret->text, SECRET_MASK))
        return g_strdup(*secret->text);
    if (earlier[0] != '\0')
        return g_strdup(earlier);
    fail(error, "%s is the mask " SECRET_MASK ", and had no value before\nhint: Give the real secret.", name);
    return NULL;
}

bool config_unmask(Pb__Config *config, const char *sink_uri, const Pb__Changefeed *earlier, GError **error) {
    g_autofree char *uri = config_sink_uri(config, sink_uri, NULL);
    g_autofree char *earlier_uri = config_sink_uri(earlier->config, earlier->sink_uri, NULL);
    if (uri_diverts_secret(uri, earlier_uri))
        return fail(error,
                    "a secret of the sink is masked or left as it was, but would go to another server than "
                    "before\nhint: Give the sink's URI and the configuration with the real secrets.");
    g_autoptr(GArray) secrets = secrets_of(config);
    g_autoptr(GArray) earlier_secrets = secrets_of(earlier->config);
    for (guint i = 0; i < secrets->len; i++) {
        const Secret *secret = &g_array_index(secrets, Secret, i);
        char *text = unmask(secret, earlier_text(earlier_secrets, secret->key), error);
        if (text == NULL)
            return false;
        replace_text(secret, text);
    }
    return true;
}
