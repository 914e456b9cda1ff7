/* What the files that merge tables in one run share. */
#pragma once

#include "appliance/collector/shard/registry.h"
#include "appliance/collector/shard/shards.h"

/* A DDL, or a part of one, that a shard has yet to pass. */
typedef struct {
    ShardEventKind kind;
    ShardPlace place;
    Span *span;
    Span *other;       /* The name that it is renamed to, or the shard that it is created like; or NULL. */
    Pb__Ddl *original; /* NULL for one that only waits for the target's owner. */
    Pb__Ddl *routed;
    bool is_planned;
    bool is_skipped;
    bool is_parked;     /* The group has it, and keeps it waiting. */
    bool is_locked;     /* Parked in a lock, which may stay open for long. */
    uint64_t parked_id; /* The group's last id at that time. */
} ShardDdl;

/* A merged table that has something going on. */
typedef struct {
    char *target;
    GQueue ddls; /* In the order of their places. */
    bool is_busy;
    bool needs_tending; /* Its record can move on without a DDL. */
    int64_t not_before_ms;
    GPtrArray *views; /* ShardLockView */
} MergedTable;

/* A table of this source's own that a DDL makes, changes or takes away. */
typedef struct {
    char *span;
    char *target;
    Position position;
} OwnTable;

typedef struct Shards {
    Registry registry;
    GHashTable *shared_targets; /* Those that the routes alone would not tell. */
    GHashTable *tables;         /* MergedTable, by target. */
    GPtrArray *loaded;          /* The merged groups, until it flows. */
    GQueue sleeping_barriers;   /* They wait for a merged table to be created. */
    GPtrArray *releases;        /* OwnTable, taken away. */
    GPtrArray *handovers;       /* Names of spans whose targets another source asks for. */
    uint64_t era;
    bool is_polling;
    int64_t poll_due_ms;
    bool is_finishing;
    bool has_told_finish;
    bool have_peers_ended;
    int64_t stalled_since_ms; /* Since then no source could go on; 0 while one can. */
    bool must_regroup;
} Shards;

MergedTable *merged_table(Feed *feed, const char *target);
/* Takes over the views. */
void merged_table_show(const Feed *feed, MergedTable *table, GPtrArray *views);
/* Takes over what `ddl` points to. */
void shard_ddl_queue(Feed *feed, ShardDdl ddl);
void shard_ddl_remove(Feed *feed, MergedTable *table, ShardDdl *ddl);
/* Whether a shard's CREATE TABLE before `position` is on its way into the target. */
bool shards_are_creating(const Feed *feed, Position position);
/* Its dispatcher is idle. */
void span_become_shard(Feed *feed, Span *span);

/* Gives the worker back. Returns whether the job succeeded; a fault other than a lock ends the run. */
bool shard_job_settle(Job *job);

/* `ddl` is NULL to only tend the group. */
void shard_job_start(Feed *feed, MergedTable *table, ShardDdl *ddl);
void poll_on_turn(Feed *feed);

GPtrArray *own_tables_new(void);
/* These leave out shards, and what is not wanted. */
void own_tables_add_named(GPtrArray *tables, Feed *feed, const Barrier *barrier, size_t index);
void own_tables_add_emptied(GPtrArray *tables, const Feed *feed, const Barrier *barrier);

/* Returns whether the barrier sleeps until it is known which of its tables are this source's own. */
bool claim_tables(Feed *feed, Barrier *barrier);
bool ownership_release(const Registry *registry, void *session, const GPtrArray *releases, GError **error);
/* The record learns that its owner has given the target up, unless that may still be running DDL on it. */
bool ownership_give_up(const Registry *registry, void *session, Pb__ShardGroup *group, GError **error);
void ownership_on_turn(Feed *feed);
