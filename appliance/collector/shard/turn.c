#include "appliance/collector/shard/turn.h"

#include "appliance/collector/ddl.h"
#include "appliance/collector/ddl_job.h"
#include "appliance/collector/shard/statement.h"
#include "appliance/rules/ddl_text.h"
#include "proto/span.h"

void turn_clear(Turn *turn) {
    g_ptr_array_unref(turn->extract_columns);
    message_free(turn->group);
    g_clear_pointer(&turn->views, g_ptr_array_unref);
}

Position run_position(const Pb__ShardRun *run) {
    return (Position){run->ts, run->id};
}

/* Without a copy, only the target tells what the shards were like at the start. */
static bool learn_joint(const Turn *turn, void *session, Pb__ShardGroup *group, GError **error) {
    g_autoptr(Pb__Definition) present = NULL;
    if (!turn->registry->ops->describe(session, turn->target, &present, error))
        return false;
    if (present == NULL)
        return fail(
            error,
            "the target lacks %s\nhint: Create it there as the shards were at the start position, then "
            "start again.",
            turn->target);
    for (guint i = 0; i < turn->extract_columns->len; i++)
        definition_remove_column(present, turn->extract_columns->pdata[i]);
    group_set_joint(group, present);
    return true;
}

static Pb__Definition *try_on_shadow(const Turn *turn, void *session, const Pb__Definition *before,
                                     GError **error) {
    const Registry *registry = turn->registry;
    const Pb__Ddl *routed = turn->ddl->routed;
    g_autofree char *collation =
        before != NULL ? g_strdup("")
                       : registry->ops->prepare_database(session, routed->names[0]->database, error);
    g_autofree char *shadow = registry->ops->shadow_name(registry->whole);
    g_autoptr(Pb__Ddl) ddl =
        collation == NULL ? NULL : statement_for_shadow(routed, shadow, collation, error);
    if (ddl == NULL)
        return NULL;
    ShadowWork work = {before, ddl, turn->ddl->original->names[0]->table};
    Pb__Definition *after = registry->ops->try_on_shadow(session, registry->whole, &work, error);
    if (after == NULL)
        g_prefix_error(error, "on an empty table with the shard's definition: ");
    return after;
}

static const Pb__Definition *definition_of(const Turn *turn, const Pb__ShardGroup *group, const Span *span) {
    const Pb__ShardMember *member = group_find(group, turn->registry->source_id, span->table.span);
    return member != NULL ? member_actual(group, member) : group_definition(group, group->joint);
}

/* The shard's definition once it is past the DDL. */
static Pb__Definition *work_out_after(const Turn *turn, void *session, Pb__ShardGroup *group,
                                      GError **error) {
    const ShardDdl *ddl = turn->ddl;
    const Span *pattern = ddl->kind == SHARD_ALTER ? ddl->span : ddl->other;
    if (pattern != NULL && group->joint == 0 && !learn_joint(turn, session, group, error))
        return NULL;
    if (ddl->other != NULL)
        return message_copy(definition_of(turn, group, pattern));
    const Pb__Definition *before = pattern == NULL ? NULL : definition_of(turn, group, pattern);
    Pb__Definition *after = try_on_shadow(turn, session, before, error);
    if (after != NULL || !ddl->is_skipped || !error_is(*error, RF_ERROR_FATAL))
        return after;
    g_clear_error(error);
    if (group->joint == 0 && !learn_joint(turn, session, group, error))
        return NULL;
    return message_copy(definition_of(turn, group, ddl->span));
}

/* Such a source's other shards are not known either, and no lock would wait for them. */
static bool check_known(const Turn *turn, void *session, const Pb__ShardGroup *group, GError **error) {
    const Registry *registry = turn->registry;
    bool is_known = turn->ddl->kind != SHARD_ALTER || turn->ddl->is_skipped;
    for (size_t i = 0; i < group->n_members; i++)
        is_known |=
            !group->members[i]->is_gone && g_str_equal(group->members[i]->source_id, registry->source_id);
    if (is_known)
        return true;
    SavedSource unsurveyed = {.id = (char *)registry->source_id, .era = UINT64_MAX};
    return registry->ops->write_source(session, registry->whole, &unsurveyed, error) &&
           fail(error,
                "the source showed no shard of %s when the changefeed began, so it is not known which to "
                "wait for\n"
                "hint: Grant the source's account SELECT on all shards, then start again.",
                turn->target);
}

