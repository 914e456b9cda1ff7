/* The queues of the shards' DDL, and whose turn it is. */
#include "appliance/collector/copy.h"
#include "appliance/collector/ddl.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/shard/state.h"

static void shard_ddl_free(void *data) {
    ShardDdl *ddl = data;
    g_queue_remove(&ddl->span->shard_ddls, ddl);
    if (ddl->other != NULL)
        g_queue_remove(&ddl->other->shard_ddls, ddl);
    message_free(ddl->original);
    message_free(ddl->routed);
    g_free(ddl);
}

static void merged_table_free(void *data) {
    MergedTable *table = data;
    g_queue_clear_full(&table->ddls, shard_ddl_free);
    g_ptr_array_unref(table->views);
    g_free(table->target);
    g_free(table);
}

bool feed_has_peers(const Feed *feed) {
    return feed->shards != NULL && feed->definition->leg != NULL && feed->definition->leg->n_source_ids > 1;
}

void shards_init(Feed *feed) {
    const Pb__Leg *leg = feed->definition->leg;
    bool may_merge =
        (leg != NULL && leg->n_source_ids > 1) || table_rules_may_merge(coverage_rules(feed->coverage));
    if (feed->sink->ops->shards == NULL || !may_merge)
        return;
    feed->shards = g_new(Shards, 1);
    *feed->shards =
        (Shards){.registry = registry_of(feed->sink, feed->definition),
                 .shared_targets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                 .tables = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, merged_table_free),
                 .loaded = g_ptr_array_new_with_free_func(message_free),
                 .releases = own_tables_new(),
                 .handovers = g_ptr_array_new_with_free_func(g_free)};
}

void shards_clear(Feed *feed) {
    Shards *shards = g_steal_pointer(&feed->shards);
    if (shards == NULL)
        return;
    ddl_wake(feed, &shards->sleeping_barriers);
    g_hash_table_unref(shards->shared_targets);
    g_hash_table_unref(shards->tables);
    g_ptr_array_unref(shards->loaded);
    g_ptr_array_unref(shards->releases);
    g_ptr_array_unref(shards->handovers);
    g_free(shards);
}

bool shards_share(const Feed *feed, const char *target) {
    return feed->shards != NULL && (g_hash_table_contains(feed->shards->shared_targets, target) ||
                                    table_rules_merge_into(coverage_rules(feed->coverage), target));
}

void span_become_shard(Feed *feed, Span *span) {
    g_hash_table_add(feed->shards->shared_targets, g_strdup(span->table.target));
    span->table.is_shared = true;
    span_forget_definition(span);
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_ptr_array_add(tables, span->folded);
    groups_reform(feed, tables);
}

MergedTable *merged_table(Feed *feed, const char *target) {
    MergedTable *table = g_hash_table_lookup(feed->shards->tables, target);
    if (table == NULL) {
        table = g_new(MergedTable, 1);
        *table = (MergedTable){.target = g_strdup(target), .views = g_ptr_array_new()};
        g_hash_table_insert(feed->shards->tables, table->target, table);
    }
    return table;
}

static bool shows_lock(const MergedTable *table, const char *id) {
    for (guint i = 0; i < table->views->len; i++) {
        if (g_str_equal(((const Pb__ShardLockView *)table->views->pdata[i])->id, id))
            return true;
    }
    return false;
}

void merged_table_show(const Feed *feed, MergedTable *table, GPtrArray *views) {
    for (guint i = 0; i < views->len; i++) {
        const Pb__ShardLockView *view = views->pdata[i];
        if (view->holds_rows && view->n_awaited > 0 && !shows_lock(table, view->id))
            g_message("changefeed %s: a DDL on %s waits for the other shards; `ringfeed shard-lock list` "
                      "names them",
                      feed->definition->id, table->target);
    }
    g_ptr_array_unref(table->views);
    table->views = views;
}

void shards_report(const Feed *feed, Pb__Status *status) {
    while (status->n_shard_locks > 0)
        message_free(status->shard_locks[--status->n_shard_locks]);
    g_autoptr(GList) tables = feed->shards == NULL ? NULL : g_hash_table_get_values(feed->shards->tables);
    for (const GList *next = tables; next != NULL; next = next->next) {
        const GPtrArray *views = ((const MergedTable *)next->data)->views;
        for (guint i = 0; i < views->len; i++)
            field_append(status->shard_locks, status->n_shard_locks, message_copy(views->pdata[i]));
    }
}

/* An equal one goes behind. */
static int compare_places(const void *queued, const void *new, void *unused) {
    (void)unused;
    return position_before(((const ShardDdl *)new)->place.position,
                           ((const ShardDdl *)queued)->place.position)
               ? 1
               : -1;
}

static void line_up(Feed *feed, Span *span, ShardDdl *ddl) {
    g_queue_insert_sorted(&span->shard_ddls, ddl, compare_places, NULL);
    dispatcher_touch(span_attach(feed, span, position_end_of(feed->resolved_ts)));
}

