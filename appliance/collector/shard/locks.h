/* Decides when the DDL of shards reaches their merged table. Pure: events go into the group's record, and
 * what is to be run comes out in it.
 *
 *   locks_submit    A shard has come up to a DDL. The same event may come any number of times.
 *   locks_advance   Lets go whom it can, until nothing moves or the record has a run.
 *   locks_finish    The run's statement has run.
 *
 * A shard goes on once member_has_passed says so. */
#pragma once

#include "appliance/collector/shard/group.h"

typedef enum {
    SHARD_MODE_NONE, /* Rows merge, but no ALTER does. */
    SHARD_MODE_PESSIMISTIC,
    SHARD_MODE_OPTIMISTIC,
    SHARD_MODE_STRICT, /* Optimistic, but what would have to wait is an error. */
} ShardMode;

typedef struct {
    char *id;
    bool has_begun;  /* The tables that it began with are in their groups. */
    int64_t seen_us; /* So are those that it created up to this time. */
} ShardSource;

typedef struct {
    ShardMode mode;
    const char *source_id; /* The caller's. */
    const ShardSource *sources;
    size_t source_count;
    int64_t now_us;
} LockContext;

typedef enum {
    SHARD_CREATE,
    SHARD_ALTER,
    SHARD_DROP,
    SHARD_RENAME,
    SHARD_PASS, /* It leaves the definition alone, and does not reach the merged table. */
} ShardEventKind;

typedef struct {
    ShardEventKind kind;
    const char *span;
    ShardPlace place;
    const char *new_span; /* For SHARD_RENAME. */
    /* For SHARD_CREATE and SHARD_ALTER */
    const Pb__Definition *after;
    const Pb__Ddl *ddl;
    const char *lineage;
    bool resets_values;
    bool is_skipped; /* The shard has it, and the merged table is not to. */
    bool is_planned; /* From a survey, so no later DDL is known to set it right. */
} ShardEvent;

/* Fails at a conflict. The record must then be thrown away. */
bool locks_submit(Pb__ShardGroup *group, const LockContext *context, const ShardEvent *event, GError **error);
void locks_advance(Pb__ShardGroup *group, const LockContext *context);
void locks_finish(Pb__ShardGroup *group);

/* A column that the run would fill with other values than the shards have given it; or NULL. */
const Pb__TablePart *locks_misfilled_column(const Pb__ShardGroup *group);
/* The merged table has that column already. Returns whether the run can do without filling it. */
bool locks_spare_column(Pb__ShardGroup *group);

/* Returns whether the order was for one of the group's locks, and has been obeyed. */
bool locks_unlock(Pb__ShardGroup *group, const Pb__ShardUnlock *order);
/* Whether the group may have to do something without a further event. */
bool locks_are_open(const Pb__ShardGroup *group);
/* Appends a ShardLockView for each lock, which the array is to free with message_free. */
void locks_describe(const Pb__ShardGroup *group, const LockContext *context, GPtrArray *views);
