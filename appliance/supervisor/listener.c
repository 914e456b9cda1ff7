#include "appliance/supervisor/listener.h"

#include "appliance/runtime/data_dir.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <unistd.h>

typedef struct {
    const char *flag;
    const char *example;
    int lowest_port; /* 0 stands for any free one. */
    int socket_flags;
} Purpose;

static const Purpose for_api = {"--addr", "127.0.0.1:8300", 1, 0};
static const Purpose for_peers = {"--peer-addr", "127.0.0.1:8301", 0, SOCK_NONBLOCK};

static bool is_loopback(const struct addrinfo *found) {
    if (found->ai_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)found->ai_addr)->sin6_addr);
    uint32_t address = ntohl(((const struct sockaddr_in *)found->ai_addr)->sin_addr.s_addr);
    return address >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static struct addrinfo *resolve(const Purpose *purpose, const char *address, GError **error) {
    g_autofree char *uri = g_strconcat("http://", address, NULL);
    g_autofree char *host = NULL;
    int port = -1;
    if (!g_uri_split_network(uri, G_URI_FLAGS_NONE, NULL, &host, &port, NULL) ||
        port < purpose->lowest_port) {
        fail(error, "%s \"%s\" is not HOST:PORT\nhint: Write it as %s.", purpose->flag, address,
             purpose->example);
        return NULL;
    }
    g_autofree char *service = g_strdup_printf("%d", port);
    struct addrinfo *found = NULL;
    int result = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (result != 0) {
        fail(error, "could not look up %s \"%s\": %s\nhint: Write it as %s.", purpose->flag, address,
             gai_strerror(result), purpose->example);
        return NULL;
    }
    return found;
}

bool listener_is_private(const char *address, bool *is_private, GError **error) {
    struct addrinfo *found = resolve(&for_api, address, error);
    if (found == NULL)
        return false;
    *is_private = is_loopback(found);
    freeaddrinfo(found);
    return true;
}

static bool await_port(int fd, const struct addrinfo *found) {
    const int on = 1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    for (int waited_ms = 0; bind(fd, found->ai_addr, found->ai_addrlen) != 0; waited_ms += START_RETRY_MS) {
        if (errno != EADDRINUSE || waited_ms >= START_WAIT_MS)
            return false;
        g_usleep(START_RETRY_MS * G_TIME_SPAN_MILLISECOND);
    }
    return listen(fd, SOMAXCONN) == 0;
}

static int open_for(const Purpose *purpose, const char *address, GError **error) {
    struct addrinfo *found = resolve(purpose, address, error);
    if (found == NULL)
        return -1;
    int fd = socket(found->ai_family, SOCK_STREAM | purpose->socket_flags, 0);
    if (fd < 0 || !await_port(fd, found)) {
        fail(error, "could not listen on %s: %s\nhint: Give %s a free port.", address, g_strerror(errno),
             purpose->flag);
        if (fd >= 0)
            close(fd);
        fd = -1;
    }
    freeaddrinfo(found);
    return fd;
}

int listener_open(const char *address, GError **error) {
    return open_for(&for_api, address, error);
}

int listener_open_for_peers(const char *address, GError **error) {
    return open_for(&for_peers, address, error);
}
