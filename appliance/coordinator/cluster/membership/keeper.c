#include "appliance/coordinator/cluster/membership/keeper.h"

#include "appliance/coordinator/cluster/membership/registration.h"
#include "appliance/runtime/lease.h"

typedef struct {
    Shared *shared;
    Claim claim;
    bool has_failed; /* For good; the appliance is ending. */
} Keeper;

static bool goes_on(const Keeper *keeper) {
    SHARED_LOCKED(keeper->shared);
    return !keeper->has_failed && !keeper->shared->is_leaving;
}

static void report(Keeper *keeper, const GError *error) {
    if (!shared_report(keeper->shared, REPORTER_KEEPER, error))
        keeper->has_failed = true;
}

static void rest_until(Shared *shared, int64_t deadline_ms) {
    SHARED_LOCKED(shared);
    while (!shared->is_leaving && !shared->is_in_doubt &&
           g_cond_wait_until(&shared->changed, &shared->lock, deadline_ms * 1000))
        continue;
    shared->is_in_doubt = false;
}

/* The lease id is set only after this. So a successor that finds one knows that the duties are its own. */
static void await_clearance(Shared *shared) {
    SHARED_LOCKED(shared);
    shared->awaits_clearance = true;
    process_wake(shared->process);
    while (!shared->is_leaving && (shared->awaits_clearance || shared->identity.revision == 0))
        g_cond_wait(&shared->changed, &shared->lock);
}

static void drop_lease(Shared *shared) {
    ClusterLedger *ledger = shared_ledger(shared);
    int64_t lease = (int64_t)ledger_get(&ledger->lease_id);
    ledger_set(&ledger->lease_ends_ms, 0);
    ledger_set(&ledger->lease_id, 0);
    process_wake(shared->process);
    if (lease != 0) /* If that fails, it ends by itself. */
        etcd_lease_revoke(shared->etcd, lease, NULL);
}

/* The others go by the registration, so that alone says whether the lease is lost: etcd may deny a lease just
 * after its own start, and a leader that has been cut off may still renew one. The read needs a quorum. */
static bool renew(const Shared *shared, int64_t lease, bool *is_lost, GError **error) {
    uint64_t sent_ms = lease_clock_ms();
    int64_t ttl_s = 0;
    g_autoptr(EtcdEntry) member = NULL;
    if (!etcd_lease_renew(shared->etcd, lease, &ttl_s, error) ||
        !etcd_get(shared->etcd, shared->member_key, &member, error))
        return false;
    *is_lost = member == NULL || member->lease != lease || lease == shared->void_lease;
    if (*is_lost)
        ledger_set(&shared_ledger(shared)->lease_ends_ms, 0);
    else if (ttl_s > 0)
        ledger_set(&shared_ledger(shared)->lease_ends_ms,
                   lease_safe_until_ms(sent_ms, MIN(ttl_s, shared->settings->lease_s)));
    return true;
}

static void keep_lease(Keeper *keeper, int64_t lease) {
    Shared *shared = keeper->shared;
    keeper->claim.has_held_id = true;
    while (goes_on(keeper)) {
        int64_t next_ms = monotonic_ms() + lease_renewal_interval_ms(shared->settings->lease_s);
        bool is_lost = false;
        g_autoptr(GError) error = NULL;
        bool is_answered = renew(shared, lease, &is_lost, &error);
        report(keeper, error);
        if (is_lost) {
            g_warning(
                "this appliance has lost its lease, so it gives up its changefeeds and registers again");
            return;
        }
        rest_until(shared, is_answered ? next_ms : monotonic_ms() + RETRY_MS);
    }
}

/* A lease for the id once that is free; 0 if the keeper is to end. */
static int64_t await_lease(Keeper *keeper) {
    Shared *shared = keeper->shared;
    while (goes_on(keeper)) {
        bool is_free = false;
        int64_t lease = 0;
        g_autoptr(GError) error = NULL;
        if (registration_make_room(shared, &keeper->claim, &is_free, &error) && is_free &&
            etcd_lease_grant(shared->etcd, shared->settings->lease_s, &lease, &error))
            return lease;
        report(keeper, error);
        rest_until(shared, monotonic_ms() + RETRY_MS);
    }
    return 0;
}

static void register_and_keep(Keeper *keeper) {
    Shared *shared = keeper->shared;
    await_clearance(shared);
    int64_t lease = await_lease(keeper);
    if (lease == 0)
        return;
    ledger_set(&shared_ledger(shared)->lease_id, (uint64_t)lease);
    bool is_written = false;
    g_autoptr(GError) error = NULL;
    registration_write(shared, lease, &is_written, &error);
    report(keeper, error);
    if (!is_written) {
        rest_until(shared, monotonic_ms() + RETRY_MS);
        return;
    }
    g_message("this appliance has joined the cluster \"%s\" as %s", shared->settings->name,
              shared->settings->appliance_id);
    keep_lease(keeper, lease);
}

static void *run_keeper(void *data) {
    Keeper keeper = {.shared = data};
    int64_t inherited = (int64_t)ledger_get(&shared_ledger(keeper.shared)->lease_id);
    if (inherited != 0)
        keep_lease(&keeper, inherited);
    else
        register_and_keep(&keeper);
    while (goes_on(&keeper)) {
        drop_lease(keeper.shared);
        keeper.shared->must_reload = true; /* etcd may have lost data, which a watch does not notice. */
        register_and_keep(&keeper);
    }
    drop_lease(keeper.shared);
    keeper.shared->has_left = true;
    process_wake(keeper.shared->process);
    return NULL;
}

void keeper_start(Shared *shared) {
    g_thread_unref(g_thread_new("etcd-lease", run_keeper, shared));
}
