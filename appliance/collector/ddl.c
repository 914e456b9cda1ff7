#include "appliance/collector/ddl.h"

#include "appliance/collector/copy.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/window.h"
#include "proto/binlog_ts.h"
#include "proto/span.h"

enum {
    RETRY_MS = 200,
    QUOTED_TEXT_MAX = 200,
};

typedef struct {
    Job job;
    Barrier *barrier;
    GPtrArray *tables; /* All that it touches, by folded name. */
    DdlWork work;
} DdlJob;

static GBytes *position_key(Position position) {
    return g_bytes_new(&position, sizeof position);
}

void ddl_init(Feed *feed) {
    feed->barriers = barriers_new();
    feed->done_ddls = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
}

void ddl_clear(Feed *feed) {
    barriers_free(feed->barriers);
    g_hash_table_unref(feed->done_ddls);
}

void ddl_restore(Feed *feed, GArray *saved) {
    for (guint i = 0; i < saved->len; i++) {
        SavedDdl *ddl = &g_array_index(saved, SavedDdl, i);
        if (ddl->planned != NULL)
            barriers_add(feed->barriers, ddl->position, g_steal_pointer(&ddl->planned));
        else
            g_hash_table_add(feed->done_ddls, position_key(ddl->position));
    }
    feed->barriers_changed = true;
}

void ddl_on_rows(Feed *feed, Slice rows) {
    for (Row row; row_next(&rows, &row);) {
        g_autoptr(Pb__Ddl) ddl = pb__ddl__unpack(NULL, row.after.size, row.after.data);
        g_autoptr(GBytes) key = position_key(row.header.position);
        if (ddl == NULL) {
            feed_end(feed, g_error_new_literal(RF_ERROR, RF_ERROR_FATAL,
                                               "a stored DDL is damaged\nhint: Delete the data folder's "
                                               "store: it is read from the source again."));
            return;
        }
        if (g_hash_table_remove(feed->done_ddls, key) || !feed->sink->ops->wants_ddl(ddl))
            continue;
        Barrier *barrier = barriers_add(feed->barriers, row.header.position, g_steal_pointer(&ddl));
        barrier->charge = row.after.size;
        feed->barrier_bytes += barrier->charge;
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

static void add_if_in_scope(const Feed *feed, const Barrier *barrier, const char *table, GHashTable *tables) {
    if (barrier->scope == SCOPE_EVERYTHING ? !g_str_equal(table, SPAN_DDL)
                                           : g_str_has_prefix(table, barrier->database))
        add_with_component(feed, table, tables);
}

/* Foreign keys make a DDL depend on, and change, tables that it does not name. */
static GPtrArray *tables_touched(const Feed *feed, const Barrier *barrier) {
    g_autoptr(GHashTable) tables = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < barrier->tables->len; i++)
        add_with_component(feed, barrier->tables->pdata[i], tables);
    if (barrier->scope == SCOPE_DATABASE || barrier->scope == SCOPE_EVERYTHING) {
        g_autoptr(GList) known =
            g_list_concat(g_hash_table_get_keys(feed->spans_by_folded), topology_tables(feed->topology));
        for (const GList *next = known; next != NULL; next = next->next)
            add_if_in_scope(feed, barrier, next->data, tables);
    }
    GPtrArray *list = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter all;
    void *table = NULL;
    g_hash_table_iter_init(&all, tables);
    while (g_hash_table_iter_next(&all, &table, NULL))
        g_ptr_array_add(list, g_strdup(table));
    return list;
}

static bool has_come_up(const Dispatcher *dispatcher, Position barrier) {
    if (dispatcher == NULL)
        return true;
    return !dispatcher->is_writing &&
           !position_before(position_next(dispatcher_applied(dispatcher)), barrier) &&
           !position_before(copy_gate(dispatcher), barrier);
}

static bool may_run(const Feed *feed, const Barrier *barrier, const GPtrArray *tables) {
    if (!barriers_is_next(feed->barriers, barrier, tables))
        return false;
    for (guint i = 0; i < tables->len; i++) {
        if (!has_come_up(group_of(feed, tables->pdata[i]), barrier->position))
            return false;
    }
    return true;
}

static void add_spelling(GPtrArray *spans, const char *span) {
    if (!g_ptr_array_find_with_equal_func(spans, span, g_str_equal, NULL))
        g_ptr_array_add(spans, g_strdup(span));
}

/* Empty, which spares the catalog, unless a foreign key is near. */
static GPtrArray *keys_to_reread(const Feed *feed, const Barrier *barrier, const GPtrArray *tables) {
    if (barrier->scope == SCOPE_EVERYTHING)
        return NULL;
    GPtrArray *spans = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < tables->len; i++) {
        const GPtrArray *spellings = topology_spellings(feed->topology, tables->pdata[i]);
        for (guint n = 0; spellings != NULL && n < spellings->len; n++)
            g_ptr_array_add(spans, g_strdup(spellings->pdata[n]));
    }
    const Pb__Ddl *ddl = barrier->ddl;
    bool is_near = barrier->scope == SCOPE_TABLES && (spans->len > 0 || ddl->has_references);
    for (size_t i = 0; is_near && i < ddl->n_names; i++) {
        g_autofree char *span = span_name(ddl->names[i]->database, ddl->names[i]->table);
        add_spelling(spans, span);
    }
    return spans;
}