static bool submit_definition(const Turn *turn, void *session, Pb__ShardGroup *group,
                              const LockContext *context, ShardEvent event, GError **error) {
    const Pb__ShardMember *member = group_find_or_add(group, context->source_id, event.span);
    if (member->arrival != NULL || member_has_passed(member, event.place) || group->run != NULL ||
        group_owner(group) != NULL)
        return locks_submit(group, context, &event, error); /* It has no use for the definition. */
    g_autoptr(Pb__Definition) after =
        check_known(turn, session, group, error) ? work_out_after(turn, session, group, error) : NULL;
    if (after == NULL)
        return false;
    g_autofree char *lineage =
        event.kind == SHARD_ALTER
            ? statement_lineage(event.ddl, member_actual(group, member), after, &event.resets_values)
            : g_strdup("");
    event.after = after;
    event.lineage = lineage;
    return locks_submit(group, context, &event, error);
}

/* MySQL logs a CREATE TABLE IF NOT EXISTS that has done nothing, whatever columns it lists. */
static bool finds_table_there(const Turn *turn, const Pb__ShardGroup *group) {
    const ShardDdl *ddl = turn->ddl;
    const Pb__ShardMember *member = group_find(group, turn->registry->source_id, ddl->span->table.span);
    return ddl->kind == SHARD_CREATE && !ddl->is_planned && member != NULL && !member->is_gone &&
           member->arrival == NULL && group->joint != 0 && ddl_starts_with(ddl->original, "EXISTS");
}

static bool submit(const Turn *turn, void *session, Pb__ShardGroup *group, const LockContext *context,
                   GError **error) {
    const ShardDdl *ddl = turn->ddl;
    ShardEvent event = {.kind = finds_table_there(turn, group) ? SHARD_PASS : ddl->kind,
                        .span = ddl->span->table.span,
                        .place = ddl->place,
                        .new_span = ddl->other == NULL ? NULL : ddl->other->table.span,
                        .ddl = ddl->routed,
                        .is_skipped = ddl->is_skipped,
                        .is_planned = ddl->is_planned};
    if (event.kind == SHARD_CREATE || event.kind == SHARD_ALTER)
        return submit_definition(turn, session, group, context, event, error);
    return locks_submit(group, context, &event, error);
}

/* Leaves the run without a statement if the target is as it should be. A merged table that is there before
 * its first shard is the user's. */
static bool work_out_statement(const Turn *turn, void *session, Pb__ShardGroup *group, GError **error) {
    g_autoptr(Pb__Definition) present = NULL;
    if (!turn->registry->ops->describe(session, turn->target, &present, error))
        return false;
    Change change = {group_definition(group, group->joint), group_definition(group, group->run->next), "",
                     false};
    g_autofree char *text = NULL;
    if (present == NULL && turn->extract_columns->len > 0)
        return fail(
            error,
            "the target lacks %s\nhint: Create it there with the shards' columns and the route's extract "
            "columns, then start again.",
            turn->target);
    if (present == NULL)
        text = definition_create_text(change.after, turn->target);
    else if (change.before != NULL)
        text = change_alter_text(&change, present, turn->target);
    group->run->ddl = text == NULL ? NULL : statement_new(text, group->sql_mode);
    return true;
}

static bool has_own_run(const Turn *turn, const Pb__ShardGroup *group) {
    return group->run != NULL && g_str_equal(group->run->source_id, turn->registry->source_id);
}

/* Nothing tells whose a row of the merged table is, so no statement can give each shard's rows their own
 * value. */
static bool check_filling(const Turn *turn, void *session, Pb__ShardGroup *group, GError **error) {
    const Pb__TablePart *column = locks_misfilled_column(group);
    g_autoptr(Pb__Definition) present = NULL;
    if (column == NULL)
        return true;
    if (!turn->registry->ops->describe(session, turn->target, &present, error))
        return false;
    if (present == NULL || (definition_find(present, column) != NULL && locks_spare_column(group)))
        return true;
    return fail(error,
                "each shard has filled the new column %s by its own %s, and one ALTER of %s cannot give the "
                "rows those values\n"
                "hint: Add the column there by hand and fill it from the shards, then start again.",
                column->name, column->default_value, turn->target);
}

static bool advance(const Turn *turn, void *session, Pb__ShardGroup *group, const LockContext *context,
                    GError **error) {
    registry_advance(turn->registry, group, context);
    while (has_own_run(turn, group) && group->run->ts == 0) {
        if (!check_filling(turn, session, group, error) ||
            (group->run->ddl == NULL && !work_out_statement(turn, session, group, error)))
            return false;
        if (group->run->ddl == NULL)
            locks_finish(group);
        else
            group->run->ts = turn->ddl != NULL ? turn->ddl->place.position.ts : turn->checkpoint_ts + 1;
        registry_advance(turn->registry, group, context);
    }
    return true;
}

