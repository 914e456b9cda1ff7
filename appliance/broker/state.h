/* What the files of the broker role share. */
#pragma once

#include "appliance/broker/feed.h"
#include "appliance/runtime/faults.h"

/* Changefeeds that take turns at scanning. */
typedef struct {
    GPtrArray *feeds;
    guint next;
    GHashTable *scans; /* The dispatcher's id, by the scan's. */
    int64_t repeat_due_ms;
} Rota;

typedef struct Relay Relay;

typedef struct {
    Process *process;
    Feed *feeds[LEDGER_FEEDS_MAX];
    Rota own; /* The same, without gaps. */
    Mounter *mounter;
    Merged merged;
    uint64_t last_scan_id;
    RateLimit rate;
    Faults faults;
    bool is_shedding;

    Peers *peers; /* NULL outside a cluster, where the rest stays empty. */
    Rota guests;
    uint64_t last_guest;
    Relay *relays[LEDGER_FEEDS_MAX];
    Pb__Subscribe *requests[LEDGER_FEEDS_MAX]; /* The latest, as a host would get it. */
} Broker;

static inline void broker_tell_store(Broker *broker, const Feed *feed, Pb__Control *control) {
    control->guest = feed->guest;
    process_send(broker->process, ROLE_STORE, control);
}
