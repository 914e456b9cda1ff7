/* What the files of the maintainer's side share. */
#pragma once

#include "appliance/collector/spread/crew.h"
#include "appliance/collector/spread/pursuit.h"
#include "appliance/collector/spread/spread.h"
#include "appliance/scheduler/scheduler.h"

enum {
    NODE_HOME = 0 /* The maintainer itself. */
};

/* An appliance that has been a deputy in this run. */
typedef struct {
    NodeId id;
    char *appliance;
    PeerLink *link;     /* NULL once it has left. */
    GHashTable *groups; /* The dispatchers that it holds. */
    bool takes_groups;  /* The scheduler knows of it. */
    char *last_problem; /* That was logged; may be NULL. */

    /* From its reports */
    bool is_ready;
    bool is_leaving;
    bool has_halted;
    Pursuit pursuit;
    uint64_t answered_probe;
    uint64_t longest_write_ms;
    unsigned busy_worker_count;

    /* For its next orders */
    GPtrArray *starts;
    GPtrArray *limits;
    GArray *stops;
    uint64_t probe;
    bool has_new_probe;
    bool was_told_to_halt;
    uint64_t told_checkpoint_ts;
} Node;

/* Where a group is. The scheduler says where it is to be, and the group follows when it can. */
struct Placing {
    Placement *placement; /* NULL while it must stay at home. */
    guint pinned_count;   /* Of its spans, whose pins have been looked up. */
    uint64_t probe;       /* Whose answer shows that the next node is there. */
    bool owes_stop;       /* The scheduler waits for it to come back. */

    /* While it is away */
    Node *holder;
    guint span_count; /* Of those that the holder was given. */
    Position limit;
    bool has_started;
    bool is_called_back;
    Pb__SpreadWait wait;
};

struct Spread {
    Scheduler *scheduler;
    GPtrArray *nodes;      /* By id. NULL for NODE_HOME. */
    GHashTable *preparing; /* Dispatchers whose next node is not known to be ready for them. */
    Lead lead;
    GHashTable *pins; /* See pins.h. */
    GPtrArray *moves; /* The operators' orders that wait for their answers. */
};

/* spread.c */
/* Why this changefeed is not spread, with a hint; NULL if it is. */
const char *spread_obstacle(const Feed *feed);
/* NULL unless that appliance has been a deputy. */
Node *node_named(const Spread *spread, const char *appliance);
const char *node_appliance(const Feed *feed, NodeId id);

/* placing.c */
Placing *placing_of(Dispatcher *dispatcher);
/* Why it cannot leave the maintainer for now, apart from DDL; NULL if it can. */
const char *placing_stay_reason(const Dispatcher *dispatcher);
bool placing_waits_at_ddl(const Dispatcher *dispatcher);
void placing_follow_pins(Dispatcher *dispatcher);
/* A deputy writes the table. It may end the run. */
void placing_tell_sink(Feed *feed, const Span *span);
/* It stays where it is, unpinned. */
void placing_give_up_move(Dispatcher *dispatcher);
/* Carries out what the scheduler has decided. */
void placing_take_commands(Feed *feed);
void placing_check_prepared(Feed *feed);

/* reports.c */
/* False if the report names what the node does not hold. */
bool reports_take_groups(Feed *feed, Node *node, const Pb__SpreadReport *report);

/* table_orders.c */
/* A node has begun to take groups. */
void table_orders_follow_pins(Feed *feed, const Node *node);
void table_orders_on_turn(Feed *feed);
/* The run has ended. */
void table_orders_abandon(Feed *feed);
void move_free(void *data);
