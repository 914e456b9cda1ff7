/* With several sources: before a DDL runs on an ordinary table, makes sure that no other source's rows are in
 * it. If some may be, the table becomes a shard, and the DDL is a shard's. */
#include "appliance/collector/ddl.h"
#include "appliance/collector/ddl_job.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/rivals.h"
#include "appliance/collector/shard/state.h"

enum {
    RETRY_MS = 1000
};

typedef struct {
    Job job;
    const Registry *registry;
    Barrier *barrier;
    GPtrArray *tables;  /* Those that are granted are taken out. */
    bool is_overridden; /* The operator has said what is to run. */
    bool awaits_source; /* The error is that another source could not be reached. */
} ClaimJob;

typedef struct {
    const Registry *registry;
    const OwnTable *table;
    bool is_inherited;
    GPtrArray *namesakes; /* ShardName */
    bool is_granted;
} Claim;

/* Whether the target has a table that this source would get, and has neither created nor claimed before.
 * Other sources' rows may be in it from before the start. */
static bool find_inherited(Claim *claim, void *session, bool *is_merged, GError **error) {
    const Registry *registry = claim->registry;
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(message_free);
    if (!registry->ops->read_groups(session, registry->whole, claim->table->target, false, found, error))
        return false;
    const Pb__ShardGroup *group = found->len == 0 ? NULL : found->pdata[0];
    const Pb__ShardMember *member =
        group == NULL ? NULL : group_find(group, registry->source_id, claim->table->span);
    *is_merged = group != NULL && group->is_merged;
    bool is_free = group == NULL || (!group->is_merged && group_count_living(group) == 0);
    if (!is_free && !(member != NULL && member->is_owner && member->ts == 0))
        return true;
    g_autoptr(Pb__Definition) present = NULL;
    bool is_described = registry->ops->describe(session, claim->table->target, &present, NULL);
    claim->is_inherited = present != NULL || !is_described;
    return true;
}

static bool edit_group(void *data, void *session, Pb__ShardGroup *group, GError **error) {
    (void)session, (void)error;
    Claim *claim = data;
    const char *source_id = claim->registry->source_id;
    for (guint i = 0; i < claim->namesakes->len; i++) {
        const Pb__ShardName *name = claim->namesakes->pdata[i];
        group_enrol_unaware(group, name->source_id, name->span);
    }
    Pb__ShardMember *member = group_find(group, source_id, claim->table->span);
    if (claim->is_inherited && group->is_merged && member != NULL)
        member->is_owner = false;
    claim->is_granted =
        group_claim(group, source_id, claim->table->span, (ShardPlace){claim->table->position, 0});
    return true;
}

static bool make_claim(ClaimJob *job, void *session, Claim *claim, GError **error) {
    const char *target = claim->table->target;
    bool is_merged = false;
    if (!job->is_overridden && !find_inherited(claim, session, &is_merged, error))
        return false;
    if (claim->is_inherited && !is_merged &&
        !rivals_find_namesakes(job->registry->definition, target, claim->namesakes, error)) {
        job->awaits_source = !error_is(*error, RF_ERROR_FATAL);
        g_prefix_error(error, "it is not known whether %s holds other sources' rows too: ", target);
        return false;
    }
    return registry_edit(job->registry, session, target, edit_group, claim, error);
}

static bool job_run(Job *base, const SinkOps *sink, void *session, GError **error) {
    (void)sink;
    ClaimJob *job = (ClaimJob *)base;
    for (guint i = job->tables->len; i > 0; i--) {
        g_autoptr(GPtrArray) namesakes = g_ptr_array_new_with_free_func(message_free);
        Claim claim = {.registry = job->registry, .table = job->tables->pdata[i - 1], .namesakes = namesakes};
        if (!make_claim(job, session, &claim, error))
            return false;
        if (claim.is_granted)
            g_ptr_array_remove_index(job->tables, i - 1);
    }
    return true;
}

