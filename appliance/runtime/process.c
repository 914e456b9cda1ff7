#include "appliance/runtime/process.h"

#include "appliance/runtime/faults.h"
#include "appliance/runtime/verdict.h"
#include "shm/port.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    SPIN_US = 5,
    MESSAGES_PER_TURN = 64, /* For each link, so that a busy one starves neither the others nor the tick. */
    WATCHED_MAX = 8,
};

typedef struct {
    bool exists;
    GMutex lock; /* Threads send too, but the link must see one producer. */
    GCond emptied;
    Port port;
    Buffer head;
} Peer;

struct Process {
    Role role;
    Pb__Settings *settings;
    Segment segment;
    Peer peers[ROLE_COUNT];
    struct pollfd watched[WATCHED_MAX];
    nfds_t watched_count;
    int64_t now_ms;
    atomic_bool woken;
    Faults faults;
};

static volatile sig_atomic_t stop_requested;
static int own_wake_fd;

static void request_stop(int signal_number) {
    (void)signal_number;
    stop_requested = true;
    ssize_t ignored = write(own_wake_fd, &(eventfd_t){1}, sizeof(eventfd_t));
    (void)ignored; /* The next tick would wake the loop too. */
}

static Pb__Settings *read_settings(int fd, GError **error) {
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, false, NULL);
    Pb__Settings *settings = NULL;
    if (file != NULL)
        settings = pb__settings__unpack(NULL, g_mapped_file_get_length(file),
                                        (uint8_t *)g_mapped_file_get_contents(file));
    if (settings != NULL && settings->n_wake_fds == ROLE_COUNT)
        return settings;
    message_free(settings);
    fail(error, "a role cannot run without its supervisor\nhint: Start the appliance with `ringfeed run`.");
    return NULL;
}

Process *process_attach(Role role, int settings_fd, GError **error) {
    g_autofree Process *process = g_new0(Process, 1);
    process->role = role;
    process->now_ms = g_get_monotonic_time() / 1000;
    process->settings = read_settings(settings_fd, error);
    if (process->settings == NULL || !segment_attach(&process->segment, process->settings->segment_fd, error))
        return NULL;
    for (Role other = 0; other < ROLE_COUNT; other++) {
        Peer *peer = &process->peers[other];
        Link link;
        unsigned side = 0;
        peer->exists = segment_link(&process->segment, role, other, &link, &side);
        if (peer->exists)
            port_init(&peer->port, link, side);
    }
    own_wake_fd = process->settings->wake_fds[role];
    process_watch(process, own_wake_fd);
    faults_init(&process->faults);
    signal(SIGTERM, request_stop);
    return g_steal_pointer(&process);
}

const Pb__Settings *process_settings(const Process *process) {
    return process->settings;
}

Ledger *process_ledger(const Process *process) {
    return process->segment.ledger;
}

bool process_has_huge_pages(const Process *process) {
    return process->segment.huge_pages;
}

int64_t process_now_ms(const Process *process) {
    return process->now_ms;
}

void process_watch(Process *process, int fd) {
    g_assert(process->watched_count < WATCHED_MAX);
    process->watched[process->watched_count++] = (struct pollfd){.fd = fd, .events = POLLIN};
}

/* Pairs with the fence in sleep_until: either the sleeper sees the work, or this sees the sleeper. */
static void wake_role(Process *process, Role role) {
    atomic_thread_fence(memory_order_seq_cst);
    if (ledger_get(&process_ledger(process)->roles[role].sleeping))
        eventfd_write(process->settings->wake_fds[role], 1);
}

void process_wake(Process *process) {
    atomic_store(&process->woken, true);
    wake_role(process, process->role);
}

static Port *lock_port(Process *process, Role other) {
    Peer *peer = &process->peers[other];
    g_assert(peer->exists);
    g_mutex_lock(&peer->lock);
    return &peer->port;
}

static void unlock_port(Process *process, Role other) {
    Peer *peer = &process->peers[other];
    bool wake = peer->port.wake_peer;
    peer->port.wake_peer = false;
    g_mutex_unlock(&peer->lock);
    if (wake)
        wake_role(process, other);
}

/* On the link, a message is the size of its Control, the Control, and the body. */
void process_send_with_body(Process *process, Role peer, const Pb__Control *control, Slice body) {
    Port *port = lock_port(process, peer);
    Buffer *head = &process->peers[peer].head;
    uint32_t size = (uint32_t)pb__control__get_packed_size(control);
    head->size = 0;
    buffer_add(head, &size, sizeof size);
    head->size += pb__control__pack(control, buffer_reserve(head, size));
    if (!faults_drop_message(&process->faults, process->role, peer))
        port_send(port, buffer_slice(head), body);
    unlock_port(process, peer);
}

void process_send(Process *process, Role peer, const Pb__Control *control) {
    process_send_with_body(process, peer, control, slice_of(NULL, 0));
}

bool process_link_is_open(Process *process, Role peer) {
    bool is_open = lock_port(process, peer)->generation != 0;
    unlock_port(process, peer);
    return is_open;
}

size_t process_backlog_bytes(Process *process, Role peer) {
    size_t bytes = lock_port(process, peer)->backlog_bytes;
    unlock_port(process, peer);
    return bytes;
}

