#include "appliance/etcd/watch.h"

#include "appliance/etcd/entry.h"
#include "appliance/sources/tikv/rpc/stream.h"

enum {
    PROBE_INTERVAL_US = 1000000,
    UNANSWERED_PROBES_MAX = 3,
};

struct EtcdWatch {
    Etcd *etcd;
    size_t server;
    RpcPump *pump;
    RpcStream *stream;
    int64_t listed_revision;
    unsigned unanswered_probes;
};

void etcd_change_free(void *change) {
    etcd_entry_free(((EtcdChange *)change)->entry);
    g_free(change);
}

/* From the listed revision itself, not the next: some releases of etcd lose a deletion if they have compacted
 * at the revision where a watch starts, and others ignore probes until that revision exists. */
static void send_start(const EtcdWatch *watch, const char *prefix) {
    g_auto(KeySpan) span = key_span_of(watch->etcd, prefix, true);
    Etcdpb__WatchStart start = ETCDPB__WATCH_START__INIT;
    start.key = field_of_text(span.start);
    start.end = field_of_text(span.end);
    start.revision = watch->listed_revision;
    Etcdpb__Watch request = ETCDPB__WATCH__INIT;
    request.kind_case = ETCDPB__WATCH__KIND_START;
    request.start = &start;
    rpc_stream_send(watch->stream, &request.base);
}

EtcdWatch *etcd_watch_open(Etcd *etcd, const char *prefix, int64_t revision, GError **error) {
    size_t server = 0;
    RpcChannel *channel = etcd_connect(etcd, &server, error);
    if (channel == NULL)
        return NULL;
    EtcdWatch *watch = g_new(EtcdWatch, 1);
    *watch = (EtcdWatch){.etcd = etcd, .server = server, .pump = rpc_pump_new(), .listed_revision = revision};
    /* A server that is cut off from the others would else go on answering, with no news. */
    RpcHeader needs_leader = {"hasleader", "true"};
    watch->stream = rpc_stream_open(watch->pump, channel, "/etcdserverpb.Watch/Watch", needs_leader, watch);
    send_start(watch, prefix);
    return watch;
}

void etcd_watch_close(EtcdWatch *watch) {
    rpc_stream_close(watch->stream);
    rpc_pump_free(watch->pump);
    g_free(watch);
}

static bool lose_server(const EtcdWatch *watch, const char *cause, GError **error) {
    etcd_pass_over(watch->etcd, watch->server);
    return fail_as(error, RF_ERROR_PASSING, "the watch on etcd has ended: %s", cause);
}

/* The answer is only a sign of life. Its revision can be ahead of changes that are still to come. */
static bool probe(EtcdWatch *watch, GError **error) {
    if (watch->unanswered_probes++ >= UNANSWERED_PROBES_MAX)
        return lose_server(watch, "its server is silent", error);
    Etcdpb__WatchProbe empty = ETCDPB__WATCH_PROBE__INIT;
    Etcdpb__Watch request = ETCDPB__WATCH__INIT;
    request.kind_case = ETCDPB__WATCH__KIND_PROBE;
    request.probe = &empty;
    rpc_stream_send(watch->stream, &request.base);
    return true;
}

static bool add_changes(const EtcdWatch *watch, const Etcdpb__WatchAnswer *answer, GPtrArray *changes,
                        GError **error) {
    for (size_t i = 0; i < answer->n_events; i++) {
        g_autoptr(EtcdEntry) entry = entry_of_pair(watch->etcd, answer->events[i]->pair, error);
        if (entry == NULL)
            return false;
        if (entry->revision <= watch->listed_revision)
            continue;
        EtcdChange *change = g_new(EtcdChange, 1);
        change->entry = g_steal_pointer(&entry);
        change->is_deleted = answer->events[i]->kind == ETCDPB__EVENT__KIND__DELETE;
        g_ptr_array_add(changes, change);
    }
    return true;
}

bool etcd_watch_next(EtcdWatch *watch, GPtrArray *changes, GError **error) {
    RpcNews news;
    if (!rpc_pump_next(watch->pump, g_get_monotonic_time() + PROBE_INTERVAL_US, &news))
        return probe(watch, error);
    if (news.end_cause != NULL)
        return lose_server(watch, news.end_cause, error);
    watch->unanswered_probes = 0;
    g_autoptr(Etcdpb__WatchAnswer) answer =
        etcdpb__watch_answer__unpack(NULL, news.message.size, news.message.data);
    if (answer == NULL)
        return lose_server(watch, "its answer cannot be read", error);
    if (answer->is_cancelled)
        return fail_as(error, RF_ERROR_PASSING, "the watch on etcd has ended: etcd has cancelled it");
    return add_changes(watch, answer, changes, error);
}
