/* The bytes of one peer link: it connects, shakes hands, and then moves them between its buffers and the
 * socket. Nothing here blocks. After a failure it can only be cleared. */
#pragma once

#include "appliance/peers/lookup.h"
#include "appliance/peers/tls.h"

/* What the connections of one process share. */
typedef struct {
    Process *process;
    Role role;
    int epoll_fd;
    SSL_CTX *tls; /* NULL until the ledger has the key. */
} Network;

typedef enum {
    CONNECTION_LOOKING_UP,
    CONNECTION_CONNECTING,
    CONNECTION_SHAKING_HANDS,
    CONNECTION_SECURE,
} ConnectionStage;

/* It must not move, since its events in the epoll descriptor point to it. */
typedef struct {
    const Network *network;
    ConnectionStage stage;
    Lookup *lookup;
    const struct addrinfo *untried;
    int fd;
    SSL *tls;
    uint32_t awaited_events;
    bool may_read;
    bool may_write;
    Buffer input;
    Buffer output; /* The owner appends to it. */
    size_t sent_bytes;
} Connection;

void connection_dial(Connection *connection, const Network *network, const char *address);
/* Takes over an accepted socket whose preamble has been read. */
void connection_adopt(Connection *connection, const Network *network, int fd);
void connection_clear(Connection *connection);

void connection_on_events(Connection *connection, uint32_t events);
/* Goes as far towards CONNECTION_SECURE as it can now. */
bool connection_establish(Connection *connection, GError **error);
/* Appends a turn's share to `input`, even if it then fails. `may_read` stays set if there may be more. */
bool connection_read(Connection *connection, GError **error);
/* Drops the first bytes of `input`. */
void connection_consume(Connection *connection, size_t size);
/* Writes a turn's share of `output`. `may_write` stays set if the socket would take more. */
bool connection_write(Connection *connection, GError **error);

static inline size_t connection_unsent_bytes(const Connection *connection) {
    return connection->output.size - connection->sent_bytes;
}

/* For the log. The caller frees it. */
char *connection_remote_host(const Connection *connection);
