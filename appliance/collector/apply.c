#include "appliance/collector/apply.h"

#include "appliance/collector/copy.h"
#include "appliance/collector/flow.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/spread/deputy.h"
#include "appliance/collector/spread/spread.h"
#include "appliance/collector/window.h"
#include "proto/backoff.h"
#include "proto/binlog_ts.h"

enum {
    WINDOW_BYTES_MAX = 32 << 20,
    WINDOW_QUOTA_SHARE = 8, /* Half of what a path may hold, so that the next window fills meanwhile. */
    RETRY_WINDOW_BYTES = 64 << 10,
    LOCK_WAIT_MAX_MS = 800,
    /* Groups share a transaction only while they are this small. */
    SHARED_BYTES_MAX = 256 << 10,
    SHARED_GROUPS_MAX = 256,
    WORKER_BYTES = 2 << 20, /* About what a busy one holds besides the rows. */
};

typedef struct {
    Dispatcher *dispatcher;
    uint64_t row_count;
} Share;

typedef struct {
    Job job;
    GPtrArray *windows;
    GArray *shares; /* One for each window. */
    bool commits;
    bool is_retry;
    uint64_t took_us;
} WriteJob;

static bool write_run(Job *job, const SinkOps *sink, void *session, GError **error) {
    WriteJob *write = (WriteJob *)job;
    int64_t began_us = g_get_monotonic_time();
    bool is_written = sink->write(session, (Window *const *)write->windows->pdata, write->windows->len,
                                  write->commits, error);
    write->took_us = (uint64_t)(g_get_monotonic_time() - began_us);
    return is_written;
}

static void write_clear(Job *job) {
    g_ptr_array_unref(((WriteJob *)job)->windows);
    g_array_unref(((WriteJob *)job)->shares);
}

static void consume(Dispatcher *dispatcher) {
    uint64_t bytes_before = dispatcher->path.bytes;
    path_consume(&dispatcher->path);
    dispatcher_account(dispatcher, bytes_before);
    dispatcher_touch(dispatcher);
}

static void window_written(const WriteJob *write, const Window *window, Share share) {
    Dispatcher *dispatcher = share.dispatcher;
    moves_apply(dispatcher->feed, window->moves, write->commits);
    if (dispatcher->open_worker == NULL)
        dispatcher->open_from = path_head(&dispatcher->path);
    else if (write->commits)
        progress_settle(dispatcher, true);
    dispatcher->open_worker = write->commits ? NULL : write->job.worker;
    dispatcher->lock_failures = 0;
    dispatcher->goes_alone = false;
    dispatcher->feed->copies_changed |= dispatcher->copying_count > 0;
    ledger_add(&dispatcher->feed->cells->rows, share.row_count);
    consume(dispatcher);
}

static void window_rolled_back(Dispatcher *dispatcher, const Window *window) {
    moves_keep_taken_versions(window->moves);
    dispatcher->path.handed_bytes = 0;
    dispatcher->goes_alone = true;
    if (dispatcher->open_worker != NULL) { /* Its earlier rows have left the path. */
        progress_settle(dispatcher, false);
        flow_close(dispatcher);
        flow_drop_waiting(dispatcher);
        dispatcher->received = position_previous(dispatcher->open_from);
        dispatcher->open_worker = NULL;
    }
    if (dispatcher->is_released)
        flow_release(dispatcher);
    dispatcher_touch(dispatcher);
}

void apply_failed(Dispatcher *dispatcher, const Window *window, GError *error) {
    Feed *feed = dispatcher->feed;
    const SinkTable *table =
        window->failed_table != NULL ? window->failed_table : &((Span *)dispatcher->spans->pdata[0])->table;
    if (error_is(error, RF_ERROR_LOCKED)) {
        if (dispatcher->lock_failures++ == 0)
            g_message("%s is locked on the target; it waits, and other tables go on", table->span);
        dispatcher->not_before_ms =
            feed_now_ms(feed) + MIN(backoff_ms(dispatcher->lock_failures - 1), LOCK_WAIT_MAX_MS);
        g_error_free(error);
        return;
    }
    uint64_t ts =
        window->failed_ts != 0 ? window->failed_ts : position_next(dispatcher_applied(dispatcher)).ts;
    g_autofree char *place = binlog_ts_describe(feed->checkpoint, ts);
    if (error_is(error, RF_ERROR_FATAL))
        error_add_hint(&error, "Give the target's table the source's definition, then start again.");
    g_prefix_error(&error, "could not apply a change to %s at %s: ", table->span, place);
    feed_end(feed, error);
}

