#include "appliance/peers/lookup.h"

enum {
    THREADS_MAX = 8
};

struct Lookup {
    Process *process;
    char *host;
    char service[sizeof "65535"];
    struct addrinfo *found;
    int result;
    atomic_bool is_done;
    atomic_bool is_abandoned;
};

static void clear(void *data) {
    Lookup *lookup = data;
    if (lookup->found != NULL)
        freeaddrinfo(lookup->found);
    g_free(lookup->host);
}

static void ask(Lookup *lookup, int flags) {
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV | flags};
    lookup->result = getaddrinfo(lookup->host, lookup->service, &hints, &lookup->found);
}

static void ask_on_thread(void *data, void *unused) {
    (void)unused;
    Lookup *lookup = data;
    /* While the name server is down, lookups are given up faster than they fail. */
    if (!atomic_load(&lookup->is_abandoned)) {
        ask(lookup, 0);
        atomic_store(&lookup->is_done, true);
        process_wake(lookup->process);
    }
    g_atomic_rc_box_release_full(lookup, clear);
}

static bool split_address(Lookup *lookup, const char *address) {
    g_autofree char *uri = g_strconcat("tcp://", address, NULL);
    int port = -1;
    if (!g_uri_split_network(uri, G_URI_FLAGS_NONE, NULL, &lookup->host, &port, NULL) || port <= 0) {
        g_clear_pointer(&lookup->host, g_free);
        return false;
    }
    g_snprintf(lookup->service, sizeof lookup->service, "%d", port);
    return true;
}

Lookup *lookup_start(Process *process, const char *address) {
    static GThreadPool *pool;
    Lookup *lookup = g_atomic_rc_box_new0(Lookup);
    lookup->process = process;
    if (split_address(lookup, address))
        ask(lookup, AI_NUMERICHOST);
    if (lookup->result == 0) {
        atomic_store(&lookup->is_done, true);
        return lookup;
    }
    if (pool == NULL)
        pool = g_thread_pool_new(ask_on_thread, NULL, THREADS_MAX, false, NULL);
    g_thread_pool_push(pool, g_atomic_rc_box_acquire(lookup), NULL);
    return lookup;
}

void lookup_free(Lookup *lookup) {
    if (lookup == NULL)
        return;
    atomic_store(&lookup->is_abandoned, true);
    g_atomic_rc_box_release_full(lookup, clear);
}

bool lookup_is_done(const Lookup *lookup) {
    return atomic_load(&lookup->is_done);
}

const struct addrinfo *lookup_addresses(const Lookup *lookup, GError **error) {
    if (lookup->host == NULL)
        fail(error, "its address is not HOST:PORT\nhint: Correct that appliance's --advertise-host.");
    else if (lookup->result != 0)
        fail(error, "could not look up its host: %s\nhint: Give that appliance another --advertise-host.",
             gai_strerror(lookup->result));
    return lookup->found;
}
