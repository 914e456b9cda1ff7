#include "appliance/collector/ddl.h"

#include "appliance/collector/copy.h"
#include "appliance/collector/ddl_job.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/online_change.h"
#include "appliance/collector/shard/shards.h"
#include "appliance/collector/splits.h"
#include "appliance/collector/spread/spread.h"
#include "proto/span.h"

static GBytes *position_key(Position position) {
    return g_bytes_new(&position, sizeof position);
}

void ddl_init(Feed *feed) {
    feed->barriers = barriers_new();
    feed->done_ddls = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
}

static void planned_free(void *data) {
    message_free(((SavedDdl *)data)->planned);
    g_free(data);
}

void ddl_clear(Feed *feed) {
    online_change_clear(feed);
    barriers_free(feed->barriers);
    g_hash_table_unref(feed->done_ddls);
    g_queue_clear_full(&feed->planned, planned_free);
}

const Pb__DdlOverride *ddl_find_override(const Pb__Changefeed *definition, Position position) {
    for (size_t i = definition->n_ddl_overrides; i > 0; i--) {
        const Pb__DdlOverride *override = definition->ddl_overrides[i - 1];
        Position decided = {override->ts, override->ordinal};
        if (position_equal(decided, position) || position_equal(decided, position_end_of(position.ts)))
            return override;
    }
    return NULL;
}

static BarrierScope least_scope(const DdlPlan *plan) {
    if (plan->holds_all)
        return SCOPE_EVERYTHING;
    return plan->holds_all_ddl ? SCOPE_ALL_DDL : SCOPE_TABLES;
}

/* Takes over `ddl`. Returns NULL if the sink has no use for it. */
static Barrier *add_barrier(Feed *feed, Position position, Pb__Ddl *ddl, bool is_planned,
                            const GError *refusal) {
    if (!feed->sink->ops->wants_ddl(ddl)) {
        message_free(ddl);
        return NULL;
    }
    DdlContext context = {.coverage = feed->coverage,
                          .filters = is_planned ? NULL : feed->ddl_rules,
                          .position = position,
                          .keeps_tables = sink_keeps_tables(feed->sink)};
    DdlPlan *plan = ddl_plan_new(&context, ddl);
    if (plan == NULL)
        return NULL;
    if (refusal != NULL && !plan->is_ignored) {
        g_clear_error(&plan->refusal);
        plan->refusal = g_error_copy(refusal);
    }
    shards_fit_plan(feed, plan);
    const Pb__DdlOverride *override = ddl_find_override(feed->definition, position);
    if (override != NULL)
        ddl_plan_override(plan, override);
    Pb__Ddl *routed = g_steal_pointer(&plan->routed);
    Barrier *barrier = barriers_add_widened(feed->barriers, position, routed, least_scope(plan));
    barrier->plan = plan;
    barrier->is_planned = is_planned;
    feed->barriers_changed = true;
    return barrier;
}

void ddl_admit_planned(Feed *feed, Position known) {
    SavedDdl *next = NULL;
    while ((next = g_queue_peek_head(&feed->planned)) != NULL && !position_before(known, next->position)) {
        if (add_barrier(feed, next->position, next->planned, true, NULL) == NULL)
            feed->planned_count--;
        g_free(g_queue_pop_head(&feed->planned));
    }
}

void ddl_restore(Feed *feed, GArray *saved) {
    online_change_restore(feed);
    for (guint i = 0; i < saved->len; i++) {
        SavedDdl *ddl = &g_array_index(saved, SavedDdl, i);
        if (ddl->planned != NULL)
            g_queue_push_tail(&feed->planned, g_memdup2(ddl, sizeof *ddl));
        else
            g_hash_table_add(feed->done_ddls, position_key(ddl->position));
        ddl->planned = NULL;
    }
    feed->planned_count = feed->planned.length;
    ddl_admit_planned(feed, dispatcher_received(feed->ddl));
}

/* Takes over `ddl`. An online schema change may make none of it, or several. */
static void admit(Feed *feed, Position position, Pb__Ddl *ddl) {
    g_autoptr(GError) refusal = NULL;
    g_autoptr(GPtrArray) statements = online_change_translate(feed, position, ddl, &refusal);
    for (guint i = 0; i < statements->len; i++, position.ordinal++) {
        g_autoptr(GBytes) key = position_key(position);
        bool is_done = g_hash_table_remove(feed->done_ddls, key);
        if (is_done && !shards_need_done_ddl(feed, statements->pdata[i]))
            continue;
        uint64_t charge = pb__ddl__get_packed_size(statements->pdata[i]);
        Barrier *barrier =
            add_barrier(feed, position, g_steal_pointer(&statements->pdata[i]), false, refusal);
        if (barrier == NULL)
            continue;
        barrier->is_done = is_done;
        barrier->charge = charge;
        feed->barrier_bytes += charge;
    }
}

void ddl_on_rows(Feed *feed, Slice rows) {
    for (Row row; row_next(&rows, &row);) {
        g_autoptr(Pb__Ddl) ddl = pb__ddl__unpack(NULL, row.after.size, row.after.data);
        if (ddl == NULL) {
            feed_end(feed, g_error_new_literal(RF_ERROR, RF_ERROR_FATAL,
                                               "a stored DDL is damaged\nhint: Delete the data folder's "
                                               "store: it is read from the source again."));
            return;
        }
        ddl_admit_planned(feed, row.header.position);
        admit(feed, row.header.position, g_steal_pointer(&ddl));
    }
    feed_horizon_moved(feed);
}

