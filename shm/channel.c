#include "shm/channel.h"

#include <rte_config.h>
#include <rte_ring.h>
#include <stdatomic.h>

enum {
    DESCRIPTORS = 1024
};

typedef struct {
    uint64_t start; /* Counts bytes since the channel was emptied; its remainder is the offset in the area. */
    uint32_t size;
    uint32_t message_size;
} Descriptor;

struct ChannelShared {
    _Alignas(RTE_CACHE_LINE_SIZE) _Atomic uint64_t released;
    _Alignas(RTE_CACHE_LINE_SIZE) _Atomic bool producer_waits;
};

static size_t ring_footprint(void) {
    return (size_t)rte_ring_get_memsize_elem(sizeof(Descriptor), DESCRIPTORS);
}

size_t channel_footprint(size_t area_size) {
    return sizeof(struct ChannelShared) + ring_footprint() + area_size;
}

Channel channel_attach(void *memory, size_t area_size) {
    uint8_t *ring = (uint8_t *)memory + sizeof(struct ChannelShared);
    return (Channel){
        .shared = memory,
        .ring = (struct rte_ring *)ring,
        .area = ring + ring_footprint(),
        .area_size = area_size,
    };
}

void channel_empty(Channel *channel) {
    rte_ring_init(channel->ring, "link", DESCRIPTORS, RING_F_SP_ENQ | RING_F_SC_DEQ);
    atomic_store(&channel->shared->released, 0);
    atomic_store(&channel->shared->producer_waits, false);
    channel->position = 0;
}

/* A piece never wraps: if it does not fit before the end of the area, it starts at the beginning. */
static uint64_t next_start(const Channel *channel, size_t size) {
    size_t room = channel->area_size - channel->position % channel->area_size;
    return size <= room ? channel->position : channel->position + room;
}

static bool has_room(const Channel *channel, size_t size) {
    uint64_t released = atomic_load(&channel->shared->released);
    return next_start(channel, size) + size - released <= channel->area_size && !rte_ring_full(channel->ring);
}

uint8_t *channel_reserve(Channel *channel, size_t size) {
    if (!has_room(channel, size)) {
        /* Look again after asking: the consumer may have released everything in between. */
        atomic_store(&channel->shared->producer_waits, true);
        if (!has_room(channel, size))
            return NULL;
    }
    return channel->area + next_start(channel, size) % channel->area_size;
}

void channel_publish(Channel *channel, size_t size, uint32_t message_size) {
    Descriptor descriptor = {next_start(channel, size), (uint32_t)size, message_size};
    channel->position = descriptor.start + size;
    rte_ring_sp_enqueue_elem(channel->ring, &descriptor, sizeof descriptor);
}

size_t channel_unread_bytes(const Channel *channel) {
    return channel->position - atomic_load(&channel->shared->released);
}

bool channel_has_piece(const Channel *channel) {
    return !rte_ring_empty(channel->ring);
}

ChannelResult channel_take(Channel *channel, Piece *piece) {
    Descriptor descriptor = {0};
    if (rte_ring_sc_dequeue_elem(channel->ring, &descriptor, sizeof descriptor) != 0)
        return CHANNEL_EMPTY;
    if (descriptor.size > channel_piece_max(channel) || descriptor.size > descriptor.message_size ||
        descriptor.start != next_start(channel, descriptor.size))
        return CHANNEL_DAMAGED;
    channel->position = descriptor.start + descriptor.size;
    piece->bytes = slice_of(channel->area + descriptor.start % channel->area_size, descriptor.size);
    piece->message_size = descriptor.message_size;
    return CHANNEL_PIECE;
}

bool channel_release(Channel *channel) {
    struct ChannelShared *shared = channel->shared;
    atomic_store(&shared->released, channel->position);
    return atomic_load(&shared->producer_waits) && atomic_exchange(&shared->producer_waits, false);
}
