#include "appliance/collector/shard/lock_state.h"

#include <inttypes.h>

static void start_run(Pb__ShardGroup *group, const LockContext *context, const Pb__Definition *next) {
    Pb__ShardRun run = PB__SHARD_RUN__INIT;
    run.id = group_new_id(group, context->now_us);
    run.source_id = (char *)context->source_id;
    run.next = group_keep(group, next);
    group->run = message_copy(&run);
}

static void release_after_run(Pb__ShardRun *run, size_t member) {
    run->released = g_renew(uint32_t, run->released, run->n_released + 1);
    run->released[run->n_released++] = (uint32_t)member;
}

static void remove_lock(Pb__ShardGroup *group, const Pb__ShardLock *lock) {
    for (size_t i = 0; i < group->n_locks; i++) {
        if (group->locks[i] == lock) {
            message_free(group->locks[i]);
            field_remove(group->locks, group->n_locks, i);
            return;
        }
    }
}

void locks_finish(Pb__ShardGroup *group) {
    Pb__ShardRun *run = g_steal_pointer(&group->run);
    group_set_joint(group, group_definition(group, run->next));
    for (size_t i = 0; i < run->n_released; i++) {
        if (run->released[i] < group->n_members && group->members[run->released[i]]->arrival != NULL)
            member_release(group, group->members[run->released[i]], false);
    }
    remove_lock(group, lock_find(group, run->lock));
    message_free(run);
}

/* What the merged table must become for the member to go on by itself; NULL if it has to wait. */
static Pb__Definition *next_for(const Pb__ShardGroup *group, const LockContext *context,
                                const Pb__ShardMember *member) {
    const Pb__Definition *base = group_definition(group, group->joint);
    const Pb__Definition *after = group_definition(group, member->arrival->after);
    if (member->arrival->creates && base == NULL)
        return message_copy(after);
    if (member->arrival->creates) {
        bool follows_alter =
            lock_find(group, member->arrival->lock)->ddl->kind != PB__DDL__KIND__CREATE_TABLE;
        Change change = lock_change(group, lock_find(group, member->arrival->lock));
        return follows_alter && !change_is_in(&change, base) ? NULL : join_with_newcomer(group, after);
    }
    if (member_stale_addition(group, member) != NULL || member_needs_all(group, context, member))
        return NULL;
    Change change = arrival_change(group, member);
    return is_optimistic(context) && change_can_overlap(&change) ? join_of_members(group, context, member)
                                                                 : message_copy(base);
}

static bool release_one(Pb__ShardGroup *group, const LockContext *context) {
    uint64_t closed_lock = 0; /* Those who wait at one ALTER share their fate, and there may be many. */
    for (size_t i = 0; i < group->n_members; i++) {
        const Pb__ShardMember *member = group->members[i];
        if (member->arrival == NULL || member->arrival->lock == closed_lock)
            continue;
        g_autoptr(Pb__Definition) next = next_for(group, context, member);
        if (next != NULL) {
            start_run(group, context, next);
            release_after_run(group->run, i);
            return true;
        }
        if (member_needs_all(group, context, member))
            closed_lock = member->arrival->lock;
    }
    return false;
}

static bool is_due(const Pb__ShardGroup *group, const LockContext *context, const Pb__ShardLock *lock) {
    if (lock->is_forced)
        return true;
    bool holds_rows = false;
    for (size_t i = 0; i < group->n_members; i++) {
        const Pb__ShardMember *member = group->members[i];
        if (member_is_awaited(group, lock, member))
            return false;
        if (member_waits_in(member, lock) && !member->arrival->creates &&
            member_stale_addition(group, member) != NULL)
            return false;
        holds_rows |= member_waits_in(member, lock);
    }
    return holds_rows && membership_is_complete(group, context);
}

static void resolve(Pb__ShardGroup *group, const LockContext *context, const Pb__ShardLock *lock) {
    const Pb__Definition *base = group_definition(group, group->joint);
    Change change = lock_change(group, lock);
    g_autoptr(Pb__Definition) next = change_apply(&change, base);
    start_run(group, context, next);
    group->run->lock = lock->id;
    if (lock->ddl->kind == PB__DDL__KIND__ALTER_TABLE && !change_is_in(&change, base) &&
        change_keeps_statement(&change, base))
        group->run->ddl = message_copy(lock->ddl);
    for (size_t i = 0; i < group->n_members; i++) {
        if (member_waits_in(group->members[i], lock))
            release_after_run(group->run, i);
    }
}

