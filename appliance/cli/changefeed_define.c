/* ringfeed changefeed create, and update */
#include "appliance/changefeed/uri_mask.h"
#include "appliance/cli/changefeed.h"
#include "appliance/cli/options.h"
#include "appliance/config/config.h"

#include <stdio.h>

static struct {
    char *source;
    char *sink_uri;
    char *config;
    char *target_ts;
    char *mode;
    char *start_at;
    char *start_ts;
    gboolean skips_confirmation;
    char *schema_registry;
    gboolean ignored;
} flags;

/* The hidden ones are TiCDC's, and have no effect. */
static const GOptionEntry shared_entries[] = {
    OPTION_TEXT("source", flags.source, "The server to follow: mysql://user:password@host:port/", "URI"),
    OPTION_TEXT("sink-uri", flags.sink_uri, "Where changes go: mysql://..., stdout:// or blackhole://",
                "URI"),
    OPTION_TEXT("config", flags.config, "Filters, routes and sink options, in TOML or YAML", "FILE"),
    OPTION_TEXT("target-ts", flags.target_ts, "Finish at this ts or FILE:OFFSET (0: never)", "TS"),
    OPTION_SWITCH("no-confirm", flags.skips_confirmation, "Ask no question"),
    {"schema-registry", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &flags.schema_registry, "", NULL},
    {"disable-gc-check", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &flags.ignored, "", NULL},
    {"verbose", 'v', G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &flags.ignored, "", NULL},
    {0},
};

static const GOptionEntry start_entries[] = {
    OPTION_TEXT("mode", flags.mode,
                "all: copy, then follow (the default); full: only copy; incremental: only follow", "MODE"),
    OPTION_TEXT("start-at", flags.start_at, "Only follow, from FILE:OFFSET or after a GTID set", "WHERE"),
    OPTION_TEXT("start-ts", flags.start_ts, "Only follow, after this checkpoint ts", "TS"),
    {0},
};

static bool set_ts(json_t *body, const char *name, const char *flag, const char *text, GError **error) {
    uint64_t ts = 0;
    if (!options_ts(flag, text, &ts, error))
        return false;
    if (text != NULL)
        json_object_set_new(body, name, json_integer((json_int_t)ts));
    return true;
}

static bool set_target(json_t *body, GError **error) {
    if (flags.target_ts != NULL && strchr(flags.target_ts, ':') != NULL)
        return changefeed_set_text(body, "target_at", "--target-ts", flags.target_ts, error);
    return set_ts(body, "target_ts", "--target-ts", flags.target_ts, error);
}

static bool set_config(json_t *body, GError **error) {
    if (flags.schema_registry != NULL)
        changefeed_warn("--schema-registry has no effect on ringfeed's sinks");
    if (flags.config == NULL)
        return true;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Pb__Config) config = config_read_file(flags.config, warnings, error);
    if (config == NULL)
        return false;
    for (guint i = 0; i < warnings->len; i++)
        changefeed_warn(warnings->pdata[i]);
    json_object_set_new(body, "replica_config", config_to_json(config));
    return true;
}

static bool set_shared_fields(json_t *body, GError **error) {
    return changefeed_set_text(body, "source_uri", "--source", flags.source, error) &&
           changefeed_set_text(body, "sink_uri", "--sink-uri", flags.sink_uri, error) &&
           set_target(body, error) && set_config(body, error);
}

static void print_outcome(const char *headline, const json_t *info) {
    printf("%s\nID: %s\n", headline, json_text_at(info, "id"));
    changefeed_print("Info: ", info, JSON_COMPACT);
}

