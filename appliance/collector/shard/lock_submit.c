/* Takes a shard's DDL into the record, unless it conflicts with what the other shards have done. */
#include "appliance/collector/shard/join.h"
#include "appliance/collector/shard/lock_state.h"

#define MEND_BY_HAND "Give the merged table by hand what this shard's rows need, and skip the statement."

static bool fail_conflict(const Pb__ShardGroup *group, const Pb__ShardMember *member, const char *cause,
                          const char *other_label, const Pb__Definition *other, const char *hint,
                          GError **error) {
    g_autofree char *label = member_label(member);
    g_autofree char *ours =
        definition_create_text(group_definition(group, member->arrival->after), group->target);
    g_autofree char *theirs = definition_create_text(other, group->target);
    return fail(error, "the shards of %s conflict: %s\n%s would have\n%s\n%s\n%s\nhint: %s", group->target,
                cause, label, ours, other_label, theirs, hint);
}

static bool fail_against_joint(const Pb__ShardGroup *group, const Pb__ShardMember *member, const char *cause,
                               const char *hint, GError **error) {
    return fail_conflict(group, member, cause, "and the merged table has",
                         group_definition(group, group->joint), hint, error);
}

static bool check_added_columns(const Pb__ShardGroup *group, const Pb__ShardMember *member, GError **error) {
    Change change = arrival_change(group, member);
    for (size_t i = 0; change.lineage[0] == '\0' && i < change.after->n_parts; i++) {
        const Pb__TablePart *column = change_added_column(&change, i);
        if (column == NULL)
            continue;
        const Pb__TablePart *present = definition_find(group_definition(group, group->joint), column);
        bool is_numbered = column_is_auto_increment(column) && group_count_living(group) > 1;
        if (!is_numbered && (present == NULL || columns_fill_alike(present, column)))
            continue;
        g_autofree char *cause =
            g_strdup_printf(is_numbered ? "each numbers its own rows in the new column %s"
                                        : "the column %s is added with another type or default than it has",
                            column->name);
        return fail_against_joint(group, member, cause, MEND_BY_HAND, error);
    }
    return true;
}

static bool check_rivals(const Pb__ShardGroup *group, const LockContext *context,
                         const Pb__ShardMember *member, GError **error) {
    for (size_t i = 0; i < group->n_members; i++) {
        const Pb__ShardMember *rival = group->members[i];
        if (rival->arrival == NULL || rival->arrival->lock == member->arrival->lock ||
            !member_needs_all(group, context, rival))
            continue;
        g_autofree char *label = member_label(rival);
        g_autofree char *other_label = g_strdup_printf("and %s waits to have", label);
        g_autofree char *hint = g_strdup_printf(
            "Run the same DDL in the same order on all shards. To go on now, end the other's wait with "
            "`ringfeed shard-lock unlock --lock-id %" G_GUINT64_FORMAT
            " --action exec` and resume, or skip this statement. "
            "Either takes `ringfeed serve`, where a changefeed of the same id goes on from here.",
            rival->arrival->lock);
        return fail_conflict(group, member, "they have come to different DDL", other_label,
                             group_definition(group, rival->arrival->after), hint, error);
    }
    return true;
}

/* A shard that adds a column again waits for those that still have the old one. If they wait for it in turn,
 * nobody will move. */
static bool check_stale_wait(const Pb__ShardGroup *group, const LockContext *context,
                             const Pb__ShardMember *member, const char *name, GError **error) {
    Pb__TablePart column = PB__TABLE_PART__INIT;
    column.name = (char *)name;
    bool is_stuck = context->mode == SHARD_MODE_STRICT;
    for (size_t i = 0; i < group->n_members; i++) {
        const Pb__ShardMember *other = group->members[i];
        is_stuck |= member_needs_all(group, context, other) &&
                    definition_find(member_counted(group, other), &column) != NULL &&
                    member_is_awaited(group, lock_find(group, other->arrival->lock), member);
    }
    g_autofree char *cause = g_strdup_printf("the column %s is added again before all have dropped it", name);
    return !is_stuck || fail_against_joint(group, member, cause, MEND_BY_HAND, error);
}

static bool check_alter(const Pb__ShardGroup *group, const LockContext *context,
                        const Pb__ShardMember *member, GError **error) {
    const char *stale = member_stale_addition(group, member);
    if (stale != NULL)
        return check_stale_wait(group, context, member, stale, error);
    if (!check_added_columns(group, member, error))
        return false;
    if (group_count_living(group) == 1 || !member_needs_all(group, context, member))
        return true;
    if (context->mode == SHARD_MODE_NONE)
        return fail(error,
                    "other tables go to %s too, and no shard-mode says how their DDL is to be merged\n"
                    "hint: Set shard-mode to \"pessimistic\" or \"optimistic\".",
                    group->target);
    if (context->mode == SHARD_MODE_STRICT)
        return fail_against_joint(
            group, member, "no table takes their rows from both before and after it",
            "Turn strict-optimistic-shard-mode off, so that it waits for the other shards.", error);
    return check_rivals(group, context, member, error);
}

static bool check_create(const Pb__ShardGroup *group, const LockContext *context,
                         const Pb__ShardMember *member, bool is_planned, GError **error) {
    bool may_wait = !is_planned && context->mode != SHARD_MODE_NONE && context->mode != SHARD_MODE_STRICT;
    if (group->joint == 0 || may_wait ||
        lock_find(group, member->arrival->lock)->ddl->kind != PB__DDL__KIND__CREATE_TABLE)
        return true;
    g_autoptr(Pb__Definition) join =
        join_with_newcomer(group, group_definition(group, member->arrival->after));
    return join != NULL ||
           fail_against_joint(
               group, member, "no table takes the rows of this one and of the others",
               "Merge only tables with the same columns, and begin when no DDL has reached only "
               "some of them. Or route this one elsewhere.",
               error);
}

