#include "appliance/collector/workers.h"

#include "appliance/collector/lease_guard.h"

enum {
    REST_AFTER_US = 10 * G_USEC_PER_SEC
};

struct Worker {
    Pool *pool;
    GThread *thread;
    GAsyncQueue *inbox;             /* The worker itself in there means "stop". */
    atomic_bool may_rest;           /* Given back, so it has no transaction open. */
    _Atomic int64_t job_started_us; /* 0 without a job. */
};

struct Pool {
    Sink *sink;
    unsigned size;
    unsigned limit;
    bool rests;
    GAsyncQueue *finished;
    Process *process;
    GPtrArray *all;
    GPtrArray *idle; /* The last used goes first, so that a quiet changefeed keeps few connections. */
};

/* A session that is not needed gives up its connection and its buffers. */
static void *await_job(Worker *worker, void **session) {
    while (*session != NULL && worker->pool->rests) {
        void *next = g_async_queue_timeout_pop(worker->inbox, REST_AFTER_US);
        if (next != NULL)
            return next;
        if (atomic_load(&worker->may_rest))
            worker->pool->sink->ops->disconnect(g_steal_pointer(session));
    }
    return g_async_queue_pop(worker->inbox);
}

/* Connecting can take long, so the lease is looked at again after it. */
static void run_job(const Pool *pool, Job *job, void **session) {
    const SinkOps *sink = pool->sink->ops;
    if (*session == NULL && lease_guard_check(pool->process, &job->error))
        *session = sink->connect(pool->sink, &job->error);
    if (*session != NULL && lease_guard_check(pool->process, &job->error))
        job->run(job, sink, *session, &job->error);
}

static void *work(void *data) {
    Worker *worker = data;
    Pool *pool = worker->pool;
    void *session = NULL;
    for (void *next = NULL; (next = await_job(worker, &session)) != worker;) {
        Job *job = next;
        run_job(pool, job, &session);
        atomic_store(&worker->job_started_us, 0);
        g_async_queue_push(pool->finished, job);
        process_wake(pool->process);
    }
    if (session != NULL)
        pool->sink->ops->disconnect(session);
    return NULL;
}

static void worker_free(void *data) {
    Worker *worker = data;
    g_thread_join(worker->thread);
    g_async_queue_unref(worker->inbox);
    g_free(worker);
}

Pool *pool_new(Sink *sink, unsigned size, GAsyncQueue *finished, Process *process) {
    Pool *pool = g_new(Pool, 1);
    *pool = (Pool){.sink = sink,
                   .size = size,
                   .limit = size,
                   .finished = finished,
                   .process = process,
                   .all = g_ptr_array_new_with_free_func(worker_free),
                   .idle = g_ptr_array_new()};
    return pool;
}

Pool *pool_new_beside(const Pool *other, Sink *sink, unsigned size) {
    return pool_new(sink, size, other->finished, other->process);
}

void pool_let_rest(Pool *pool) {
    pool->rests = true;
}

void pool_set_limit(Pool *pool, unsigned limit) {
    pool->limit = MIN(limit, pool->size);
}

unsigned pool_limit(const Pool *pool) {
    return pool->limit;
}

void pool_close(Pool *pool) {
    for (guint i = 0; i < pool->all->len; i++) {
        Worker *worker = pool->all->pdata[i];
        g_async_queue_push(worker->inbox, worker);
    }
}

void pool_free(Pool *pool) {
    pool_close(pool);
    g_ptr_array_unref(pool->all);
    g_ptr_array_unref(pool->idle);
    g_free(pool);
}

unsigned pool_idle_count(const Pool *pool) {
    unsigned taken = pool->all->len - pool->idle->len;
    return pool->limit - MIN(taken, pool->limit);
}

int64_t pool_oldest_job_us(const Pool *pool) {
    int64_t oldest_us = 0;
    for (guint i = 0; i < pool->all->len; i++) {
        int64_t started_us = atomic_load(&((Worker *)pool->all->pdata[i])->job_started_us);
        if (started_us != 0 && (oldest_us == 0 || started_us < oldest_us))
            oldest_us = started_us;
    }
    return oldest_us;
}

Worker *pool_take(Pool *pool) {
    if (pool_idle_count(pool) == 0)
        return NULL;
    if (pool->idle->len > 0) {
        Worker *rested = g_ptr_array_remove_index(pool->idle, pool->idle->len - 1);
        atomic_store(&rested->may_rest, false);
        return rested;
    }
    Worker *worker = g_new(Worker, 1);
    *worker = (Worker){.pool = pool, .inbox = g_async_queue_new()};
    worker->thread = g_thread_new("sink", work, worker);
    g_ptr_array_add(pool->all, worker);
    return worker;
}

void pool_give_back(Worker *worker) {
    atomic_store(&worker->may_rest, true);
    g_ptr_array_add(worker->pool->idle, worker);
}

void worker_start(Worker *worker, Job *job) {
    job->worker = worker;
    atomic_store(&worker->job_started_us, g_get_monotonic_time());
    g_async_queue_push(worker->inbox, job);
}

void job_free(Job *job) {
    if (job->clear != NULL)
        job->clear(job);
    g_clear_error(&job->error);
    g_free(job);
}