/* The source's other tables flow meanwhile. */
static void rest(Feed *feed, const ClaimJob *job) {
    if (job->awaits_source && job->barrier->not_before_ms == 0)
        g_warning("changefeed %s: a DDL waits, since %s", feed->definition->id, job->job.error->message);
    job->barrier->not_before_ms = feed_now_ms(feed) + RETRY_MS;
    barrier_sleep(job->barrier, &feed->resting_barriers);
}

static void job_finish(Job *base) {
    ClaimJob *job = (ClaimJob *)base;
    Feed *feed = base->owner;
    Barrier *barrier = job->barrier;
    pool_give_back(base->worker);
    feed->barriers_changed = true;
    barrier->is_running = false;
    if (job->awaits_source || error_is(base->error, RF_ERROR_LOCKED)) {
        rest(feed, job);
        return;
    }
    if (base->error != NULL) {
        ddl_give_up(feed, barrier->position, barrier->plan->original, "", g_steal_pointer(&base->error));
        return;
    }
    barrier->is_claimed = true;
    for (guint i = 0; i < job->tables->len; i++)
        span_become_shard(feed, feed_span(feed, ((const OwnTable *)job->tables->pdata[i])->span));
    barrier_sleep(barrier, &feed->shards->sleeping_barriers);
    ddl_wake(feed, &feed->shards->sleeping_barriers);
}

static void job_clear(Job *base) {
    g_ptr_array_unref(((ClaimJob *)base)->tables);
}

static bool has_come_up(const GPtrArray *tables, Feed *feed, Barrier *barrier) {
    for (guint i = 0; i < tables->len; i++) {
        Dispatcher *dispatcher = feed_span(feed, ((const OwnTable *)tables->pdata[i])->span)->dispatcher;
        if (dispatcher != NULL && !dispatcher_has_come_up(dispatcher, barrier->position)) {
            barrier_sleep(barrier, &dispatcher->sleeping_barriers);
            return false;
        }
    }
    return true;
}

static bool is_overridden(const Feed *feed, const Barrier *barrier) {
    return ddl_find_override(feed->definition, barrier->position) != NULL;
}

/* Those that it brings in, and those that it changes on the target. */
static GPtrArray *tables_to_claim(Feed *feed, const Barrier *barrier) {
    const DdlPlan *plan = barrier->plan;
    const Pb__Ddl *ddl = plan->source;
    bool is_for_tables = ddl->kind >= PB__DDL__KIND__CREATE_TABLE && ddl->kind <= PB__DDL__KIND__RENAME_TABLE;
    bool changes_tables =
        is_for_tables && (plan->runs_routed || plan->steps->len > 0) && !is_overridden(feed, barrier);
    GPtrArray *tables = own_tables_new();
    for (size_t i = 0; i < ddl->n_names; i++) {
        bool is_new = ddl->names[i]->role == PB__DDL_NAME__ROLE__NEW ||
                      (ddl->kind == PB__DDL__KIND__CREATE_TABLE && i == 0);
        if (is_new || (changes_tables && ddl->names[i]->role != PB__DDL_NAME__ROLE__MENTIONED))
            own_tables_add_named(tables, feed, barrier, i);
    }
    own_tables_add_emptied(tables, feed, barrier);
    return tables;
}

bool claim_tables(Feed *feed, Barrier *barrier) {
    if (!feed_has_peers(feed) || barrier->is_claimed)
        return false;
    g_autoptr(GPtrArray) tables = tables_to_claim(feed, barrier);
    if (tables->len == 0 || !has_come_up(tables, feed, barrier))
        return tables->len > 0;
    ClaimJob job = {.job = {.run = job_run, .finish = job_finish, .clear = job_clear},
                    .registry = &feed->shards->registry,
                    .barrier = barrier,
                    .tables = g_steal_pointer(&tables),
                    .is_overridden = is_overridden(feed, barrier)};
    barrier_sleep(barrier, NULL);
    barrier->is_running = true;
    barrier->started_ms = feed_now_ms(feed);
    feed_start_job(feed, pool_take(feed->ddl_pool), g_memdup2(&job, sizeof job));
    return true;
}
