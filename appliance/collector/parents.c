#include "appliance/collector/parents.h"

#include "appliance/collector/copy.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/window.h"
#include "proto/span.h"

typedef struct {
    Job job;
    Window *window; /* Has only moves. */
} RestartJob;

static bool check_key(const Feed *feed, const ForeignKey *key, GError **error) {
    g_autofree char *child = feed_source_of(feed, key->child, NULL);
    g_autofree char *parent = child == NULL ? NULL : feed_source_of(feed, key->parent, child);
    return child == NULL || parent != NULL ||
           fail(error,
                "%s has a foreign key to %s on the target, among keys that cascade, and no table that the "
                "filter takes goes there, so its rows cannot be kept right\n"
                "hint: Have the filter take both tables or neither. Or drop that key on the target, and do "
                "without the changes that it cascades.",
                key->child, key->parent);
}

static bool is_being_copied(const Feed *feed, const char *target) {
    const Span *span = feed_find_target(feed, target);
    return span != NULL && span->progress.copy != COPY_DONE;
}

static bool follow_parent(Feed *feed, const ForeignKey *key, GArray *moves) {
    if (!is_being_copied(feed, key->parent) || is_being_copied(feed, key->child))
        return false;
    g_autofree char *name = feed_source_of(feed, key->child, NULL);
    if (name == NULL)
        return false;
    Span *child = feed_span(feed, name);
    if (child->table.is_shared) /* A shard's rows cannot be told from the others', to be replaced. */
        return false;
    g_message("%s is copied again, together with its parent %s", key->child, key->parent);
    span_attach(feed, child, position_end_of(feed->resolved_ts));
    copy_note_state(feed, child, COPY_FRESH);
    child->progress.copy = COPY_FRESH;
    moves_add(moves, child);
    return true;
}

static void check_component(Feed *feed, const Component *component, GArray *moves) {
    GError *error = NULL;
    for (guint i = 0; !coverage_is_total(feed->coverage) && i < component->keys->len; i++) {
        if (!check_key(feed, &g_array_index(component->keys, ForeignKey, i), &error)) {
            feed_end(feed, error);
            return;
        }
    }
    for (bool may_spread = g_hash_table_size(feed->copying) > 0; may_spread;) {
        may_spread = false;
        for (guint i = 0; i < component->keys->len; i++)
            may_spread |= follow_parent(feed, &g_array_index(component->keys, ForeignKey, i), moves);
    }
}

static void set_writing(const GArray *moves, bool is_writing) {
    for (guint i = 0; i < moves->len; i++) {
        Dispatcher *dispatcher = ((Span *)g_array_index(moves, ProgressMove, i).table)->dispatcher;
        dispatcher->is_writing = is_writing;
        dispatcher_touch(dispatcher);
    }
}

static bool restart_run(Job *job, const SinkOps *sink, void *session, GError **error) {
    return sink->write(session, &((RestartJob *)job)->window, 1, true, error);
}

static void restart_finish(Job *job) {
    Feed *feed = job->owner;
    const GArray *moves = ((RestartJob *)job)->window->moves;
    pool_give_back(job->worker);
    feed->barriers_changed = true;
    if (job->error == NULL) {
        moves_apply(feed, moves, true);
        set_writing(moves, false);
        return;
    }
    if (error_is(job->error, RF_ERROR_LOCKED))
        job->error->code = RF_ERROR_PASSING;
    feed_end(feed, g_steal_pointer(&job->error));
}

static void restart_clear(Job *job) {
    window_free(((RestartJob *)job)->window);
}

/* The rows of a table that is yet to be copied are left out. So the sink must know of its copy before any is,
 * or there would be a gap if the parent or the key were taken away meanwhile. Takes over the window. */
static void record_restarts(Feed *feed, Window *window) {
    if (window->moves->len == 0 || feed->phase == FEED_ENDED) {
        window_free(window);
        return;
    }
    set_writing(window->moves, true);
    RestartJob job = {.job = {.run = restart_run, .finish = restart_finish, .clear = restart_clear},
                      .window = window};
    feed_start_job(feed, pool_take(feed->ddl_pool), g_memdup2(&job, sizeof job));
}

void parents_check(Feed *feed, const GArray *foreign_keys) {
    Window *restarts = window_new();
    g_autoptr(GHashTable) checked = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < foreign_keys->len; i++) {
        g_autofree char *child = span_fold(g_array_index(foreign_keys, ForeignKey, i).child);
        const Component *component = topology_component(feed->topology, child);
        if (component->cascades && g_hash_table_add(checked, (void *)component))
            check_component(feed, component, restarts->moves);
    }
    record_restarts(feed, restarts);
}
