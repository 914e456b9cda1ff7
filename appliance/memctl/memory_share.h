/* Shares --memory-limit between the changefeeds. Pure. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t quota;
    uint64_t pending_bytes;
    int64_t hungry_until_ms; /* Kept between calls; 0 at first. */
    uint64_t granted;        /* The result. */
} MemoryClaim;

/* Grants every quota if they all fit. Otherwise half of the limit is split evenly, so that any changefeed can
 * start to flow at once, and the rest goes to those that have lately had a backlog. */
void memory_share(MemoryClaim *const *claims, size_t count, uint64_t limit, int64_t now_ms);
