#include "appliance/sources/tikv/pd/directory.h"

#include <inttypes.h>

#define OLDEST_VERSION "7.5"

enum {
    REGIONS_PER_CALL = 256,
    STORE_TOMBSTONE = 2,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tikv__RegionsAnswer, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tikv__StoreAnswer, message_free)

static bool remember_region(TikvCluster *cluster, const Tikv__LedRegion *led, GError **error) {
    const Tikv__Region *region = led->region;
    if (region == NULL || region->epoch == NULL || led->leader == NULL || led->leader->store_id == 0)
        return true;
    g_auto(Buffer) start = {0};
    g_auto(Buffer) end = {0};
    if (!boundary_decode(field_slice(region->start_key), &start) ||
        !boundary_decode(field_slice(region->end_key), &end))
        return fail(error,
                    "the bounds of region %" PRIu64 " are not transactional keys\n"
                    "hint: Give the PD of a TiDB cluster; one that is used as RawKV cannot be followed.",
                    region->id);
    KnownRegion known = {
        .route = {.region_id = region->id,
                  .conf_ver = region->epoch->conf_ver,
                  .version = region->epoch->version},
        .start = buffer_slice(&start),
        .end = buffer_slice(&end),
    };
    route_follow(&known.route, led->leader);
    if (key_is_within(known.start, known.start, known.end))
        route_cache_put(cluster->routes, &known);
    return true;
}

static bool load_regions(TikvCluster *cluster, Slice start, Slice end, GError **error) {
    g_auto(Buffer) encoded_start = {0};
    g_auto(Buffer) encoded_end = {0};
    Tikv__RegionsRequest request = TIKV__REGIONS_REQUEST__INIT;
    request.start_key = field_of(boundary_encode(start, &encoded_start));
    request.end_key = field_of(boundary_encode(end, &encoded_end));
    request.limit = REGIONS_PER_CALL;
    g_autoptr(Tikv__RegionsAnswer) answer =
        pd_call(cluster->pd, "/pdpb.PD/ScanRegions", &request.base, &tikv__regions_answer__descriptor, error);
    if (answer == NULL)
        return false;
    route_cache_trim(cluster->routes);
    for (size_t i = 0; i < answer->n_regions; i++) {
        if (!remember_region(cluster, answer->regions[i], error))
            return false;
    }
    return true;
}

KnownRegion *directory_find_region(TikvCluster *cluster, Slice key, Slice end, GError **error) {
    KnownRegion *region = route_cache_find(cluster->routes, key);
    if (region == NULL && load_regions(cluster, key, end, error))
        region = route_cache_find(cluster->routes, key);
    return region;
}

static const char *version_of(const Tikv__Store *store) {
    return store->version + (store->version[0] == 'v');
}

static bool check_version(const Tikv__Store *store, uint64_t store_id, GError **error) {
    if (store->version[0] == '\0' || strverscmp(version_of(store), OLDEST_VERSION) >= 0)
        return true;
    g_autofree char *version = remote_text(slice_of_text(store->version));
    return fail(error,
                "store %" PRIu64 " runs TiKV %s, which is too old\n"
                "hint: Upgrade the cluster to version " OLDEST_VERSION " or later.",
                store_id, version);
}

static const Tikv__Store *find_store(TikvCluster *cluster, uint64_t store_id, GError **error) {
    Tikv__Store *store = g_hash_table_lookup(cluster->stores, GSIZE_TO_POINTER(store_id));
    if (store != NULL)
        return store;
    Tikv__StoreRequest request = TIKV__STORE_REQUEST__INIT;
    request.store_id = store_id;
    g_autoptr(Tikv__StoreAnswer) answer =
        pd_call(cluster->pd, "/pdpb.PD/GetStore", &request.base, &tikv__store_answer__descriptor, error);
    if (answer == NULL)
        return NULL;
    if (answer->store == NULL || answer->store->state == STORE_TOMBSTONE ||
        answer->store->address[0] == '\0') {
        fail_as(error, RF_ERROR_PASSING, "store %" PRIu64 " has left the cluster", store_id);
        return NULL;
    }
    if (!check_version(answer->store, store_id, error))
        return NULL;
    store = message_copy(answer->store);
    g_hash_table_insert(cluster->stores, GSIZE_TO_POINTER(store_id), store);
    return store;
}

const char *directory_store_version(TikvCluster *cluster, uint64_t store_id, GError **error) {
    const Tikv__Store *store = find_store(cluster, store_id, error);
    return store == NULL ? NULL : version_of(store);
}

RpcChannel *directory_connect(TikvCluster *cluster, uint64_t store_id, GError **error) {
    const Tikv__Store *store = find_store(cluster, store_id, error);
    return store == NULL ? NULL : rpc_channel_open(cluster->address, store->address, error);
}

RpcChannel *directory_channel(TikvCluster *cluster, uint64_t store_id, GError **error) {
    RpcChannel *channel = g_hash_table_lookup(cluster->store_channels, GSIZE_TO_POINTER(store_id));
    if (channel != NULL)
        return channel;
    channel = directory_connect(cluster, store_id, error);
    if (channel != NULL)
        g_hash_table_insert(cluster->store_channels, GSIZE_TO_POINTER(store_id), channel);
    return channel;
}

void directory_forget_store(TikvCluster *cluster, uint64_t store_id) {
    g_hash_table_remove(cluster->stores, GSIZE_TO_POINTER(store_id));
    g_hash_table_remove(cluster->store_channels, GSIZE_TO_POINTER(store_id));
}
