#include "appliance/sources/tikv/pd/route.h"

enum {
    REGIONS_MAX = 1 << 17
};

typedef struct {
    KnownRegion region;
    uint8_t keys[];
} CachedRegion;

struct RouteCache {
    GTree *by_start; /* Slice -> CachedRegion, which holds that slice. */
};

static int compare_starts(const void *a, const void *b, G_GNUC_UNUSED void *unused) {
    return key_compare(*(const Slice *)a, *(const Slice *)b);
}

RouteCache *route_cache_new(void) {
    RouteCache *cache = g_new0(RouteCache, 1);
    cache->by_start = g_tree_new_full(compare_starts, NULL, NULL, g_free);
    return cache;
}

void route_cache_free(RouteCache *cache) {
    g_tree_unref(cache->by_start);
    g_free(cache);
}

KnownRegion *route_cache_find(RouteCache *cache, Slice key) {
    GTreeNode *after = g_tree_upper_bound(cache->by_start, &key);
    GTreeNode *node = after == NULL ? g_tree_node_last(cache->by_start) : g_tree_node_previous(after);
    KnownRegion *region = node == NULL ? NULL : g_tree_node_value(node);
    return region != NULL && key_is_within(key, region->start, region->end) ? region : NULL;
}

void route_cache_forget(RouteCache *cache, Slice key) {
    const KnownRegion *region = route_cache_find(cache, key);
    if (region != NULL)
        g_tree_remove(cache->by_start, &region->start);
}

static void forget_overlaps(RouteCache *cache, const KnownRegion *region) {
    route_cache_forget(cache, region->start);
    for (;;) {
        GTreeNode *node = g_tree_lower_bound(cache->by_start, &region->start);
        const Slice *start = node == NULL ? NULL : g_tree_node_key(node);
        if (start == NULL || !key_is_within(*start, region->start, region->end))
            return;
        g_tree_remove(cache->by_start, start);
    }
}

static Slice copy_key(uint8_t *to, Slice key) {
    if (key.size > 0)
        memcpy(to, key.data, key.size);
    return slice_of(to, key.size);
}

void route_cache_put(RouteCache *cache, const KnownRegion *region) {
    CachedRegion *cached = g_malloc(sizeof *cached + region->start.size + region->end.size);
    cached->region.route = region->route;
    cached->region.start = copy_key(cached->keys, region->start);
    cached->region.end = copy_key(cached->keys + region->start.size, region->end);
    forget_overlaps(cache, &cached->region);
    g_tree_insert(cache->by_start, &cached->region.start, cached);
}

void route_cache_trim(RouteCache *cache) {
    if (g_tree_nnodes(cache->by_start) >= REGIONS_MAX)
        g_tree_remove_all(cache->by_start);
}