bool changefeed_create(int argc, char **argv, GError **error) {
    g_autofree GOptionEntry *entries =
        options_join((const GOptionEntry *[]){shared_entries, start_entries, NULL});
    const ChangefeedUsage usage = {
        .summary =
            "Checks the servers, and starts a changefeed. Without an id, one is made up. No change that the\n"
            "source makes after this command has answered is missed.",
        .examples = "Examples:\n"
                    "  ringfeed changefeed create -c shop --config shop.toml \\\n"
                    "    --source mysql://feed:secret@db1:3306/ --sink-uri mysql://feed:secret@db2:3306/\n",
        .id_use = ID_OPTIONAL,
        .entries = entries,
    };
    ChangefeedCommand command;
    if (!changefeed_parse(argc, argv, &usage, &command, error))
        return false;
    if (flags.source == NULL || flags.sink_uri == NULL)
        return fail(error, "`ringfeed changefeed create` needs --source and --sink-uri\nhint: See `ringfeed "
                           "changefeed create --help`.");
    g_autoptr(json_t) body = json_pack("{ss*}", "changefeed_id", command.id);
    if (!set_shared_fields(body, error) || !changefeed_set_text(body, "mode", "--mode", flags.mode, error) ||
        !changefeed_set_text(body, "start_at", "--start-at", flags.start_at, error) ||
        !set_ts(body, "start_ts", "--start-ts", flags.start_ts, error))
        return false;
    command.id = NULL;
    g_autoptr(json_t) info = changefeed_call(&command, "POST", "", body, error);
    if (info == NULL)
        return false;
    print_outcome("Create changefeed successfully!", info);
    long long count = json_number_at(info, "table_count"); /* Even a table without a key is eligible. */
    printf("IneligibleTablesCount: 0\nEligibleTablesCount: %lld\nAllTablesCount: %lld\n", count, count);
    return true;
}

static void print_change(const char *name, const json_t *old, const json_t *new) {
    if (json_equal(old, new))
        return;
    g_autofree char *old_label = g_strdup_printf("- %s: ", name);
    g_autofree char *new_label = g_strdup_printf("+ %s: ", name);
    changefeed_print(old_label, old, JSON_COMPACT);
    changefeed_print(new_label, new, JSON_COMPACT);
}

/* The old password is not known here, so a URI that is given always counts as a change. */
static void print_new_uri(const char *name, const json_t *info, const char *uri) {
    if (uri == NULL)
        return;
    g_autofree char *masked = uri_mask(uri);
    printf("- %s: %s\n+ %s: %s\n", name, json_text_at(info, name), name, masked);
}

static void print_changes(const json_t *info, const json_t *body) {
    puts("Diff of changefeed config:");
    print_new_uri("source_uri", info, flags.source);
    print_new_uri("sink_uri", info, flags.sink_uri);
    const char *target_field = json_object_get(body, "target_at") != NULL ? "target_at" : "target_ts";
    if (flags.target_ts != NULL)
        print_change("target_ts", json_object_get(info, "target_ts"), json_object_get(body, target_field));
    if (flags.config != NULL)
        print_change("config", json_object_get(info, "config"), json_object_get(body, "replica_config"));
}

bool changefeed_update(int argc, char **argv, GError **error) {
    static const ChangefeedUsage usage = {
        .summary =
            "Changes a changefeed that is stopped, failed or finished. What is not given stays; --config\n"
            "replaces the whole configuration.",
        .examples = "Examples:\n"
                    "  ringfeed changefeed pause -c shop\n"
                    "  ringfeed changefeed update -c shop --config shop.toml\n"
                    "  ringfeed changefeed resume -c shop\n",
        .id_use = ID_REQUIRED,
        .entries = shared_entries,
    };
    ChangefeedCommand command;
    g_autoptr(json_t) body = json_object();
    if (!changefeed_parse(argc, argv, &usage, &command, error) || !set_shared_fields(body, error))
        return false;
    if (json_object_size(body) == 0)
        return fail(error,
                    "there is nothing to update\nhint: Give --config, --sink-uri, --source or --target-ts.");
    g_autoptr(json_t) earlier = changefeed_call(&command, "GET", "", NULL, error);
    if (earlier == NULL)
        return false;
    print_changes(earlier, body);
    if (!flags.skips_confirmation && !changefeed_confirm("Apply these changes?", error))
        return false;
    g_autoptr(json_t) info = changefeed_call(&command, "PUT", "", body, error);
    if (info != NULL)
        print_outcome("Update changefeed config successfully!", info);
    return info != NULL;
}
