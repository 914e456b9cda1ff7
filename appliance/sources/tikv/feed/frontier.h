/* A range of keys cut into parts without gaps, each with the ts up to which its commits are known.
 * The frontier is the least of them. It goes by keys and not by regions, so no split or merge can lift it
 * over keys that nobody is reading. Pure. */
#pragma once

#include "appliance/sources/tikv/pd/boundary.h"

typedef struct Frontier Frontier;
typedef struct FrontierPart FrontierPart;

/* Only `owner` is the caller's to change. */
struct FrontierPart {
    GBytes *start;
    GBytes *end;
    FrontierPart *previous;
    FrontierPart *next;
    size_t slot;
    void *owner;
};

/* With one part. */
Frontier *frontier_new(Slice start, Slice end, uint64_t ts);
void frontier_free(Frontier *frontier);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Frontier, frontier_free)

/* The first part is the same for the frontier's whole life. */
FrontierPart *frontier_first(const Frontier *frontier);
/* It never falls. */
uint64_t frontier_ts(const Frontier *frontier);
uint64_t frontier_part_ts(const Frontier *frontier, const FrontierPart *part);

/* False, and nothing changes, unless `ts` is above the part's. */
bool frontier_advance(Frontier *frontier, const FrontierPart *part, uint64_t ts);
/* `key` lies strictly inside. Returns the new part from there on, which has the same ts. */
FrontierPart *frontier_split(Frontier *frontier, FrontierPart *part, Slice key);
/* The part takes in the next one, which is freed, and keeps the lower ts of the two. */
void frontier_merge(Frontier *frontier, FrontierPart *part);
