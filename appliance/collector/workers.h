/* Threads that make a sink's blocking calls, each with a session of its own. */
#pragma once

#include "appliance/runtime/process.h"
#include "sinks/sink.h"

typedef struct Worker Worker;
typedef struct Pool Pool;
typedef struct Job Job;

/* The first member of a larger struct, which is the job's own while it runs. */
struct Job {
    bool (*run)(Job *job, const SinkOps *sink, void *session, GError **error); /* On the worker's thread. */
    void (*finish)(Job *job); /* On the loop's, unless the owner no longer cares. */
    void (*clear)(Job *job);  /* May be NULL. */
    void *owner;
    Worker *worker;
    GError *error;
};

/* Finished jobs go to `finished`, and the loop is woken. Threads and sessions are made at first need. */
Pool *pool_new(Sink *sink, unsigned size, GAsyncQueue *finished, Process *process);
/* One whose finished jobs go where those of `other` do. */
Pool *pool_new_beside(const Pool *other, Sink *sink, unsigned size);
/* No job may be running. Waits for the sessions to close. */
void pool_free(Pool *pool);
/* Closes the sessions as soon as their jobs end, which also ends their open transactions. */
void pool_close(Pool *pool);

/* Before the first job: lets workers close their sessions after a while without one. */
void pool_let_rest(Pool *pool);
/* How many workers may be taken at once, up to the pool's size. */
void pool_set_limit(Pool *pool, unsigned limit);
unsigned pool_limit(const Pool *pool);

unsigned pool_idle_count(const Pool *pool);
/* When the oldest job under way was started, on the monotonic clock; 0 if there is none. */
int64_t pool_oldest_job_us(const Pool *pool);
/* The worker is the caller's until it gives it back, for any number of jobs. NULL if all are taken. */
Worker *pool_take(Pool *pool);
void pool_give_back(Worker *worker);

void worker_start(Worker *worker, Job *job);
void job_free(Job *job);
