/* How fast the frontier takes resolved-ts: every region in turn, in no order and each with a ts of its own,
 * and the frontier is read after each. TiKV's batches share a ts, which is easier. */
#pragma once

#include "appliance/sources/tikv/feed/frontier.h"

static inline double frontier_updates_per_s(size_t regions) {
    const uint64_t rounds = 50;
    g_autoptr(Frontier) frontier = frontier_new(slice_of(NULL, 0), slice_of(NULL, 0), 1);
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    g_autofree FrontierPart **parts = g_new0(FrontierPart *, regions);
    FrontierPart *last = frontier_first(frontier);
    parts[0] = last;
    for (size_t i = 1; i < regions; i++) {
        uint64_t key = GUINT64_TO_BE(i);
        last = frontier_split(frontier, last, slice_of(&key, sizeof key));
        size_t other = (size_t)g_rand_int_range(chance, 0, (int32_t)i + 1);
        parts[i] = parts[other];
        parts[other] = last;
    }
    uint64_t ts = 1;
    int64_t start_us = g_get_monotonic_time();
    for (uint64_t round = 0; round < rounds; round++) {
        for (size_t i = 0; i < regions; i++) {
            frontier_advance(frontier, parts[i], ++ts);
            if (frontier_ts(frontier) != (ts > regions ? ts - regions + 1 : 1))
                g_error("the frontier is wrong");
        }
    }
    return (double)(rounds * regions) * G_USEC_PER_SEC / (double)(g_get_monotonic_time() - start_us);
}
