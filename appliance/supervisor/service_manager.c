#include "appliance/supervisor/service_manager.h"

#include <errno.h>
#include <glib.h>
#include <unistd.h>

enum {
    PINGS_PER_TIMEOUT = 4
};

/* 0 if the variable holds none. */
static int64_t number_in_variable(const char *name) {
    const char *text = g_getenv(name);
    gint64 number = 0;
    return text != NULL && g_ascii_string_to_signed(text, 10, 1, G_MAXINT64, &number, NULL) ? number : 0;
}

static int64_t watchdog_timeout_ms(void) {
    int64_t watched_pid = number_in_variable("WATCHDOG_PID");
    return watched_pid == 0 || watched_pid == getpid() ? number_in_variable("WATCHDOG_USEC") / 1000 : 0;
}

static void open_socket(ServiceManager *manager, const char *path) {
    size_t length = strlen(path);
    bool is_abstract = path[0] == '@';
    if ((path[0] != '/' && !is_abstract) || length >= sizeof manager->address.sun_path) {
        g_warning("NOTIFY_SOCKET is no socket's address, so the service manager is told nothing");
        return;
    }
    manager->address.sun_family = AF_UNIX;
    g_strlcpy(manager->address.sun_path, path, sizeof manager->address.sun_path);
    if (is_abstract)
        manager->address.sun_path[0] = '\0';
    manager->address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    manager->fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (manager->fd < 0)
        g_warning("could not make a socket to the service manager: %s", g_strerror(errno));
}

void service_manager_open(ServiceManager *manager) {
    *manager = (ServiceManager){.fd = -1, .watchdog_ms = watchdog_timeout_ms()};
    const char *path = g_getenv("NOTIFY_SOCKET");
    if (path != NULL && path[0] != '\0')
        open_socket(manager, path);
    g_unsetenv("NOTIFY_SOCKET");
    g_unsetenv("WATCHDOG_USEC");
    g_unsetenv("WATCHDOG_PID");
}

static bool say(const ServiceManager *manager, const char *state) {
    return manager->fd >= 0 && sendto(manager->fd, state, strlen(state), MSG_NOSIGNAL,
                                      (const struct sockaddr *)&manager->address, manager->address_size) > 0;
}

void service_manager_tend(ServiceManager *manager, bool is_ready, int64_t now_ms) {
    if (is_ready && !manager->said_ready)
        manager->said_ready = say(manager, "READY=1");
    if (manager->watchdog_ms > 0 && now_ms >= manager->next_ping_ms && say(manager, "WATCHDOG=1"))
        manager->next_ping_ms = now_ms + manager->watchdog_ms / PINGS_PER_TIMEOUT;
}

void service_manager_say_stopping(const ServiceManager *manager) {
    say(manager, "STOPPING=1");
}
