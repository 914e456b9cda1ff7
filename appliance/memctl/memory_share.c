#include "appliance/memctl/memory_share.h"

#include "appliance/memctl/memory_policy.h"

enum {
    HUNGER_MS = 2000
};

static uint64_t excess(uint64_t bytes, uint64_t limit) {
    return bytes > limit ? bytes - limit : 0;
}

static bool quotas_fit(MemoryClaim *const *claims, size_t count, uint64_t limit) {
    for (size_t i = 0; i < count; i++) {
        if (claims[i]->quota > limit)
            return false;
        limit -= claims[i]->quota;
    }
    return true;
}

static bool is_hungry(const MemoryClaim *claim, int64_t now_ms) {
    return now_ms < claim->hungry_until_ms;
}

/* One busy table fills no more than its dispatcher's share. */
static size_t count_hungry(MemoryClaim *const *claims, size_t count, uint64_t base, int64_t now_ms) {
    size_t hungry = 0;
    for (size_t i = 0; i < count; i++) {
        if (claims[i]->quota > base && claims[i]->pending_bytes >= base / DISPATCHER_SHARE / 2)
            claims[i]->hungry_until_ms = now_ms + HUNGER_MS;
        hungry += is_hungry(claims[i], now_ms);
    }
    return hungry;
}

/* Returns how much of the spare memory is held by those that hold more than these grants. */
static uint64_t grant_all(MemoryClaim *const *claims, size_t count, uint64_t base, uint64_t extra,
                          int64_t now_ms) {
    uint64_t overdraft = 0;
    for (size_t i = 0; i < count; i++) {
        MemoryClaim *claim = claims[i];
        claim->granted = MIN(claim->quota, is_hungry(claim, now_ms) ? base + extra : base);
        if (claim->pending_bytes > claim->granted)
            overdraft += excess(claim->pending_bytes, base);
    }
    return overdraft;
}

void memory_share(MemoryClaim *const *claims, size_t count, uint64_t limit, int64_t now_ms) {
    if (count == 0 || quotas_fit(claims, count, limit)) {
        grant_all(claims, count, limit, 0, now_ms);
        return;
    }
    uint64_t base = limit / 2 / count;
    uint64_t spare = limit;
    for (size_t i = 0; i < count; i++)
        spare -= MIN(claims[i]->quota, base);
    size_t hungry = count_hungry(claims, count, base, now_ms);
    uint64_t overdraft = grant_all(claims, count, base, hungry == 0 ? 0 : spare / hungry, now_ms);
    /* What one took while it was alone is not free until it has been applied or released. */
    if (overdraft > 0 && hungry > 0)
        grant_all(claims, count, base, excess(spare, overdraft) / hungry, now_ms);
}
