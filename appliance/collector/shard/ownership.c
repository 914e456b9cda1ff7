/* With several sources: which targets are one source's own, and how such a one becomes a merged table. The
 * other source writes nothing into it before its owner has handed it over. */
#include "appliance/collector/copy.h"
#include "appliance/collector/ddl.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/shard/state.h"
#include "proto/span.h"

static void own_table_free(void *data) {
    g_free(((OwnTable *)data)->span);
    g_free(((OwnTable *)data)->target);
    g_free(data);
}

GPtrArray *own_tables_new(void) {
    return g_ptr_array_new_with_free_func(own_table_free);
}

static void add_own(GPtrArray *tables, const Span *span, Position position) {
    if (span == NULL || span->table.is_shared)
        return;
    OwnTable table = {g_strdup(span->table.span), g_strdup(span->table.target), position};
    g_ptr_array_add(tables, g_memdup2(&table, sizeof table));
}

void own_tables_add_named(GPtrArray *tables, Feed *feed, const Barrier *barrier, size_t index) {
    const Pb__DdlName *name = barrier->plan->source->names[index];
    g_autofree char *span = span_name(name->database, name->table);
    add_own(tables, feed_span_at(feed, span, barrier->position), barrier->position);
}

void own_tables_add_emptied(GPtrArray *tables, const Feed *feed, const Barrier *barrier) {
    g_autoptr(GList) spans = barrier->plan->empties_database ? g_hash_table_get_values(feed->spans) : NULL;
    for (const GList *next = spans; next != NULL; next = next->next) {
        const Span *span = next->data;
        if (span_is_in(span->table.span, barrier->plan->source->names[0]->database) &&
            position_before(span->since, barrier->position))
            add_own(tables, span, barrier->position);
    }
}

typedef struct {
    const Registry *registry;
    const OwnTable *table;
} Request;

static bool is_taken_away(const Pb__Ddl *ddl, size_t index) {
    const Pb__DdlName *name = ddl->names[index];
    for (size_t i = index + 1; i < ddl->n_names; i++) {
        if (g_str_equal(ddl->names[i]->database, name->database) &&
            g_str_equal(ddl->names[i]->table, name->table))
            return false;
    }
    return ddl->kind == PB__DDL__KIND__DROP_TABLE ||
           (index + 1 < ddl->n_names && ddl->names[index + 1]->role == PB__DDL_NAME__ROLE__NEW);
}

/* A release may be lost. The owner then finds its table missing when it is asked for it. */
void shards_note_ddl(Feed *feed, const Barrier *barrier) {
    if (!feed_has_peers(feed))
        return;
    const Pb__Ddl *ddl = barrier->plan->source;
    for (size_t i = 0; i < ddl->n_names; i++) {
        if (is_taken_away(ddl, i))
            own_tables_add_named(feed->shards->releases, feed, barrier, i);
    }
    own_tables_add_emptied(feed->shards->releases, feed, barrier);
}

static bool release(void *data, void *session, Pb__ShardGroup *group, GError **error) {
    (void)session, (void)error;
    const Request *request = data;
    Pb__ShardMember *member = group_find(group, request->registry->source_id, request->table->span);
    if (member == NULL || !member->is_owner || member->is_expected ||
        member_has_passed(member, (ShardPlace){request->table->position, 0}))
        return true;
    member_remove(member);
    group_forget_gone(group, request->registry->source_id, group->is_merged ? 0 : UINT64_MAX);
    return true;
}

bool ownership_release(const Registry *registry, void *session, const GPtrArray *releases, GError **error) {
    for (guint i = 0; i < releases->len; i++) {
        Request request = {registry, releases->pdata[i]};
        if (!registry_edit(registry, session, request.table->target, release, &request, error))
            return false;
    }
    return true;
}

bool ownership_give_up(const Registry *registry, void *session, Pb__ShardGroup *group, GError **error) {
    Pb__ShardMember *owner = group_owner(group);
    bool is_unsettled = false;
    if (owner == NULL || !group->is_merged || !g_str_equal(owner->source_id, registry->source_id))
        return true;
    g_autoptr(Pb__Definition) present = NULL;
    if (!registry->ops->has_unsettled_ddl(session, RUN_TS_MIN, &is_unsettled, error) ||
        !(is_unsettled || owner->is_expected ||
          registry->ops->describe(session, group->target, &present, error)))
        return false;
    if (is_unsettled)
        return true;
    owner->is_owner = false;
    if (present != NULL && owner->ts != 0) /* Else it has run no DDL, and the table may be the user's. */
        group_set_joint(group, present);
    else if (present == NULL && !owner->is_expected && owner->ts != 0)
        member_remove(owner);
    return true;
}

typedef struct {
    Job job;
    Span *span;
    bool is_handed_over;
} HandoverJob;

static bool hand_over(void *data, void *session, Pb__ShardGroup *group, GError **error) {
    HandoverJob *job = data;
    if (!ownership_give_up(&((Feed *)job->job.owner)->shards->registry, session, group, error))
        return false;
    job->is_handed_over = group->is_merged && group_owner(group) == NULL;
    return true;
}

static bool handover_run(Job *base, const SinkOps *sink, void *session, GError **error) {
    (void)sink;
    const char *target = ((HandoverJob *)base)->span->table.target;
    return registry_edit(&((Feed *)base->owner)->shards->registry, session, target, hand_over, base, error);
}

static void handover_finish(Job *base) {
    HandoverJob *job = (HandoverJob *)base;
    job->span->dispatcher->is_writing = false;
    dispatcher_touch(job->span->dispatcher);
    if (shard_job_settle(base) && job->is_handed_over)
        span_become_shard(base->owner, job->span);
}

static bool meets_running_ddl(const Feed *feed, const Span *span) {
    const Barrier *first = barriers_first(feed->barriers);
    for (const GList *next = first == NULL ? NULL : &first->link; next != NULL; next = next->next) {
        const Barrier *barrier = next->data;
        if (barrier->is_running &&
            (barrier->scope != SCOPE_TABLES || span->table.in_order ||
             g_ptr_array_find_with_equal_func(barrier->tables, span->folded, g_str_equal, NULL)))
            return true;
    }
    return false;
}

/* A copy that has begun takes the whole target for its own. */
static bool is_at_rest(const Feed *feed, const Span *span) {
    const Dispatcher *dispatcher = span->dispatcher;
    bool is_mid_copy =
        span->progress.copy != COPY_DONE && (span->progress.version > 1 || dispatcher->copy != NULL);
    return !dispatcher->is_writing && dispatcher->open_worker == NULL && !meets_running_ddl(feed, span) &&
           (span->table.is_shared || !is_mid_copy);
}

/* The table counts as being written meanwhile, which holds off its rows and its DDL. */
void ownership_on_turn(Feed *feed) {
    GPtrArray *handovers = feed->shards->handovers;
    for (guint i = handovers->len; i > 0 && pool_idle_count(feed->ddl_pool) > 0; i--) {
        Span *span = feed_span(feed, handovers->pdata[i - 1]);
        span_attach(feed, span, position_end_of(feed->resolved_ts));
        if (!is_at_rest(feed, span))
            continue;
        g_ptr_array_remove_index(handovers, i - 1);
        span->dispatcher->is_writing = true;
        HandoverJob job = {.job = {.run = handover_run, .finish = handover_finish}, .span = span};
        feed_start_job(feed, pool_take(feed->ddl_pool), g_memdup2(&job, sizeof job));
    }
}