static bool holds_altered_shard(const Pb__ShardGroup *group, const Pb__ShardLock *lock) {
    for (size_t i = 0; i < group->n_members; i++) {
        if (member_waits_in(group->members[i], lock) && !group->members[i]->arrival->creates)
            return true;
    }
    return false;
}

/* A shard that is created with a change that others wait at, waits with them. */
static const Pb__ShardLock *find_lock_for(const Pb__ShardGroup *group, const Change *change, bool creates) {
    for (size_t i = 0; i < group->n_locks; i++) {
        Change locked = lock_change(group, group->locks[i]);
        bool is_for_creation = group->locks[i]->ddl->kind == PB__DDL__KIND__CREATE_TABLE;
        if (creates && change_is_in(&locked, change->after) && holds_altered_shard(group, group->locks[i]))
            return group->locks[i];
        if (creates == is_for_creation && change_equal(&locked, change))
            return group->locks[i];
    }
    return NULL;
}

static uint64_t open_lock(Pb__ShardGroup *group, const LockContext *context, const Change *change,
                          const Pb__Ddl *ddl) {
    Pb__ShardLock lock = PB__SHARD_LOCK__INIT;
    lock.id = group_new_id(group, context->now_us);
    lock.before = group_keep(group, change->before);
    lock.after = group_keep(group, change->after);
    lock.lineage = (char *)change->lineage;
    lock.resets_values = change->resets_values;
    lock.ddl = (Pb__Ddl *)ddl;
    lock.opened_at_us = context->now_us;
    field_append(group->locks, group->n_locks, message_copy(&lock));
    return lock.id;
}

static void arrive(Pb__ShardGroup *group, const LockContext *context, Pb__ShardMember *member,
                   const ShardEvent *event) {
    bool creates = event->kind == SHARD_CREATE;
    const Pb__Definition *before =
        creates ? group_definition(group, group->joint) : member_actual(group, member);
    Change change = {before != NULL ? before : event->after, event->after, event->lineage,
                     event->resets_values};
    const Pb__ShardLock *lock = find_lock_for(group, &change, creates);
    Pb__ShardArrival arrival = PB__SHARD_ARRIVAL__INIT;
    arrival.ts = event->place.position.ts;
    arrival.ordinal = event->place.position.ordinal;
    arrival.step = event->place.step;
    arrival.after = group_keep(group, event->after);
    arrival.lock = lock != NULL ? lock->id : open_lock(group, context, &change, event->ddl);
    arrival.creates = creates;
    member->arrival = message_copy(&arrival);
    if (creates)
        return;
    member->is_gone = false;
    int64_t latest_us = event->ddl->time_us + G_USEC_PER_SEC; /* The binlog may tell only whole seconds. */
    group->changed_at_us = MAX(group->changed_at_us, MIN(latest_us, context->now_us));
    group->sql_mode = event->ddl->sql_mode;
}

static bool changes_nothing(const Pb__ShardGroup *group, const Pb__ShardMember *member) {
    Change change = arrival_change(group, member);
    return change_is_in(&change, member_counted(group, member));
}

static bool submit_definition(Pb__ShardGroup *group, const LockContext *context, Pb__ShardMember *member,
                              const ShardEvent *event, GError **error) {
    if (group->run != NULL)
        return true; /* It is judged against the table that the run leaves. */
    if (member->arrival == NULL)
        arrive(group, context, member, event);
    if (event->is_skipped || (event->kind == SHARD_ALTER && changes_nothing(group, member))) {
        member_release(group, member, event->is_skipped);
        return true;
    }
    return event->kind == SHARD_CREATE ? check_create(group, context, member, event->is_planned, error)
                                       : check_alter(group, context, member, error);
}

static void pass_on(Pb__ShardGroup *group, Pb__ShardMember *member, const ShardEvent *event) {
    Pb__ShardMember *heir = group_find_or_add(group, member->source_id, event->new_span);
    heir->is_gone = false;
    heir->is_expected = false;
    heir->actual = member->actual;
    heir->counted = member->counted;
    for (size_t i = 0; i < member->n_stale_columns; i++)
        field_append(heir->stale_columns, heir->n_stale_columns, g_strdup(member->stale_columns[i]));
    member_pass(heir, event->place);
}

bool locks_submit(Pb__ShardGroup *group, const LockContext *context, const ShardEvent *event,
                  GError **error) {
    Pb__ShardMember *member = group_find_or_add(group, context->source_id, event->span);
    if (event->kind == SHARD_DROP && member->is_gone && !group->is_merged) {
        member_pass(member, event->place); /* A DROP TABLE IF EXISTS of what only another source has. */
        return true;
    }
    group->is_merged = true;
    if (member_has_passed(member, event->place) || group_owner(group) != NULL)
        return true;
    if (event->kind == SHARD_CREATE || event->kind == SHARD_ALTER)
        return submit_definition(group, context, member, event, error);
    if (event->kind == SHARD_RENAME)
        pass_on(group, member, event);
    if (event->kind != SHARD_PASS)
        member_remove(member);
    member_pass(member, event->place);
    return true;
}
