/* A connection to a cluster: PD, and the stores that it names. The calls block. For one thread at a time. */
#pragma once

#include "appliance/sources/tikv_address.h"
#include "proto/buffer.h"

typedef struct TikvCluster TikvCluster;

/* Borrows the address. A cluster that does not answer is RF_ERROR_PASSING. */
TikvCluster *tikv_cluster_open(const TikvAddress *address, GError **error);
void tikv_cluster_close(TikvCluster *cluster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TikvCluster, tikv_cluster_close)

uint64_t tikv_cluster_id(const TikvCluster *cluster);
bool tikv_cluster_now(TikvCluster *cluster, uint64_t *ts, GError **error);

/* Keeps GC from passing `ts` for `ttl_s`; 0 drops the service's safepoint. *oldest_ts is the least of all
 * safepoints. If that is above `ts`, nothing was set. */
bool tikv_cluster_hold_gc(TikvCluster *cluster, const char *service, uint64_t ts, int64_t ttl_s,
                          uint64_t *oldest_ts, GError **error);
/* A fatal error if GC may have passed `ts`. */
bool tikv_cluster_check_gc(TikvCluster *cluster, uint64_t ts, GError **error);

/* False ends the scan, which then fails only if *error is set. */
typedef bool (*TikvPairTaker)(void *context, Slice key, Slice value, GError **error);
/* The pairs from `start` up to but not including `end`, both raw, as of `ts` and in key order. */
bool tikv_cluster_scan(TikvCluster *cluster, uint64_t ts, Slice start, Slice end, TikvPairTaker take,
                       void *context, GError **error);
/* Replaces what `value` held. It stays empty if the key had no value at `ts`. */
bool tikv_cluster_get(TikvCluster *cluster, uint64_t ts, Slice key, Buffer *value, GError **error);

/* GBytes: the raw boundaries of regions that lie strictly between `start` and `end`, in order. */
GPtrArray *tikv_cluster_region_starts(TikvCluster *cluster, Slice start, Slice end, GError **error);
