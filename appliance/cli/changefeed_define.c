/* ringfeed changefeed create, and update */
#include "appliance/changefeed/uri_mask.h"
#include "appliance/cli/changefeed.h"
#include "appliance/cli/definition_flags.h"
#include "appliance/cli/options.h"
#include "appliance/config/secrets.h"

#include <stdio.h>

static struct {
    DefinitionFlags definition;
    char **removed_sources;
    char *target_ts;
    char *start_ts;
    gboolean skips_confirmation;
    char *schema_registry;
    gboolean ignored;
} flags;

/* The hidden ones are TiCDC's, and have no effect. */
static const GOptionEntry shared_entries[] = {
    OPTION_TEXTS("source", flags.definition.sources,
                 "The server to follow: mysql://user:password@host:port/; for several, repeat ID=URI", "URI"),
    OPTION_TEXT("sink-uri", flags.definition.sink_uri,
                "Where changes go: mysql://..., stdout:// or blackhole://", "URI"),
    OPTION_TEXT("config", flags.definition.config, "Filters, routes and sink options, in TOML or YAML",
                "FILE"),
    OPTIONS_OF_TASK(flags.definition),
    OPTION_TEXT("target-ts", flags.target_ts, "Finish at this ts or FILE:OFFSET (0: never)", "TS"),
    OPTION_SWITCH("no-confirm", flags.skips_confirmation, "Ask no question"),
    OPTION_TEXT("schema-registry", flags.schema_registry, "For Avro in Kafka: the registry's address", "URL"),
    {"disable-gc-check", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &flags.ignored, "", NULL},
    {"verbose", 'v', G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &flags.ignored, "", NULL},
    {0},
};

static const GOptionEntry start_entries[] = {
    OPTION_TEXT("mode", flags.definition.mode,
                "all: copy, then follow (the default); full: only copy; incremental: only follow", "MODE"),
    OPTION_TEXTS("start-at", flags.definition.start_ats,
                 "Only follow, from FILE:OFFSET or after a GTID set; or ID=WHERE", "WHERE"),
    OPTION_TEXT("start-ts", flags.start_ts, "Only follow, after this checkpoint ts", "TS"),
    {0},
};

static const GOptionEntry update_entries[] = {
    OPTION_TEXTS("start-at", flags.definition.start_ats, "Only follow a source that is added, from there",
                 "ID=WHERE"),
    OPTION_TEXTS("remove-source", flags.removed_sources,
                 "Forget this source and its checkpoint; its rows stay", "ID"),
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

static bool add_schema_registry(Pb__Changefeed *definition, GError **error) {
    const char *uri = definition->sink_uri;
    if (flags.schema_registry == NULL)
        return true;
    if (uri[0] == '\0')
        return fail(error, "--schema-registry was given without --sink-uri\nhint: Give the sink's URI too.");
    if (!g_str_has_prefix(uri, "kafka")) {
        changefeed_warn("--schema-registry has no effect on this sink");
        return true;
    }
    g_autofree char *escaped = g_uri_escape_string(flags.schema_registry, NULL, false);
    g_autofree char *joined =
        g_strconcat(uri, strchr(uri, '?') == NULL ? "?" : "&", "schema-registry=", escaped, NULL);
    field_set_text(&definition->sink_uri, joined);
    return true;
}

static Pb__Changefeed *read_definition(GError **error) {
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Pb__Changefeed) definition = definition_flags_read(&flags.definition, warnings, error);
    for (guint i = 0; definition != NULL && i < warnings->len; i++)
        changefeed_warn(warnings->pdata[i]);
    return definition != NULL && add_schema_registry(definition, error) ? g_steal_pointer(&definition) : NULL;
}

static const char *unless_empty(const char *text) {
    return text[0] == '\0' ? NULL : text;
}

/* What a changefeed and each of its sources have alike. */
static bool set_source_fields(json_t *object, const char *uri, const char *start_at, const Pb__Config *config,
                              GError **error) {
    if (config != NULL)
        json_object_set_new(object, "replica_config", config_to_json_with_secrets(config));
    return changefeed_set_text(object, "source_uri", "--source", unless_empty(uri), error) &&
           changefeed_set_text(object, "start_at", "--start-at", unless_empty(start_at), error);
}

