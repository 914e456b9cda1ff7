/* What a configuration says about the rest of its changefeed's definition. */
#include "appliance/config/config.h"
#include "appliance/config/schema.h"

enum {
    DEFAULT_SYNC_POINT_INTERVAL_MS = 600000
};

uint64_t config_sync_point_interval_ms(const Pb__Config *config) {
    if (config == NULL || !config->enable_sync_point)
        return 0;
    return config->sync_point_interval_ms == 0 ? DEFAULT_SYNC_POINT_INTERVAL_MS
                                               : config->sync_point_interval_ms;
}

static unsigned kind_of_sink(const char *scheme) {
    if (g_str_has_prefix(scheme, "mysql"))
        return SINK_MYSQL;
    if (g_str_has_prefix(scheme, "kafka"))
        return SINK_KAFKA;
    if (g_str_equal(scheme, "file") || g_str_equal(scheme, "s3"))
        return SINK_STORAGE;
    return g_str_equal(scheme, "stdout") ? SINK_STDOUT : 0;
}

char *config_sink_uri(const Pb__Config *config, const char *sink_uri, GPtrArray *warnings) {
    const char *scheme = g_uri_peek_scheme(sink_uri);
    const char *query = strchr(sink_uri, '?');
    g_autoptr(GHashTable) given = g_uri_parse_params(query == NULL ? "" : query + 1, -1, "&", 0, NULL);
    if (config == NULL || scheme == NULL || given == NULL)
        return g_strdup(sink_uri); /* The sink says what is wrong with it. */
    GString *uri = g_string_new(sink_uri);
    for (size_t i = 0; i < config->n_sink_options; i++) {
        const Pb__SinkOption *option = config->sink_options[i];
        const ConfigKey *key = config_key_of_option(option);
        bool is_taken = key != NULL && (key->sinks & kind_of_sink(scheme)) != 0;
        if (!is_taken && warnings != NULL)
            g_ptr_array_add(warnings,
                            g_strdup_printf("%s has no effect on a %s:// sink", option->name, scheme));
        if (!is_taken)
            continue;
        const char *parameter = key->parameter != NULL ? key->parameter : key->name;
        if (g_hash_table_contains(given, parameter))
            continue;
        if (strchr("?&", uri->str[uri->len - 1]) == NULL)
            g_string_append_c(uri, strchr(uri->str, '?') == NULL ? '?' : '&');
        g_string_append_printf(uri, "%s=", parameter);
        g_string_append_uri_escaped(uri, option->value, "/", false);
        if (key->type == KEY_DURATION)
            g_string_append(uri, "ms");
    }
    return g_string_free(uri, false);
}