static void add_with_component(const Feed *feed, const char *table, GHashTable *tables) {
    const Component *component = topology_component(feed->topology, table);
    if (!g_hash_table_add(tables, (char *)table))
        return;
    for (guint i = 0; component != NULL && i < component->tables->len; i++)
        g_hash_table_add(tables, component->tables->pdata[i]);
}

static void add_known_in_scope(const Feed *feed, const Barrier *barrier, GHashTable *tables) {
    bool takes_all = barrier->scope == SCOPE_EVERYTHING;
    GHashTable *spans =
        takes_all ? feed->spans : g_hash_table_lookup(feed->spans_by_database, barrier->database);
    g_autoptr(GList) known = spans == NULL ? NULL : g_hash_table_get_values(spans);
    for (const GList *next = known; next != NULL; next = next->next) {
        const Span *span = next->data;
        if (!g_str_equal(span->folded, SPAN_DDL))
            add_with_component(feed, span->folded, tables);
    }
    g_autoptr(GList) joined = topology_tables(feed->topology);
    for (const GList *next = joined; next != NULL; next = next->next) {
        if (takes_all || g_str_has_prefix(next->data, barrier->database))
            add_with_component(feed, next->data, tables);
    }
}

/* Foreign keys make a DDL depend on, and change, tables that it does not name. */
static GPtrArray *tables_touched(const Feed *feed, const Barrier *barrier) {
    g_autoptr(GHashTable) tables = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < barrier->tables->len; i++)
        add_with_component(feed, barrier->tables->pdata[i], tables);
    if (barrier->scope == SCOPE_DATABASE || barrier->scope == SCOPE_EVERYTHING)
        add_known_in_scope(feed, barrier, tables);
    GPtrArray *list = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter all;
    void *table = NULL;
    g_hash_table_iter_init(&all, tables);
    while (g_hash_table_iter_next(&all, &table, NULL))
        g_ptr_array_add(list, g_strdup(table));
    return list;
}

/* A foreign key that only the target has can turn up at another table's DDL. The table then stays with its
 * old dispatcher until this one's end, which puts it into its group. */
static void add_dispatchers_of(const Feed *feed, const char *table, GPtrArray *dispatchers) {
    Dispatcher *group = group_of(feed, table);
    if (group != NULL)
        g_ptr_array_add(dispatchers, group);
    const GPtrArray *namesakes = g_hash_table_lookup(feed->spans_by_folded, table);
    for (guint i = 0; namesakes != NULL && i < namesakes->len; i++) {
        const Span *span = namesakes->pdata[i];
        if (span->dispatcher != NULL && span->dispatcher != group && !span->table.is_shared)
            g_ptr_array_add(dispatchers, span->dispatcher);
    }
}

/* The sleepers of the first thing that it must wait for; NULL if it may run. Groups that are away are called
 * back all at once. */
static GQueue *find_obstacle(const Feed *feed, const Barrier *barrier, const GPtrArray *tables) {
    Barrier *earlier = barriers_blocker(feed->barriers, barrier, tables);
    if (earlier != NULL)
        return &earlier->followers;
    g_autoptr(GPtrArray) dispatchers = g_ptr_array_new();
    for (guint i = 0; i < tables->len; i++)
        add_dispatchers_of(feed, tables->pdata[i], dispatchers);
    for (guint i = 0; feed->spread != NULL && i < dispatchers->len; i++)
        spread_await(dispatchers->pdata[i]);
    for (guint i = 0; i < dispatchers->len; i++) {
        Dispatcher *dispatcher = dispatchers->pdata[i];
        if (!dispatcher_has_come_up(dispatcher, barrier->position))
            return &dispatcher->sleeping_barriers;
    }
    return NULL;
}

static void start_or_sleep(Feed *feed, Barrier *barrier) {
    if (feed_now_ms(feed) < barrier->not_before_ms) {
        barrier_sleep(barrier, &feed->resting_barriers);
        return;
    }
    Barrier *earlier = barriers_blocker(feed->barriers, barrier, barrier->tables);
    if (earlier == NULL && shards_take_barrier(feed, barrier))
        return;
    g_autoptr(GPtrArray) tables = earlier == NULL ? tables_touched(feed, barrier) : NULL;
    GQueue *obstacle = earlier == NULL ? find_obstacle(feed, barrier, tables) : &earlier->followers;
    barrier_sleep(barrier, obstacle);
    if (obstacle == NULL)
        ddl_job_start(feed, barrier, tables);
}

void ddl_remove_barrier(Feed *feed, Barrier *barrier) {
    feed->barrier_bytes -= barrier->charge;
    feed->planned_count -= barrier->is_planned;
    barriers_remove(feed->barriers, barrier);
    dispatcher_touch(feed->ddl);
    feed->copies_changed = true;
}

void ddl_wake(Feed *feed, GQueue *sleepers) {
    feed->barriers_changed |= sleepers->length > 0;
    barriers_wake(feed->barriers, sleepers);
}

void ddl_on_turn(Feed *feed) {
    if (!feed->barriers_changed)
        return;
    feed->barriers_changed = false;
    Position horizon = feed_horizon(feed);
    while (feed->phase == FEED_FLOWING && pool_idle_count(feed->ddl_pool) > 0) {
        Barrier *barrier = barriers_first_awake(feed->barriers);
        if (barrier == NULL || position_before(horizon, barrier->position))
            return;
        start_or_sleep(feed, barrier);
    }
}
