/* The answers of /api/v2/diagnosis and /api/v2/pipeline. */
#include "appliance/coordinator/sight/scene.h"

#include <math.h>

static json_t *text_json(const char *text) {
    if (text == NULL)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

/* In steps that binary holds exactly, so that it prints short. */
static json_t *real_json(double value) {
    return json_real(round(value * 128) / 128);
}

static json_t *whole_json(double value) {
    return json_integer(llround(value));
}

json_t *subject_diagnosis_json(const Subject *subject) {
    const FeedReading *feed = &subject->reading;
    const Finding *finding = subject->finding;
    json_t *evidence = json_array();
    for (guint i = 0; i < finding->evidence->len; i++)
        json_array_append_new(evidence, text_json(finding->evidence->pdata[i]));
    json_t *json = json_object();
    json_object_set_new(json, "id", text_json(feed->id));
    json_object_set_new(json, "state", json_string(feed_state_name(feed->state)));
    json_object_set_new(json, "checkpoint_lag_ms", whole_json(feed->checkpoint_lag_ms));
    json_object_set_new(json, "resolved_lag_ms", whole_json(feed->resolved_lag_ms));
    json_object_set_new(json, "verdict", json_string(finding_verdict(finding)));
    json_object_set_new(json, "severity", json_string(finding_severity(finding)));
    json_object_set_new(json, "stage", text_json(finding->stage));
    json_object_set_new(json, "summary", text_json(finding->summary));
    json_object_set_new(json, "evidence", evidence);
    json_object_set_new(json, "next_step", text_json(finding->next_step));
    return json;
}

static json_t *tables_json(const Pb__Insight *insight) {
    if (insight == NULL)
        return json_null();
    json_t *tables = json_object();
    for (Pb__TableState state = 0; state < insight->n_table_counts; state++)
        json_object_set_new(tables, table_state_name(state),
                            json_integer((json_int_t)insight->table_counts[state]));
    return tables;
}

static json_t *changefeed_json(const Subject *subject) {
    const FeedReading *feed = &subject->reading;
    const Pb__SlowestTable *slowest = lagging_table(feed);
    json_t *json = subject_diagnosis_json(subject);
    json_object_set_new(json, "rows_per_second", real_json(feed->rows_rate));
    json_object_set_new(json, "quota_fill", real_json(feed->quota_share));
    json_object_set_new(json, "worker_busy_ratio", real_json(feed->worker_share));
    json_object_set_new(json, "tables", tables_json(feed->insight));
    json_object_set_new(json, "slowest_table", text_json(slowest == NULL ? NULL : slowest->name));
    return json;
}

typedef struct {
    const char *name;
    double rate;
    const char *unit;
    double fill;
    const char *fill_of;
} Stage;

/* Rates add up over the changefeeds; a fill is that of the fullest. */
static FeedReading sum_feeds(const Scene *scene) {
    FeedReading sum = {0};
    for (guint i = 0; i < scene->subjects->len; i++) {
        const FeedReading *feed = &scene_subject(scene, i)->reading;
        sum.scanned_bytes_rate += feed->scanned_bytes_rate;
        sum.drained_bytes_rate += feed->drained_bytes_rate;
        sum.rows_rate += feed->rows_rate;
        sum.quota_share = MAX(sum.quota_share, feed->quota_share);
        sum.worker_share = MAX(sum.worker_share, feed->worker_share);
    }
    return sum;
}

static json_t *stages_json(const Scene *scene) {
    const ApplianceReading *appliance = &scene->appliance;
    FeedReading feeds = sum_feeds(scene);
    double disk_share = (double)appliance->backlog_bytes / (double)MAX(appliance->disk_cap_bytes, 1);
    const Stage stages[] = {
        {"source", appliance->source_bytes_rate, "bytes", 0, NULL},
        {"puller", appliance->pulled_bytes_rate, "bytes", appliance->puller_link_share, "link to store"},
        {"store", appliance->store_write_rate, "writes", MIN(disk_share, 1), "disk cap"},
        {"broker", feeds.scanned_bytes_rate, "bytes", appliance->broker_link_share, "link to collector"},
        {"collector", feeds.drained_bytes_rate, "bytes", feeds.quota_share, "fullest quota"},
        {"sink", feeds.rows_rate, "rows", feeds.worker_share, "busiest workers"},
    };
    json_t *json = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++) {
        const Stage *stage = &stages[i];
        json_array_append_new(json, json_pack("{ss so ss so so}", "name", stage->name, "per_second",
                                              real_json(stage->rate), "unit", stage->unit, "fill",
                                              stage->fill_of == NULL ? json_null() : real_json(stage->fill),
                                              "fill_of", text_json(stage->fill_of)));
    }
    return json;
}

static json_t *history_json(const Subject *charted, const GArray *history) {
    if (charted == NULL)
        return json_null();
    json_t *times = json_array();
    json_t *checkpoint = json_array();
    json_t *resolved = json_array();
    for (guint i = 0; i < history->len; i++) {
        const LagPoint *point = &g_array_index(history, LagPoint, i);
        json_array_append_new(times, json_integer(point->at_us / 1000));
        json_array_append_new(checkpoint, whole_json(point->checkpoint_lag_ms));
        json_array_append_new(resolved, whole_json(point->resolved_lag_ms));
    }
    return json_pack("{so so so so}", "id", text_json(charted->reading.id), "time_ms", times,
                     "checkpoint_lag_ms", checkpoint, "resolved_lag_ms", resolved);
}

json_t *scene_pipeline_json(const Scene *scene, const Subject *charted, const GArray *history) {
    json_t *changefeeds = json_array();
    for (guint i = 0; i < scene->subjects->len; i++)
        json_array_append_new(changefeeds, changefeed_json(scene_subject(scene, i)));
    uint64_t restarts = 0;
    for (Role role = 0; role < ROLE_COUNT; role++)
        restarts += scene->appliance.roles[role].restarts;
    json_t *json = json_object();
    json_object_set_new(json, "version", json_string(RINGFEED_VERSION));
    json_object_set_new(json, "time_ms", json_integer(scene->appliance.now_us / 1000));
    json_object_set_new(json, "streams", json_integer((json_int_t)ledger_get(&scene->ledger->stream_count)));
    json_object_set_new(json, "restarts", json_integer((json_int_t)restarts));
    json_object_set_new(json, "stages", stages_json(scene));
    json_object_set_new(json, "changefeeds", changefeeds);
    json_object_set_new(json, "history", history_json(charted, history));
    return json;
}
