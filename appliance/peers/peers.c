#include "appliance/peers/peers.h"

#include "appliance/peers/connection.h"
#include "appliance/peers/doorway.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>

enum {
    ALIVE_INTERVAL_MS = 1000,
    SILENCE_MAX_MS = 5000, /* Also for the whole of opening. */
    STRANGERS_MAX = 128,
    ADOPTIONS_PER_TURN = 16,
    EVENTS_PER_TURN = 256,
    WRITE_AT_ONCE_BYTES = 64 << 10,
    REFUSAL_LOG_INTERVAL_MS = 10000,
};

struct PeerLink {
    Peers *peers;
    Connection connection;
    bool was_dialled;
    bool is_dropped; /* Its owner is done with it. It is freed at the end of a turn. */
    GError *failure;
    char *appliance; /* NULL until it opens. */
    void *data;
    int64_t heard_ms;
    int64_t spoke_ms;
};

struct Peers {
    Network network;
    const Pb__ClusterSettings *settings;
    PeerHandlers handlers;
    void *owner;
    Doorway *doorway; /* Only the coordinator has one. */
    int64_t doorway_due_ms;
    GPtrArray *links; /* The oldest first. */
    int64_t last_turn_ms;
    int64_t awake_ms; /* The clock of all other times here. */
    int64_t refusal_log_due_ms;
};

Peers *peers_new(Process *process, Role role, const PeerHandlers *handlers, void *owner) {
    const Pb__ClusterSettings *settings = process_settings(process)->cluster;
    if (settings == NULL)
        return NULL;
    g_assert(role_has_peers(role));
    Peers *peers = g_new(Peers, 1);
    *peers = (Peers){.network = {.process = process, .role = role, .epoll_fd = epoll_create1(EPOLL_CLOEXEC)},
                     .settings = settings,
                     .handlers = *handlers,
                     .owner = owner,
                     .links = g_ptr_array_new(),
                     .last_turn_ms = g_get_monotonic_time() / 1000};
    if (peers->network.epoll_fd < 0)
        g_error("could not watch the links to other appliances: %s", g_strerror(errno));
    process_watch(process, peers->network.epoll_fd);
    return peers;
}

static int handoff_fd(const Peers *peers) {
    return peers->settings->peer_handoff_fds[handoff_index(peers->network.role, true)];
}

/* Until the key has come, callers wait in the kernel's queues. */
static void start_if_keyed(Peers *peers) {
    Network *network = &peers->network;
    ClusterLedger *cluster = &process_ledger(network->process)->cluster;
    if (network->tls != NULL || !ledger_get(&cluster->has_link_key))
        return;
    atomic_thread_fence(memory_order_acquire);
    g_autoptr(GError) error = NULL;
    network->tls = tls_context_new(cluster, &error);
    if (network->tls == NULL) {
        process_end_appliance(network->process, EXIT_FAILURE, error->message);
        return;
    }
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = peers};
    epoll_ctl(network->epoll_fd, EPOLL_CTL_ADD, handoff_fd(peers), &event);
    if (network->role == ROLE_COORDINATOR)
        peers->doorway = doorway_new(peers->settings, network->epoll_fd);
}

/* A long gap between two turns counts as a short one. So a process that was frozen or starved has several
 * turns to read what has come meanwhile, before it takes another for silent. */
static void advance_clock(Peers *peers) {
    int64_t now_ms = g_get_monotonic_time() / 1000;
    peers->awake_ms += MIN(now_ms - peers->last_turn_ms, ALIVE_INTERVAL_MS);
    peers->last_turn_ms = now_ms;
}

static PeerLink *add_link(Peers *peers) {
    PeerLink *link = g_new(PeerLink, 1);
    *link = (PeerLink){.peers = peers, .heard_ms = peers->awake_ms, .spoke_ms = peers->awake_ms};
    g_ptr_array_add(peers->links, link);
    return link;
}

static void greet(PeerLink *link) {
    frame_add_hello(&link->connection.output, link->peers->network.role, link->peers->settings->appliance_id);
}

static bool is_alive(const PeerLink *link) {
    return !link->is_dropped && link->failure == NULL;
}