bool process_await_room(Process *process, Role other) {
    Peer *peer = &process->peers[other];
    const Port *port = lock_port(process, other);
    if (port->backlog_bytes > 0)
        g_cond_wait_until(&peer->emptied, &peer->lock,
                          g_get_monotonic_time() + PROCESS_TICK_MS * G_TIME_SPAN_MILLISECOND);
    bool has_room = port->backlog_bytes == 0;
    unlock_port(process, other);
    return has_room;
}

void process_end_appliance(Process *process, int status, const char *last_words) {
    verdict_send(process->settings->verdict_fd, status, last_words);
}

/* A damaged link means a broken peer or broken memory. Dying makes the supervisor renew the link. */
G_NORETURN static void die_of_damage(Role peer) {
    g_warning("the link from the %s is damaged", role_name(peer));
    _Exit(EXIT_FAILURE);
}

static bool deliver_one(Process *process, Role peer, const RoleHandlers *handlers, void *role) {
    Slice message;
    PortResult result = port_receive(lock_port(process, peer), &message);
    unlock_port(process, peer);
    if (result == PORT_EMPTY)
        return false;
    Slice packed;
    if (result == PORT_DAMAGED || !wire_counted(&message, 4, &packed))
        die_of_damage(peer);
    g_autoptr(Pb__Control) control = pb__control__unpack(NULL, packed.size, packed.data);
    if (control == NULL || control->feed >= LEDGER_FEEDS_MAX)
        die_of_damage(peer);
    if (handlers->on_message != NULL)
        handlers->on_message(role, control, message);
    port_release(lock_port(process, peer));
    unlock_port(process, peer);
    return true;
}

static void serve_link(Process *process, Role peer, const RoleHandlers *handlers, void *role) {
    Port *port = lock_port(process, peer);
    bool had_backlog = port->backlog_bytes > 0;
    bool opened = port_poll(port);
    if (had_backlog && port->backlog_bytes == 0)
        g_cond_broadcast(&process->peers[peer].emptied);
    unlock_port(process, peer);
    if (opened && handlers->on_link != NULL)
        handlers->on_link(role, peer);
    for (int i = 0; i < MESSAGES_PER_TURN; i++) {
        if (!deliver_one(process, peer, handlers, role))
            break;
    }
}

static bool has_work(Process *process) {
    for (Role peer = 0; peer < ROLE_COUNT; peer++) {
        if (process->peers[peer].exists && port_has_work(&process->peers[peer].port))
            return true;
    }
    return atomic_load(&process->woken);
}

/* The peer that makes room in a link wakes only a sleeper, so look once more after saying that we sleep. */
static bool backlog_can_move(Process *process) {
    bool can_move = false;
    for (Role peer = 0; peer < ROLE_COUNT; peer++) {
        if (!process->peers[peer].exists)
            continue;
        can_move |= port_can_send_backlog(lock_port(process, peer));
        unlock_port(process, peer);
    }
    return can_move;
}

static void sleep_until(Process *process, int64_t deadline_ms) {
    LedgerCell *sleeping = &process_ledger(process)->roles[process->role].sleeping;
    ledger_set(sleeping, true);
    atomic_thread_fence(memory_order_seq_cst);
    int timeout_ms = (int)MAX(deadline_ms - g_get_monotonic_time() / 1000, 0);
    if (!has_work(process) && !backlog_can_move(process) &&
        poll(process->watched, process->watched_count, timeout_ms) > 0) {
        eventfd_t count = 0;
        if (process->watched[0].revents != 0)
            eventfd_read(process->watched[0].fd, &count);
    }
    ledger_set(sleeping, false);
}

static void idle(Process *process, int64_t deadline_ms) {
    int64_t spin_end_us = g_get_monotonic_time() + SPIN_US;
    while (!has_work(process)) {
        if (g_get_monotonic_time() < spin_end_us)
            continue;
        bool is_on_data_path = process->role <= ROLE_COLLECTOR;
        if (!process->settings->busy_poll || !is_on_data_path)
            sleep_until(process, deadline_ms);
        return;
    }
}

static void note_link_fill(Process *process, RoleLedger *ledger) {
    for (Role peer = 0; peer < ROLE_COUNT; peer++) {
        if (!process->peers[peer].exists)
            continue;
        Port *port = lock_port(process, peer);
        ledger_set(&ledger->link_used_bytes[peer], port_unread_bytes(port));
        ledger_set(&ledger->link_size_bytes[peer], port_capacity_bytes(port));
        unlock_port(process, peer);
    }
}

void process_run(Process *process, const RoleHandlers *handlers, void *role) {
    RoleLedger *ledger = &process_ledger(process)->roles[process->role];
    int64_t next_tick_ms = 0;
    while (!stop_requested || (handlers->may_stop != NULL && !handlers->may_stop(role))) {
        ledger_add(&ledger->heartbeat, 1);
        atomic_store(&process->woken, false);
        process->now_ms = g_get_monotonic_time() / 1000;
        for (Role peer = 0; peer < ROLE_COUNT; peer++) {
            if (process->peers[peer].exists)
                serve_link(process, peer, handlers, role);
        }
        if (process->now_ms >= next_tick_ms) {
            next_tick_ms = process->now_ms + PROCESS_TICK_MS;
            note_link_fill(process, ledger);
            if (handlers->on_tick != NULL)
                handlers->on_tick(role);
        }
        if (handlers->on_turn != NULL)
            handlers->on_turn(role);
        idle(process, next_tick_ms);
    }
}
