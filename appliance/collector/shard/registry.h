/* Reads and writes the groups' records in the sink. It never changes, so any worker may use it. */
#pragma once

#include "appliance/collector/shard/locks.h"
#include "sinks/shard_ops.h"

/* Above every ts of a source. The statements of runs are recorded from here up. */
#define RUN_TS_MIN (UINT64_C(0xffffffff) << 32)

typedef struct {
    const SinkOps *sink;
    const ShardOps *ops;
    const Pb__Changefeed *definition;
    const char *whole;
    const char *source_id; /* Empty for the only one. */
    ShardMode mode;
} Registry;

Registry registry_of(const Sink *sink, const Pb__Changefeed *definition);
bool registry_has_source(const Registry *registry, const char *source_id);

GArray *saved_sources_new(void);
const SavedSource *saved_sources_find(const GArray *sources, const char *source_id);
/* On success, free it with lock_context_clear. */
bool registry_read_context(const Registry *registry, void *session, LockContext *context, GError **error);
void lock_context_clear(LockContext *context);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LockContext, lock_context_clear)

/* Returns whether it has succeeded. */
typedef bool (*GroupEdit)(void *data, void *session, Pb__ShardGroup *group, GError **error);
/* Has `edit` change the record, or a new one, while no other source does, and saves it if that succeeds. */
bool registry_edit(const Registry *registry, void *session, const char *target, GroupEdit edit, void *data,
                   GError **error);

/* Obeys the operator's orders, and lets go whom it can. */
void registry_advance(const Registry *registry, Pb__ShardGroup *group, const LockContext *context);
/* Of the locks in which this source has a shard or is awaited. */
GPtrArray *registry_views(const Registry *registry, const Pb__ShardGroup *group, const LockContext *context);
bool groups_are_identical(const Pb__ShardGroup *left, const Pb__ShardGroup *right);
