#include "appliance/collector/shard/group.h"

Pb__ShardGroup *group_new(const char *target) {
    Pb__ShardGroup group = PB__SHARD_GROUP__INIT;
    group.format = SHARD_GROUP_FORMAT;
    group.target = (char *)target;
    return message_copy(&group);
}

void group_reset(Pb__ShardGroup *group) {
    while (group->n_members > 0)
        message_free(group->members[--group->n_members]);
    while (group->n_locks > 0)
        message_free(group->locks[--group->n_locks]);
    g_clear_pointer(&group->run, message_free);
    group->joint = 0;
    group->is_merged = false;
}

uint64_t group_new_id(Pb__ShardGroup *group, int64_t now_us) {
    group->last_id = MAX(group->last_id + 1, (uint64_t)now_us);
    return group->last_id;
}

const Pb__Definition *group_definition(const Pb__ShardGroup *group, uint32_t number) {
    return number == 0 || number > group->n_definitions ? NULL : group->definitions[number - 1];
}

static bool is_identical(const Pb__Definition *left, const Pb__Definition *right) {
    for (size_t i = 0; left->n_parts == right->n_parts && i < left->n_parts; i++) {
        if (!part_equal(left->parts[i], right->parts[i]) ||
            !g_str_equal(left->parts[i]->name, right->parts[i]->name))
            return false;
    }
    return left->n_parts == right->n_parts;
}

uint32_t group_keep(Pb__ShardGroup *group, const Pb__Definition *definition) {
    for (size_t i = 0; i < group->n_definitions; i++) {
        if (is_identical(group->definitions[i], definition))
            return (uint32_t)i + 1;
    }
    field_append(group->definitions, group->n_definitions, message_copy(definition));
    return (uint32_t)group->n_definitions;
}

static GPtrArray *uses_of_definitions(Pb__ShardGroup *group) {
    GPtrArray *uses = g_ptr_array_new();
    g_ptr_array_add(uses, &group->joint);
    if (group->run != NULL)
        g_ptr_array_add(uses, &group->run->next);
    for (size_t i = 0; i < group->n_locks; i++) {
        g_ptr_array_add(uses, &group->locks[i]->before);
        g_ptr_array_add(uses, &group->locks[i]->after);
    }
    for (size_t i = 0; i < group->n_members; i++) {
        Pb__ShardMember *member = group->members[i];
        g_ptr_array_add(uses, &member->actual);
        g_ptr_array_add(uses, &member->counted);
        if (member->arrival != NULL)
            g_ptr_array_add(uses, &member->arrival->after);
    }
    return uses;
}

void group_compact(Pb__ShardGroup *group) {
    size_t old_count = group->n_definitions;
    g_autofree Pb__Definition **old = g_steal_pointer(&group->definitions);
    g_autofree uint32_t *new_numbers = g_new0(uint32_t, old_count + 1);
    g_autoptr(GPtrArray) uses = uses_of_definitions(group);
    group->n_definitions = 0;
    for (guint i = 0; i < uses->len; i++) {
        uint32_t *use = uses->pdata[i];
        uint32_t number = *use <= old_count ? *use : 0;
        if (number != 0 && new_numbers[number] == 0) {
            field_append(group->definitions, group->n_definitions, g_steal_pointer(&old[number - 1]));
            new_numbers[number] = (uint32_t)group->n_definitions;
        }
        *use = new_numbers[number];
    }
    for (size_t i = 0; i < old_count; i++)
        message_free(old[i]);
}

static void forget_dropped_columns(Pb__ShardMember *member, const Pb__Definition *base) {
    for (size_t i = member->n_stale_columns; i > 0; i--) {
        Pb__TablePart column = PB__TABLE_PART__INIT;
        column.name = member->stale_columns[i - 1];
        if (definition_find(base, &column) == NULL) {
            g_free(column.name);
            field_remove(member->stale_columns, member->n_stale_columns, i - 1);
        }
    }
}

void group_set_joint(Pb__ShardGroup *group, const Pb__Definition *base) {
    for (size_t i = 0; i < group->n_members; i++) {
        Pb__ShardMember *member = group->members[i];
        if (member->actual == 0 && !member->is_gone)
            member->actual = member->counted = group->joint;
        forget_dropped_columns(member, base);
    }
    group->joint = group_keep(group, base);
}

