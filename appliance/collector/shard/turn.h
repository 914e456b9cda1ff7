/* One turn of a source at a group, on a worker: it submits a DDL, and runs what that makes due. Any turn may
 * be cut short anywhere and taken again. */
#pragma once

#include "appliance/collector/shard/state.h"

typedef struct {
    const Registry *registry;
    const char *target;
    const ShardDdl *ddl; /* May be NULL. */
    uint64_t checkpoint_ts;
    GPtrArray *extract_columns; /* Quoted. */

    /* What came of it, which turn_clear frees */
    Pb__ShardGroup *group; /* As it was left. */
    GPtrArray *views;
    unsigned statement_count;
    bool has_failed_in_run; /* The error is about the group's run, not about the DDL. */
} Turn;

bool turn_take(Turn *turn, void *session, GError **error);
void turn_clear(Turn *turn);
/* What an operator's decision about the run names. */
Position run_position(const Pb__ShardRun *run);
