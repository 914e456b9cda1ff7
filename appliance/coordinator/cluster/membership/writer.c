#include "appliance/coordinator/cluster/membership/writer.h"

#include "appliance/etcd/watch.h"

typedef struct {
    EtcdTxn *txn;
    MembershipCommitted done;
    void *data;
    int64_t revision;
    bool is_watched;
    int64_t overdue_ms;
    GError *error;
} Commit;

struct Writer {
    Shared *shared;
    GAsyncQueue *waiting;
    GAsyncQueue *answered;
};

static void *run_writer(void *data) {
    Writer *writer = data;
    for (;;) {
        Commit *commit = g_async_queue_pop(writer->waiting);
        etcd_commit_watched(writer->shared->etcd, commit->txn, KEYS_WATCHED, &commit->revision,
                            &commit->is_watched, &commit->error);
        commit->overdue_ms = monotonic_ms() + VIEW_WAIT_MS;
        g_async_queue_push(writer->answered, commit);
        process_wake(writer->shared->process);
    }
    return NULL;
}

Writer *writer_start(Shared *shared) {
    Writer *writer = g_new(Writer, 1);
    *writer = (Writer){shared, g_async_queue_new(), g_async_queue_new()};
    g_thread_unref(g_thread_new("etcd-write", run_writer, writer));
    return writer;
}

void writer_commit(Writer *writer, EtcdTxn *txn, MembershipCommitted done, void *data) {
    Commit *commit = g_new(Commit, 1);
    *commit = (Commit){.txn = txn, .done = done, .data = data};
    g_async_queue_push(writer->waiting, commit);
}

void writer_on_turn(Writer *writer, int64_t view_revision) {
    for (Commit *commit = NULL; (commit = g_async_queue_try_pop(writer->answered)) != NULL;) {
        if (commit->is_watched && view_revision < commit->revision && monotonic_ms() < commit->overdue_ms) {
            g_async_queue_push_front(writer->answered, commit);
            return;
        }
        if (commit->done != NULL)
            commit->done(commit->data, commit->revision, commit->error);
        etcd_txn_free(commit->txn);
        g_clear_error(&commit->error);
        g_free(commit);
    }
}