/* It came from outside, and has not proved itself. */
static bool is_stranger(const PeerLink *link) {
    return !link->was_dialled && link->appliance == NULL;
}

/* The oldest go, so that stalled handshakes cannot keep others out. */
static void limit_strangers(Peers *peers) {
    unsigned count = 0;
    for (guint i = peers->links->len; i > 0; i--) {
        PeerLink *link = peers->links->pdata[i - 1];
        if (!is_alive(link) || !is_stranger(link))
            continue;
        count++;
        if (count > STRANGERS_MAX)
            fail(&link->failure, "too many others are waiting to prove themselves");
    }
}

static void adopt_callers(Peers *peers) {
    for (int i = 0; i < ADOPTIONS_PER_TURN; i++) {
        int fd = handoff_receive(handoff_fd(peers));
        if (fd < 0)
            break;
        PeerLink *link = add_link(peers);
        connection_adopt(&link->connection, &peers->network, fd);
        greet(link);
    }
    limit_strangers(peers);
}

static void take_events(Peers *peers) {
    struct epoll_event events[EVENTS_PER_TURN];
    int count = epoll_wait(peers->network.epoll_fd, events, EVENTS_PER_TURN, 0);
    for (int i = 0; i < count; i++) {
        void *subject = events[i].data.ptr;
        if (subject == peers)
            adopt_callers(peers);
        else if (subject == peers->doorway)
            peers->doorway_due_ms = 0;
        else
            connection_on_events(subject, events[i].events);
    }
}

static void serve_doorway(Peers *peers) {
    if (peers->doorway == NULL || peers->awake_ms < peers->doorway_due_ms)
        return;
    if (doorway_serve(peers->doorway, peers->awake_ms))
        process_wake(peers->network.process);
    else
        peers->doorway_due_ms = peers->awake_ms + PROCESS_TICK_MS;
}

static void on_hello(PeerLink *link, const Frame *frame) {
    const Peers *peers = link->peers;
    link->appliance = hello_read(frame->body, peers->network.role, &link->failure);
    if (link->appliance != NULL && peers->handlers.on_open != NULL)
        peers->handlers.on_open(peers->owner, link);
}

static void on_message(PeerLink *link, const Frame *frame) {
    const Peers *peers = link->peers;
    g_autoptr(Pb__Control) control = pb__control__unpack(NULL, frame->control.size, frame->control.data);
    if (control == NULL || control->feed >= LEDGER_FEEDS_MAX)
        fail(&link->failure, "it sent a damaged message");
    else if (peers->handlers.on_message != NULL)
        peers->handlers.on_message(peers->owner, link, control, frame->body);
}

static void deliver_frames(PeerLink *link) {
    Slice input = buffer_slice(&link->connection.input);
    while (is_alive(link)) {
        Frame frame;
        FrameResult result = frame_take(&input, link->appliance == NULL, &frame);
        if (result == FRAME_PARTIAL)
            break;
        if (result == FRAME_DAMAGED)
            fail(&link->failure, "it sent a damaged frame");
        else if (frame.kind == FRAME_HELLO)
            on_hello(link, &frame);
        else if (frame.kind == FRAME_MESSAGE)
            on_message(link, &frame);
    }
    connection_consume(&link->connection, link->connection.input.size - input.size);
}

/* What came before a failure is delivered first. */
static void receive(PeerLink *link) {
    Connection *connection = &link->connection;
    size_t size_before = connection->input.size;
    g_autoptr(GError) error = NULL;
    connection_read(connection, &error);
    if (connection->input.size > size_before) {
        deliver_frames(link);
        if (link->appliance != NULL)
            link->heard_ms = link->peers->awake_ms;
    }
    if (link->failure == NULL)
        link->failure = g_steal_pointer(&error);
}

static bool is_secure(const PeerLink *link) {
    return is_alive(link) && link->connection.stage == CONNECTION_SECURE;
}

static void transmit(PeerLink *link) {
    if (is_secure(link))
        connection_write(&link->connection, &link->failure);
}

