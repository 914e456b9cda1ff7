/* Deletes data and index files that are older than file-expiration-days, on a thread of its own. */
#pragma once

#include "sinks/storage/settings.h"

#include <stdatomic.h>

/* A zeroed one is idle. */
typedef struct {
    const StorageSettings *settings;
    GThread *thread;
    char *first_kept_day;
    atomic_bool is_sweeping;
    atomic_bool must_stop;
    _Atomic int64_t retry_due_us; /* 0 unless the last sweep failed. */
} Expiry;

/* Starts a sweep whenever another day has expired. */
void expiry_tend(Expiry *expiry, const StorageSettings *settings);
/* Waits for the thread. */
void expiry_clear(Expiry *expiry);