Pb__ShardMember *group_find(const Pb__ShardGroup *group, const char *source_id, const char *span) {
    for (size_t i = 0; i < group->n_members; i++) {
        if (g_str_equal(group->members[i]->span, span) &&
            g_str_equal(group->members[i]->source_id, source_id))
            return group->members[i];
    }
    return NULL;
}

Pb__ShardMember *group_find_or_add(Pb__ShardGroup *group, const char *source_id, const char *span) {
    Pb__ShardMember *member = group_find(group, source_id, span);
    if (member != NULL)
        return member;
    Pb__ShardMember new = PB__SHARD_MEMBER__INIT;
    new.source_id = (char *)source_id;
    new.span = (char *)span;
    new.is_gone = true;
    member = message_copy(&new);
    field_append(group->members, group->n_members, member);
    return member;
}

/* A run names members by their indexes. */
void group_forget_gone(Pb__ShardGroup *group, const char *source_id, uint64_t checkpoint_ts) {
    for (size_t i = group->n_members; group->run == NULL && i > 0; i--) {
        Pb__ShardMember *member = group->members[i - 1];
        if (member->is_gone && member->arrival == NULL && member->ts <= checkpoint_ts &&
            g_str_equal(member->source_id, source_id)) {
            message_free(member);
            field_remove(group->members, group->n_members, i - 1);
        }
    }
}

size_t group_count_living(const Pb__ShardGroup *group) {
    size_t count = 0;
    for (size_t i = 0; i < group->n_members; i++)
        count += !group->members[i]->is_gone;
    return count;
}

Pb__ShardMember *group_owner(const Pb__ShardGroup *group) {
    for (size_t i = 0; i < group->n_members; i++) {
        if (group->members[i]->is_owner)
            return group->members[i];
    }
    return NULL;
}

void group_enrol(Pb__ShardGroup *group, const char *source_id, const char *span, bool must_share,
                 bool is_expected) {
    Pb__ShardMember *member = group_find_or_add(group, source_id, span);
    bool is_new = member->is_gone;
    member->is_gone = false;
    group->is_merged |= must_share || group_count_living(group) > 1;
    if (is_new) {
        member->is_expected = is_expected;
        member->is_owner = !group->is_merged;
    }
}

void group_enrol_unaware(Pb__ShardGroup *group, const char *source_id, const char *span) {
    Pb__ShardMember *member = group_find_or_add(group, source_id, span);
    group->is_merged = true;
    member->is_owner |= member->is_gone;
    member->is_gone = false;
}

bool group_claim(Pb__ShardGroup *group, const char *source_id, const char *span, ShardPlace place) {
    if (!group->is_merged && group_count_living(group) == 0)
        group_enrol(group, source_id, span, false, false);
    Pb__ShardMember *member = group_find(group, source_id, span);
    if (member == NULL || !member->is_owner)
        return false;
    member->is_expected = false;
    /* Just before it, in case the table is a shard by the time that the DDL runs. */
    member_pass(member, (ShardPlace){position_previous(place.position), 0});
    return true;
}

const Pb__Definition *member_actual(const Pb__ShardGroup *group, const Pb__ShardMember *member) {
    return group_definition(group, member->actual != 0 ? member->actual : group->joint);
}

const Pb__Definition *member_counted(const Pb__ShardGroup *group, const Pb__ShardMember *member) {
    return group_definition(group, member->counted != 0 ? member->counted : group->joint);
}

bool member_has_passed(const Pb__ShardMember *member, ShardPlace place) {
    Position passed = {member->ts, member->ordinal};
    return position_before(place.position, passed) ||
           (position_equal(place.position, passed) && place.step <= member->step);
}

void member_pass(Pb__ShardMember *member, ShardPlace place) {
    if (member_has_passed(member, place))
        return;
    member->ts = place.position.ts;
    member->ordinal = place.position.ordinal;
    member->step = place.step;
}

void member_remove(Pb__ShardMember *member) {
    member->is_gone = true;
    member->is_owner = false;
    member->is_expected = false;
    member->actual = 0;
    member->counted = 0;
    g_clear_pointer(&member->arrival, message_free);
}

char *member_label(const Pb__ShardMember *member) {
    if (member->source_id[0] == '\0')
        return g_strdup(member->span);
    return g_strdup_printf("%s on source %s", member->span, member->source_id);
}
