#include "appliance/collector/file_keeper.h"

#include <sys/eventfd.h>

enum {
    WAIT_US = 3 * G_USEC_PER_SEC, /* Less than a stop is given. */
    LOOK_INTERVAL_US = 2000,
};

/* Each question is later than the last, so no answer can be for files that were read before it. */
static uint64_t ask(const Process *process, FeedLedger *cells) {
    static GMutex lock;
    g_mutex_lock(&lock);
    uint64_t asked_us = MAX((uint64_t)g_get_monotonic_time(), ledger_get(&cells->files_asked_us) + 1);
    ledger_set(&cells->files_asked_us, asked_us);
    g_mutex_unlock(&lock);
    eventfd_write(process_settings(process)->wake_fds[ROLE_COORDINATOR], 1);
    return asked_us;
}

static bool keep(const SinkKeeper *keeper, bool waits, GError **error) {
    const Process *process = keeper->owner;
    FeedLedger *cells = &process_ledger(process)->feeds[keeper->place];
    uint64_t asked_us = ask(process, cells);
    while (waits && ledger_get(&cells->files_kept_us) < asked_us) {
        if ((uint64_t)g_get_monotonic_time() > asked_us + WAIT_US)
            return fail_as(
                error, RF_ERROR_LOCKED,
                "etcd has not taken the checkpoint\nhint: Check that etcd is up and has room; this "
                "appliance's log has the cause.");
        g_usleep(LOOK_INTERVAL_US);
    }
    return true;
}

SinkKeeper file_keeper_for_sink(Process *process, uint32_t index) {
    if (process_settings(process)->cluster == NULL)
        return (SinkKeeper){0};
    return (SinkKeeper){.keep = keep, .owner = process, .place = index};
}