static void note_views(Turn *turn, const Pb__ShardGroup *group, const LockContext *context) {
    g_clear_pointer(&turn->views, g_ptr_array_unref);
    turn->views = registry_views(turn->registry, group, context);
}

static bool edit_group(void *data, void *session, Pb__ShardGroup *group, GError **error) {
    Turn *turn = data;
    g_auto(LockContext) context = {0};
    if (!registry_read_context(turn->registry, session, &context, error))
        return false;
    if (turn->group != NULL && group->run != NULL && group->run->id == turn->group->run->id)
        locks_finish(group);
    group_forget_gone(group, context.source_id, turn->checkpoint_ts);
    /* The orders come first, since one may end a conflict. */
    if (group->n_locks > 0) {
        registry_advance(turn->registry, group, &context);
        note_views(turn, group, &context); /* After a conflict, these are the locks to choose from. */
    }
    if ((turn->ddl != NULL && !submit(turn, session, group, &context, error)) ||
        !advance(turn, session, group, &context, error))
        return false;
    message_replace(&turn->group, group);
    note_views(turn, group, &context);
    return true;
}

static bool run_statement(const Turn *turn, void *session, DdlWork work, GError **error) {
    g_autoptr(GArray) no_moves = g_array_new(false, false, sizeof(ProgressMove));
    g_autoptr(GPtrArray) no_keys = g_ptr_array_new();
    work.moves = no_moves;
    work.reread_keys = no_keys;
    return turn->registry->sink->run_ddl(session, &work, error);
}

static bool run_replacements(const Turn *turn, void *session, const Pb__DdlOverride *override,
                             const Pb__Ddl *ddl, Position position, GError **error) {
    g_autoptr(DdlPlan) plan = g_new0(DdlPlan, 1);
    plan->routed = message_copy(ddl);
    plan->steps = g_ptr_array_new_with_free_func(message_free);
    ddl_plan_override(plan, override);
    if (plan->refusal != NULL) {
        g_propagate_error(error, g_steal_pointer(&plan->refusal));
        return false;
    }
    for (guint i = 0; i < plan->steps->len; i++) {
        DdlWork work = {
            .position = position, .step = ddl_step_id(plan->steps, i), .ddl = plan->steps->pdata[i]};
        if (!run_statement(turn, session, work, error))
            return false;
    }
    return true;
}

/* A run is no DDL of the source, so no checkpoint may take its record away. That goes when the next has run.
 */
static bool carry_out(Turn *turn, void *session, GError **error) {
    const Pb__ShardRun *run = turn->group->run;
    Position record = {RUN_TS_MIN + g_str_hash(turn->target), run->id};
    const Pb__DdlOverride *override = ddl_find_override(turn->registry->definition, run_position(run));
    turn->has_failed_in_run =
        override != NULL
            ? !run_replacements(turn, session, override, run->ddl, record, error)
            : !run_statement(turn, session, (DdlWork){.position = record, .step = 1, .ddl = run->ddl}, error);
    turn->statement_count += !turn->has_failed_in_run;
    return !turn->has_failed_in_run && turn->registry->ops->forget_ddl(session, record, error);
}

static bool run_own_replacements(const Turn *turn, void *session, GError **error) {
    const ShardDdl *ddl = turn->ddl;
    if (ddl == NULL || ddl->routed == NULL)
        return true;
    const Pb__DdlOverride *override = ddl_find_override(turn->registry->definition, ddl->place.position);
    return override == NULL ||
           run_replacements(turn, session, override, ddl->routed, ddl->place.position, error);
}

static bool note_planned_done(const Turn *turn, void *session, GError **error) {
    const ShardDdl *ddl = turn->ddl;
    if (ddl == NULL || !ddl->is_planned ||
        !member_has_passed(group_find(turn->group, turn->registry->source_id, ddl->span->table.span),
                           ddl->place))
        return true;
    return run_statement(turn, session, (DdlWork){.position = ddl->place.position}, error);
}

bool turn_take(Turn *turn, void *session, GError **error) {
    if (!run_own_replacements(turn, session, error))
        return false;
    while (registry_edit(turn->registry, session, turn->target, edit_group, turn, error)) {
        if (!has_own_run(turn, turn->group))
            return note_planned_done(turn, session, error);
        if (!carry_out(turn, session, error))
            return false;
    }
    return false;
}
