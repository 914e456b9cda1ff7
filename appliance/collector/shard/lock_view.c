/* What an operator sees of a group's locks. */
#include "appliance/collector/shard/lock_state.h"
#include "appliance/rules/ddl_text.h"

#include <inttypes.h>

static Pb__ShardName *name_new(const char *source_id, const char *span) {
    Pb__ShardName name = PB__SHARD_NAME__INIT;
    name.source_id = (char *)source_id;
    name.span = (char *)span;
    return message_copy(&name);
}

static Pb__ShardLockView *view_new(const Pb__ShardGroup *group, const Pb__ShardLock *lock) {
    g_autofree char *id = g_strdup_printf("%" PRIu64, lock->id);
    g_autofree char *statement = ddl_text_in_utf8(lock->ddl);
    Pb__ShardLockView view = PB__SHARD_LOCK_VIEW__INIT;
    view.id = id;
    view.target = group->target;
    view.statement = field_of_slice(slice_of_text(statement));
    view.opened_at_us = lock->opened_at_us;
    return message_copy(&view);
}

static Pb__ShardLockView *describe(const Pb__ShardGroup *group, const LockContext *context,
                                   const Pb__ShardLock *lock) {
    Pb__ShardLockView *view = view_new(group, lock);
    for (size_t i = 0; i < group->n_members; i++) {
        const Pb__ShardMember *member = group->members[i];
        bool waits = member_waits_in(member, lock);
        view->holds_rows |= waits;
        if (member_is_awaited(group, lock, member))
            field_append(view->awaited, view->n_awaited, name_new(member->source_id, member->span));
        else if (waits || member_is_counted(member))
            field_append(view->arrived, view->n_arrived, name_new(member->source_id, member->span));
    }
    for (size_t i = 0; i < context->source_count; i++) {
        if (source_is_awaited(group, &context->sources[i]))
            field_append(view->awaited, view->n_awaited, name_new(context->sources[i].id, ""));
    }
    return view;
}

void locks_describe(const Pb__ShardGroup *group, const LockContext *context, GPtrArray *views) {
    for (size_t i = 0; i < group->n_locks; i++)
        g_ptr_array_add(views, describe(group, context, group->locks[i]));
}
