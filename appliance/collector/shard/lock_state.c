#include "appliance/collector/shard/lock_state.h"

#include "appliance/collector/shard/join.h"

Pb__ShardLock *lock_find(const Pb__ShardGroup *group, uint64_t id) {
    for (size_t i = 0; i < group->n_locks; i++) {
        if (group->locks[i]->id == id)
            return group->locks[i];
    }
    return NULL;
}

Change lock_change(const Pb__ShardGroup *group, const Pb__ShardLock *lock) {
    return (Change){group_definition(group, lock->before), group_definition(group, lock->after),
                    lock->lineage, lock->resets_values};
}

Change arrival_change(const Pb__ShardGroup *group, const Pb__ShardMember *member) {
    Change change = lock_change(group, lock_find(group, member->arrival->lock));
    change.before = member_actual(group, member);
    change.after = group_definition(group, member->arrival->after);
    return change;
}

bool member_waits_in(const Pb__ShardMember *member, const Pb__ShardLock *lock) {
    return member->arrival != NULL && member->arrival->lock == lock->id;
}

bool member_is_counted(const Pb__ShardMember *member) {
    return !member->is_gone && (member->arrival == NULL || !member->arrival->creates);
}

bool member_is_awaited(const Pb__ShardGroup *group, const Pb__ShardLock *lock,
                       const Pb__ShardMember *member) {
    Change change = lock_change(group, lock);
    return member_is_counted(member) && !member_waits_in(member, lock) &&
           !change_is_in(&change, member_counted(group, member)) &&
           !change_is_in(&change, member_actual(group, member));
}

const char *member_stale_addition(const Pb__ShardGroup *group, const Pb__ShardMember *member) {
    Change change = arrival_change(group, member);
    for (size_t i = 0; i < member->n_stale_columns; i++) {
        Pb__TablePart column = PB__TABLE_PART__INIT;
        column.name = member->stale_columns[i];
        if (definition_find(change.after, &column) != NULL)
            return column.name;
    }
    return NULL;
}

bool member_needs_all(const Pb__ShardGroup *group, const LockContext *context,
                      const Pb__ShardMember *member) {
    if (member->arrival == NULL || member->arrival->creates || member_stale_addition(group, member) != NULL)
        return false;
    Change change = arrival_change(group, member);
    bool is_there = change_is_in(&change, group_definition(group, group->joint));
    if (!is_optimistic(context) || !change_can_overlap(&change))
        return !is_there;
    g_autoptr(Pb__Definition) join = join_of_members(group, context, member);
    return join == NULL;
}

static void note_stale_columns(const Pb__ShardGroup *group, Pb__ShardMember *member, const Change *change) {
    for (size_t i = 0; i < change->before->n_parts; i++) {
        const Pb__TablePart *part = change->before->parts[i];
        if (part_is_column(part) && definition_find(change->after, part) == NULL &&
            definition_find(group_definition(group, group->joint), part) != NULL)
            field_append(member->stale_columns, member->n_stale_columns, g_strdup(part->name));
    }
}

void member_release(Pb__ShardGroup *group, Pb__ShardMember *member, bool is_skipped) {
    const Pb__ShardArrival *arrival = member->arrival;
    if (arrival->creates) {
        member->counted = is_skipped ? group->joint : arrival->after;
    } else if (is_skipped) {
        member->counted = group_keep(group, member_counted(group, member));
    } else {
        Change change = arrival_change(group, member);
        g_autoptr(Pb__Definition) counted = change_apply(&change, member_counted(group, member));
        member->counted = group_keep(group, counted);
        note_stale_columns(group, member, &change);
    }
    member->actual = arrival->after;
    member->is_gone = false;
    member->is_expected = false;
    member_pass(member, (ShardPlace){{arrival->ts, arrival->ordinal}, arrival->step});
    g_clear_pointer(&member->arrival, message_free);
}

