/* The readings and findings of one moment, from which each answer is made. */
#pragma once

#include "appliance/coordinator/sight/finding.h"
#include "appliance/coordinator/sight/sampler.h"

/* A changefeed, or one leg of it. */
typedef struct {
    FeedReading reading;
    Finding *finding;
} Subject;

typedef struct {
    const Ledger *ledger;
    ApplianceReading appliance;
    GArray *subjects; /* Those in trouble first, by their lag; then the rest, by id. */
} Scene;

static inline const Subject *scene_subject(const Scene *scene, guint i) {
    return &g_array_index(scene->subjects, Subject, i);
}

/* Whether it is its changefeed's first subject, and so the one in the most trouble. */
bool scene_leads(const Scene *scene, const Subject *subject);

/* "absent", "prepare", "commit", "replicating" or "removing". */
const char *table_state_name(Pb__TableState state);
/* "rows", "worker", "sink", "lock", "barrier", "copy" or "horizon". */
const char *table_wait_name(Pb__SlowestTable__Wait wait);
/* The slowest table, if it is more than a moment behind; else NULL. */
const Pb__SlowestTable *lagging_table(const FeedReading *feed);

char *scene_metrics(const Scene *scene);
/* Of the changefeed that this subject leads. */
json_t *scene_diagnosis_json(const Scene *scene, const Subject *lead);
/* `history` is that of `charted`, which may be NULL. */
json_t *scene_pipeline_json(const Scene *scene, const Subject *charted, const GArray *history);
