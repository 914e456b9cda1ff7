/* One process's end of a link. It carries whole messages of any size, in order, and never blocks: what
 * does not fit waits in a backlog, which senders keep short by looking at it before they make more.
 * While the link is broken, messages are dropped. */
#pragma once

#include "proto/buffer.h"
#include "shm/link.h"

typedef struct {
    Link link;
    unsigned side;
    uint64_t generation; /* 0 while the link is broken. */
    GQueue backlog;
    size_t backlog_bytes;
    Buffer assembly; /* The message that is coming in pieces. */
    bool wake_peer;  /* The peer has something new to do. The owner wakes it and clears this. */
} Port;

typedef enum {
    PORT_EMPTY,
    PORT_MESSAGE,
    PORT_DAMAGED,
} PortResult;

void port_init(Port *port, Link link, unsigned side);
void port_clear(Port *port);

/* Follows the link through its generations and sends from the backlog. True when a generation has just
 * opened: the peer may be new and know nothing. */
bool port_poll(Port *port);
/* Whether the generation has changed or a message waits. */
bool port_has_work(const Port *port);
/* Whether the link has room for the next piece of the backlog. If not, the peer will say when it has. */
bool port_can_send_backlog(Port *port);

/* How much of the link towards the peer holds messages that it has not read, and how large that is. */
size_t port_unread_bytes(Port *port);
size_t port_capacity_bytes(Port *port);

/* Sends the two parts as one message, which must not be empty. */
void port_send(Port *port, Slice head, Slice body);

/* The message is lent until port_release. */
PortResult port_receive(Port *port, Slice *message);
void port_release(Port *port);
