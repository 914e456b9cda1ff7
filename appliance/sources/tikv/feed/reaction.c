#include "appliance/sources/tikv/feed/reaction.h"

#include "appliance/sources/tikv/pd/route.h"
#include "appliance/sources/tikv/rpc/fields.h"

#include <inttypes.h>

enum {
    FIRST_DELAY_MS = 50,
    DELAY_MAX_MS = 2000,
    DOUBLINGS_MAX = 6,
    ASKED_DELAY_MAX_MS = 10 * 60 * 1000,
    /* After so many failures PD is asked whatever the error says: stores may name each other for ever. */
    TRUSTING_FAILURES_MAX = 4,
};

int64_t reaction_delay_ms(unsigned failures, double chance) {
    int64_t full_ms = MIN((int64_t)FIRST_DELAY_MS << MIN(failures, (unsigned)DOUBLINGS_MAX), DELAY_MAX_MS);
    return full_ms - (int64_t)((double)full_ms * chance / 2);
}

static bool check_curable(const Tikv__FeedError *problem, GError **error) {
    if (problem->cluster_mismatch != NULL)
        return fail(error,
                    "a store belongs to cluster %" PRIu64 ", not to %" PRIu64 "\n"
                    "hint: Check that the stores' addresses in PD lead to this cluster's stores.",
                    problem->cluster_mismatch->current, problem->cluster_mismatch->request);
    if (problem->compatibility != NULL) {
        g_autofree char *version = remote_text(slice_of_text(problem->compatibility->required_version));
        return fail(error,
                    "TiKV's change feed is not compatible with ringfeed: it requires version \"%s\"\n"
                    "hint: Follow a TiDB cluster of version 7.5 or later that uses no keyspaces.",
                    version);
    }
    return problem->duplicate_request == NULL ||
           fail(error, "TiKV found a duplicate request for a region's changes\n"
                       "hint: Resume the changefeed, which loses nothing, and report this as a fault.");
}

static RegionErrorKind kind_of(const Tikv__FeedError *problem) {
    if (problem->not_leader != NULL)
        return REGION_ERROR_NOT_LEADER;
    if (problem->epoch_not_match != NULL)
        return REGION_ERROR_EPOCH_NOT_MATCH;
    if (problem->region_not_found != NULL)
        return REGION_ERROR_REGION_NOT_FOUND;
    if (problem->server_is_busy != NULL)
        return REGION_ERROR_SERVER_IS_BUSY;
    return problem->congested != NULL ? REGION_ERROR_CONGESTED : REGION_ERROR_OTHER;
}

bool reaction_to(const Tikv__FeedError *problem, unsigned failures, double chance, Reaction *reaction,
                 GError **error) {
    if (!check_curable(problem, error))
        return false;
    *reaction = (Reaction){kind_of(problem), REACTION_ASK_PD, reaction_delay_ms(failures, chance)};
    bool trusts = failures < TRUSTING_FAILURES_MAX;
    switch (reaction->kind) {
    case REGION_ERROR_NOT_LEADER:
        if (trusts && not_leader_names_one(problem->not_leader))
            reaction->step = REACTION_FOLLOW_LEADER;
        if (reaction->step == REACTION_FOLLOW_LEADER && failures == 0)
            reaction->delay_ms = 0;
        break;
    case REGION_ERROR_SERVER_IS_BUSY: {
        int64_t asked_ms = (int64_t)MIN(problem->server_is_busy->backoff_ms, (uint64_t)ASKED_DELAY_MAX_MS);
        reaction->step = REACTION_REPEAT;
        reaction->delay_ms = MAX(reaction->delay_ms, asked_ms);
        break;
    }
    case REGION_ERROR_CONGESTED:
        reaction->step = REACTION_REPEAT;
        break;
    case REGION_ERROR_OTHER:
        reaction->step = trusts ? REACTION_REPEAT : REACTION_ASK_PD;
        break;
    default:
        break;
    }
    return true;
}