/* A shard that does not fit waits for an ALTER, which alone can tell where its columns' values come from. */
static bool resolve_one(Pb__ShardGroup *group, const LockContext *context) {
    for (size_t i = 0; i < group->n_locks; i++) {
        const Pb__ShardLock *lock = group->locks[i];
        if ((lock->is_forced || lock->ddl->kind != PB__DDL__KIND__CREATE_TABLE) &&
            is_due(group, context, lock)) {
            resolve(group, context, lock);
            return true;
        }
    }
    return false;
}

/* The last shard that held the table back may have been dropped, or a source may have caught up. */
static bool narrow(Pb__ShardGroup *group, const LockContext *context) {
    if (!is_optimistic(context) || group->joint == 0)
        return false;
    g_autoptr(Pb__Definition) join = join_of_members(group, context, NULL);
    if (join == NULL || definition_equal(join, group_definition(group, group->joint)))
        return false;
    start_run(group, context, join);
    return true;
}

static bool is_needed(const Pb__ShardGroup *group, const LockContext *context, const Pb__ShardLock *lock) {
    bool has_arrived = false;
    bool has_awaited = !membership_is_complete(group, context);
    for (size_t i = 0; i < group->n_members; i++) {
        const Pb__ShardMember *member = group->members[i];
        if (member_waits_in(member, lock))
            return true;
        bool is_awaited = member_is_awaited(group, lock, member);
        has_awaited |= is_awaited;
        has_arrived |= member_is_counted(member) && !is_awaited;
    }
    return is_optimistic(context) && lock->ddl->kind == PB__DDL__KIND__ALTER_TABLE && has_arrived &&
           has_awaited;
}

static bool has_nothing_to_run(const Pb__ShardGroup *group) {
    return group->run->ddl == NULL && group->joint != 0 &&
           definition_equal(group_definition(group, group->run->next), group_definition(group, group->joint));
}

void locks_advance(Pb__ShardGroup *group, const LockContext *context) {
    while (group->run == NULL && group_owner(group) == NULL &&
           (release_one(group, context) || resolve_one(group, context) || narrow(group, context))) {
        if (has_nothing_to_run(group))
            locks_finish(group);
    }
    for (size_t i = group->n_locks; group->run == NULL && i > 0; i--) {
        if (!is_needed(group, context, group->locks[i - 1]))
            remove_lock(group, group->locks[i - 1]);
    }
}

/* A lone shard's own statement runs under that shard's clock, and so gives its values. */
const Pb__TablePart *locks_misfilled_column(const Pb__ShardGroup *group) {
    const Pb__ShardLock *lock = lock_find(group, group->run->lock);
    if (lock == NULL || (group_count_living(group) == 1 && group->run->ddl != NULL))
        return NULL;
    Change change = lock_change(group, lock);
    return change_varying_column(&change);
}

bool locks_spare_column(Pb__ShardGroup *group) {
    if (lock_find(group, group->run->lock)->lineage[0] != '\0')
        return false; /* Only the statement itself can move the other values. */
    g_clear_pointer(&group->run->ddl, message_free);
    return true;
}

static void skip(Pb__ShardGroup *group, const Pb__ShardLock *lock) {
    for (size_t i = 0; i < group->n_members; i++) {
        if (member_waits_in(group->members[i], lock))
            member_release(group, group->members[i], true);
    }
    remove_lock(group, lock);
}

/* The awaited shards count as having made the change, so they pass it if they ever come to it. */
static void force(Pb__ShardGroup *group, Pb__ShardLock *lock) {
    Change change = lock_change(group, lock);
    lock->is_forced = true;
    for (size_t i = 0; i < group->n_members; i++) {
        Pb__ShardMember *member = group->members[i];
        if (!member_is_awaited(group, lock, member))
            continue;
        g_autoptr(Pb__Definition) counted = change_apply(&change, member_counted(group, member));
        member->actual = group_keep(group, member_actual(group, member));
        member->counted = group_keep(group, counted);
    }
}

bool locks_unlock(Pb__ShardGroup *group, const Pb__ShardUnlock *order) {
    guint64 id = 0;
    const guint decimal = 10;
    g_ascii_string_to_unsigned(order->lock_id, decimal, 0, UINT64_MAX, &id, NULL);
    Pb__ShardLock *lock = lock_find(group, id);
    if (lock == NULL || group->run != NULL)
        return false;
    if (order->runs_statement)
        force(group, lock);
    else
        skip(group, lock);
    return true;
}

bool locks_are_open(const Pb__ShardGroup *group) {
    return group->n_locks > 0 || group->run != NULL || (group->is_merged && group_owner(group) != NULL);
}
