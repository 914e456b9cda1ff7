/* Runs each change to a changefeed on a thread of its own, so that it may wait for servers, the disk and the
 * collector. Those for one id take turns. */
#pragma once

#include "appliance/coordinator/api.h"
#include "appliance/coordinator/changefeeds.h"
#include "appliance/coordinator/records.h"

typedef struct Operations Operations;

/* A place that an operation has taken. */
typedef struct {
    uint32_t place;
    int64_t stamp; /* From OperationHooks.claim_place. */
} PlaceClaim;

/* The thread's own while it runs. */
typedef struct {
    const Pb__Settings *settings;
    Records *records;
    char *id;
    json_t *body;          /* Of the request. */
    bool is_trusted;       /* Its caller is more than just any local user. */
    Pb__Record *record;    /* A copy to work on; NULL if there is no such changefeed. */
    const char *source_id; /* Of the one leg that the order is for; NULL for all. */
    GArray *claims;        /* PlaceClaim */
    void *chore;           /* What operations_start_chore was given. */
    /* For the answer */
    GPtrArray *warnings;
    unsigned table_count;
} Operation;

typedef bool (*OperationRun)(Operation *operation, GError **error);
/* On the loop, after success. `changefeed` is NULL if there is none now. */
typedef json_t *(*OperationAnswer)(const Operation *operation, const Changefeed *changefeed,
                                   Process *process);

/* On the loop. `error` is NULL after success. */
typedef void (*ChoreDone)(void *chore, const GError *error);

/* What a cluster adds to operations. */
typedef struct {
    /* On the operation's thread. The first carries out a request's order, and the second stores the record.
     */
    bool (*run_order)(void *owner, Operation *operation, OperationRun run, GError **error);
    bool (*put)(void *owner, Operation *operation, GError **error);
    /* There too, before a removed changefeed's record is deleted. */
    bool (*settle)(void *owner, const Operation *operation, GError **error);
    /* On the loop. Whether a place that seems free may be taken. */
    bool (*claim_place)(void *owner, PlaceClaim *claim);
    /* On the loop, until it agrees. Whether the other appliances write nothing for that part either. */
    bool (*has_stopped_elsewhere)(void *owner, const Changefeed *part);
} OperationHooks;

Operations *operations_new(Process *process, Changefeeds *changefeeds, Records *records);
void operations_set_hooks(Operations *operations, const OperationHooks *hooks, void *owner);
/* Without a request, and then without `answer`, an error is logged. */
void operations_start(Operations *operations, const char *id, ApiRequest *request, OperationRun run,
                      OperationAnswer answer);
/* Work of the coordinator's own, which takes its turn with the orders. */
void operations_start_chore(Operations *operations, const char *id, OperationRun run, ChoreDone done,
                            void *chore);
bool operations_has(const Operations *operations, const char *id);
bool operations_are_idle(const Operations *operations);
/* Returns whether any has changed a changefeed or has ended. */
bool operations_on_turn(Operations *operations);

/* The rest is for an operation's own thread. */

/* Stores the record, and then lets the coordinator have it. */
bool operation_save(Operation *operation, GError **error);
/* Whether the order is for this part of the record. */
bool operation_is_for(const Operation *operation, const Pb__Record *part);
/* Saves, with a new revision for each part that the order is for, which makes the collector act on it. */
bool operation_order(Operation *operation, GError **error);
/* Waits until the collector has stopped writing for those parts, and renews `record`. False at `deadline_us`
 * of the monotonic clock. */
bool operation_await_stop(Operation *operation, int64_t deadline_us);
/* A place in the ledger, which no other gets while the operation lasts; -1 if all are taken. */
int operation_take_place(Operation *operation);
/* Makes the coordinator and the other roles forget the changefeed. */
void operation_drop(Operation *operation);
/* Deletes its stored record, once its sink has forgotten it. */
bool operation_delete(Operation *operation, GError **error);
