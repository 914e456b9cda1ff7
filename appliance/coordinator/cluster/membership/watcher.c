#include "appliance/coordinator/cluster/membership/watcher.h"

typedef struct {
    Shared *shared;
    GAsyncQueue *queue;
} Watcher;

void view_news_free(ViewNews *news) {
    g_clear_pointer(&news->all, g_ptr_array_unref);
    g_clear_pointer(&news->changes, g_ptr_array_unref);
    g_free(news);
}

static void pass_on(const Watcher *watcher, ViewNews *news) {
    g_async_queue_push(watcher->queue, news);
    process_wake(watcher->shared->process);
}

static void take_identity(Shared *shared, const Identity *identity) {
    _Static_assert(sizeof identity->keyring.link == LEDGER_SECRET_BYTES, "the link key fills its cells");
    ClusterLedger *ledger = shared_ledger(shared);
    for (size_t i = 0; i < LEDGER_SECRET_BYTES; i++)
        ledger->link_key[i] = identity->keyring.link[i];
    atomic_store(&ledger->has_link_key, true);
    SHARED_LOCKED(shared);
    shared->identity = *identity;
    g_cond_broadcast(&shared->changed);
}

static bool has_format_at(const GPtrArray *entries, int64_t revision) {
    for (guint i = 0; i < entries->len; i++) {
        const EtcdEntry *entry = entries->pdata[i];
        if (g_str_equal(entry->key, KEY_FORMAT))
            return entry->revision == revision;
    }
    return false;
}

static bool load(const Watcher *watcher, int64_t *revision, GError **error) {
    Shared *shared = watcher->shared;
    shared->must_reload = false;
    Identity identity;
    g_autoptr(ViewNews) news = g_new0(ViewNews, 1);
    news->all = g_ptr_array_new_with_free_func(etcd_entry_free);
    if (!identity_read(shared->etcd, shared->settings, &identity, error) ||
        !etcd_list(shared->etcd, KEYS_WATCHED, news->all, revision, error))
        return false;
    if (!has_format_at(news->all, identity.revision))
        return fail_as(error, RF_ERROR_PASSING, "the cluster's keys were replaced while they were read");
    take_identity(shared, &identity);
    news->revision = *revision;
    g_strlcpy(news->identity, identity.text, sizeof news->identity);
    pass_on(watcher, g_steal_pointer(&news));
    return true;
}

static bool changes_format(const GPtrArray *changes) {
    for (guint i = 0; i < changes->len; i++) {
        if (g_str_equal(((const EtcdChange *)changes->pdata[i])->entry->key, KEY_FORMAT))
            return true;
    }
    return false;
}

/* Until all must be read again. That reading meets any fault that has ended the watch, and reports it. */
static void follow(const Watcher *watcher, int64_t revision) {
    g_autoptr(EtcdWatch) watch = etcd_watch_open(watcher->shared->etcd, KEYS_WATCHED, revision, NULL);
    while (watch != NULL && !watcher->shared->must_reload) {
        g_autoptr(ViewNews) news = g_new0(ViewNews, 1);
        GPtrArray *changes = news->changes = g_ptr_array_new_with_free_func(etcd_change_free);
        if (!etcd_watch_next(watch, changes, NULL) || changes_format(changes))
            return;
        if (changes->len == 0)
            continue;
        news->revision = ((const EtcdChange *)changes->pdata[changes->len - 1])->entry->revision;
        pass_on(watcher, g_steal_pointer(&news));
    }
}

static void *run_watcher(void *data) {
    g_autofree Watcher *watcher = data;
    for (;;) {
        int64_t next_ms = monotonic_ms() + RETRY_MS;
        int64_t revision = 0;
        g_autoptr(GError) error = NULL;
        bool is_loaded = load(watcher, &revision, &error);
        if (!shared_report(watcher->shared, REPORTER_WATCHER, error))
            return NULL;
        if (is_loaded)
            follow(watcher, revision);
        int64_t rest_ms = next_ms - monotonic_ms();
        g_usleep((gulong)MAX(rest_ms, 0) * 1000);
    }
}

void watcher_start(Shared *shared, GAsyncQueue *queue) {
    Watcher *watcher = g_new(Watcher, 1);
    *watcher = (Watcher){shared, queue};
    g_thread_unref(g_thread_new("etcd-watch", run_watcher, watcher));
}