/* A source that has a shard in the group tells of new ones in the order of its stream. */
bool source_is_awaited(const Pb__ShardGroup *group, const ShardSource *source) {
    if (!source->has_begun)
        return true;
    for (size_t i = 0; i < group->n_members; i++) {
        if (!group->members[i]->is_gone && g_str_equal(group->members[i]->source_id, source->id))
            return false;
    }
    return source->seen_us < group->changed_at_us;
}

bool membership_is_complete(const Pb__ShardGroup *group, const LockContext *context) {
    for (size_t i = 0; i < context->source_count; i++) {
        if (source_is_awaited(group, &context->sources[i]))
            return false;
    }
    return true;
}

static void add_once(GPtrArray *tables, const Pb__Definition *table) {
    if (!g_ptr_array_find(tables, table, NULL))
        g_ptr_array_add(tables, (void *)table);
}

static bool has_dropped_column(const Pb__ShardGroup *group, const Pb__TablePart *column) {
    for (size_t i = 0; i < group->n_members; i++) {
        const Pb__ShardMember *member = group->members[i];
        for (size_t n = 0; !member->is_gone && n < member->n_stale_columns; n++) {
            if (g_ascii_strcasecmp(member->stale_columns[n], column->name) == 0)
                return true;
        }
    }
    return false;
}

/* What the shards merely lack may be the user's own, or hold the values of shards that are gone. */
static void keep_undropped(const Pb__ShardGroup *group, const Change *change, Pb__Definition *join) {
    const Pb__Definition *base = group_definition(group, group->joint);
    for (size_t i = 0; i < base->n_parts; i++) {
        const Pb__TablePart *part = base->parts[i];
        bool is_dropped = (change->before != NULL && definition_find(change->before, part) != NULL &&
                           definition_find(change->after, part) == NULL) ||
                          (part_is_column(part) && has_dropped_column(group, part));
        if (!is_dropped && definition_find(join, part) == NULL)
            definition_put(join, part, base);
    }
}

Pb__Definition *join_of_members(const Pb__ShardGroup *group, const LockContext *context,
                                const Pb__ShardMember *member) {
    const Pb__Definition *base = group_definition(group, group->joint);
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_autoptr(Pb__Definition) changed = NULL;
    Change change = {0};
    if (member != NULL) {
        change = arrival_change(group, member);
        changed = change_apply(&change, member_counted(group, member));
        add_once(tables, changed);
    }
    for (size_t i = 0; i < group->n_members; i++) {
        if (group->members[i] != member && member_is_counted(group->members[i]))
            add_once(tables, member_counted(group, group->members[i]));
    }
    if (tables->len == 0 || !membership_is_complete(group, context))
        add_once(tables, base); /* So that nothing narrows. */
    Pb__Definition *join = join_definitions(base, (const Pb__Definition *const *)tables->pdata, tables->len);
    if (join != NULL)
        keep_undropped(group, &change, join);
    return join;
}

static bool has_other_column(const Pb__Definition *table, const Pb__Definition *other) {
    for (size_t i = 0; i < table->n_parts; i++) {
        if (part_is_column(table->parts[i]) && definition_find(other, table->parts[i]) == NULL)
            return true;
    }
    return false;
}

Pb__Definition *join_with_newcomer(const Pb__ShardGroup *group, const Pb__Definition *newcomer) {
    const Pb__Definition *base = group_definition(group, group->joint);
    if (has_other_column(base, newcomer) && has_other_column(newcomer, base))
        return NULL; /* They may be one column under two names. */
    g_autoptr(Pb__Definition) with_same_keys = message_copy(newcomer);
    for (size_t i = 0; i < base->n_parts; i++) {
        if (!part_is_column(base->parts[i]))
            definition_put(with_same_keys, base->parts[i], base);
    }
    const Pb__Definition *both[] = {base, with_same_keys};
    return join_definitions(base, both, G_N_ELEMENTS(both));
}