/* The window that the sink blames, or else the first that it did not write. */
static guint find_culprit(const WriteJob *write) {
    guint culprit = 0;
    for (guint i = write->windows->len; i > 0; i--) {
        const Window *window = write->windows->pdata[i - 1];
        if (window->has_failed)
            return i - 1;
        culprit = window->is_written ? culprit : i - 1;
    }
    return culprit;
}

static void count_times(FeedLedger *cells, const WriteJob *write) {
    uint64_t conflict_us = 0;
    for (guint i = 0; i < write->windows->len; i++)
        conflict_us += ((const Window *)write->windows->pdata[i])->conflict_us;
    ledger_add(&cells->worker_busy_us, write->took_us);
    ledger_observe(&cells->flush_time, write->took_us);
    ledger_observe(&cells->conflict_time, conflict_us);
}

static void write_finish(Job *job) {
    WriteJob *write = (WriteJob *)job;
    Feed *feed = job->owner;
    feed->retry_count -= write->is_retry;
    count_times(feed->cells, write);
    if (write->commits || job->error != NULL)
        pool_give_back(job->worker);
    if (job->error != NULL) {
        guint culprit = find_culprit(write);
        apply_failed(g_array_index(write->shares, Share, culprit).dispatcher, write->windows->pdata[culprit],
                     g_steal_pointer(&job->error));
    }
    for (guint i = 0; i < write->windows->len && feed->phase == FEED_FLOWING; i++) {
        const Window *window = write->windows->pdata[i];
        Share share = g_array_index(write->shares, Share, i);
        share.dispatcher->is_writing = false;
        if (window->is_written)
            window_written(write, window, share);
        else
            window_rolled_back(share.dispatcher, window);
    }
}

static WriteJob *write_new(void) {
    WriteJob *write = g_new0(WriteJob, 1);
    write->job = (Job){.run = write_run, .finish = write_finish, .clear = write_clear};
    write->windows = g_ptr_array_new_with_free_func((GDestroyNotify)window_free);
    write->shares = g_array_new(false, false, sizeof(Share));
    write->commits = true;
    return write;
}

/* Its quota, or its share of the appliance's memory if that is less. */
static uint64_t memory_allowed(const Feed *feed) {
    uint64_t granted = ledger_get(&feed->cells->granted);
    return granted == 0 ? feed->definition->memory_quota : granted;
}

static uint64_t window_bytes(const Dispatcher *dispatcher) {
    if (dispatcher->lock_failures > 0)
        return RETRY_WINDOW_BYTES;
    return MIN(WINDOW_BYTES_MAX, memory_allowed(dispatcher->feed) / WINDOW_QUOTA_SHARE);
}

/* Whether every row of its open transaction has been written. */
static bool may_close_transaction(const Dispatcher *dispatcher) {
    uint64_t ts = dispatcher->open_from.ts;
    return dispatcher->open_worker != NULL && path_head(&dispatcher->path).ts > ts &&
           !position_before(dispatcher_received(dispatcher), position_end_of(ts));
}

/* Adds the dispatcher's next window, unless it has no rows for the sink. */
static void write_add(WriteJob *write, Dispatcher *dispatcher) {
    CutLimits limits = {
        .gate = dispatcher_gate(dispatcher),
        .bytes = window_bytes(dispatcher),
        .keeps_transactions = dispatcher->feed->sink->atomicity != ATOMICITY_NONE,
        .received = dispatcher_received(dispatcher),
    };
    bool commits = true;
    if (!may_close_transaction(dispatcher))
        path_cut(&dispatcher->path, limits, &commits);
    /* A transaction that stays open needs the connection to itself. */
    if (!commits && write->windows->len > 0) {
        dispatcher->path.handed_bytes = 0;
        dispatcher->goes_alone = true;
        dispatcher_touch(dispatcher);
        return;
    }
    Window *window = window_new();
    Share share = {dispatcher, window_add_handed(window, dispatcher)};
    if (share.row_count == 0 && (dispatcher->open_worker == NULL || !commits)) {
        window_free(window);
        consume(dispatcher);
        return;
    }
    write->commits = commits;
    dispatcher->is_writing = true;
    g_ptr_array_add(write->windows, window);
    g_array_append_val(write->shares, share);
}

static bool has_rows_to_write(const Dispatcher *dispatcher) {
    return dispatcher->path.bytes > 0 &&
           !position_before(dispatcher_gate(dispatcher), path_head(&dispatcher->path));
}

static bool can_share(const Dispatcher *dispatcher) {
    return !dispatcher->goes_alone && dispatcher->path.bytes <= SHARED_BYTES_MAX;
}

