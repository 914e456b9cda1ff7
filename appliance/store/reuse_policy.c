#include "appliance/store/reuse_policy.h"

const ReuseOffer *reuse_choose(const ReuseOffer *offers, size_t count, const Pb__Scope *scope,
                               uint64_t checkpoint_ts) {
    const ReuseOffer *best = NULL;
    for (const ReuseOffer *offer = offers; offer < offers + count; offer++) {
        bool serves = offer->floor_ts <= checkpoint_ts && checkpoint_ts <= offer->resolved_ts &&
                      scope_contains(offer->scope, scope);
        if (serves && scope_contains(scope, offer->scope))
            return offer;
        if (serves && (best == NULL || scope_contains(best->scope, offer->scope)))
            best = offer;
    }
    return best;
}

ReuseState reuse_first_state(const Pb__Scope *stream, const Pb__Scope *scope, bool only_reuse) {
    if (scope_equal(stream, scope))
        return REUSE_EXACT;
    return only_reuse ? REUSE_CONTAINING : REUSE_PENDING;
}

ReuseState reuse_next_state(ReuseState state, uint64_t in_use_ts, uint64_t exact_start_ts,
                            uint64_t exact_ts) {
    bool has_caught_up = exact_ts > exact_start_ts && exact_ts >= in_use_ts;
    return state == REUSE_PENDING && has_caught_up ? REUSE_REMOVING : state;
}
