#include "sinks/kafka/sole_user.h"

#include <glib.h>

static GMutex lock;
static GHashTable *taken;

bool sole_user_enter(const char *name) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (taken == NULL)
        taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return g_hash_table_add(taken, g_strdup(name));
}

void sole_user_leave(const char *name) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_hash_table_remove(taken, name);
}
