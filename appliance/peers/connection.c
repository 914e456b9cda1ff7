#include "appliance/peers/connection.h"

#include "appliance/peers/frames.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    RECORD_BYTES = 16 << 10,
    READ_BYTES_PER_TURN = 256 << 10, /* So that a busy link starves neither the others nor the loop. */
    WRITE_BYTES_PER_TURN = 1 << 20,
    BUFFER_KEEP_BYTES = 4 << 20,
};

static void await_events(Connection *connection, uint32_t events) {
    if (events == connection->awaited_events)
        return;
    struct epoll_event event = {.events = events, .data.ptr = connection};
    int operation = connection->awaited_events == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
    /* Should it fail, the link falls silent and is closed for that. */
    if (epoll_ctl(connection->network->epoll_fd, operation, connection->fd, &event) == 0)
        connection->awaited_events = events;
}

static void close_socket(Connection *connection) {
    if (connection->fd < 0)
        return;
    epoll_ctl(connection->network->epoll_fd, EPOLL_CTL_DEL, connection->fd, NULL);
    close(connection->fd);
    connection->fd = -1;
    connection->awaited_events = 0;
}

static void begin_handshake(Connection *connection, bool dials) {
    const int on = 1;
    setsockopt(connection->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    connection->tls = tls_new(connection->network->tls, connection->fd, dials);
    connection->stage = CONNECTION_SHAKING_HANDS;
    connection->may_read = true;
}

void connection_dial(Connection *connection, const Network *network, const char *address) {
    *connection =
        (Connection){.network = network, .fd = -1, .lookup = lookup_start(network->process, address)};
}

void connection_adopt(Connection *connection, const Network *network, int fd) {
    *connection = (Connection){.network = network, .fd = fd};
    begin_handshake(connection, false);
}

void connection_clear(Connection *connection) {
    lookup_free(connection->lookup);
    tls_free(connection->tls);
    close_socket(connection);
    buffer_free(&connection->input);
    buffer_free(&connection->output);
}

void connection_on_events(Connection *connection, uint32_t events) {
    connection->may_read |= (events & ~(uint32_t)EPOLLOUT) != 0;
    connection->may_write |= (events & ~(uint32_t)EPOLLIN) != 0;
}

/* `cause` is why the address before has failed. */
static bool connect_to_next(Connection *connection, int cause, GError **error) {
    while (connection->untried != NULL) {
        const struct addrinfo *address = connection->untried;
        connection->untried = address->ai_next;
        close_socket(connection);
        connection->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (connection->fd >= 0 &&
            (connect(connection->fd, address->ai_addr, address->ai_addrlen) == 0 || errno == EINPROGRESS)) {
            connection->stage = CONNECTION_CONNECTING;
            connection->may_write = false;
            await_events(connection, EPOLLOUT);
            return true;
        }
        cause = errno;
    }
    return fail_as(error, RF_ERROR_PASSING, "could not connect: %s", g_strerror(cause));
}

static bool end_lookup(Connection *connection, GError **error) {
    connection->untried = lookup_addresses(connection->lookup, error);
    return connection->untried != NULL && connect_to_next(connection, 0, error);
}

/* The send reports how the connect has ended. A new socket has room for the whole preamble. */
static bool end_connecting(Connection *connection, GError **error) {
    uint8_t preamble[PREAMBLE_BYTES];
    preamble_write(connection->network->role, preamble);
    if (send(connection->fd, preamble, sizeof preamble, MSG_NOSIGNAL) != (ssize_t)sizeof preamble)
        return connect_to_next(connection, errno, error);
    begin_handshake(connection, true);
    return true;
}

static bool shake_hands(Connection *connection, GError **error) {
    TlsResult result = tls_shake_hands(connection->tls, error);
    connection->may_read = result == TLS_DONE;
    connection->may_write = result == TLS_DONE;
    if (result == TLS_DONE)
        connection->stage = CONNECTION_SECURE;
    await_events(connection, result == TLS_WANTS_WRITE ? EPOLLOUT : EPOLLIN);
    return result != TLS_FAILED;
}

bool connection_establish(Connection *connection, GError **error) {
    if (connection->stage == CONNECTION_LOOKING_UP && connection->network->tls != NULL &&
        lookup_is_done(connection->lookup))
        return end_lookup(connection, error);
    if (connection->stage == CONNECTION_CONNECTING && connection->may_write &&
        !end_connecting(connection, error))
        return false;
    if (connection->stage == CONNECTION_SHAKING_HANDS && (connection->may_read || connection->may_write))
        return shake_hands(connection, error);
    return true;
}

bool connection_read(Connection *connection, GError **error) {
    Buffer *input = &connection->input;
    size_t end = input->size + READ_BYTES_PER_TURN;
    while (connection->may_read && input->size < end) {
        size_t count = 0;
        TlsResult result =
            tls_read(connection->tls, buffer_reserve(input, RECORD_BYTES), RECORD_BYTES, &count, error);
        if (result == TLS_FAILED)
            return false;
        input->size += count;
        connection->may_read = result == TLS_DONE;
    }
    return true;
}

static void drop_front(Buffer *buffer, size_t size) {
    if (size == buffer->size) {
        buffer_reset(buffer, BUFFER_KEEP_BYTES);
    } else if (size > 0) {
        buffer->size -= size;
        memmove(buffer->data, buffer->data + size, buffer->size);
    }
}

void connection_consume(Connection *connection, size_t size) {
    drop_front(&connection->input, size);
}

bool connection_write(Connection *connection, GError **error) {
    size_t end = MIN(connection->output.size, connection->sent_bytes + WRITE_BYTES_PER_TURN);
    while (connection->may_write && connection->sent_bytes < end) {
        Slice unsent =
            slice_of(connection->output.data + connection->sent_bytes, connection_unsent_bytes(connection));
        size_t count = 0;
        TlsResult result = tls_write(connection->tls, unsent, &count, error);
        if (result == TLS_FAILED)
            return false;
        connection->sent_bytes += count;
        connection->may_write = result == TLS_DONE;
    }
    /* Not sooner, so that no more is moved than has been sent. */
    if (connection->sent_bytes >= connection_unsent_bytes(connection)) {
        drop_front(&connection->output, connection->sent_bytes);
        connection->sent_bytes = 0;
    }
    await_events(connection, connection->may_write ? EPOLLIN : EPOLLIN | EPOLLOUT);
    return true;
}

char *connection_remote_host(const Connection *connection) {
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char host[NI_MAXHOST];
    bool is_known =
        getpeername(connection->fd, (struct sockaddr *)&address, &size) == 0 &&
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, NULL, 0, NI_NUMERICHOST) == 0;
    return g_strdup(is_known ? host : "an unknown host");
}
