#include "appliance/coordinator/changefeed_json.h"

#include "appliance/changefeed/definition.h"
#include "appliance/changefeed/uri_mask.h"
#include "appliance/config/config.h"
#include "appliance/coordinator/status_json.h"
#include "proto/binlog_ts.h"

enum {
    DEFAULT_SYNCED_CHECK_INTERVAL_S = 300,
    DEFAULT_CHECKPOINT_INTERVAL_S = 15,
};

static void set(json_t *object, const char *name, json_t *value) {
    json_object_set_new(object, name, value);
}

static json_t *ts_json(uint64_t ts) {
    return json_integer((json_int_t)ts);
}

/* "2026-01-02", `middle`, "03:04:05.678" and the zone as `zone_format` has it, in local time. */
static json_t *time_json(int64_t time_us, char middle, const char *zone_format) {
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(time_us / G_USEC_PER_SEC);
    if (time == NULL)
        return json_string("");
    g_autofree char *format = g_strdup_printf("%%Y-%%m-%%d%c%%H:%%M:%%S.%03d%s", middle,
                                              (int)(time_us % G_USEC_PER_SEC / 1000), zone_format);
    g_autofree char *text = g_date_time_format(time, format);
    return json_string(text);
}

static json_t *display_time_json(int64_t time_us) {
    return time_json(time_us, ' ', "");
}

json_t *rfc3339_json(int64_t time_us) {
    return time_json(time_us, 'T', "%:z");
}

static json_t *masked_json(const char *uri) {
    g_autofree char *masked = uri_mask(uri);
    return json_text(masked);
}

json_t *bytes_json(ProtobufCBinaryData bytes) {
    g_autofree char *valid =
        g_utf8_make_valid(bytes.len == 0 ? "" : (const char *)bytes.data, (gssize)bytes.len);
    return json_string(valid);
}

/* NULL if it has none. */
static json_t *error_json(const Changefeed *changefeed, Process *process) {
    const Pb__Status *status = changefeed->status;
    if (changefeed->state != CHANGEFEED_FAILED && changefeed->state != CHANGEFEED_WARNING)
        return NULL;
    const char *code = "CDC:ErrChangefeedRetryable";
    if (changefeed->state == CHANGEFEED_FAILED)
        code = status->failed_ddl != NULL ? "CDC:ErrExecDDLFailed" : "CDC:ErrChangefeedUnretryable";
    const char *address = changefeed->whole->maintainer_address;
    return json_pack("{so so ss so}", "time", rfc3339_json(status->error_at_us), "addr",
                     json_text(address != NULL ? address : process_settings(process)->address), "code", code,
                     "message", json_text(status->error));
}

static json_t *ddl_json(const Changefeed *changefeed, uint64_t ts, ProtobufCBinaryData text) {
    const Pb__Mark *checkpoint = changefeed->status->checkpoint;
    g_autofree char *position = checkpoint == NULL ? g_strdup("") : binlog_ts_describe(checkpoint, ts);
    return json_pack("{so so so}", "ts", ts_json(ts), "position", json_text(position), "statement",
                     bytes_json(text));
}

static json_t *override_json(const Changefeed *changefeed, const Pb__DdlOverride *decision) {
    json_t *replacements = json_array();
    for (size_t i = 0; i < decision->n_replacements; i++)
        json_array_append_new(replacements, bytes_json(decision->replacements[i]));
    json_t *json = ddl_json(changefeed, decision->ts, decision->original);
    set(json, "action", json_string(decision->n_replacements == 0 ? "skip" : "replace"));
    set(json, "replacements", replacements);
    set(json, "time", rfc3339_json(decision->decided_at_us));
    return json;
}

static void add_ddls(json_t *info, const Changefeed *changefeed) {
    const Pb__FailedDdl *failed = changefeed->status->failed_ddl;
    if (failed != NULL && changefeed->state == CHANGEFEED_FAILED)
        set(info, "failed_ddl", ddl_json(changefeed, failed->ts, failed->text));
    json_t *overrides = json_array();
    for (size_t i = 0; i < changefeed->definition->n_ddl_overrides; i++)
        json_array_append_new(overrides, override_json(changefeed, changefeed->definition->ddl_overrides[i]));
    set(info, "ddl_overrides", overrides);
}

static json_t *identity_json(const Changefeed *changefeed) {
    json_t *json = json_pack("{si ss ss ss}", "upstream_id", 0, "id", changefeed->definition->id, "keyspace",
                             "default", "state", changefeed_state_name(changefeed->state));
    if (changefeed->maintainer_address != NULL)
        set(json, "maintainer_addr", json_text(changefeed->maintainer_address));
    return json;
}

/* What a changefeed and each of its sources have alike. */
static void add_progress(json_t *info, const Changefeed *changefeed, Process *process) {
    uint64_t checkpoint_ts = changefeed_checkpoint_ts(changefeed);
    uint64_t resolved_ts = changefeed_resolved_ts(changefeed, process_ledger(process));
    set(info, "resolved_ts", ts_json(MAX(resolved_ts, checkpoint_ts)));
    set(info, "checkpoint_ts", ts_json(checkpoint_ts));
    set(info, "checkpoint_time", display_time_json(changefeed->status->current_as_of_us));
    set(info, "checkpoint", checkpoint_json(changefeed->status->checkpoint));
    json_t *error = error_json(changefeed, process);
    if (error != NULL)
        set(info, "error", error);
}