static bool set_shared_fields(json_t *body, const Pb__Changefeed *definition, GError **error) {
    if (definition->n_sources > 0)
        json_object_set_new(body, "sources", json_array());
    for (size_t i = 0; i < definition->n_sources; i++) {
        const Pb__Source *source = definition->sources[i];
        json_t *object = json_object();
        json_array_append_new(json_object_get(body, "sources"), object);
        if (!changefeed_set_text(object, "id", "a source's id", source->id, error) ||
            !set_source_fields(object, source->uri, source->start_at, source->config, error))
            return false;
    }
    return set_source_fields(body, definition->source_uri, definition->start_at, definition->config, error) &&
           changefeed_set_text(body, "sink_uri", "--sink-uri", unless_empty(definition->sink_uri), error) &&
           set_target(body, error);
}

static void print_outcome(const char *headline, const json_t *info) {
    printf("%s\nID: %s\n", headline, json_text_at(info, "id"));
    changefeed_print("Info: ", info, JSON_COMPACT);
}

static bool set_new_fields(json_t *body, const Pb__Changefeed *definition, GError **error) {
    if (!definition_has_source(definition) || definition->sink_uri[0] == '\0')
        return fail(error, "`ringfeed changefeed create` needs --source and --sink-uri, or --task\nhint: See "
                           "`ringfeed changefeed create --help`.");
    if (flags.definition.mode != NULL || flags.definition.task != NULL)
        json_object_set_new(body, "mode", json_string(definition_mode_name(definition->mode)));
    return changefeed_set_text(body, "changefeed_id", "the id", unless_empty(definition->id), error) &&
           set_shared_fields(body, definition, error) &&
           set_ts(body, "start_ts", "--start-ts", flags.start_ts, error);
}

