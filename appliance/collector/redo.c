/* When the log is written, and what follows from each write. */
#include "appliance/collector/redo.h"

#include "appliance/collector/groups.h"
#include "appliance/collector/redo_flow.h"
#include "proto/backoff.h"
#include "sinks/redo/settings.h"
#include "sinks/redo/writer.h"

enum {
    WORKERS = 2, /* One writes and one collects garbage. */
    RETRY_WAIT_MAX_MS = 3200,
    /* A target that crashes may lose its last commits, so the log keeps this much behind the checkpoint. */
    GRACE_MS = 3000,
    COLLECT_RETRY_MS = 60000,
};

typedef struct Redo {
    Sink sink; /* First: the pool makes each worker's handle through it. */
    ObjectStore *store;
    RedoSettings settings;
    Pool *pool;
    Pb__RedoMeta *meta; /* As it is durable; NULL until the log is claimed. */
    int64_t as_of_us;   /* It has all that the source had at this time. */

    bool is_writing;
    int64_t began_ms; /* The last write. */
    int64_t retry_due_ms;
    unsigned failures;
    char *fault;

    uint64_t start_ts;      /* The log may forget all up to here. */
    uint64_t next_start_ts; /* The checkpoint when the present grace began. */
    int64_t grace_ends_ms;
    uint64_t collected_ts; /* The last collection was to delete all up to here. */
    bool has_garbage;
    bool is_collecting;
    int64_t collect_due_ms;
} Redo;

typedef struct {
    Job job;
    Pb__RedoMeta *before;
    Pb__RedoMeta *after;
    RedoFlush flush; /* Zeroed for a claim. */
} WriteJob;

typedef struct {
    Job job;
    Pb__RedoMeta *meta;
    bool has_more;
} CollectJob;

static void *connect_worker(Sink *sink, GError **error) {
    (void)error;
    return object_store_clone(((Redo *)sink)->store);
}

static void disconnect_worker(void *store) {
    object_store_free(store);
}

void redo_start(Feed *feed) {
    static const SinkOps worker_ops = {.connect = connect_worker, .disconnect = disconnect_worker};
    if (!redo_is_on(feed->definition))
        return;
    GError *error = NULL;
    ObjectStore *store = redo_open_storage(feed->definition, &error);
    if (store == NULL) {
        feed_end(feed, error);
        return;
    }
    object_store_obey_lease(store, &feed->sink->lease);
    Redo *redo = g_new(Redo, 1);
    *redo = (Redo){.sink.ops = &worker_ops, .store = store, .settings = redo_settings(feed->definition)};
    redo->pool = pool_new_beside(feed->control_pool, &redo->sink, WORKERS);
    redo->as_of_us = feed->checkpoint->as_of_us;
    feed->redo = redo;
    feed->redo_flow = redo_flow_new(feed, redo->settings.segment_bytes);
    feed->logged_ts = feed->checkpoint->ts;
}

void redo_abandon(Feed *feed) {
    if (feed->redo != NULL)
        object_store_abandon(feed->redo->store);
}

void redo_clear(Feed *feed) {
    Redo *redo = feed->redo;
    if (redo == NULL)
        return;
    pool_free(redo->pool);
    redo_flow_free(feed->redo_flow);
    object_store_free(redo->store);
    message_free(redo->meta);
    g_free(redo->fault);
    g_free(redo);
}

static bool write_run(Job *job, const SinkOps *sink, void *store, GError **error) {
    (void)sink;
    WriteJob *write = (WriteJob *)job;
    write->after = write->flush.segments == NULL ? redo_claim(store, write->before, error)
                                                 : redo_flush(store, write->before, &write->flush, error);
    return write->after != NULL;
}

static void write_clear(Job *job) {
    WriteJob *write = (WriteJob *)job;
    message_free(write->before);
    message_free(write->after);
    message_free(write->flush.resolved);
    g_clear_pointer(&write->flush.segments, g_ptr_array_unref);
}