static void start_write(Feed *feed, WriteJob *write, Worker *worker) {
    if (write->windows->len == 0 || feed->phase == FEED_ENDED) {
        job_free(&write->job);
        return;
    }
    feed->retry_count += write->is_retry;
    feed_start_job(feed, worker != NULL ? worker : pool_take(feed->row_pool), &write->job);
}

/* With more groups than workers, each transaction takes its share of them, so that they share a commit. */
static void write_next_of(Feed *feed, GQueue *queue) {
    WriteJob *write = write_new();
    write->is_retry = queue == &feed->retrying;
    guint share = MIN(queue->length / pool_idle_count(feed->row_pool) + 1, SHARED_GROUPS_MAX);
    bool takes_more = true;
    while (takes_more && !g_queue_is_empty(queue) &&
           (write->windows->len == 0 || can_share(g_queue_peek_head(queue)))) {
        Dispatcher *dispatcher = g_queue_pop_head(queue);
        dispatcher->is_ready = false;
        takes_more = can_share(dispatcher);
        if (has_rows_to_write(dispatcher) && !dispatcher->is_writing)
            write_add(write, dispatcher);
        else
            dispatcher_touch(dispatcher);
        takes_more = takes_more && write->commits && write->windows->len < share;
    }
    start_write(feed, write, NULL);
}

static void queue_for_worker(Dispatcher *dispatcher) {
    Feed *feed = dispatcher->feed;
    if (dispatcher->open_worker != NULL) {
        WriteJob *write = write_new();
        write_add(write, dispatcher);
        start_write(feed, write, dispatcher->open_worker);
    } else if (feed_now_ms(feed) >= dispatcher->not_before_ms) {
        dispatcher->is_ready = true;
        g_queue_push_tail(dispatcher->lock_failures > 0 ? &feed->retrying : &feed->ready, dispatcher);
    }
}

static bool is_idle(const Dispatcher *dispatcher) {
    return dispatcher->path.bytes == 0 && dispatcher->open_worker == NULL && dispatcher->copy == NULL &&
           dispatcher_is_caught_up(dispatcher);
}

static void look_at(Dispatcher *dispatcher) {
    Feed *feed = dispatcher->feed;
    if ((feed->spread != NULL && spread_look_at(dispatcher)) ||
        (feed->deputy != NULL && deputy_look_at(dispatcher)))
        return;
    flow_tend(dispatcher);
    if (dispatcher->is_writing || dispatcher->is_ready)
        return;
    feed->barriers_changed = true;
    feed->copies_changed |= dispatcher->copying_count > 0;
    if (has_rows_to_write(dispatcher) || may_close_transaction(dispatcher))
        queue_for_worker(dispatcher);
    else if (dispatcher->failure != NULL && dispatcher->path.bytes == 0)
        feed_end(feed, g_steal_pointer(&dispatcher->failure));
    else if (is_idle(dispatcher))
        g_hash_table_remove(feed->active, dispatcher);
    else if (dispatcher_waits_for_horizon(dispatcher))
        g_hash_table_add(feed->gated, dispatcher);
}

/* Groups that have met a lock get every second turn and half the workers at most, since each try may wait a
 * second. */
static GQueue *next_queue(Feed *feed) {
    if (pool_idle_count(feed->row_pool) == 0)
        return NULL;
    bool may_retry =
        !g_queue_is_empty(&feed->retrying) && feed->retry_count < MAX(pool_limit(feed->row_pool) / 2, 1);
    feed->retried_last = may_retry && (!feed->retried_last || g_queue_is_empty(&feed->ready));
    if (feed->retried_last)
        return &feed->retrying;
    return g_queue_is_empty(&feed->ready) ? NULL : &feed->ready;
}

/* Changefeeds that must share the appliance's memory also make do with fewer workers. */
static unsigned workers_allowed(const Feed *feed) {
    uint64_t granted = memory_allowed(feed);
    if (granted >= feed->definition->memory_quota)
        return feed->sink->worker_count;
    return (unsigned)MIN(MAX(granted / WORKER_BYTES, 2), feed->sink->worker_count);
}

void apply_on_turn(Feed *feed) {
    pool_set_limit(feed->row_pool, workers_allowed(feed));
    while (feed->phase == FEED_FLOWING) {
        GQueue *queue = NULL;
        if (feed->touched->len > 0) {
            Dispatcher *dispatcher = g_ptr_array_remove_index(feed->touched, feed->touched->len - 1);
            dispatcher->is_touched = false;
            look_at(dispatcher);
        } else if ((queue = next_queue(feed)) != NULL) {
            write_next_of(feed, queue);
        } else {
            return;
        }
    }
}
