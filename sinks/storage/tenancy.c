#include "sinks/storage/tenancy.h"

enum {
    WAIT_US = 3 * G_USEC_PER_SEC
};

static GMutex lock;
static GCond left;
static GHashTable *tenants; /* Changefeed ids, by location. */

bool tenancy_take(const char *location, const char *changefeed_id, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (tenants == NULL)
        tenants = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    int64_t due_us = g_get_monotonic_time() + WAIT_US;
    while (g_hash_table_contains(tenants, location) && g_cond_wait_until(&left, &lock, due_us))
        continue;
    const char *tenant = g_hash_table_lookup(tenants, location);
    if (tenant == NULL)
        return g_hash_table_insert(tenants, g_strdup(location), g_strdup(changefeed_id));
    if (g_str_equal(tenant, changefeed_id))
        return fail_as(error, RF_ERROR_PASSING,
                       "an earlier write to %s has not come back\nhint: Check that it can be reached.",
                       location);
    return fail(error, "changefeed %s writes to %s\nhint: Give each changefeed a path of its own.", tenant,
                location);
}

void tenancy_leave(const char *location) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_hash_table_remove(tenants, location);
    g_cond_broadcast(&left);
}
