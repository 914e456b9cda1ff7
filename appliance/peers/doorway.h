/* The coordinator's part at the peer port: it accepts each connection, reads the preamble and passes the
 * descriptor to the role named there. So links outlive the coordinator, and the port outlives every role. */
#pragma once

#include "appliance/peers/frames.h"

typedef struct Doorway Doorway;

/* ClusterSettings.peer_handoff_fds has a pair of sockets for each role, or -1 twice. */
static inline size_t handoff_index(Role role, bool receives) {
    return 2 * (size_t)role + receives;
}

/* Its events in `epoll_fd` carry the doorway as their pointer. */
Doorway *doorway_new(const Pb__ClusterSettings *settings, int epoll_fd);
/* For each of its events, and now and then. True if it has left work for another call. */
bool doorway_serve(Doorway *doorway, int64_t now_ms);

/* For the role: the next connection that was passed to it, or -1. */
int handoff_receive(int socket_fd);
