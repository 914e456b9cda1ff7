/* The inside of a cluster: where its regions and stores are. For this folder and the feed. */
#pragma once

#include "appliance/sources/tikv/pd/cluster.h"
#include "appliance/sources/tikv/pd/leader.h"
#include "appliance/sources/tikv/pd/route.h"

struct TikvCluster {
    const TikvAddress *address;
    PdLeader *pd;
    RouteCache *routes;
    GHashTable *stores;         /* Tikv__Store, by its id. */
    GHashTable *store_channels; /* By store id, for calls that block. */
};

/* The region that holds `key`, valid until the directory is next used. If PD must be asked, it is also asked
 * for some that follow, up to `end`. NULL without an error if PD knows no such region with a leader yet. */
KnownRegion *directory_find_region(TikvCluster *cluster, Slice key, Slice end, GError **error);

/* As in "8.5.0". Valid until the directory is next used. */
const char *directory_store_version(TikvCluster *cluster, uint64_t store_id, GError **error);
/* A connection of the caller's own. */
RpcChannel *directory_connect(TikvCluster *cluster, uint64_t store_id, GError **error);
/* The cluster's connection, lent. */
RpcChannel *directory_channel(TikvCluster *cluster, uint64_t store_id, GError **error);
/* After a failure: the store may have moved. */
void directory_forget_store(TikvCluster *cluster, uint64_t store_id);
