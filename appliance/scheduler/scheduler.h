/* Decides which node serves each span, and leads it there. Pure: it takes events and gives commands.
 *
 *   absent ─► prepare ─► commit ─► replicating ─► removing ─► absent
 *                ▲                      │
 *                └─────── a move ───────┘
 *
 * In `prepare` the next node gets ready while the last one still writes. In `commit` the last one stops, and
 * only then does the next start. So no two nodes ever write one span. */
#pragma once

#include "proto/message.h"

/* The caller's own small numbers, from 0. */
typedef uint32_t NodeId;
#define NODE_NONE UINT32_MAX

typedef struct Scheduler Scheduler;

/* One span's. Read-only for others. */
typedef struct {
    void *owner;
    Pb__TableState state;
    NodeId writer;   /* It has been told to start, and has not said that it stopped. */
    NodeId next;     /* It has been told to prepare. */
    NodeId home;     /* Where it is meant to be, and is counted. */
    bool is_pinned;  /* Balancing leaves it at home. */
    bool is_resting; /* Recalled: it gets no writer until it is resumed. */
} Placement;

typedef enum {
    COMMAND_PREPARE, /* Get ready, and write nothing. Answered by scheduler_on_prepared. */
    COMMAND_CANCEL,  /* Forget a PREPARE. Not answered. */
    COMMAND_STOP,    /* End the writes. Answered by scheduler_on_stopped. */
    COMMAND_START,   /* Go on from where the last writer stopped. Answered by scheduler_on_started. */
} CommandKind;

typedef struct {
    CommandKind kind;
    Placement *placement;
    NodeId node;
} SchedulerCommand;

/* Balancing and draining keep at most `moves_max` spans on their way. */
Scheduler *scheduler_new(unsigned moves_max);
void scheduler_free(Scheduler *scheduler);

/* A node has joined, or has begun or ceased to drain. One that drains gives away even its pinned spans. */
void scheduler_set_node(Scheduler *scheduler, NodeId node, bool is_draining);
/* It is gone, and the caller has seen to it that it writes no more. */
void scheduler_lose_node(Scheduler *scheduler, NodeId node);
/* How many spans have their home there. */
size_t scheduler_node_load(const Scheduler *scheduler, NodeId node);

/* `writer` serves it already, or is NODE_NONE. */
Placement *scheduler_add(Scheduler *scheduler, void *owner, NodeId writer);
/* Frees it at once, and tells no node. */
void scheduler_forget(Scheduler *scheduler, Placement *placement);
/* Makes `node` its home and pins it. False if that node is gone or drains. */
bool scheduler_move(Scheduler *scheduler, Placement *placement, NodeId node);
/* Takes it from its writer, through `removing` to `absent`. It keeps its home. */
void scheduler_recall(Scheduler *scheduler, Placement *placement);
void scheduler_resume(Scheduler *scheduler, Placement *placement);

/* An answer that no command awaits is ignored. All may be called between two commands. */
void scheduler_on_prepared(Scheduler *scheduler, Placement *placement, NodeId node);
void scheduler_on_stopped(Scheduler *scheduler, Placement *placement, NodeId node);
void scheduler_on_started(Scheduler *scheduler, Placement *placement, NodeId node);

/* False once nothing is to be done. Its work follows what has changed, not the number of spans. */
bool scheduler_next_command(Scheduler *scheduler, SchedulerCommand *command);
