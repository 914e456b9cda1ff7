/* What the files of the store role share. Only the holds are stored; the rest comes from messages. */
#pragma once

#include "appliance/runtime/process.h"
#include "appliance/store/disk_policy.h"
#include "store/event_store.h"

typedef struct Pull Pull;
typedef struct Subscription Subscription;
typedef struct Visit Visit;

/* One place in the ledger. */
struct Subscription {
    uint32_t index;
    char *changefeed_id;    /* From the Roster, or from a Subscribe before the first. NULL if unused. */
    bool is_stopped;        /* Paused, failed or finished. */
    uint64_t refused_epoch; /* Of a Subscribe that came before the Roster which allows it. */
    bool was_left_behind;   /* It lost its hold while it ran, and has not subscribed since. */

    /* While it is subscribed */
    Pull *pull; /* NULL otherwise. */
    Hold *hold;
    Pb__Subscribe *request;
    bool is_on_trial; /* Its URI is new, so it sees no rows until the source has accepted that. */
    bool is_heard;    /* The broker knows of the request. */
    uint64_t seq;
    uint64_t announced_ts;
    bool needs_all_spans; /* The stream's changed spans do not tell all that is new to it. */

    /* See reuse.h. */
    ReuseState reuse;
    Pb__Subscribe *unserved; /* While it waits for a stream; NULL otherwise. */
    int64_t patient_until_ms;
    Subscription *stand_in;      /* On its pending stream; NULL if it has none. */
    Subscription *stands_in_for; /* NULL unless it is a stand-in. */

    /* Only in a cluster. See visits.h. */
    Visit *visit; /* NULL unless another appliance serves it, or one is being looked for. */
    Pb__Advance
        *lent; /* Its spans are to be announced too, as the host has their earlier rows. May be NULL. */
    uint64_t stranded_ts; /* The checkpoint at which the source has refused it, and no host was found. */
    GQuark route;         /* By which its hold's stream was last read; 0 if that is not known. */
};

/* A stream that has subscribers, and its connection to the source. */
struct Pull {
    Stream *stream;
    GPtrArray *subscribers;
    uint32_t place; /* Among the ledger's streams. */

    uint64_t id;
    char *source_uri;  /* That of one of its subscribers. */
    GQuark route;      /* See source_route. */
    bool is_connected; /* The source has accepted the URI and the mark, and has not failed since. */
    Pb__Problem *problem;

    bool is_waiting;     /* For room on the disk. */
    bool is_left_behind; /* All its subscribers have lost their holds for holding up others. */
    bool is_catching_up; /* Another stream of its source is ahead. */
    int64_t starved_since_ms;

    bool has_news;
    int64_t quiet_until_us;
    int64_t repeat_due_ms;
};

typedef struct {
    Process *process;
    EventStore *events;
    Subscription subscriptions[LEDGER_FEEDS_MAX];
    bool has_roster;
    GPtrArray *pulls;
    uint64_t last_pull_id;
    Disk disk;
    int timer_fd;
    int64_t timer_us; /* 0 while it is not set. */
    Buffer reply;
    int64_t collect_due_ms;

    /* Only in a cluster */
    GPtrArray *visits;
    GPtrArray *guests;
    uint64_t last_search;
    int64_t holdings_due_ms;
} Store;

static inline bool store_is_in_cluster(const Store *store) {
    return process_settings(store->process)->cluster != NULL;
}

/* After a failed write, memory and disk may disagree, so this process ends either way. For a passing fault
 * its successor tries again, with the supervisor's back-off. */
G_NORETURN void store_give_up(Store *store, const GError *error);

static inline Pull *store_pull(const Store *store, guint index) {
    return store->pulls->pdata[index];
}

static inline Subscription *pull_subscriber(const Pull *pull, guint index) {
    return pull->subscribers->pdata[index];
}
