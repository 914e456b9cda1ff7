#include "appliance/coordinator/cluster/freshness.h"

struct Freshness {
    Process *process;
    Membership *membership;
    GMutex lock;
    GCond asked;
    uint64_t last_ticket;
    uint64_t answered_ticket;
    int64_t revision;        /* Of the last order, as read after that ticket was given. */
    uint64_t reached_ticket; /* The loop's own. */
};

static uint64_t await_ticket(Freshness *freshness) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&freshness->lock);
    while (freshness->answered_ticket == freshness->last_ticket)
        g_cond_wait(&freshness->asked, &freshness->lock);
    return freshness->last_ticket;
}

static void answer(Freshness *freshness, uint64_t ticket) {
    g_autoptr(EtcdEntry) entry = NULL;
    g_autoptr(GError) ignored = NULL;
    etcd_get(membership_etcd(freshness->membership), KEY_LAST_ORDER, &entry, &ignored);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&freshness->lock);
    freshness->answered_ticket = ticket;
    freshness->revision = entry == NULL ? 0 : entry->revision;
}

G_NORETURN static void *serve(void *data) {
    Freshness *freshness = data;
    for (;;) {
        answer(freshness, await_ticket(freshness));
        process_wake(freshness->process);
    }
}

Freshness *freshness_new(Process *process, Membership *membership) {
    Freshness *freshness = g_new0(Freshness, 1);
    freshness->process = process;
    freshness->membership = membership;
    g_mutex_init(&freshness->lock);
    g_cond_init(&freshness->asked);
    g_thread_unref(g_thread_new("freshness", serve, freshness));
    return freshness;
}

uint64_t freshness_ask(Freshness *freshness) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&freshness->lock);
    g_cond_signal(&freshness->asked);
    return ++freshness->last_ticket;
}

bool freshness_is_reached(Freshness *freshness, uint64_t ticket) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&freshness->lock);
    if (membership_revision(freshness->membership) >= freshness->revision)
        freshness->reached_ticket = freshness->answered_ticket;
    return ticket <= freshness->reached_ticket;
}
