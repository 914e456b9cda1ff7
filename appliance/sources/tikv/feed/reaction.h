/* What to do when TiKV ends a region's feed. Pure. */
#pragma once

#include "appliance/sources/tikv/rpc/cdc.pb-c.h"
#include "proto/error.h"
#include "shm/ledger.h"

typedef enum {
    REACTION_ASK_PD,        /* The keys may be in other regions now. */
    REACTION_FOLLOW_LEADER, /* The same region, at the store that the error names. */
    REACTION_REPEAT,        /* The same region at the same store. */
} ReactionStep;

typedef struct {
    RegionErrorKind kind;
    ReactionStep step;
    int64_t delay_ms;
} Reaction;

/* `failures` counts the earlier ones since these keys last made progress; `chance` is from 0 up to 1.
 * False, with a fatal error, if trying again cannot help. */
bool reaction_to(const Tikv__FeedError *problem, unsigned failures, double chance, Reaction *reaction,
                 GError **error);

/* Up to 50 ms, doubling to 2 s. Chance takes off up to half, so that regions do not come back all at once. */
int64_t reaction_delay_ms(unsigned failures, double chance);
