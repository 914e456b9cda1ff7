/* The broker's view of one changefeed and its dispatchers. All of it comes from messages, so a new broker
 * starts empty and is told again. */
#pragma once

#include "appliance/broker/gates.h"
#include "appliance/broker/merge.h"
#include "appliance/peers/peers.h"

typedef struct {
    uint64_t id;
    uint64_t epoch; /* 0 from REGISTER until the first RESET. */
    uint64_t seq;
    GHashTable *spans;     /* SpanCursor by name. */
    bool is_outside_quota; /* All others wait for it: it has the DDL, or feeds the redo log. */
    bool is_urgent;
    Pb__Request *key_range; /* Its RESET, if it takes only a range of its span's keys. */
    Position reached;       /* Every row up to here has been sent. */
    uint64_t newest_ts;     /* It has no later rows in the store. */
    uint64_t sent_bytes;    /* In this epoch. */
    uint64_t charged;
    uint64_t scan_id;      /* Of the scan under way, or 0. */
    bool needs_empty_path; /* Its next row is larger than the room that it was given. */
    bool has_failed;
    bool is_remote; /* Another appliance serves it for now. Only its numbers are kept here. */
    GQueue *queue;  /* The one that `link` is in, or NULL. */
    GList link;
} Dispatcher;

typedef struct {
    uint32_t index;
    uint64_t epoch;     /* Of the subscription; 0 for none. */
    Pb__Mark *resolved; /* NULL until the first Advance. */
    Quota quota;
    uint64_t path_ceiling;
    GHashTable *dispatchers; /* By id. */
    GHashTable *by_span;
    Dispatcher *log;       /* Feeds the redo log, and is not in `by_span`. May be NULL. */
    GPtrArray *key_ranges; /* Those that share a span, and are not in `by_span` either. */
    GHashTable *busy;      /* Those that are behind or charged: the only ones that a tick looks at. */
    /* Those that would scan. They wait apart because their gates differ. */
    GQueue privileged;
    GQueue with_empty_path;
    GQueue with_rows;
    bool empty_goes_first;

    /* Only while a host shares it. See sharing.h. */
    uint64_t remote_bytes; /* What the host's dispatchers have of `quota.charged`. */
    uint64_t kept_bytes;   /* The others leave them this much, since the host hears of new room late. */

    /* Only for a changefeed of another appliance, where `index` is its place. */
    uint64_t guest; /* 0 for any other. */
    PeerLink *link;
    size_t unread_bytes; /* Of messages without rows, since the link last had no backlog. */
} Feed;

Feed *feed_new(uint32_t index);
void feed_destroy(Feed *feed);
/* Forgets the subscription and the dispatchers, but not the grant. */
void feed_reset(Feed *feed);

/* Only once `resolved` is known. */
Dispatcher *feed_register(Feed *feed, uint64_t id);
void feed_remove(Feed *feed, Dispatcher *dispatcher);
void feed_open_flow(Feed *feed, Dispatcher *dispatcher, const Pb__Request *reset);
void feed_advance(Feed *feed, const Pb__Advance *advance);

void dispatcher_set_charged(Feed *feed, Dispatcher *dispatcher, uint64_t bytes);
void dispatcher_set_remote(Feed *feed, Dispatcher *dispatcher, bool is_remote);
/* Never goes back. */
void dispatcher_set_reached(Dispatcher *dispatcher, Position reached);
/* Brings each span up to what the dispatcher has reached. */
void dispatcher_move_cursors(Dispatcher *dispatcher);
ScanQuotas dispatcher_quotas(const Feed *feed, const Dispatcher *dispatcher);
/* Call after any change: puts the dispatcher in the queue and the set that it now belongs in. */
void dispatcher_refile(Feed *feed, Dispatcher *dispatcher);
/* Whether it is behind, has no scan under way, and its gates let it through. */
bool dispatcher_may_scan(const Feed *feed, const Dispatcher *dispatcher);
/* The next dispatcher that its gates let through, or NULL. */
Dispatcher *feed_next_to_scan(Feed *feed);