void shard_ddl_queue(Feed *feed, ShardDdl ddl) {
    ShardDdl *queued = g_memdup2(&ddl, sizeof ddl);
    g_queue_insert_sorted(&merged_table(feed, ddl.span->table.target)->ddls, queued, compare_places, NULL);
    line_up(feed, ddl.span, queued);
    if (ddl.other != NULL)
        line_up(feed, ddl.other, queued);
    feed->planned_count += ddl.is_planned;
}

void shard_ddl_remove(Feed *feed, MergedTable *table, ShardDdl *ddl) {
    dispatcher_touch(ddl->span->dispatcher);
    if (ddl->other != NULL)
        dispatcher_touch(ddl->other->dispatcher);
    feed->planned_count -= ddl->is_planned;
    feed->copies_changed = true;
    g_queue_remove(&table->ddls, ddl);
    shard_ddl_free(ddl);
}

static Position head_position(const GQueue *ddls) {
    return ddls->head == NULL ? POSITION_MAX : ((const ShardDdl *)ddls->head->data)->place.position;
}

Position shards_gate(const Dispatcher *dispatcher) {
    const Shards *shards = dispatcher->feed->shards;
    Position gate = POSITION_MAX;
    for (guint i = 0; shards != NULL && g_hash_table_size(shards->tables) > 0 && i < dispatcher->spans->len;
         i++)
        gate = position_min(gate, head_position(&((const Span *)dispatcher->spans->pdata[i])->shard_ddls));
    return gate;
}

Position shards_first_position(const Feed *feed) {
    Position first = POSITION_MAX;
    g_autoptr(GList) tables = feed->shards == NULL ? NULL : g_hash_table_get_values(feed->shards->tables);
    for (const GList *next = tables; next != NULL; next = next->next)
        first = position_min(first, head_position(&((const MergedTable *)next->data)->ddls));
    return first;
}

static bool is_first_for(const Span *span, const ShardDdl *ddl) {
    return span == NULL || span->shard_ddls.head->data == ddl;
}

static bool is_next(const ShardDdl *ddl) {
    return is_first_for(ddl->span, ddl) && is_first_for(ddl->other, ddl);
}

bool shards_are_creating(const Feed *feed, Position position) {
    g_autoptr(GList) tables = g_hash_table_get_values(feed->shards->tables);
    for (const GList *table = tables; table != NULL; table = table->next) {
        for (const GList *next = ((const MergedTable *)table->data)->ddls.head; next != NULL;
             next = next->next) {
            const ShardDdl *ddl = next->data;
            if (ddl->kind == SHARD_CREATE && is_next(ddl) && !(ddl->is_parked && ddl->is_locked) &&
                position_before(ddl->place.position, position))
                return true;
        }
    }
    return false;
}

static bool has_come_up(const Span *span, const ShardDdl *ddl) {
    return span == NULL || dispatcher_has_come_up(span->dispatcher, ddl->place.position);
}

static ShardDdl *find_due(const MergedTable *table) {
    for (const GList *next = table->ddls.head; next != NULL; next = next->next) {
        ShardDdl *ddl = next->data;
        if (!ddl->is_parked && is_next(ddl) && has_come_up(ddl->span, ddl) && has_come_up(ddl->other, ddl))
            return ddl;
    }
    return NULL;
}

/* Returns whether it has nothing going on any more. */
static gboolean look_at(void *target, void *value, void *data) {
    (void)target;
    MergedTable *table = value;
    Feed *feed = data;
    if (table->is_busy)
        return false;
    bool may_start = feed->phase == FEED_FLOWING && pool_idle_count(feed->ddl_pool) > 0 &&
                     feed_now_ms(feed) >= table->not_before_ms;
    ShardDdl *due = may_start ? find_due(table) : NULL;
    if (due != NULL || (may_start && table->needs_tending))
        shard_job_start(feed, table, due);
    return !table->is_busy && !table->needs_tending && table->ddls.length == 0 && table->views->len == 0;
}

bool shard_job_settle(Job *job) {
    Feed *feed = job->owner;
    pool_give_back(job->worker);
    feed->barriers_changed = true;
    if (job->error == NULL)
        return true;
    if (!error_is(job->error, RF_ERROR_LOCKED))
        feed_end(feed, g_steal_pointer(&job->error));
    return false;
}

void shards_regroup(Feed *feed) {
    feed->shards->must_regroup = true;
}

void shards_on_turn(Feed *feed) {
    Shards *shards = feed->shards;
    if (shards == NULL)
        return;
    /* Rows may be on their way in the old groups, so it takes a new run. One does for a whole schema. */
    if (shards->must_regroup && feed->planned_count == 0) {
        feed_end(feed, g_error_new_literal(RF_ERROR, RF_ERROR_PASSING,
                                           "the foreign keys that cascade into a merged table have changed"));
        return;
    }
    ownership_on_turn(feed);
    g_hash_table_foreach_remove(shards->tables, look_at, feed);
    poll_on_turn(feed);
}