/* The rows stay in their segments, so a passing fault costs only time. */
static void write_failed(Feed *feed, GError *error) {
    Redo *redo = feed->redo;
    g_prefix_error(&error, "could not write the redo log: ");
    if (!error_is(error, RF_ERROR_PASSING)) {
        error->code = error_is(error, RF_ERROR_CONFLICT) ? RF_ERROR_PASSING : RF_ERROR_FATAL;
        feed_end(feed, error);
        return;
    }
    if (redo->failures++ == 0)
        g_warning("changefeed %s waits, and tries again: %s", feed->definition->id, error->message);
    redo->retry_due_ms = feed_now_ms(feed) + MIN(backoff_ms(redo->failures), RETRY_WAIT_MAX_MS);
    g_free(redo->fault);
    redo->fault = g_strdup(error->message);
    g_error_free(error);
}

static void count_flush(Feed *feed, const RedoFlush *flush) {
    int64_t took_ms = feed_now_ms(feed) - feed->redo->began_ms;
    ledger_add(&feed->cells->redo_written_bytes, flush->written_bytes);
    ledger_observe(&feed->cells->redo_flush_time, (uint64_t)(took_ms * G_TIME_SPAN_MILLISECOND));
}

static void write_finish(Job *job) {
    WriteJob *write = (WriteJob *)job;
    Feed *feed = job->owner;
    Redo *redo = feed->redo;
    pool_give_back(job->worker);
    redo->is_writing = false;
    if (job->error != NULL) {
        write_failed(feed, g_steal_pointer(&job->error));
        return;
    }
    redo->failures = 0;
    g_clear_pointer(&redo->fault, g_free);
    if (redo->meta == NULL) {
        redo_flow_go_on(feed->redo_flow, redo_meta_last(write->after), write->after->resolved->ts);
    } else {
        redo_flow_drop(feed->redo_flow, write->flush.segments->len);
        count_flush(feed, &write->flush);
    }
    redo->has_garbage |= redo->meta == NULL;
    message_replace(&redo->meta, write->after);
    feed->logged_ts = redo->meta->resolved->ts;
    redo->as_of_us = MAX(redo->as_of_us, redo->meta->resolved->as_of_us);
    feed_horizon_moved(feed);
}

static void start_write(Feed *feed, Pb__RedoMeta *before, RedoFlush flush) {
    Redo *redo = feed->redo;
    WriteJob *write = g_new(WriteJob, 1);
    *write = (WriteJob){.job = {.run = write_run, .finish = write_finish, .clear = write_clear},
                        .before = before,
                        .flush = flush};
    redo->is_writing = true;
    redo->began_ms = feed_now_ms(feed);
    feed_start_job(feed, pool_take(redo->pool), &write->job);
}

static void start_flush(Feed *feed) {
    Redo *redo = feed->redo;
    RedoFlow *flow = feed->redo_flow;
    const Pb__Mark *mark = redo_flow_mark(flow);
    redo_flow_seal(flow);
    RedoFlush flush = {.segments = g_ptr_array_new(),
                       .resolved = message_copy(mark->ts > feed->logged_ts ? mark : redo->meta->resolved),
                       .checkpoint_ts = feed->checkpoint->ts,
                       .start_ts = redo->start_ts,
                       .compresses = redo->settings.compresses};
    g_ptr_array_extend(flush.segments, flow->sealed, NULL, NULL);
    start_write(feed, message_copy(redo->meta), flush);
}

static bool has_new_mark(const Feed *feed) {
    return redo_flow_mark(feed->redo_flow)->ts > feed->logged_ts;
}

static bool is_flush_due(const Feed *feed) {
    const Redo *redo = feed->redo;
    int64_t rested_ms = feed_now_ms(feed) - redo->began_ms;
    if (feed->redo_flow->pending_bytes > 0)
        return rested_ms >= redo->settings.flush_interval_ms || redo_flow_is_full(feed->redo_flow);
    return rested_ms >= redo->settings.meta_flush_interval_ms &&
           (has_new_mark(feed) || feed->checkpoint->ts > redo->meta->checkpoint_ts ||
            redo->start_ts > redo->meta->start_ts);
}

static void tend_grace(Feed *feed) {
    Redo *redo = feed->redo;
    if (feed_now_ms(feed) < redo->grace_ends_ms)
        return;
    redo->start_ts = redo->next_start_ts;
    redo->next_start_ts = feed->checkpoint->ts;
    redo->grace_ends_ms = feed_now_ms(feed) + GRACE_MS;
}

