/* What membership's threads share. The keeper holds the lease, the watcher reads the keys, the writer
 * commits, and the loop decides. */
#pragma once

#include "appliance/coordinator/cluster/keys.h"
#include "appliance/coordinator/cluster/membership/identity.h"
#include "appliance/runtime/process.h"

enum {
    RETRY_MS = 200,
    VIEW_WAIT_MS = 3000, /* For a write to show in the view. */
};

typedef enum {
    REPORTER_KEEPER,
    REPORTER_WATCHER,
    REPORTER_COUNT,
} Reporter;

/* How the view shows this appliance. All 0 unless it is registered. */
typedef struct {
    int64_t lease;
    int64_t member_revision;
    int64_t election_revision; /* 0 unless it is elected. */
} Standing;

typedef struct {
    Process *process;
    const Pb__ClusterSettings *settings;
    Etcd *etcd;
    char *member_key;

    _Atomic bool must_reload; /* Asks the watcher to read all keys again. */
    _Atomic bool has_left;
    _Atomic int64_t void_lease; /* One that counts as lost, although etcd may have it. */

    GMutex lock; /* For the rest. */
    GCond changed;
    /* Set by the watcher */
    Identity identity;
    /* Set by the keeper, and cleared by the loop once the collector has no duties. */
    bool awaits_clearance;
    /* Set by the loop */
    Standing standing;
    int64_t view_revision;
    uint64_t losses;
    bool is_in_doubt; /* The view no longer shows the registration. The keeper clears it. */
    bool is_leaving;
    /* Set by the keeper and the watcher */
    char *troubles[REPORTER_COUNT];
    int64_t trouble_logged_ms;
} Shared;

#define SHARED_LOCKED(shared) g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(shared)->lock)

static inline ClusterLedger *shared_ledger(const Shared *shared) {
    return &process_ledger(shared->process)->cluster;
}

static inline int64_t monotonic_ms(void) {
    return g_get_monotonic_time() / 1000;
}

Identity shared_identity(Shared *shared);
/* Notes how a thread's last call went; `error` is NULL after success. One that is fatal ends the appliance,
 * and then this returns false. */
bool shared_report(Shared *shared, Reporter reporter, const GError *error);
/* NULL if there is none. The caller frees it. */
char *shared_trouble(Shared *shared);
