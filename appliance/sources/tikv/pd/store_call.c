#include "appliance/sources/tikv/pd/store_call.h"

#include "proto/backoff.h"

#include <inttypes.h>

#define STORES_HINT                                                                                          \
    "Check that the cluster's TiKV stores are up, and can be reached at the addresses that PD has."

enum {
    DOUBLINGS_MAX = 4
};

/* Corrects the cache by what the region's error tells. */
static void learn(TikvCluster *cluster, Slice key, const Tikv__RegionError *refusal) {
    KnownRegion *region = route_cache_find(cluster->routes, key);
    if (region != NULL && not_leader_names_one(refusal->not_leader))
        route_follow(&region->route, refusal->not_leader->leader);
    else if (refusal->server_is_busy == NULL)
        route_cache_forget(cluster->routes, key);
}

static ProtobufCMessage *call_route(TikvCluster *cluster, const StoreCall *call, const Route *route,
                                    GError **error) {
    RpcChannel *channel = directory_channel(cluster, route->store_id, error);
    if (channel == NULL)
        return NULL;
    Tikv__Epoch epoch = route_epoch(route);
    Tikv__Peer peer = TIKV__PEER__INIT;
    peer.id = route->peer_id;
    peer.store_id = route->store_id;
    Tikv__Context context = TIKV__CONTEXT__INIT;
    context.region_id = route->region_id;
    context.epoch = &epoch;
    context.peer = &peer;
    context.not_fill_cache = true;
    *header_field(call->request) = &context;
    void *answer =
        rpc_call(channel, call->method, call->request, call->answer_type, call->patience_ms, error);
    *header_field(call->request) = NULL;
    return answer;
}

static void *call_once(TikvCluster *cluster, const StoreCall *call, GError **error) {
    const KnownRegion *region = directory_find_region(cluster, call->key, call->end, error);
    if (region == NULL) {
        if (*error == NULL)
            fail_as(error, RF_ERROR_PASSING, "PD knows no leader of a region");
        return NULL;
    }
    if (call->end_field != NULL) {
        call->reached->size = 0;
        buffer_add_slice(call->reached, end_min(region->end, call->end));
        *call->end_field = field_of(buffer_slice(call->reached));
    }
    Route route = region->route;
    ProtobufCMessage *answer = call_route(cluster, call, &route, error);
    if (answer == NULL) {
        directory_forget_store(cluster, route.store_id);
        route_cache_forget(cluster->routes, call->key);
        return NULL;
    }
    const Tikv__RegionError *refusal = *header_field(answer);
    if (refusal == NULL)
        return answer;
    learn(cluster, call->key, refusal);
    if (refusal->not_leader == NULL &&
        refusal->server_is_busy == NULL) /* Another store may have the address. */
        directory_forget_store(cluster, route.store_id);
    g_autofree char *text = remote_text(slice_of_text(refusal->message));
    fail_as(error, RF_ERROR_PASSING, "store %" PRIu64 " does not serve region %" PRIu64 ": %s",
            route.store_id, route.region_id, text);
    message_free(answer);
    return NULL;
}

void *store_call(TikvCluster *cluster, const StoreCall *call, GError **error) {
    int64_t deadline_us = g_get_monotonic_time() + (int64_t)call->patience_ms * 1000;
    for (unsigned failures = 0;; failures++) {
        GError *failure = NULL;
        void *answer = call_once(cluster, call, &failure);
        if (answer != NULL)
            return answer;
        int64_t wait_us = backoff_ms(MIN(failures, (unsigned)DOUBLINGS_MAX)) * 1000;
        if (!error_is(failure, RF_ERROR_PASSING) || g_get_monotonic_time() + wait_us >= deadline_us) {
            error_add_hint(&failure, STORES_HINT);
            g_propagate_error(error, failure);
            return NULL;
        }
        g_clear_error(&failure);
        g_usleep((gulong)wait_us);
    }
}

bool store_refused(const Tikv__KeyError *refusal, GError **error) {
    bool is_final = refusal->abort[0] != '\0';
    g_autofree char *text = remote_text(slice_of_text(is_final ? refusal->abort : refusal->retryable));
    return fail_as(error, is_final ? RF_ERROR_FATAL : RF_ERROR_PASSING,
                   "TiKV refused a request: %s\nhint: Look at the logs of the cluster's stores.",
                   text[0] == '\0' ? "no cause given" : text);
}