static bool collect_run(Job *job, const SinkOps *sink, void *store, GError **error) {
    (void)sink;
    CollectJob *collect = (CollectJob *)job;
    return redo_collect(store, collect->meta, &collect->has_more, error);
}

static void collect_clear(Job *job) {
    message_free(((CollectJob *)job)->meta);
}

/* Garbage that stays does no harm to the log. An outage is told by the writes that it stops. */
static void collect_finish(Job *job) {
    Feed *feed = job->owner;
    Redo *redo = feed->redo;
    pool_give_back(job->worker);
    redo->is_collecting = false;
    redo->has_garbage |= job->error != NULL || ((CollectJob *)job)->has_more;
    int64_t wait_ms = job->error == NULL ? PROCESS_TICK_MS : RETRY_WAIT_MAX_MS;
    if (job->error != NULL && !error_is(job->error, RF_ERROR_PASSING)) {
        wait_ms = COLLECT_RETRY_MS;
        g_warning("changefeed %s could not delete old parts of its redo log: %s", feed->definition->id,
                  job->error->message);
    }
    redo->collect_due_ms = feed_now_ms(feed) + wait_ms;
}

/* A storage that the log itself has filled takes no new meta until old segments go, so those cannot wait for
 * it. */
static uint64_t garbage_ts(const Redo *redo) {
    return MAX(redo->meta->start_ts, redo->fault != NULL ? redo->start_ts : 0);
}

static void tend_garbage(Feed *feed) {
    Redo *redo = feed->redo;
    if (redo->meta == NULL || redo->is_collecting || feed_now_ms(feed) < redo->collect_due_ms)
        return;
    if (!redo->has_garbage && garbage_ts(redo) <= redo->collected_ts)
        return;
    CollectJob *collect = g_new(CollectJob, 1);
    *collect = (CollectJob){.job = {.run = collect_run, .finish = collect_finish, .clear = collect_clear},
                            .meta = message_copy(redo->meta)};
    collect->meta->start_ts = garbage_ts(redo);
    redo->collected_ts = collect->meta->start_ts;
    redo->has_garbage = false;
    redo->is_collecting = true;
    feed_start_job(feed, pool_take(redo->pool), &collect->job);
}

void redo_on_turn(Feed *feed) {
    Redo *redo = feed->redo;
    if (redo == NULL || feed->phase != FEED_FLOWING || feed->is_stopping)
        return;
    RedoFlow *flow = feed->redo_flow;
    redo_flow_tend(flow);
    if (!has_new_mark(feed)) /* A heartbeat moves a mark's time, and is not worth a write. */
        redo->as_of_us = MAX(redo->as_of_us, redo_flow_mark(flow)->as_of_us);
    tend_grace(feed);
    tend_garbage(feed);
    if (redo->is_writing || feed_now_ms(feed) < redo->retry_due_ms)
        return;
    if (redo->meta == NULL)
        start_write(feed, redo_empty_meta(feed->definition, feed->checkpoint), (RedoFlush){0});
    else if (is_flush_due(feed))
        start_flush(feed);
    else if (flow->failure != NULL && flow->pending_bytes == 0 && !has_new_mark(feed))
        feed_end(feed, g_steal_pointer(&flow->failure));
}

const char *redo_fault(const Feed *feed) {
    return feed->redo == NULL ? NULL : feed->redo->fault;
}

Pb__RedoView *redo_view(const Feed *feed) {
    const Redo *redo = feed->redo;
    if (redo == NULL)
        return NULL;
    Pb__RedoView view = PB__REDO_VIEW__INIT;
    view.resolved_ts = feed->logged_ts;
    view.resolved_as_of_us = redo->as_of_us;
    view.pending_bytes = feed->redo_flow->pending_bytes;
    view.write_ms = redo->is_writing ? (uint64_t)(feed_now_ms(feed) - redo->began_ms) : 0;
    view.fault = redo->fault != NULL ? redo->fault : "";
    view.location = (char *)object_store_location(redo->store);
    return message_copy(&view);
}
