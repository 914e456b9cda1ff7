#include "appliance/collector/retirement.h"

#include "appliance/collector/groups.h"
#include "proto/span.h"

enum {
    BATCH_MAX = 500
};

typedef struct {
    Job job;
    GPtrArray *spans;
    GPtrArray *names;
} ForgetJob;

void retirement_note_dropped(Feed *feed, Span *span, uint64_t ts) {
    span->dropped_ts = ts;
    g_queue_push_tail(&feed->dropped, g_strdup(span->table.span));
}

static void note_database(Feed *feed, const char *database, const GPtrArray *tables, uint64_t ts) {
    for (guint i = 0; i < tables->len; i++) {
        const GPtrArray *namesakes = g_hash_table_lookup(feed->spans_by_folded, tables->pdata[i]);
        for (guint n = 0; namesakes != NULL && n < namesakes->len; n++) {
            Span *span = namesakes->pdata[n];
            if (span_is_in(span->table.span, database) && !span->table.is_shared)
                retirement_note_dropped(feed, span, ts);
        }
    }
}

void retirement_note_ddl(Feed *feed, const Barrier *barrier, const GPtrArray *tables) {
    const Pb__Ddl *ddl = barrier->plan->source;
    if (ddl->kind == PB__DDL__KIND__DROP_DATABASE)
        note_database(feed, ddl->names[0]->database, tables, barrier->position.ts);
    for (size_t i = 0; barrier->scope == SCOPE_TABLES && i < ddl->n_names; i++) {
        g_autofree char *name = span_name(ddl->names[i]->database, ddl->names[i]->table);
        Span *span = g_hash_table_lookup(feed->spans, name);
        bool is_renamed = i + 1 < ddl->n_names && ddl->names[i + 1]->role == PB__DDL_NAME__ROLE__NEW;
        if (span != NULL && (is_renamed || ddl->kind == PB__DDL__KIND__DROP_TABLE))
            retirement_note_dropped(feed, span, barrier->position.ts);
        else if (span != NULL)
            span->dropped_ts = 0;
    }
}

/* A dispatcher that serves other tables too stays as it is. */
static bool is_unused(const Feed *feed, const Span *span) {
    const Dispatcher *dispatcher = span->table.is_shared ? span->dispatcher : group_of(feed, span->folded);
    bool is_alone = dispatcher == span->dispatcher &&
                    (dispatcher == NULL || (dispatcher->spans->len == 1 && !dispatcher->is_writing));
    return is_alone && span->shard_ddls.length == 0 && span_is_dropped(span) &&
           span->progress.copy == COPY_DONE && span->progress.position.ts <= feed->checkpoint->ts &&
           position_equal(barriers_gate(feed->barriers, span->folded), POSITION_MAX);
}

static bool forget_run(Job *job, const SinkOps *sink, void *session, GError **error) {
    return sink->forget == NULL || sink->forget(session, ((ForgetJob *)job)->names, error);
}

static void forget_finish(Job *job) {
    Feed *feed = job->owner;
    const GPtrArray *spans = ((ForgetJob *)job)->spans;
    pool_give_back(job->worker);
    feed->barriers_changed = true;
    for (guint i = 0; i < spans->len; i++) {
        Span *span = spans->pdata[i];
        span->dispatcher->is_writing = false;
        if (job->error == NULL)
            span->progress.version = span->committed.version = 0;
        if (job->error == NULL && is_unused(feed, span))
            span_retire(feed, span);
        else
            dispatcher_touch(span->dispatcher);
    }
    if (job->error != NULL && !error_is(job->error, RF_ERROR_LOCKED))
        feed_end(feed, g_steal_pointer(&job->error));
}

static void forget_clear(Job *job) {
    g_ptr_array_unref(((ForgetJob *)job)->spans);
    g_ptr_array_unref(((ForgetJob *)job)->names);
}

/* Each counts as being written, which holds off a table that takes its name meanwhile. */
static void take_due(Feed *feed, ForgetJob *job) {
    while (job->spans->len < BATCH_MAX && !g_queue_is_empty(&feed->dropped)) {
        Span *span = g_hash_table_lookup(feed->spans, g_queue_peek_head(&feed->dropped));
        if (span != NULL && span->dropped_ts > feed->checkpoint->ts)
            return;
        g_free(g_queue_pop_head(&feed->dropped));
        if (span == NULL || feed->sink->atomicity == ATOMICITY_GLOBAL || !is_unused(feed, span))
            continue;
        span_attach(feed, span, position_end_of(feed->resolved_ts))->is_writing = true;
        g_ptr_array_add(job->spans, span);
        g_ptr_array_add(job->names, span->table.span);
    }
}

void retirement_on_tick(Feed *feed) {
    if (g_queue_is_empty(&feed->dropped) || pool_idle_count(feed->ddl_pool) == 0)
        return;
    ForgetJob *job = g_new(ForgetJob, 1);
    *job = (ForgetJob){.job = {.run = forget_run, .finish = forget_finish, .clear = forget_clear},
                       .spans = g_ptr_array_new(),
                       .names = g_ptr_array_new()};
    take_due(feed, job);
    if (job->spans->len > 0)
        feed_start_job(feed, pool_take(feed->ddl_pool), &job->job);
    else
        job_free(&job->job);
}