static json_t *source_json(const Changefeed *leg, const Pb__Source *source, Process *process) {
    const Pb__Changefeed *definition = leg->record->definition;
    json_t *info = json_pack("{ss ss}", "id", source->id, "state", changefeed_state_name(leg->state));
    set(info, "source_uri", masked_json(source->uri));
    set(info, "mode", json_string(definition_mode_name(definition->mode)));
    set(info, "start_at", json_text(definition->start_at));
    set(info, "start_ts", ts_json(leg->record->start_ts));
    if (source->config != NULL)
        set(info, "config", config_to_json(source->config));
    add_progress(info, leg, process);
    add_ddls(info, leg);
    return info;
}

static void add_sources(json_t *info, const Changefeed *whole, Process *process) {
    json_t *sources = json_array();
    for (size_t i = 0; i < changefeed_part_count(whole); i++)
        json_array_append_new(sources,
                              source_json(changefeed_part(whole, i), whole->definition->sources[i], process));
    set(info, "sources", sources);
    set(info, "ddl_overrides", json_array());
}

json_t *changefeed_info_json(const Changefeed *changefeed, Process *process) {
    const Pb__Record *record = changefeed->record;
    const Pb__Changefeed *definition = record->definition;
    json_t *info = identity_json(changefeed);
    set(info, "source_uri", changefeed->legs == NULL ? masked_json(definition->source_uri) : json_string(""));
    set(info, "sink_uri", masked_json(definition->sink_uri));
    set(info, "mode", json_string(definition_mode_name(definition->mode)));
    set(info, "start_at", json_text(definition->start_at));
    set(info, "create_time", rfc3339_json(record->created_at_us));
    set(info, "start_ts", ts_json(record->start_ts));
    set(info, "target_ts", ts_json(definition->target_ts));
    set(info, "config", config_to_json(definition->config));
    set(info, "creator_version", json_string(RINGFEED_VERSION));
    add_progress(info, changefeed, process);
    if (changefeed->legs == NULL)
        add_ddls(info, changefeed);
    else
        add_sources(info, changefeed, process);
    return info;
}

json_t *changefeed_summary_json(const Changefeed *changefeed, Process *process) {
    json_t *error = error_json(changefeed, process);
    json_t *summary = identity_json(changefeed);
    set(summary, "checkpoint_tso", ts_json(changefeed_checkpoint_ts(changefeed)));
    set(summary, "checkpoint_time", display_time_json(changefeed->status->current_as_of_us));
    set(summary, "error", error == NULL ? json_null() : error);
    return summary;
}

json_t *changefeed_status_json(const Changefeed *changefeed, Process *process) {
    uint64_t checkpoint_ts = changefeed_checkpoint_ts(changefeed);
    uint64_t resolved_ts = changefeed_resolved_ts(changefeed, process_ledger(process));
    return json_pack("{ss so so so*}", "state", changefeed_state_name(changefeed->state), "resolved_ts",
                     ts_json(MAX(resolved_ts, checkpoint_ts)), "checkpoint_ts", ts_json(checkpoint_ts),
                     changefeed->state == CHANGEFEED_FAILED ? "last_error" : "last_warning",
                     error_json(changefeed, process));
}

static int64_t interval_us(uint64_t configured_s, uint64_t default_s) {
    return (int64_t)MIN(configured_s == 0 ? default_s : configured_s, UINT32_MAX) * G_USEC_PER_SEC;
}

/* NULL if it is synced. */
static const char *why_not_synced(const Changefeed *changefeed, int64_t now_us) {
    static const Pb__Config defaults = PB__CONFIG__INIT;
    const Pb__Config *config =
        changefeed->definition->config == NULL ? &defaults : changefeed->definition->config;
    if (changefeed->status->copy != NULL)
        return "Tables are still being copied";
    if (now_us - changefeed->status->current_as_of_us >=
        interval_us(config->checkpoint_interval_s, DEFAULT_CHECKPOINT_INTERVAL_S))
        return "The checkpoint lags behind the source";
    if (now_us - changefeed->changed_us <=
        interval_us(config->synced_check_interval_s, DEFAULT_SYNCED_CHECK_INTERVAL_S))
        return "Changes have been applied within the synced check interval";
    return NULL;
}

static int64_t resolved_as_of_us(const Changefeed *changefeed) {
    int64_t earliest_us = INT64_MAX;
    for (size_t i = 0; i < changefeed_part_count(changefeed); i++) {
        const Pb__Status *status = changefeed_part(changefeed, i)->status;
        int64_t resolved_us = status->insight == NULL ? 0 : status->insight->resolved_as_of_us;
        earliest_us = MIN(earliest_us, MAX(resolved_us, status->current_as_of_us));
    }
    return earliest_us;
}

json_t *changefeed_synced_json(const Changefeed *changefeed) {
    const Pb__Status *status = changefeed->status;
    int64_t now_us = g_get_real_time();
    int64_t resolved_us = resolved_as_of_us(changefeed);
    const char *why_not = why_not_synced(changefeed, now_us);
    return json_pack("{sb so so so so ss}", "synced", why_not == NULL, "sink_checkpoint_ts",
                     display_time_json(status->current_as_of_us), "puller_resolved_ts",
                     display_time_json(resolved_us), "last_synced_ts",
                     display_time_json(changefeed->changed_us), "now_ts", display_time_json(now_us), "info",
                     why_not == NULL ? "The sink has all that the source has" : why_not);
}
