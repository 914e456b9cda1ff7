/* What the files of the lock module share: who stands where. */
#pragma once

#include "appliance/collector/shard/locks.h"

static inline bool is_optimistic(const LockContext *context) {
    return context->mode >= SHARD_MODE_OPTIMISTIC;
}

Pb__ShardLock *lock_find(const Pb__ShardGroup *group, uint64_t id);
Change lock_change(const Pb__ShardGroup *group, const Pb__ShardLock *lock);
/* What a member that waits at an ALTER is about to do. */
Change arrival_change(const Pb__ShardGroup *group, const Pb__ShardMember *member);

bool member_waits_in(const Pb__ShardMember *member, const Pb__ShardLock *lock);
/* Whether it has rows for the merged table as that is, or may have. */
bool member_is_counted(const Pb__ShardMember *member);
bool member_is_awaited(const Pb__ShardGroup *group, const Pb__ShardLock *lock, const Pb__ShardMember *member);
/* The first column that it adds again while the merged table still has the old values; or NULL. */
const char *member_stale_addition(const Pb__ShardGroup *group, const Pb__ShardMember *member);
/* Whether its ALTER can only run for all shards at once. */
bool member_needs_all(const Pb__ShardGroup *group, const LockContext *context, const Pb__ShardMember *member);
/* Takes it past the DDL at which it waits. */
void member_release(Pb__ShardGroup *group, Pb__ShardMember *member, bool is_skipped);

/* Whether it may yet bring a shard that the newest change has to wait for. */
bool source_is_awaited(const Pb__ShardGroup *group, const ShardSource *source);
bool membership_is_complete(const Pb__ShardGroup *group, const LockContext *context);

/* The join of all shards once `member`, which may be NULL, is past its ALTER. NULL if there is none. */
Pb__Definition *join_of_members(const Pb__ShardGroup *group, const LockContext *context,
                                const Pb__ShardMember *member);
/* The merged table, widened for a new shard. NULL if it cannot be. */
Pb__Definition *join_with_newcomer(const Pb__ShardGroup *group, const Pb__Definition *newcomer);
