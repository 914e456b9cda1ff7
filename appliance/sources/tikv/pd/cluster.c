#include "appliance/sources/tikv/pd/directory.h"
#include "proto/backoff.h"
#include "proto/tso.h"

#include <inttypes.h>

/* Nothing is ever held under this name: dropping it only reads the least safepoint. */
#define READING_SERVICE "ringfeed-reader"

enum {
    HOLE_ATTEMPTS_MAX = 7
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tikv__TsoAnswer, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tikv__SafepointAnswer, message_free)

TikvCluster *tikv_cluster_open(const TikvAddress *address, GError **error) {
    PdLeader *pd = pd_leader_find(address, error);
    if (pd == NULL)
        return NULL;
    TikvCluster *cluster = g_new0(TikvCluster, 1);
    cluster->address = address;
    cluster->pd = pd;
    cluster->routes = route_cache_new();
    cluster->stores = g_hash_table_new_full(NULL, NULL, NULL, message_free);
    cluster->store_channels = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)rpc_channel_close);
    return cluster;
}

void tikv_cluster_close(TikvCluster *cluster) {
    g_hash_table_unref(cluster->store_channels);
    g_hash_table_unref(cluster->stores);
    route_cache_free(cluster->routes);
    pd_leader_free(cluster->pd);
    g_free(cluster);
}

uint64_t tikv_cluster_id(const TikvCluster *cluster) {
    return pd_cluster_id(cluster->pd);
}

bool tikv_cluster_now(TikvCluster *cluster, uint64_t *ts, GError **error) {
    Tikv__TsoRequest request = TIKV__TSO_REQUEST__INIT;
    request.count = 1;
    g_autoptr(Tikv__TsoAnswer) answer =
        pd_call(cluster->pd, "/pdpb.PD/Tso", &request.base, &tikv__tso_answer__descriptor, error);
    if (answer == NULL)
        return false;
    const Tikv__Timestamp *now = answer->timestamp;
    if (now == NULL || now->physical <= 0 || now->physical > INT64_MAX >> TSO_LOGICAL_BITS ||
        now->logical < 0 || now->logical >= 1 << TSO_LOGICAL_BITS)
        return fail_as(error, RF_ERROR_PASSING, "PD at %s gave no valid TSO\nhint: Look at its log.",
                       cluster->address->label);
    *ts = (uint64_t)now->physical << TSO_LOGICAL_BITS | (uint64_t)now->logical;
    return true;
}

bool tikv_cluster_hold_gc(TikvCluster *cluster, const char *service, uint64_t ts, int64_t ttl_s,
                          uint64_t *oldest_ts, GError **error) {
    Tikv__SafepointRequest request = TIKV__SAFEPOINT_REQUEST__INIT;
    request.service_id = field_of(slice_of_text(service));
    request.ttl_s = ttl_s;
    request.safepoint = ts;
    g_autoptr(Tikv__SafepointAnswer) answer =
        pd_call(cluster->pd, "/pdpb.PD/UpdateServiceGCSafePoint", &request.base,
                &tikv__safepoint_answer__descriptor, error);
    if (answer != NULL)
        *oldest_ts = answer->min_safepoint;
    return answer != NULL;
}

bool tikv_cluster_check_gc(TikvCluster *cluster, uint64_t ts, GError **error) {
    uint64_t oldest_ts = 0;
    if (!tikv_cluster_hold_gc(cluster, READING_SERVICE, 0, 0, &oldest_ts, error))
        return false;
    return oldest_ts <= ts ||
           fail(error,
                "TSO %" PRIu64 " is behind the GC safepoint of the cluster at %s, which is %" PRIu64
                ", so changes may be gone\n"
                "hint: Start at a later TSO, or copy the tables anew. A longer gc-ttl in the source's URI "
                "keeps "
                "changes through a longer stop.",
                ts, cluster->address->label, oldest_ts);
}

/* PD has holes for a moment after a split. */
static const KnownRegion *await_region(TikvCluster *cluster, Slice key, Slice end, GError **error) {
    for (unsigned failures = 0; failures < HOLE_ATTEMPTS_MAX; failures++) {
        if (failures > 0)
            g_usleep((gulong)backoff_ms(failures) * 1000);
        GError *failure = NULL;
        const KnownRegion *region = directory_find_region(cluster, key, end, &failure);
        if (failure != NULL)
            g_propagate_error(error, failure);
        if (region != NULL || failure != NULL)
            return region;
    }
    fail_as(error, RF_ERROR_PASSING,
            "a region of the cluster at %s has no leader\nhint: Check that its TiKV stores are up.",
            cluster->address->label);
    return NULL;
}

GPtrArray *tikv_cluster_region_starts(TikvCluster *cluster, Slice start, Slice end, GError **error) {
    g_autoptr(GPtrArray) starts = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    route_cache_forget(cluster->routes, start);
    for (Slice key = start; key_is_within(key, start, end);) {
        const KnownRegion *region = await_region(cluster, key, end, error);
        if (region == NULL)
            return NULL;
        if (end_compare(region->end, end) >= 0)
            break;
        GBytes *next = key_bytes(region->end);
        g_ptr_array_add(starts, next);
        key = key_slice(next);
    }
    return g_steal_pointer(&starts);
}
