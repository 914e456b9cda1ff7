/* The answers of /api/v2/diagnosis and /api/v2/pipeline. */
#include "appliance/coordinator/sight/causes.h"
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

static json_t *subject_json(const Subject *subject, const char *id) {
    const FeedReading *feed = &subject->reading;
    const Finding *finding = subject->finding;
    json_t *evidence = json_array();
    for (guint i = 0; i < finding->evidence->len; i++)
        json_array_append_new(evidence, text_json(finding->evidence->pdata[i]));
    json_t *json = json_object();
    json_object_set_new(json, "id", text_json(id));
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

/* A new array of the lead and its changefeed's other subjects, by their trouble. */
static GPtrArray *subjects_led_by(const Scene *scene, const Subject *lead) {
    GPtrArray *subjects = g_ptr_array_new();
    g_ptr_array_add(subjects, (void *)lead);
    for (guint i = 0; lead->reading.source_id != NULL && i < scene->subjects->len; i++) {
        const Subject *other = scene_subject(scene, i);
        if (other != lead && g_str_equal(other->reading.id, lead->reading.id))
            g_ptr_array_add(subjects, (void *)other);
    }
    return subjects;
}

/* Rates add up; a fill or a lag is the greatest, and the state is the worst. */
static void add_reading(FeedReading *sum, const FeedReading *feed) {
    static const int urgencies[] = {[FEED_STATE_FINISHED] = 0,
                                    [FEED_STATE_STOPPED] = 1,
                                    [FEED_STATE_NORMAL] = 2,
                                    [FEED_STATE_WARNING] = 3,
                                    [FEED_STATE_FAILED] = 4};
    sum->scanned_bytes_rate += feed->scanned_bytes_rate;
    sum->drained_bytes_rate += feed->drained_bytes_rate;
    sum->rows_rate += feed->rows_rate;
    sum->quota_share = MAX(sum->quota_share, feed->quota_share);
    sum->worker_share = MAX(sum->worker_share, feed->worker_share);
    sum->checkpoint_lag_ms = MAX(sum->checkpoint_lag_ms, feed->checkpoint_lag_ms);
    sum->resolved_lag_ms = MAX(sum->resolved_lag_ms, feed->resolved_lag_ms);
    if (urgencies[feed->state] > urgencies[sum->state])
        sum->state = feed->state;
}

static FeedReading sum_subjects(const GPtrArray *subjects) {
    FeedReading sum = {.state = FEED_STATE_FINISHED};
    for (guint i = 0; i < subjects->len; i++)
        add_reading(&sum, &((const Subject *)subjects->pdata[i])->reading);
    return sum;
}

static json_t *source_summary_json(const Subject *leg) {
    g_autofree char *summary =
        g_strdup_printf("Source %s: %s", leg->reading.source_id, leg->finding->summary);
    return text_json(summary);
}

static bool has_item(const json_t *array, const json_t *item) {
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (json_equal(json_array_get(array, i), item))
            return true;
    }
    return false;
}

/* A shard lock of any leg belongs in the evidence, once. */
static void add_other_leg(json_t *evidence, const Subject *leg, int64_t now_us) {
    if (leg->finding->kind > FINDING_FINISHED)
        json_array_append_new(evidence, source_summary_json(leg));
    g_autoptr(Finding) locks = finding_new(FINDING_SHARD_LOCK, NULL, "Shard locks.");
    note_shard_locks(locks, &leg->reading, now_us);
    for (guint i = 0; i < locks->evidence->len; i++) {
        json_t *line = text_json(locks->evidence->pdata[i]);
        if (!has_item(evidence, line))
            json_array_append(evidence, line);
        json_decref(line);
    }
}

json_t *scene_diagnosis_json(const Scene *scene, const Subject *lead) {
    if (lead->reading.source_id == NULL)
        return subject_json(lead, lead->reading.id);
    g_autoptr(GPtrArray) legs = subjects_led_by(scene, lead);
    json_t *json = subject_json(&(Subject){sum_subjects(legs), lead->finding}, lead->reading.id);
    json_object_set_new(json, "summary",
                        lead->finding->kind == FINDING_HEALTHY ? json_string("It keeps up with its sources.")
                                                               : source_summary_json(lead));
    json_t *sources = json_array();
    for (guint i = 0; i < legs->len; i++) {
        const Subject *leg = legs->pdata[i];
        json_array_append_new(sources, subject_json(leg, leg->reading.source_id));
        if (leg != lead)
            add_other_leg(json_object_get(json, "evidence"), leg, scene->appliance.now_us);
    }
    json_object_set_new(json, "sources", sources);
    return json;
}

/* JSON's null unless one of them flows. */
static json_t *tables_json(const GPtrArray *subjects) {
    json_t *tables = NULL;
    for (guint i = 0; i < subjects->len; i++) {
        const Pb__Insight *insight = ((const Subject *)subjects->pdata[i])->reading.insight;
        if (insight != NULL && tables == NULL)
            tables = json_object();
        for (Pb__TableState state = 0; insight != NULL && state < insight->n_table_counts; state++) {
            json_int_t so_far = json_integer_value(json_object_get(tables, table_state_name(state)));
            json_object_set_new(tables, table_state_name(state),
                                json_integer(so_far + (json_int_t)insight->table_counts[state]));
        }
    }
    return tables == NULL ? json_null() : tables;
}

static json_t *changefeed_json(const Scene *scene, const Subject *lead) {
    g_autoptr(GPtrArray) subjects = subjects_led_by(scene, lead);
    FeedReading sum = sum_subjects(subjects);
    const Pb__SlowestTable *slowest = lagging_table(&lead->reading);
    json_t *json = scene_diagnosis_json(scene, lead);
    json_object_set_new(json, "rows_per_second", real_json(sum.rows_rate));
    json_object_set_new(json, "quota_fill", real_json(sum.quota_share));
    json_object_set_new(json, "worker_busy_ratio", real_json(sum.worker_share));
    json_object_set_new(json, "tables", tables_json(subjects));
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

static FeedReading sum_feeds(const Scene *scene) {
    FeedReading sum = {0};
    for (guint i = 0; i < scene->subjects->len; i++)
        add_reading(&sum, &scene_subject(scene, i)->reading);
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
    for (guint i = 0; i < scene->subjects->len; i++) {
        if (scene_leads(scene, scene_subject(scene, i)))
            json_array_append_new(changefeeds, changefeed_json(scene, scene_subject(scene, i)));
    }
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
