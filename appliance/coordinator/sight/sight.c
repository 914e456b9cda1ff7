#include "appliance/coordinator/sight/diagnosis.h"
#include "appliance/coordinator/sight/meter.h"
#include "appliance/coordinator/sight/scene.h"

struct Sight {
    Process *process;
    SightListFeeds list_feeds;
    void *context;
    Sampler *sampler;
    int64_t sample_due_ms;
};

Sight *sight_new(Process *process, SightListFeeds list_feeds, void *context) {
    Sight *sight = g_new(Sight, 1);
    *sight = (Sight){.process = process,
                     .list_feeds = list_feeds,
                     .context = context,
                     .sampler = sampler_new(process_ledger(process), process_settings(process))};
    return sight;
}

/* Which of a cluster's changefeeds. */
typedef enum {
    REACH_OWN,
    REACH_DEPUTED, /* Those too. */
    REACH_ALL,
} Reach;

static Reach reach_for(const SightFeed *feed) {
    if (!feed->standing.is_anothers)
        return REACH_OWN;
    return feed->standing.is_deputed ? REACH_DEPUTED : REACH_ALL;
}

static GArray *list_feeds(const Sight *sight, Reach reach) {
    GArray *feeds = g_array_new(false, false, sizeof(SightFeed));
    sight->list_feeds(sight->context, feeds);
    for (guint i = feeds->len; i > 0; i--) {
        if (reach_for(&g_array_index(feeds, SightFeed, i - 1)) > reach)
            g_array_remove_index(feeds, i - 1);
    }
    return feeds;
}

void sight_on_tick(Sight *sight) {
    int64_t now_ms = process_now_ms(sight->process);
    if (now_ms < sight->sample_due_ms)
        return;
    sight->sample_due_ms = now_ms + METER_INTERVAL_MS - PROCESS_TICK_MS / 2;
    g_autoptr(GArray) feeds = list_feeds(sight, REACH_OWN);
    sampler_sample(sight->sampler, feeds, now_ms);
}

static int urgency_of(const Subject *subject) {
    return (subject->finding->kind > FINDING_FINISHED) + (subject->finding->kind > FINDING_SYNC_POINT);
}

/* Healthy ones keep their places, so that a live view does not jump about. */
static int compare_subjects(const void *left, const void *right) {
    const Subject *a = left;
    const Subject *b = right;
    if (urgency_of(a) != urgency_of(b))
        return urgency_of(b) - urgency_of(a);
    if (urgency_of(a) > 0 && a->reading.checkpoint_as_of_us != b->reading.checkpoint_as_of_us)
        return a->reading.checkpoint_as_of_us < b->reading.checkpoint_as_of_us ? -1 : 1;
    int order = strcmp(a->reading.id, b->reading.id);
    return order != 0 ? order : g_strcmp0(a->reading.source_id, b->reading.source_id);
}

static Scene scene_of(Sight *sight, Reach reach) {
    Scene scene = {.ledger = process_ledger(sight->process),
                   .appliance = sampler_read_appliance(sight->sampler),
                   .subjects = g_array_new(false, false, sizeof(Subject))};
    g_autoptr(GArray) feeds = list_feeds(sight, reach);
    for (guint i = 0; i < feeds->len; i++) {
        const SightFeed *feed = &g_array_index(feeds, SightFeed, i);
        Subject subject = {.reading = sampler_read_feed(sight->sampler, feed, scene.appliance.now_us)};
        subject.finding = diagnose(&scene.appliance, &subject.reading);
        g_array_append_val(scene.subjects, subject);
    }
    g_array_sort(scene.subjects, compare_subjects);
    return scene;
}

static void scene_clear(Scene *scene) {
    for (guint i = 0; i < scene->subjects->len; i++)
        finding_free(scene_subject(scene, i)->finding);
    g_array_unref(scene->subjects);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, scene_clear)

static const Subject *find_subject(const Scene *scene, const char *id) {
    for (guint i = 0; i < scene->subjects->len; i++) {
        if (g_str_equal(scene_subject(scene, i)->reading.id, id))
            return scene_subject(scene, i);
    }
    return NULL;
}

char *sight_metrics(Sight *sight) {
    g_auto(Scene) scene = scene_of(sight, REACH_DEPUTED);
    return scene_metrics(&scene);
}

json_t *sight_diagnosis(Sight *sight, const char *changefeed_id) {
    g_auto(Scene) scene = scene_of(sight, REACH_ALL);
    const Subject *named = find_subject(&scene, changefeed_id);
    if (named == NULL && changefeed_id[0] != '\0')
        return NULL;
    json_t *items = json_array();
    for (guint i = 0; i < scene.subjects->len; i++) {
        const Subject *subject = scene_subject(&scene, i);
        if (named == NULL ? scene_leads(&scene, subject) : named == subject)
            json_array_append_new(items, scene_diagnosis_json(&scene, subject));
    }
    return json_pack("{sI so}", "total", (json_int_t)json_array_size(items), "items", items);
}

json_t *sight_pipeline(Sight *sight, const char *history_id) {
    g_auto(Scene) scene = scene_of(sight, REACH_OWN);
    const Subject *charted = find_subject(&scene, history_id);
    if (charted == NULL && scene.subjects->len > 0)
        charted = scene_subject(&scene, 0);
    return scene_pipeline_json(
        &scene, charted, charted == NULL ? NULL : sampler_history(sight->sampler, charted->reading.index));
}