static void forget_table(Feed *feed, const char *table, uint64_t ts) {
    const GPtrArray *namesakes = g_hash_table_lookup(feed->spans_by_folded, table);
    for (guint i = 0; namesakes != NULL && i < namesakes->len; i++) {
        Span *span = namesakes->pdata[i];
        if (span->table.cache != NULL)
            span->table.free_cache(g_steal_pointer(&span->table.cache));
        span->passed_ts = ts;
        if (span->dispatcher != NULL)
            dispatcher_touch(span->dispatcher);
    }
}

static void pass(Feed *feed, const DdlJob *job) {
    const DdlWork *work = &job->work;
    for (guint i = 0; i < job->tables->len; i++)
        forget_table(feed, job->tables->pdata[i], work->position.ts);
    if (work->reread_keys == NULL || work->reread_keys->len > 0) {
        topology_update(feed->topology, work->reread_keys, work->foreign_keys);
        groups_reform(feed, job->tables);
    }
    Dispatcher *all_tables =
        feed->sink->atomicity == ATOMICITY_GLOBAL ? group_of(feed, job->barrier->database) : NULL;
    if (all_tables != NULL)
        dispatcher_touch(all_tables);
    feed->barrier_bytes -= job->barrier->charge;
    census_pass(feed->census, job->barrier->ddl, work->position.ts);
    barriers_remove(feed->barriers, job->barrier);
    dispatcher_touch(feed->ddl);
    ledger_add(&feed->cells->ddls, 1);
    feed->copies_changed = true;
}

static void give_up(Feed *feed, const Barrier *barrier, GError *error) {
    Slice text = slice_of_field(barrier->ddl->text);
    g_autofree char *start = g_utf8_make_valid(text.size == 0 ? "" : (const char *)text.data,
                                               (gssize)MIN(text.size, QUOTED_TEXT_MAX));
    g_autofree char *place = binlog_ts_describe(feed->checkpoint, barrier->position.ts);
    g_prefix_error(&error, "could not run the DDL at %s (%s%s): ", place, g_strdelimit(start, "\r\n", ' '),
                   text.size > QUOTED_TEXT_MAX ? "..." : "");
    feed_end(feed, error);
}

static void ddl_finish(Job *base) {
    DdlJob *job = (DdlJob *)base;
    Feed *feed = base->owner;
    pool_give_back(base->worker);
    feed->barriers_changed = true;
    if (job->work.has_moved)
        moves_apply(feed, job->work.moves, true);
    if (base->error == NULL) {
        pass(feed, job);
    } else if (error_is(base->error, RF_ERROR_LOCKED)) {
        job->barrier->is_running = false;
        job->barrier->not_before_ms = feed_now_ms(feed) + RETRY_MS;
    } else {
        give_up(feed, job->barrier, g_steal_pointer(&base->error));
    }
}

static bool ddl_run_job(Job *base, const SinkOps *sink, void *session, GError **error) {
    return sink->run_ddl(session, &((DdlJob *)base)->work, error);
}

static void ddl_job_clear(Job *base) {
    DdlJob *job = (DdlJob *)base;
    g_ptr_array_unref(job->tables);
    g_array_unref(job->work.moves);
    g_array_unref(job->work.foreign_keys);
    g_clear_pointer(&job->work.reread_keys, g_ptr_array_unref);
}

static void start(Feed *feed, Barrier *barrier, GPtrArray *tables) {
    DdlJob *job = g_new(DdlJob, 1);
    *job = (DdlJob){
        .job = {.run = ddl_run_job, .finish = ddl_finish, .clear = ddl_job_clear},
        .barrier = barrier,
        .tables = g_ptr_array_ref(tables),
        .work = {.position = barrier->position,
                 .ddl = barrier->ddl,
                 .moves = moves_new(),
                 .reread_keys = keys_to_reread(feed, barrier, tables),
                 .foreign_keys = foreign_keys_new()},
    };
    copy_meet_ddl(feed, barrier, tables, &job->work);
    barrier->is_running = true;
    barrier->started_ms = feed_now_ms(feed);
    feed_start_job(feed, pool_take(feed->ddl_pool), &job->job);
}

void ddl_on_turn(Feed *feed) {
    const Barrier *first = barriers_first(feed->barriers);
    if (!feed->barriers_changed || first == NULL)
        return;
    feed->barriers_changed = false;
    Position horizon = feed_horizon(feed);
    for (const GList *next = &first->link; next != NULL && pool_idle_count(feed->ddl_pool) > 0;
         next = next->next) {
        Barrier *barrier = next->data;
        if (position_before(horizon, barrier->position))
            return;
        if (!barrier->is_running && feed_now_ms(feed) >= barrier->not_before_ms &&
            barriers_is_next(feed->barriers, barrier, barrier->tables)) {
            g_autoptr(GPtrArray) tables = tables_touched(feed, barrier);
            if (may_run(feed, barrier, tables))
                start(feed, barrier, tables);
        }
        if (barrier->scope >= SCOPE_ALL_DDL)
            return;
    }
}
