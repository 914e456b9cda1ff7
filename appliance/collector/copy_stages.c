/* The last part of a shard's copy, in which the sink takes its rows from the stage into the shared table.
 * They are the shard's as of its progress, so nothing later is applied meanwhile. */
#include "appliance/collector/apply.h"
#include "appliance/collector/copy.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/window.h"

typedef struct {
    Job job;
    Dispatcher *dispatcher;
    Window *window;
} StageJob;

Position copy_stage_gate(const Dispatcher *dispatcher) {
    Position gate = POSITION_MAX;
    if (dispatcher->copying_count == 0)
        return gate;
    for (const GList *next = dispatcher->feed->copy_order.head; next != NULL; next = next->next) {
        const Span *span = next->data;
        if (span->progress.copy == COPY_FRESH)
            break;
        if (span->progress.copy == COPY_STAGED && span->dispatcher == dispatcher)
            gate = position_min(gate, span->progress.position);
    }
    return gate;
}

static bool stage_run(Job *job, const SinkOps *sink, void *session, GError **error) {
    return sink->write(session, &((StageJob *)job)->window, 1, true, error);
}

static void stage_clear(Job *job) {
    window_free(((StageJob *)job)->window);
}

static void stage_finish(Job *base) {
    StageJob *job = (StageJob *)base;
    Feed *feed = base->owner;
    pool_give_back(base->worker);
    job->dispatcher->is_writing = false;
    dispatcher_touch(job->dispatcher);
    if (base->error != NULL) {
        apply_failed(job->dispatcher, job->window, g_steal_pointer(&base->error));
        return;
    }
    job->dispatcher->lock_failures = 0;
    moves_apply(feed, job->window->moves, true);
}

static bool may_merge(const Feed *feed, const Span *span) {
    const Dispatcher *dispatcher = span->dispatcher;
    return span->progress.copy == COPY_STAGED && dispatcher != NULL && !dispatcher->is_writing &&
           dispatcher->open_worker == NULL && feed_now_ms(feed) >= dispatcher->not_before_ms;
}

void copy_merge_stages(Feed *feed) {
    for (const GList *next = feed->copy_order.head; next != NULL && pool_idle_count(feed->row_pool) > 0;
         next = next->next) {
        Span *span = next->data;
        if (span->progress.copy == COPY_FRESH)
            break;
        if (!may_merge(feed, span))
            continue;
        StageJob job = {.job = {.run = stage_run, .finish = stage_finish, .clear = stage_clear},
                        .dispatcher = span->dispatcher,
                        .window = window_new()};
        moves_add(job.window->moves, span)->merges_stage = true;
        span->dispatcher->is_writing = true;
        feed_start_job(feed, pool_take(feed->row_pool), g_memdup2(&job, sizeof job));
    }
}
