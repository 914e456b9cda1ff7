#include "appliance/coordinator/cluster/membership/shared.h"

enum {
    REMINDER_MS = 60000
};

Identity shared_identity(Shared *shared) {
    SHARED_LOCKED(shared);
    return shared->identity;
}

static const char *first_trouble(const Shared *shared) {
    for (Reporter reporter = 0; reporter < REPORTER_COUNT; reporter++) {
        if (shared->troubles[reporter] != NULL)
            return shared->troubles[reporter];
    }
    return NULL;
}

char *shared_trouble(Shared *shared) {
    SHARED_LOCKED(shared);
    return g_strdup(first_trouble(shared));
}

bool shared_report(Shared *shared, Reporter reporter, const GError *error) {
    if (error_is(error, RF_ERROR_FATAL)) {
        process_end_appliance(shared->process, EXIT_FAILURE, error->message);
        return false;
    }
    g_mutex_lock(&shared->lock);
    bool had_trouble = first_trouble(shared) != NULL;
    g_free(shared->troubles[reporter]);
    shared->troubles[reporter] = error == NULL ? NULL : g_strdup(error->message);
    bool is_over = had_trouble && first_trouble(shared) == NULL;
    bool is_news =
        error != NULL && (!had_trouble || monotonic_ms() >= shared->trouble_logged_ms + REMINDER_MS);
    if (is_news)
        shared->trouble_logged_ms = monotonic_ms();
    g_mutex_unlock(&shared->lock);
    if (is_news)
        g_warning("waiting for etcd: %s", error->message);
    else if (is_over)
        g_message("etcd serves again");
    return true;
}
