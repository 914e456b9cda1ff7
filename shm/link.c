#include "shm/link.h"

#include <stdatomic.h>

/* The link is open while the two are equal. The low bit of a generation is the side that opens it. */
struct LinkShared {
    _Alignas(64) _Atomic uint64_t wanted;
    _Atomic uint64_t opened;
};

static uint64_t next_generation(uint64_t generation, unsigned opener) {
    return (generation | 1) + 1 + opener;
}

size_t link_footprint(const size_t area_sizes[2]) {
    return sizeof(struct LinkShared) + channel_footprint(area_sizes[0]) + channel_footprint(area_sizes[1]);
}

Link link_attach(void *memory, const size_t area_sizes[2]) {
    uint8_t *first = (uint8_t *)memory + sizeof(struct LinkShared);
    uint8_t *second = first + channel_footprint(area_sizes[0]);
    return (Link){
        .shared = memory,
        .from = {channel_attach(first, area_sizes[0]), channel_attach(second, area_sizes[1])},
    };
}

static void open_generation(Link *link, uint64_t generation) {
    channel_empty(&link->from[0]);
    channel_empty(&link->from[1]);
    atomic_store(&link->shared->opened, generation);
}

void link_create(Link *link) {
    uint64_t first = next_generation(0, 0);
    atomic_store(&link->shared->wanted, first);
    open_generation(link, first);
}

void link_break(Link *link, unsigned dead_side) {
    uint64_t wanted = atomic_load(&link->shared->wanted);
    /* The side that was to open it has died too, so the other is a successor that has not touched it. */
    bool nobody_attached = link_generation(link) == 0 && (wanted & 1) == dead_side;
    if (nobody_attached)
        open_generation(link, wanted);
    else
        atomic_store(&link->shared->wanted, next_generation(wanted, 1 - dead_side));
}

uint64_t link_generation(const Link *link) {
    uint64_t opened = atomic_load(&link->shared->opened);
    return opened == atomic_load(&link->shared->wanted) ? opened : 0;
}

bool link_reopen(Link *link, unsigned side) {
    uint64_t wanted = atomic_load(&link->shared->wanted);
    if (wanted == atomic_load(&link->shared->opened) || (wanted & 1) != side)
        return false;
    open_generation(link, wanted);
    return true;
}
