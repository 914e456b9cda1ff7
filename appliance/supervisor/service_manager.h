/* Tells systemd how the appliance fares, by the datagrams of sd_notify(3). Without NOTIFY_SOCKET it is
 * silent. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

typedef struct {
    int fd; /* -1 if nobody listens. */
    struct sockaddr_un address;
    socklen_t address_size;
    int64_t watchdog_ms; /* 0 if there is none. */
    int64_t next_ping_ms;
    bool said_ready;
} ServiceManager;

/* Takes its variables out of the environment, so that no role inherits them. */
void service_manager_open(ServiceManager *manager);
/* Called on every turn of the supervisor's loop. It never blocks; what was not taken is sent again. */
void service_manager_tend(ServiceManager *manager, bool is_ready, int64_t now_ms);
void service_manager_say_stopping(const ServiceManager *manager);