static void serve_input(PeerLink *link) {
    if (is_alive(link) && !is_secure(link) && connection_establish(&link->connection, &link->failure))
        transmit(link); /* The hello goes first, so that the other end can tell why it is refused. */
    if (is_secure(link))
        receive(link);
    if (!is_alive(link) || link->peers->awake_ms - link->heard_ms < SILENCE_MAX_MS)
        return;
    fail_as(&link->failure, RF_ERROR_PASSING, "it has %s for %d s",
            link->appliance == NULL ? "not answered" : "been silent", SILENCE_MAX_MS / 1000);
}

static void serve_output(PeerLink *link) {
    Connection *connection = &link->connection;
    const Peers *peers = link->peers;
    if (!is_secure(link))
        return;
    size_t backlog = connection_unsent_bytes(connection);
    if (backlog == 0 && peers->awake_ms - link->spoke_ms >= ALIVE_INTERVAL_MS)
        frame_add_alive(&connection->output);
    if (connection_unsent_bytes(connection) > 0)
        link->spoke_ms = peers->awake_ms;
    transmit(link);
    /* No event would tell of input that TLS holds, or tell a sender that the backlog has shrunk. */
    if (connection->may_read || connection_unsent_bytes(connection) < backlog)
        process_wake(peers->network.process);
}

static void log_refusal(Peers *peers, const PeerLink *link) {
    if (error_is(link->failure, RF_ERROR_PASSING) || peers->awake_ms < peers->refusal_log_due_ms)
        return;
    peers->refusal_log_due_ms = peers->awake_ms + REFUSAL_LOG_INTERVAL_MS;
    g_autofree char *host = connection_remote_host(&link->connection);
    g_warning("refused a link from %s: %s", host, link->failure->message);
}

static void end_link(Peers *peers, PeerLink *link) {
    if (!link->is_dropped && is_stranger(link))
        log_refusal(peers, link);
    else if (!link->is_dropped && peers->handlers.on_closed != NULL)
        peers->handlers.on_closed(peers->owner, link, link->failure->message);
    connection_clear(&link->connection);
    g_clear_error(&link->failure);
    g_free(link->appliance);
    g_free(link);
}

static void sweep(Peers *peers) {
    guint i = 0;
    while (i < peers->links->len) {
        if (is_alive(peers->links->pdata[i]))
            i++;
        else
            end_link(peers, g_ptr_array_remove_index(peers->links, i));
    }
}

void peers_on_turn(Peers *peers) {
    if (peers == NULL)
        return;
    advance_clock(peers);
    start_if_keyed(peers);
    take_events(peers);
    serve_doorway(peers);
    for (guint i = 0; i < peers->links->len; i++)
        serve_input(peers->links->pdata[i]);
    for (guint i = 0; i < peers->links->len; i++)
        serve_output(peers->links->pdata[i]);
    sweep(peers);
}

PeerLink *peers_dial(Peers *peers, const char *peer_address) {
    PeerLink *link = add_link(peers);
    link->was_dialled = true;
    connection_dial(&link->connection, &peers->network, peer_address);
    greet(link);
    process_wake(peers->network.process);
    return link;
}

void peer_link_close(PeerLink *link) {
    transmit(link);
    link->is_dropped = true;
    process_wake(link->peers->network.process);
}

/* Small messages gather until the loop comes to peers_on_turn, and share a packet. */
void peer_link_send(PeerLink *link, const Pb__Control *control, Slice body) {
    if (!frame_add_message(&link->connection.output, control, body) && link->failure == NULL)
        fail(&link->failure, "a message for it is larger than 4 GiB");
    if (peer_link_backlog_bytes(link) >= WRITE_AT_ONCE_BYTES)
        transmit(link);
    process_wake(link->peers->network.process);
}

size_t peer_link_backlog_bytes(const PeerLink *link) {
    return connection_unsent_bytes(&link->connection);
}

const char *peer_link_appliance(const PeerLink *link) {
    return link->appliance == NULL ? "" : link->appliance;
}

bool peer_link_is_hung_up(const PeerLink *link) {
    struct pollfd state = {.fd = link->connection.fd, .events = POLLRDHUP};
    return link->appliance != NULL && poll(&state, 1, 0) == 1 && (state.revents & POLLRDHUP) != 0;
}

void peer_link_set_data(PeerLink *link, void *data) {
    link->data = data;
}

void *peer_link_data(const PeerLink *link) {
    return link->data;
}
