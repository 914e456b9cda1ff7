#include "shm/port.h"

enum {
    ASSEMBLY_KEEP_BYTES = 4 << 20
};

typedef struct {
    size_t size;
    size_t sent;
    uint8_t bytes[];
} Waiting;

static Channel *outbound(Port *port) {
    return &port->link.from[port->side];
}

static Channel *inbound(Port *port) {
    return &port->link.from[1 - port->side];
}

void port_init(Port *port, Link link, unsigned side) {
    *port = (Port){.link = link, .side = side};
}

void port_clear(Port *port) {
    g_queue_clear_full(&port->backlog, g_free);
    port->backlog_bytes = 0;
    buffer_free(&port->assembly);
}

static size_t next_piece_size(Port *port, const Waiting *waiting) {
    return MIN(waiting->size - waiting->sent, channel_piece_max(outbound(port)));
}

bool port_can_send_backlog(Port *port) {
    const Waiting *waiting = g_queue_peek_head(&port->backlog);
    return waiting != NULL && channel_reserve(outbound(port), next_piece_size(port, waiting)) != NULL;
}

static void send_backlog(Port *port) {
    Waiting *waiting = NULL;
    while ((waiting = g_queue_peek_head(&port->backlog)) != NULL) {
        size_t size = next_piece_size(port, waiting);
        uint8_t *room = channel_reserve(outbound(port), size);
        if (room == NULL)
            return;
        memcpy(room, waiting->bytes + waiting->sent, size);
        channel_publish(outbound(port), size, (uint32_t)waiting->size);
        port->wake_peer = true;
        port->backlog_bytes -= size;
        waiting->sent += size;
        if (waiting->sent == waiting->size)
            g_free(g_queue_pop_head(&port->backlog));
    }
}

bool port_poll(Port *port) {
    if (link_reopen(&port->link, port->side))
        port->wake_peer = true;
    uint64_t generation = link_generation(&port->link);
    if (generation == port->generation) {
        send_backlog(port);
        return false;
    }
    port_clear(port);
    port->generation = generation;
    outbound(port)->position = 0;
    inbound(port)->position = 0;
    return generation != 0;
}

bool port_has_work(const Port *port) {
    if (link_generation(&port->link) != port->generation)
        return true;
    return port->generation != 0 && channel_has_piece(&port->link.from[1 - port->side]);
}

size_t port_unread_bytes(Port *port) {
    return port->generation == 0 ? 0 : channel_unread_bytes(outbound(port));
}

size_t port_capacity_bytes(Port *port) {
    return outbound(port)->area_size;
}

static void join(uint8_t *out, Slice head, Slice body) {
    memcpy(out, head.data, head.size);
    if (body.size > 0)
        memcpy(out + head.size, body.data, body.size);
}

void port_send(Port *port, Slice head, Slice body) {
    if (port->generation == 0)
        return;
    size_t size = head.size + body.size;
    g_assert(size <= UINT32_MAX);
    bool is_next = port->backlog_bytes == 0 && size <= channel_piece_max(outbound(port));
    uint8_t *room = is_next ? channel_reserve(outbound(port), size) : NULL;
    if (room != NULL) {
        join(room, head, body);
        channel_publish(outbound(port), size, (uint32_t)size);
        port->wake_peer = true;
        return;
    }
    Waiting *waiting = g_malloc(sizeof *waiting + size);
    *waiting = (Waiting){.size = size};
    join(waiting->bytes, head, body);
    g_queue_push_tail(&port->backlog, waiting);
    port->backlog_bytes += size;
    send_backlog(port);
}

static void release_piece(Port *port) {
    if (channel_release(inbound(port)))
        port->wake_peer = true;
}

PortResult port_receive(Port *port, Slice *message) {
    while (port->generation != 0) {
        Piece piece;
        ChannelResult result = channel_take(inbound(port), &piece);
        if (result == CHANNEL_EMPTY)
            break;
        if (result == CHANNEL_DAMAGED || port->assembly.size + piece.bytes.size > piece.message_size)
            return PORT_DAMAGED;
        if (piece.bytes.size == piece.message_size) {
            *message = piece.bytes;
            return PORT_MESSAGE;
        }
        buffer_reserve(&port->assembly, piece.message_size - port->assembly.size);
        buffer_add_slice(&port->assembly, piece.bytes);
        release_piece(port);
        if (port->assembly.size == piece.message_size) {
            *message = buffer_slice(&port->assembly);
            return PORT_MESSAGE;
        }
    }
    return PORT_EMPTY;
}

void port_release(Port *port) {
    buffer_reset(&port->assembly, ASSEMBLY_KEEP_BYTES);
    release_piece(port);
}
