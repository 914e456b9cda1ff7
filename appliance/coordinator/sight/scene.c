#include "appliance/coordinator/sight/scene.h"

const char *table_state_name(Pb__TableState state) {
    static const char *const names[] = {"absent", "prepare", "commit", "replicating", "removing"};
    return names[state];
}

const char *table_wait_name(Pb__SlowestTable__Wait wait) {
    static const char *const names[] = {"rows", "worker", "sink", "lock", "barrier", "copy", "horizon"};
    return names[wait];
}

/* While all keep up, the slowest is another one each time, and each name would be a new series. */
const Pb__SlowestTable *lagging_table(const FeedReading *feed) {
    return feed->insight != NULL && feed->insight->behind_count > 0 ? feed->insight->slowest : NULL;
}

bool scene_leads(const Scene *scene, const Subject *subject) {
    const Subject *first = subject->reading.source_id == NULL ? subject : scene_subject(scene, 0);
    while (!g_str_equal(first->reading.id, subject->reading.id))
        first++;
    return first == subject;
}