bool changefeed_create(int argc, char **argv, GError **error) {
    g_autofree GOptionEntry *entries =
        options_join((const GOptionEntry *[]){shared_entries, start_entries, NULL});
    const ChangefeedUsage usage = {
        .summary =
            "Checks the servers, and starts a changefeed. Without an id, one is made up. No change that the\n"
            "source makes after this command has answered is missed.",
        .examples =
            "Examples:\n"
            "  ringfeed changefeed create -c shop --config shop.toml \\\n"
            "    --source mysql://feed:secret@db1:3306/ --sink-uri mysql://feed:secret@db2:3306/\n"
            "  ringfeed changefeed create --task task.yaml --source-config a.yaml --source-config b.yaml\n",
        .id_use = ID_OPTIONAL,
        .entries = entries,
    };
    ChangefeedCommand command;
    if (!changefeed_parse(argc, argv, &usage, &command, error))
        return false;
    flags.definition.changefeed_id = command.id;
    g_autoptr(Pb__Changefeed) definition = read_definition(error);
    g_autoptr(json_t) body = json_object();
    if (definition == NULL || !set_new_fields(body, definition, error))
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
static void print_new_uri(const char *prefix, const char *name, const json_t *info, const json_t *body) {
    if (json_object_get(body, name) == NULL)
        return;
    g_autofree char *masked = uri_mask(json_text_at(body, name));
    if (info != NULL)
        printf("- %s%s: %s\n", prefix, name, json_text_at(info, name));
    printf("+ %s%s: %s\n", prefix, name, masked);
}

static void print_new_config(const char *prefix, const json_t *info, const json_t *body) {
    const json_t *old = json_object_get(info, "config");
    g_autofree char *name = g_strconcat(prefix, "config", NULL);
    if (json_object_get(body, "replica_config") == NULL)
        return;
    g_autoptr(Pb__Config) config = config_from_json(json_object_get(body, "replica_config"), NULL, NULL);
    g_autoptr(json_t) masked = config_to_json(config);
    print_change(name, old == NULL ? json_null() : old, masked);
}

/* NULL if the object's sources have none of that id. */
static json_t *find_source(const json_t *object, const char *id) {
    const json_t *sources = json_object_get(object, "sources");
    for (size_t i = 0; i < json_array_size(sources); i++) {
        if (g_str_equal(json_text_at(json_array_get(sources, i), "id"), id))
            return json_array_get(sources, i);
    }
    return NULL;
}

static void print_source_changes(const json_t *info, const json_t *body) {
    const json_t *old = json_object_get(info, "sources");
    const json_t *new = json_object_get(body, "sources");
    for (size_t i = 0; new != NULL &&i < json_array_size(old); i++) {
        const char *id = json_text_at(json_array_get(old, i), "id");
        if (find_source(body, id) == NULL)
            printf("- source %s, and its checkpoint\n", id);
    }
    for (size_t i = 0; i < json_array_size(new); i++) {
        const json_t *source = json_array_get(new, i);
        const json_t *earlier = find_source(info, json_text_at(source, "id"));
        g_autofree char *prefix = g_strdup_printf("source %s: ", json_text_at(source, "id"));
        print_new_uri(prefix, "source_uri", earlier, source);
        print_new_config(prefix, earlier, source);
    }
}

static void print_changes(const json_t *info, const json_t *body) {
    puts("Diff of changefeed config:");
    print_new_uri("", "source_uri", info, body);
    print_source_changes(info, body);
    print_new_uri("", "sink_uri", info, body);
    const char *target_field = json_object_get(body, "target_at") != NULL ? "target_at" : "target_ts";
    if (flags.target_ts != NULL)
        print_change("target_ts", json_object_get(info, "target_ts"), json_object_get(body, target_field));
    print_new_config("", info, body);
}

static bool is_to_be_removed(const char *id) {
    return flags.removed_sources != NULL && g_strv_contains((const char *const *)flags.removed_sources, id);
}

/* The API takes the whole list, and the flags name only what changes. */
static bool keep_other_sources(json_t *body, const json_t *info, GError **error) {
    for (char **id = flags.removed_sources; id != NULL && *id != NULL; id++) {
        if (find_source(info, *id) == NULL || find_source(body, *id) != NULL)
            return fail(error,
                        "--remove-source %.32s names no source that can go\nhint: Give the id of one that "
                        "`ringfeed changefeed query` lists, and that --source or --task does not name.",
                        *id);
    }
    const json_t *old = json_object_get(info, "sources");
    const json_t *given = json_object_get(body, "sources");
    if (flags.definition.task != NULL || (given == NULL && flags.removed_sources == NULL))
        return true;
    json_t *all = json_array();
    for (size_t i = 0; i < json_array_size(old); i++) {
        const char *id = json_text_at(json_array_get(old, i), "id");
        json_t *changed = find_source(body, id);
        if (!is_to_be_removed(id))
            json_array_append_new(all, changed != NULL ? json_incref(changed) : json_pack("{ss}", "id", id));
    }
    for (size_t i = 0; i < json_array_size(given); i++) {
        if (find_source(info, json_text_at(json_array_get(given, i), "id")) == NULL)
            json_array_append(all, json_array_get(given, i));
    }
    json_object_set_new(body, "sources", all);
    return true;
}

static bool update(const ChangefeedCommand *command, json_t *body, GError **error) {
    if (json_object_size(body) == 0 && flags.removed_sources == NULL)
        return fail(error,
                    "there is nothing to update\nhint: Give --config, --sink-uri, --source, --remove-source, "
                    "--task or --target-ts.");
    g_autoptr(json_t) earlier = changefeed_call(command, "GET", "", NULL, error);
    if (earlier == NULL || !keep_other_sources(body, earlier, error))
        return false;
    print_changes(earlier, body);
    if (!flags.skips_confirmation && !changefeed_confirm("Apply these changes?", error))
        return false;
    g_autoptr(json_t) info = changefeed_call(command, "PUT", "", body, error);
    if (info != NULL)
        print_outcome("Update changefeed config successfully!", info);
    return info != NULL;
}

bool changefeed_update(int argc, char **argv, GError **error) {
    g_autofree GOptionEntry *entries =
        options_join((const GOptionEntry *[]){shared_entries, update_entries, NULL});
    const ChangefeedUsage usage = {
        .summary =
            "Changes a changefeed that is stopped, failed or finished. What is not given stays; --config\n"
            "replaces the whole configuration. --source ID=URI changes or adds a source, and --task\n"
            "replaces them all.",
        .examples = "Examples:\n"
                    "  ringfeed changefeed pause -c shop\n"
                    "  ringfeed changefeed update -c shop --config shop.toml\n"
                    "  ringfeed changefeed resume -c shop\n",
        .id_use = ID_REQUIRED,
        .entries = entries,
    };
    ChangefeedCommand command;
    if (!changefeed_parse(argc, argv, &usage, &command, error))
        return false;
    g_autoptr(Pb__Changefeed) definition = read_definition(error);
    g_autoptr(json_t) body = json_object();
    return definition != NULL && set_shared_fields(body, definition, error) && update(&command, body, error);
}
