#include "appliance/peers/doorway.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    ACCEPTS_PER_CALL = 16,
    CALLERS_MAX = 128,
    PREAMBLE_WAIT_MS = 5000,
};

typedef struct {
    int fd;
    int64_t came_ms;
    uint8_t preamble[PREAMBLE_BYTES];
    size_t size;
} Caller;

struct Doorway {
    const Pb__ClusterSettings *settings;
    int epoll_fd;
    GQueue callers; /* The oldest first. */
};

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} Enclosure;

static struct msghdr envelope(struct iovec *content, Enclosure *enclosure) {
    memset(enclosure, 0, sizeof *enclosure);
    return (struct msghdr){
        .msg_iov = content, .msg_iovlen = 1, .msg_control = enclosure, .msg_controllen = sizeof *enclosure};
}

/* If the role has been down for so long that its queue is full, the caller is dropped and dials again. */
static void handoff_send(int socket_fd, int fd) {
    Enclosure enclosure;
    struct iovec content = {.iov_base = &(char){0}, .iov_len = 1};
    struct msghdr message = envelope(&content, &enclosure);
    enclosure.header.cmsg_level = SOL_SOCKET;
    enclosure.header.cmsg_type = SCM_RIGHTS;
    enclosure.header.cmsg_len = CMSG_LEN(sizeof fd);
    memcpy(enclosure.bytes + CMSG_LEN(0), &fd, sizeof fd);
    sendmsg(socket_fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

int handoff_receive(int socket_fd) {
    Enclosure enclosure;
    struct iovec content = {.iov_base = &(char){0}, .iov_len = 1};
    struct msghdr message = envelope(&content, &enclosure);
    int fd = -1;
    if (recvmsg(socket_fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) > 0 &&
        enclosure.header.cmsg_type == SCM_RIGHTS && enclosure.header.cmsg_len == CMSG_LEN(sizeof fd))
        memcpy(&fd, enclosure.bytes + CMSG_LEN(0), sizeof fd);
    return fd;
}

/* By edge, or a connection that cannot be accepted for want of descriptors would keep the loop spinning. */
static void watch(Doorway *doorway, int fd) {
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.ptr = doorway};
    epoll_ctl(doorway->epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

Doorway *doorway_new(const Pb__ClusterSettings *settings, int epoll_fd) {
    Doorway *doorway = g_new(Doorway, 1);
    *doorway = (Doorway){.settings = settings, .epoll_fd = epoll_fd};
    watch(doorway, settings->peer_listen_fd);
    return doorway;
}

static void dismiss(Doorway *doorway, Caller *caller) {
    /* Closing would not take it out, once the role has the same socket. */
    epoll_ctl(doorway->epoll_fd, EPOLL_CTL_DEL, caller->fd, NULL);
    close(caller->fd);
    g_free(caller);
}

/* Reads no further than the preamble, since the rest is the role's. False while there is more to wait for. */
static bool hear_out(const Doorway *doorway, Caller *caller) {
    ssize_t count = recv(caller->fd, caller->preamble + caller->size, PREAMBLE_BYTES - caller->size, 0);
    if (count <= 0)
        return count == 0 || errno != EAGAIN;
    caller->size += (size_t)count;
    if (caller->size < PREAMBLE_BYTES)
        return false;
    Role role = ROLE_COUNT;
    if (preamble_read(caller->preamble, &role))
        handoff_send(doorway->settings->peer_handoff_fds[handoff_index(role, false)], caller->fd);
    return true;
}

static bool admit_one(Doorway *doorway, int64_t now_ms) {
    int fd = accept4(doorway->settings->peer_listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return errno == ECONNABORTED;
    Caller *caller = g_new(Caller, 1);
    *caller = (Caller){.fd = fd, .came_ms = now_ms};
    g_queue_push_tail(&doorway->callers, caller);
    watch(doorway, fd);
    return true;
}

bool doorway_serve(Doorway *doorway, int64_t now_ms) {
    int admitted = 0;
    while (admitted < ACCEPTS_PER_CALL && admit_one(doorway, now_ms))
        admitted++;
    for (guint left = doorway->callers.length; left > 0; left--) {
        Caller *caller = g_queue_pop_head(&doorway->callers);
        if (hear_out(doorway, caller) || now_ms - caller->came_ms >= PREAMBLE_WAIT_MS)
            dismiss(doorway, caller);
        else
            g_queue_push_tail(&doorway->callers, caller);
    }
    /* The oldest go, so that silent callers cannot keep others out. */
    while (doorway->callers.length > CALLERS_MAX)
        dismiss(doorway, g_queue_pop_head(&doorway->callers));
    return admitted == ACCEPTS_PER_CALL;
}
