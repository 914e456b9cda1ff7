#include "appliance/cli/endpoint_flags.h"

#include "appliance/cli/definition_flags.h"
#include "appliance/migration/feed_hold.h"
#include "appliance/migration/stored_feed.h"

#include <stdio.h>

static Pb__Changefeed *read_given(const DefinitionFlags *flags, GError **error) {
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    Pb__Changefeed *given = definition_flags_read(flags, warnings, error);
    for (guint i = 0; given != NULL && i < warnings->len; i++)
        fprintf(stderr, "warning: %s\n", (const char *)warnings->pdata[i]);
    return given;
}

GPtrArray *endpoint_flags_parse(int argc, char **argv, const EndpointUsage *usage, GError **error) {
    static char *data_dir;
    static DefinitionFlags flags;
    static const GOptionEntry entries[] = {
        OPTION_TEXT("data-dir", data_dir, "The appliance's folder (" DEFAULT_DATA_DIR ")", "DIR"),
        OPTION_TEXTS("source", flags.sources,
                     "The source (the running appliance's); for several, repeat ID=URI", "URI"),
        OPTION_TEXT("sink-uri", flags.sink_uri, "The target (the running appliance's)", "URI"),
        {"changefeed-id", 'c', 0, G_OPTION_ARG_FILENAME, &flags.changefeed_id,
         "Which changefeed (the appliance's only one, or " DEFAULT_CHANGEFEED_ID ")", "ID"},
        OPTION_TEXT("config", flags.config, "Its TOML or YAML file (the one that it last ran with)", "FILE"),
        OPTIONS_OF_TASK(flags),
        {0},
    };
    g_autofree GOptionEntry *all = options_join((const GOptionEntry *[]){entries, usage->entries, NULL});
    if (!options_parse(argc, argv, all, usage->summary, usage->examples, error))
        return NULL;
    options_hide_passwords(argc, argv);
    g_autoptr(Pb__Changefeed) given = read_given(&flags, error);
    if (given == NULL)
        return NULL;
    if (usage->mode != NULL)
        *usage->mode = given->mode;
    return endpoints_find(options_data_dir(data_dir), given, error);
}

bool endpoint_flags_prepare_target(const GPtrArray *legs, GError **error) {
    for (guint i = 0; i < legs->len; i++) {
        if (!endpoints_require_target(legs->pdata[i], error) ||
            !endpoints_recall_config(legs->pdata[i], error))
            return false;
    }
    const Endpoints *first = legs->pdata[0];
    g_autoptr(Db) target = db_connect(first->target, error);
    if (target == NULL)
        return false;
    for (guint i = 0; i < legs->len; i++)
        endpoints_recall_checkpoint(legs->pdata[i], target);
    return first->is_served
               ? feed_hold_require_no_shard_lock(first, error)
               : stored_feed_require_all_sources(target, first->changefeed_id, first->leg, error);
}
