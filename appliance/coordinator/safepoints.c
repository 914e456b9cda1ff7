#include "appliance/coordinator/safepoints.h"

#include "appliance/sources/tikv/pd/cluster.h"
#include "proto/tso.h"

#include <inttypes.h>

enum {
    RENEW_INTERVAL_MS = 2000,
    FLUSH_LIMIT_US = 2 * G_USEC_PER_SEC,
    DROP_TRIES = 5,
    APPLIANCE_ID_DIGITS = 12,
};

/* One safepoint. Counted references: the loop has one and the thread the other. */
typedef struct {
    char *changefeed_id;
    char *uri;
    char *service;
    int64_t due_ms; /* The loop's own. */

    GMutex lock;
    GCond changed;
    uint64_t ts;
    bool is_wanted; /* A call to PD is due or under way. */
    bool has_ended;
    bool has_heir; /* It ended for another keeper of the same safepoint, which must stay. */
} Keeper;

struct Safepoints {
    Process *process;
    const Changefeeds *changefeeds;
    Keeper *keepers[LEDGER_FEEDS_MAX];
};

static void keeper_clear(void *data) {
    Keeper *keeper = data;
    g_free(keeper->changefeed_id);
    g_free(keeper->uri);
    g_free(keeper->service);
    g_mutex_clear(&keeper->lock);
    g_cond_clear(&keeper->changed);
}

/* A `ts` of 0 drops it. */
static bool tell_pd(const Keeper *keeper, const TikvAddress *address, TikvCluster **cluster, uint64_t ts,
                    GError **error) {
    if (*cluster == NULL && (*cluster = tikv_cluster_open(address, error)) == NULL)
        return false;
    uint64_t oldest_ts = 0;
    if (!tikv_cluster_hold_gc(*cluster, keeper->service, ts, ts == 0 ? 0 : address->gc_ttl_s, &oldest_ts,
                              error))
        return false;
    return ts == 0 || oldest_ts <= ts ||
           fail(error, "GC has come to the ts %" PRIu64 ", past the checkpoint %" PRIu64, oldest_ts, ts);
}

/* The next ts to send, or 0 once it has ended. */
static uint64_t await_order(Keeper *keeper, uint64_t sent_ts) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&keeper->lock);
    keeper->is_wanted = keeper->ts != sent_ts;
    g_cond_broadcast(&keeper->changed);
    while (!keeper->is_wanted && !keeper->has_ended)
        g_cond_wait(&keeper->changed, &keeper->lock);
    return keeper->has_ended ? 0 : keeper->ts;
}

static void *keep(void *data) {
    Keeper *keeper = data;
    g_autoptr(TikvAddress) address = tikv_address_parse(keeper->uri, NULL);
    g_autoptr(TikvCluster) cluster = NULL;
    bool has_failed = false;
    for (uint64_t ts = await_order(keeper, 0); ts != 0 && address != NULL; ts = await_order(keeper, ts)) {
        g_autoptr(GError) error = NULL;
        if (!tell_pd(keeper, address, &cluster, ts, &error) && !has_failed)
            g_warning("could not hold GC back for changefeed %s: %s", keeper->changefeed_id, error->message);
        has_failed = error != NULL;
    }
    for (unsigned try = 0; address != NULL && !keeper->has_heir && try < DROP_TRIES; try++) {
        if (tell_pd(keeper, address, &cluster, 0, NULL))
            break;
        g_usleep(RENEW_INTERVAL_MS * G_TIME_SPAN_MILLISECOND);
    }
    g_atomic_rc_box_release_full(keeper, keeper_clear);
    return NULL;
}

/* Two appliances may have changefeeds of one id on one TiDB cluster. Those that hand changefeeds to each
 * other share their safepoints. */
static char *service_of(const Safepoints *safepoints, const Changefeed *changefeed) {
    const Pb__Duty *duty = changefeed->whole->duty;
    g_autofree char *folder = g_canonicalize_filename(process_settings(safepoints->process)->data_dir, NULL);
    g_autofree char *place =
        duty != NULL ? g_strdup(duty->cluster) : g_strconcat(g_get_host_name(), ":", folder, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, place, -1);
    return g_strdup_printf("ringfeed-%s-%.*s", changefeed->definition->id, APPLIANCE_ID_DIGITS, digest);
}

