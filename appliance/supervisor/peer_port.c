#include "appliance/supervisor/peer_port.h"

#include "appliance/peers/doorway.h"
#include "appliance/supervisor/listener.h"

#include <errno.h>
#include <netdb.h>

static bool open_handoffs(Pb__ClusterSettings *cluster) {
    cluster->n_peer_handoff_fds = handoff_index(ROLE_COUNT, false);
    cluster->peer_handoff_fds = g_new(int32_t, cluster->n_peer_handoff_fds);
    for (Role role = 0; role < ROLE_COUNT; role++) {
        int pair[] = {-1, -1};
        if (role_has_peers(role) && socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair) != 0)
            return false;
        cluster->peer_handoff_fds[handoff_index(role, false)] = pair[0];
        cluster->peer_handoff_fds[handoff_index(role, true)] = pair[1];
    }
    return true;
}

/* The kernel may have chosen the port. */
static bool note_address(Pb__ClusterSettings *cluster) {
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char port[NI_MAXSERV];
    if (getsockname(cluster->peer_listen_fd, (struct sockaddr *)&address, &size) != 0 ||
        getnameinfo((struct sockaddr *)&address, size, NULL, 0, port, sizeof port, NI_NUMERICSERV) != 0)
        return false;
    const char *host = cluster->peer_host;
    bool needs_brackets = host[0] != '[' && strchr(host, ':') != NULL;
    cluster->peer_address = g_strdup_printf(needs_brackets ? "[%s]:%s" : "%s:%s", host, port);
    return true;
}

bool peer_port_open(Pb__ClusterSettings *cluster, GError **error) {
    cluster->peer_listen_fd = listener_open_for_peers(cluster->peer_listen_address, error);
    if (cluster->peer_listen_fd < 0)
        return false;
    if (!note_address(cluster) || !open_handoffs(cluster))
        return fail(error,
                    "could not prepare the peer port: %s\nhint: Raise the limit on open files (ulimit -n).",
                    g_strerror(errno));
    return true;
}
