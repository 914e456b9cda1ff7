#include "appliance/cli/endpoint_flags.h"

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
    const GOptionEntry entries[] = {
        {"data-dir", 0, 0, G_OPTION_ARG_FILENAME, &data_dir, "The appliance's folder (" DEFAULT_DATA_DIR ")",
         "DIR"},
        {"source", 0, 0, G_OPTION_ARG_FILENAME, &source, "The source (the running appliance's)", "URI"},
        {"sink-uri", 0, 0, G_OPTION_ARG_FILENAME, &sink_uri, "The target (the running appliance's)", "URI"},
        {"changefeed-id", 0, 0, G_OPTION_ARG_FILENAME, &changefeed_id,
         "Whose checkpoint counts while no appliance runs (" DEFAULT_CHANGEFEED_ID ")", "ID"},
        {0},
    };
    g_autoptr(GArray) all = g_array_new(true, true, sizeof(GOptionEntry));
    add_entries(all, entries);
    add_entries(all, own_entries);
    if (!options_parse(argc, argv, &g_array_index(all, GOptionEntry, 0), summary, examples, error))
        return NULL;
    options_hide_passwords(argc, argv);
    return endpoints_find(data_dir == NULL ? DEFAULT_DATA_DIR : data_dir,
                          changefeed_id == NULL ? DEFAULT_CHANGEFEED_ID : changefeed_id, source, sink_uri,
                          error);
}
