#include "sinks/storage/expiry.h"

#include "sinks/storage/layout.h"

enum {
    SECONDS_PER_DAY = 86400,
    RETRY_AFTER_US = 600 * G_USEC_PER_SEC,
};

typedef struct {
    Expiry *expiry;
    ObjectStore *store;
    size_t deleted_count;
} Sweep;

static bool delete_if_old(const ObjectInfo *object, void *data, GError **error) {
    Sweep *sweep = data;
    if (atomic_load(&sweep->expiry->must_stop))
        return fail(error, "the changefeed's run has ended");
    if (!layout_is_older(object->key, sweep->expiry->first_kept_day))
        return true;
    sweep->deleted_count++;
    return object_delete(sweep->store, object->key, error);
}

static void *run_sweep(void *data) {
    Expiry *expiry = data;
    g_autoptr(ObjectStore) store = object_store_clone(expiry->settings->store);
    g_autoptr(GError) error = NULL;
    Sweep sweep = {expiry, store, 0};
    bool is_done = object_walk(store, "", delete_if_old, &sweep, &error);
    if (is_done && sweep.deleted_count > 0)
        g_message("deleted %zu files from before %s in %s", sweep.deleted_count, expiry->first_kept_day,
                  object_store_location(store));
    if (!is_done && !atomic_load(&expiry->must_stop))
        g_warning("expired files stay for now: %s", error->message);
    atomic_store(&expiry->retry_due_us, is_done ? 0 : g_get_monotonic_time() + RETRY_AFTER_US);
    atomic_store(&expiry->is_sweeping, false);
    return NULL;
}

void expiry_tend(Expiry *expiry, const StorageSettings *settings) {
    if (settings->expiration_days == 0 || atomic_load(&expiry->is_sweeping))
        return;
    int64_t now_s = g_get_real_time() / G_USEC_PER_SEC;
    g_autofree char *day =
        layout_date(settings, now_s - (int64_t)settings->expiration_days * SECONDS_PER_DAY);
    int64_t retry_due_us = atomic_load(&expiry->retry_due_us);
    bool is_retry = retry_due_us != 0 && g_get_monotonic_time() >= retry_due_us;
    if (g_strcmp0(day, expiry->first_kept_day) <= 0 && !is_retry)
        return;
    g_clear_pointer(&expiry->thread, g_thread_join);
    g_free(expiry->first_kept_day);
    expiry->first_kept_day = g_steal_pointer(&day);
    expiry->settings = settings;
    atomic_store(&expiry->is_sweeping, true);
    expiry->thread = g_thread_new("expiry", run_sweep, expiry);
}

void expiry_clear(Expiry *expiry) {
    atomic_store(&expiry->must_stop, true);
    g_clear_pointer(&expiry->thread, g_thread_join);
    g_clear_pointer(&expiry->first_kept_day, g_free);
}
