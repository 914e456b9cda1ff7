/* Which region holds a key and who leads it, and a cache of that. Pure. */
#pragma once

#include "appliance/sources/tikv/pd/boundary.h"
#include "appliance/sources/tikv/rpc/region.pb-c.h"

typedef struct {
    uint64_t region_id;
    uint64_t conf_ver;
    uint64_t version;
    uint64_t peer_id;
    uint64_t store_id;
} Route;

static inline Tikv__Epoch route_epoch(const Route *route) {
    Tikv__Epoch epoch = TIKV__EPOCH__INIT;
    epoch.conf_ver = route->conf_ver;
    epoch.version = route->version;
    return epoch;
}

/* False if the error names no leader. */
static inline bool not_leader_names_one(const Tikv__NotLeader *error) {
    return error != NULL && error->leader != NULL && error->leader->id != 0 && error->leader->store_id != 0;
}

static inline void route_follow(Route *route, const Tikv__Peer *leader) {
    route->peer_id = leader->id;
    route->store_id = leader->store_id;
}

typedef struct {
    Route route;
    Slice start; /* Raw. */
    Slice end;
} KnownRegion;

typedef struct RouteCache RouteCache;

RouteCache *route_cache_new(void);
void route_cache_free(RouteCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RouteCache, route_cache_free)

/* Copies the region, and forgets those that it overlaps. */
void route_cache_put(RouteCache *cache, const KnownRegion *region);
/* NULL if it is not known. Valid until the cache changes. */
KnownRegion *route_cache_find(RouteCache *cache, Slice key);
void route_cache_forget(RouteCache *cache, Slice key);
/* Makes room if the cache is full. Call it before a batch is put, so that the batch stays whole. */
void route_cache_trim(RouteCache *cache);
