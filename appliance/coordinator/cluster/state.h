/* What the files of this folder share. Only for the loop's thread, but for the fields that never change. */
#pragma once

#include "appliance/coordinator/cluster/cluster.h"
#include "appliance/coordinator/cluster/etcd_records.h"
#include "appliance/coordinator/cluster/log_coordinator.h"
#include "appliance/coordinator/cluster/placement.h"
#include "appliance/coordinator/cluster/sink_files.h"
#include "appliance/coordinator/cluster/talk.h"

enum {
    CLUSTER_RETRY_MS = 500 /* After a write to etcd has failed. */
};

/* The holder's tries to stop a changefeed for its heir. */
typedef struct {
    unsigned failures;
    int64_t due_ms;
    int64_t gives_up_ms;
} Handover;

/* What is known here under one changefeed's id. */
typedef struct {
    char *id;
    const Changefeed *changefeed; /* Even while it is being removed; or NULL. Renewed by mirror_follow. */
    Pb__Assignment *assignment;   /* NULL if it has none; else it has a holder. */
    int64_t assignment_revision;
    bool is_stale;      /* `changefeed` is not what the view has. */
    bool has_news;      /* For the store and the collector. */
    bool is_held;       /* By this appliance. */
    uint64_t own_term;  /* The last for which it has fetched the sink's state. */
    uint64_t left_term; /* The last that it has begun to pass on, after which it writes nothing more. */
    Handover handover;
    int64_t keeps_rows_until_ms;
    int64_t retry_ms;
    char *trouble; /* Why the last chore failed, or the record cannot be read; or NULL. */
} Docket;

/* The appliances that have said that a part has stopped. */
typedef struct {
    uint64_t revision;
    GHashTable *ids;
    int64_t ask_due_ms;
} StopPoll;

typedef enum {
    DEPARTURE_NONE,
    DEPARTURE_STOPPING, /* The collector is still there. */
    DEPARTURE_SAVING,
    DEPARTURE_LEAVING,
} Departure;

typedef struct Forwarder Forwarder;

struct Cluster {
    Process *process;
    const Pb__ClusterSettings *settings;
    Changefeeds *changefeeds;
    Membership *membership;
    Records *records;
    Operations *operations;
    SinkFiles *sink_files;
    Talk *talk;
    Forwarder *forwarder;
    LogCoordinator *log_coordinator;

    GHashTable *dockets; /* By id. */
    Pb__Members *members;
    bool is_due;      /* Something has happened that the dockets may have to follow. */
    bool has_loaded;  /* The changefeeds have been read, so the other roles may hear of them. */
    bool has_dropped; /* A changefeed, of which those have yet to hear. */
    bool has_been_registered;
    bool needs_lease;
    StopPoll stop_polls[LEDGER_FEEDS_MAX];

    PlacementMemory placement;
    bool is_assigning;
    int64_t assign_due_ms;

    Departure departure;
    int64_t leave_due_ms;
    uint64_t takeovers;
    uint64_t handovers;
    uint64_t forwarded_requests;
};

/* members.c */
/* Follows the view, and tells the collector of any change. */
void members_follow(Cluster *cluster);
void members_send(const Cluster *cluster);
/* NULL if there is none. */
const Pb__Member *members_find(const Cluster *cluster, const char *id);
/* The same, and it also finds one by its address. */
const Pb__Member *members_find_named(const Cluster *cluster, const char *name);
/* The view's entry of the key that is `prefix` and `name`, or NULL. */
const EtcdEntry *view_entry(const Cluster *cluster, const char *prefix, const char *name);
/* NULL if the tenure has ended, or is NULL. */
const Pb__Member *tenure_member(const Cluster *cluster, const Pb__Tenure *tenure);
/* NULL if it has none that lives, or is NULL. */
const Pb__Member *docket_holder(const Cluster *cluster, const Docket *docket);
bool cluster_is_self(const Cluster *cluster, const char *id);

/* mirror.c */
void mirror_start(Cluster *cluster);
void mirror_on_key(Cluster *cluster, const char *key);
/* Makes the changefeeds what the view has, but for those with an operation, and tells nobody yet. */
void mirror_follow(Cluster *cluster);
/* NULL if there is none. */
Docket *docket_find(const Cluster *cluster, const char *id);
/* Logs it, unless it is the last one again. NULL ends the trouble. */
void docket_set_trouble(Docket *docket, const GError *error);

/* duties.c */
/* Gives the store and the collector what the assignments mean for this appliance. */
void duties_follow(Cluster *cluster);
bool duties_are_given_up(Cluster *cluster);

/* handover.c */
/* For one that this appliance holds and has taken over. Whether it is to be stopped now, for its heir. */
bool handover_follow(Docket *docket, int64_t now_ms);

/* tenure.c */
/* Takes over, passes on or gives up a changefeed that this appliance holds, if any of that is due. */
void tenure_tend(Cluster *cluster, Docket *docket);
/* Whether that id's record is this appliance's to write. */
bool tenure_may_write(const Cluster *cluster, const char *id);
/* Whether an order for that id may begin here now. */
bool tenure_takes_orders(const Cluster *cluster, const char *id);

/* order_hooks.c */
void order_hooks_install(Cluster *cluster);
/* For an operation's thread. Stores its record, after its sink's state and together with `txn`. */
bool order_store(Cluster *cluster, const Operation *operation, EtcdTxn *txn, GError **error);

/* stop_polls.c */
void stop_polls_on_talk(Cluster *cluster, const char *sender, const Pb__Control *control);
bool stop_polls_agree(Cluster *cluster, const Changefeed *part);

/* assigner.c */
/* If this appliance is the elected one. */
void assigner_act(Cluster *cluster);

/* forwarder.c */
Forwarder *forwarder_start(Cluster *cluster, Api *api);
void forwarder_on_talk(Forwarder *forwarder, const char *sender, const Pb__CaptureTalk *talk, Slice body);
void forwarder_on_lost(Forwarder *forwarder, const char *appliance);
void forwarder_on_turn(Forwarder *forwarder);

/* calls.c */
/* The id of the changefeed that a request for its maintainer is about. */
const char *request_changefeed_id(const Cluster *cluster, const ApiRequest *request);
bool request_is_for_here(const Cluster *cluster, const ApiRequest *request);
/* Adds it to `calls`, whose items are that file's own. */
void calls_on_call(GQueue *calls, Cluster *cluster, Api *api, const char *sender, const Pb__ApiCall *call,
                   Slice body);
void calls_on_turn(GQueue *calls, Cluster *cluster);

/* capture_routes.c */
void capture_routes_add(Cluster *cluster, Api *api);
