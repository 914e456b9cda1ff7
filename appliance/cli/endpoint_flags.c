#include "appliance/cli/endpoint_flags.h"

#include "appliance/config/config.h"

#include <stdio.h>

static Pb__Config *read_config(const char *path, GError **error) {
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    Pb__Config *config = config_read_file(path, warnings, error);
    for (guint i = 0; config != NULL && i < warnings->len; i++)
        fprintf(stderr, "warning: %s\n", (const char *)warnings->pdata[i]);
    return config;
}

static void add_entries(GArray *all, const GOptionEntry *entries) {
    for (const GOptionEntry *entry = entries; entry->long_name != NULL; entry++)
        g_array_append_vals(all, entry, 1);
}

Endpoints *endpoint_flags_parse(int argc, char **argv, const GOptionEntry *own_entries, const char *summary,
                                const char *examples, GError **error) {
    g_autofree char *data_dir = NULL;
    g_autofree char *source = NULL;
    g_autofree char *sink_uri = NULL;
    g_autofree char *changefeed_id = NULL;
    g_autofree char *config_path = NULL;
    const GOptionEntry entries[] = {
        {"data-dir", 0, 0, G_OPTION_ARG_FILENAME, &data_dir, "The appliance's folder (" DEFAULT_DATA_DIR ")",
         "DIR"},
        {"source", 0, 0, G_OPTION_ARG_FILENAME, &source, "The source (the running appliance's)", "URI"},
        {"sink-uri", 0, 0, G_OPTION_ARG_FILENAME, &sink_uri, "The target (the running appliance's)", "URI"},
        {"changefeed-id", 'c', 0, G_OPTION_ARG_FILENAME, &changefeed_id,
         "Which changefeed (the appliance's only one, or " DEFAULT_CHANGEFEED_ID ")", "ID"},
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &config_path,
         "Its TOML or YAML file (the one that it last ran with)", "FILE"},
        {0},
    };
    g_autoptr(GArray) all = g_array_new(true, true, sizeof(GOptionEntry));
    add_entries(all, entries);
    add_entries(all, own_entries);
    if (!options_parse(argc, argv, &g_array_index(all, GOptionEntry, 0), summary, examples, error))
        return NULL;
    options_hide_passwords(argc, argv);
    g_autoptr(Pb__Config) config = config_path == NULL ? NULL : read_config(config_path, error);
    if (config_path != NULL && config == NULL)
        return NULL;
    EndpointChoice choice = {options_data_dir(data_dir), changefeed_id, source, sink_uri, config};
    return endpoints_find(&choice, error);
}
