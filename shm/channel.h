/* One direction of a link: an rte_ring of descriptors and a circular payload area, in shared memory.
 * One producer and one consumer only, because a death inside a multi-producer enqueue wedges a ring. */
#pragma once

#include "proto/wire.h"

/* One process's view. It holds pointers, so it is never shared. */
typedef struct {
    struct ChannelShared *shared;
    struct rte_ring *ring;
    uint8_t *area;
    size_t area_size;
    uint64_t position; /* Bytes of the area that this end has gone through. */
} Channel;

typedef struct {
    Slice bytes;
    uint32_t message_size; /* More than bytes.size for a message that comes in pieces. */
} Piece;

typedef enum {
    CHANNEL_EMPTY,
    CHANNEL_PIECE,
    CHANNEL_DAMAGED,
} ChannelResult;

/* How much shared memory a channel takes. `area_size` is a power of two. */
size_t channel_footprint(size_t area_size);
Channel channel_attach(void *memory, size_t area_size);
/* Only while the other end keeps away. */
void channel_empty(Channel *channel);

static inline size_t channel_piece_max(const Channel *channel) {
    return channel->area_size / 2;
}

/* Producer. Room for a piece, or NULL if the channel is full; channel_release then tells the consumer
 * to wake the producer. Nothing is seen until channel_publish. */
uint8_t *channel_reserve(Channel *channel, size_t size);
void channel_publish(Channel *channel, size_t size, uint32_t message_size);
size_t channel_unread_bytes(const Channel *channel);

/* Consumer. The piece is lent until channel_release, which returns whether the producer waits for room. */
bool channel_has_piece(const Channel *channel);
ChannelResult channel_take(Channel *channel, Piece *piece);
bool channel_release(Channel *channel);
