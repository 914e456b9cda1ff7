/* A link joins two roles by a channel each way. Nothing on it is precious, so it is never repaired.
 * Owner:         the supervisor creates every link; the roles only attach.
 * One end dies:  once it is reaped, the supervisor breaks the link. The surviving end empties it and opens a
 *                new generation; until then the successor keeps away.
 * Both ends die: the supervisor empties it. */
#pragma once

#include "shm/channel.h"

typedef struct {
    struct LinkShared *shared;
    Channel from[2]; /* By the side that produces. */
} Link;

/* `area_sizes` are by the side that produces. */
size_t link_footprint(const size_t area_sizes[2]);
Link link_attach(void *memory, const size_t area_sizes[2]);

/* Supervisor only. */
void link_create(Link *link);
void link_break(Link *link, unsigned dead_side);

/* The generation that is open, or 0 while the link is broken. */
uint64_t link_generation(const Link *link);
/* Opens a new generation if the link is broken and that falls to this side. Returns whether it did. */
bool link_reopen(Link *link, unsigned side);
