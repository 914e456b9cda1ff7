#include "appliance/changefeed/definition.h"

#include "appliance/changefeed/tidb_limits.h"
#include "appliance/config/config.h"
#include "proto/binlog_ts.h"
#include "proto/tso.h"
#include "sinks/redo/settings.h"
#include "sinks/sink.h"

static const char *const mode_names[] = {
    [PB__CHANGEFEED__MODE__ALL] = "all",
    [PB__CHANGEFEED__MODE__FULL] = "full",
    [PB__CHANGEFEED__MODE__INCREMENTAL] = "incremental",
};

bool definition_check_id(const char *name, const char *id, GError **error) {
    if (strlen(id) <= DEFINITION_ID_BYTES_MAX &&
        g_regex_match_simple("^[A-Za-z0-9]+(-[A-Za-z0-9]+)*\\z", id, G_REGEX_RAW, 0))
        return true;
    return fail(error,
                "%s cannot be \"%.200s\"\nhint: Use up to %d letters and digits, with single hyphens between "
                "them.",
                name, id, DEFINITION_ID_BYTES_MAX);
}

bool definition_check_start(const Pb__Changefeed *definition, GError **error) {
    bool has_start = definition->start_at[0] != '\0';
    for (size_t i = 0; i < definition->n_sources; i++)
        has_start |= definition->sources[i]->start_at[0] != '\0';
    if (!has_start || definition->mode == PB__CHANGEFEED__MODE__INCREMENTAL)
        return true;
    return fail(error, "--start-at was given, but a copy starts where it is made\nhint: Add --mode "
                       "incremental, or leave --start-at out.");
}

bool definition_check_sink(const Pb__Changefeed *definition, const char *data_dir, GPtrArray *warnings,
                           GError **error) {
    g_autofree char *uri = config_sink_uri(definition->config, definition->sink_uri, warnings);
    Pb__Changefeed complete = *definition;
    complete.sink_uri = uri;
    Sink *sink = sink_open(&complete, data_dir, error);
    if (sink == NULL)
        return false;
    sink->ops->free(sink);
    return tidb_limits_check(definition, error) && redo_check_definition(definition, error);
}

Pb__Changefeed *definition_complete(const Pb__Changefeed *definition, const Pb__Settings *settings) {
    const Pb__Config *config = definition->config;
    g_autofree char *sink_uri = config_sink_uri(config, definition->sink_uri, NULL);
    Pb__Changefeed complete = *definition;
    complete.sink_uri = sink_uri;
    if (complete.memory_quota == 0 && config != NULL)
        complete.memory_quota = config->memory_quota;
    if (complete.memory_quota == 0)
        complete.memory_quota = settings->default_memory_quota;
    if (definition->leg != NULL)
        complete.memory_quota =
            MAX(complete.memory_quota / definition->leg->n_source_ids, DEFINITION_QUOTA_BYTES_MIN);
    if (complete.sync_point_interval_ms == 0)
        complete.sync_point_interval_ms = config_sync_point_interval_ms(config);
    return message_copy(&complete);
}

const char *definition_mode_name(Pb__Changefeed__Mode mode) {
    return (size_t)mode < G_N_ELEMENTS(mode_names) ? mode_names[mode] : "";
}

bool definition_read_mode(const char *name, const char *text, Pb__Changefeed__Mode *mode, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(mode_names); i++) {
        if (g_ascii_strcasecmp(text, mode_names[i]) == 0) {
            *mode = (Pb__Changefeed__Mode)i;
            return true;
        }
    }
    return fail(error, "%s cannot be \"%s\"\nhint: Give all, full or incremental.", name, text);
}

bool definition_read_position(const char *text, const Pb__Mark *near, uint64_t *ts) {
    if (near != NULL && mark_is_tso(near))
        return tso_parse(text, ts);
    const char *colon = strrchr(text, ':');
    g_autofree char *file = colon == NULL ? NULL : g_strndup(text, (gsize)(colon - text));
    uint32_t number = 0;
    guint64 offset = 0;
    if (file == NULL || !binlog_file_number(file, &number) ||
        !g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT32_MAX, &offset, NULL))
        return false;
    *ts = binlog_ts(near == NULL ? 0 : near->ts_base, number, offset) - 1;
    if (near == NULL)
        return binlog_ts_base(number, 0) == 0;
    g_autofree char *same_file = binlog_ts_file(near, *ts + 1);
    return *ts != 0 && *ts <= INT64_MAX && g_str_equal(same_file, file);
}