static Keeper *keeper_start(const Safepoints *safepoints, const Changefeed *changefeed) {
    const Pb__Changefeed *definition = changefeed->definition;
    Keeper *keeper = g_atomic_rc_box_new0(Keeper);
    keeper->changefeed_id = g_strdup(definition->id);
    keeper->uri = g_strdup(definition->source_uri);
    keeper->service = service_of(safepoints, changefeed);
    g_mutex_init(&keeper->lock);
    g_cond_init(&keeper->changed);
    g_thread_unref(g_thread_new("safepoint", keep, g_atomic_rc_box_acquire(keeper)));
    return keeper;
}

static void keeper_order(Keeper *keeper, uint64_t ts) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&keeper->lock);
    keeper->ts = ts;
    keeper->is_wanted = true;
    keeper->has_ended = ts == 0;
    g_cond_broadcast(&keeper->changed);
}

static void keeper_end(Keeper *keeper, bool has_heir) {
    keeper->has_heir = has_heir; /* The thread reads it only after the order. */
    keeper_order(keeper, 0);
    g_atomic_rc_box_release_full(keeper, keeper_clear);
}

Safepoints *safepoints_new(Process *process, const Changefeeds *changefeeds) {
    Safepoints *safepoints = g_new0(Safepoints, 1);
    safepoints->process = process;
    safepoints->changefeeds = changefeeds;
    return safepoints;
}

static void end_if_outdated(Keeper **keeper, const Changefeed *changefeed) {
    bool is_same = changefeed != NULL && changefeed->state != CHANGEFEED_REMOVED &&
                   g_str_equal((*keeper)->changefeed_id, changefeed->definition->id);
    if (!is_same || !g_str_equal((*keeper)->uri, changefeed->definition->source_uri) ||
        !changefeed_is_maintained_here(changefeed))
        keeper_end(g_steal_pointer(keeper), is_same);
}

/* In a cluster the next holder begins with the saved one, and must not move it back. NULL if none is to be
 * kept here. */
static const Pb__Mark *mark_to_keep(const Safepoints *safepoints, const Changefeed *changefeed) {
    if (changefeed == NULL || changefeed->state == CHANGEFEED_REMOVED)
        return NULL;
    if (process_settings(safepoints->process)->cluster == NULL)
        return changefeed->status->checkpoint;
    bool is_own = changefeed->whole->duty != NULL && changefeed_is_maintained_here(changefeed);
    return is_own ? changefeed->record->status->checkpoint : NULL;
}

/* The safepoint of a changefeed that has failed or finished is left to lapse. */
static void tend(Safepoints *safepoints, uint32_t index, bool is_urgent) {
    const Changefeed *changefeed = changefeeds_in_place(safepoints->changefeeds, index);
    Keeper **keeper = &safepoints->keepers[index];
    if (*keeper != NULL)
        end_if_outdated(keeper, changefeed);
    const Pb__Mark *checkpoint = mark_to_keep(safepoints, changefeed);
    if (checkpoint == NULL || !source_is_tidb(changefeed->definition->source_uri))
        return;
    if (*keeper == NULL)
        *keeper = keeper_start(safepoints, changefeed);
    bool has_ended = changefeed->state == CHANGEFEED_FAILED || changefeed->state == CHANGEFEED_FINISHED;
    int64_t now_ms = process_now_ms(safepoints->process);
    if ((has_ended && (*keeper)->ts == checkpoint->ts) || (!is_urgent && now_ms < (*keeper)->due_ms))
        return;
    (*keeper)->due_ms = now_ms + RENEW_INTERVAL_MS;
    keeper_order(*keeper, checkpoint->ts);
}

void safepoints_on_tick(Safepoints *safepoints) {
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++)
        tend(safepoints, index, false);
}

static void keeper_await(Keeper *keeper, int64_t deadline_us) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&keeper->lock);
    while (keeper->is_wanted && g_cond_wait_until(&keeper->changed, &keeper->lock, deadline_us))
        continue;
}

void safepoints_flush(Safepoints *safepoints) {
    int64_t deadline_us = g_get_monotonic_time() + FLUSH_LIMIT_US;
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++) {
        tend(safepoints, index, true);
        if (safepoints->keepers[index] != NULL)
            keeper_await(safepoints->keepers[index], deadline_us);
    }
}
