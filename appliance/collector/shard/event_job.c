/* Takes a turn at a group on a worker, and lets the shard go on or has it wait. */
#include "appliance/collector/copy.h"
#include "appliance/collector/ddl.h"
#include "appliance/collector/ddl_job.h"
#include "appliance/collector/flow.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/retirement.h"
#include "appliance/collector/shard/turn.h"
#include "appliance/collector/window.h"
#include "appliance/rules/extraction.h"
#include "proto/span.h"

enum {
    RETRY_MS = 200
};

typedef struct {
    Job job;
    MergedTable *table;
    ShardDdl *ddl;  /* May be NULL. */
    Window *window; /* Has only the moves that the DDL makes in a copy. */
    bool has_moved;
    bool was_joined; /* By a foreign key. */
    Turn turn;
    GArray *foreign_keys;
} ShardJob;

static bool has_constraint(const Pb__Definition *definition) {
    for (size_t i = 0; definition != NULL && i < definition->n_parts; i++) {
        if (definition->parts[i]->kind == PB__TABLE_PART__KIND__CONSTRAINT)
            return true;
    }
    return false;
}

static bool job_run(Job *base, const SinkOps *sink, void *session, GError **error) {
    ShardJob *job = (ShardJob *)base;
    if (job->window->moves->len > 0 && !sink->write(session, &job->window, 1, true, error))
        return false;
    job->has_moved = true;
    if (!turn_take(&job->turn, session, error))
        return false;
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    if (job->was_joined || has_constraint(group_definition(job->turn.group, job->turn.group->joint)))
        g_ptr_array_add(tables, job->table->target);
    return sink->shards->read_foreign_keys(session, tables, job->foreign_keys, error);
}

static guint count_cascades(const GArray *keys, const char *child) {
    guint count = 0;
    for (guint i = 0; i < keys->len; i++) {
        const ForeignKey *key = &g_array_index(keys, ForeignKey, i);
        count += key->cascades && g_ascii_strcasecmp(key->child, child) == 0;
    }
    return count;
}

static const Component *component_of(const Feed *feed, const char *target) {
    g_autofree char *folded = span_fold(target);
    return topology_component(feed->topology, folded);
}

static void note_foreign_keys(Feed *feed, const ShardJob *job) {
    const Component *component = component_of(feed, job->table->target);
    guint known = component == NULL ? 0 : count_cascades(component->keys, job->table->target);
    feed->shards->must_regroup |= known != count_cascades(job->foreign_keys, job->table->target);
}

static void pass_span(Feed *feed, Span *span, uint64_t ts, bool is_gone) {
    span_forget_definition(span);
    span->passed_ts = MAX(span->passed_ts, ts);
    span->dropped_ts = 0;
    if (!is_gone)
        return;
    retirement_note_dropped(feed, span, ts);
    if (span->newest_ts < ts)
        census_remove(feed->census, span->table.span);
}

static void pass(Feed *feed, MergedTable *table, ShardDdl *ddl) {
    uint64_t ts = ddl->place.position.ts;
    pass_span(feed, ddl->span, ts, ddl->kind == SHARD_DROP || ddl->kind == SHARD_RENAME);
    if (ddl->kind == SHARD_RENAME)
        pass_span(feed, ddl->other, ts, false);
    shard_ddl_remove(feed, table, ddl);
}

/* Cascades and global atomicity keep tables in one order, so the awaited shard would never come. */
static bool awaits_own_dispatcher(const Feed *feed, const ShardJob *job) {
    for (guint i = 0; i < job->table->views->len; i++) {
        const Pb__ShardLockView *view = job->table->views->pdata[i];
        for (size_t n = 0; view->holds_rows && n < view->n_awaited; n++) {
            const Span *span = g_hash_table_lookup(feed->spans, view->awaited[n]->span);
            if (span != NULL && span->dispatcher == job->ddl->span->dispatcher && span != job->ddl->span &&
                g_str_equal(view->awaited[n]->source_id, feed->shards->registry.source_id))
                return true;
        }
    }
    return false;
}

static void park(Feed *feed, const ShardJob *job) {
    ShardDdl *ddl = job->ddl;
    if (ddl->kind == SHARD_ALTER && awaits_own_dispatcher(feed, job)) {
        feed_end(feed,
                 g_error_new(RF_ERROR, RF_ERROR_FATAL,
                             "a DDL on %s has to wait for other shards of this source, but cascading foreign "
                             "keys or transaction-atomicity=global keep their rows in one order\n"
                             "hint: Go on without those until all shards are past it. Or have it run now "
                             "with `ringfeed shard-lock unlock`.",
                             job->table->target));
        return;
    }
    const Pb__ShardGroup *group = job->turn.group;
    const Pb__ShardMember *member =
        group_find(group, feed->shards->registry.source_id, ddl->span->table.span);
    ddl->is_parked = true;
    ddl->is_locked = member != NULL && member->arrival != NULL && group->joint != 0;
    ddl->parked_id = group->last_id;
    /* The wait may be long, and the store has the rows. */
    Dispatcher *dispatcher = ddl->span->dispatcher;
    if (dispatcher->spans->len == 1 && !dispatcher->is_writing && dispatcher_is_blocking(dispatcher))
        flow_release(dispatcher);
}

static bool has_passed(const Feed *feed, const Pb__ShardGroup *group, const ShardDdl *ddl) {
    const Pb__ShardMember *member =
        group_find(group, feed->shards->registry.source_id, ddl->span->table.span);
    return member != NULL && member_has_passed(member, ddl->place);
}

static void take_outcome(Feed *feed, ShardJob *job) {
    MergedTable *table = job->table;
    ledger_add(&feed->cells->ddls, job->turn.statement_count);
    note_foreign_keys(feed, job);
    if (job->ddl != NULL && has_passed(feed, job->turn.group, job->ddl))
        pass(feed, table, job->ddl);
    else if (job->ddl != NULL)
        park(feed, job);
    for (const GList *next = table->ddls.head; next != NULL; next = next->next) {
        ShardDdl *ddl = next->data;
        ddl->is_parked &= !has_passed(feed, job->turn.group, ddl);
    }
}

static void give_up(Feed *feed, const ShardJob *job, GError *error) {
    const Pb__ShardRun *run = job->turn.has_failed_in_run ? job->turn.group->run : NULL;
    if (run != NULL)
        ddl_give_up(feed, run_position(run), run->ddl, "", error);
    else if (job->ddl != NULL && job->ddl->original != NULL)
        ddl_give_up(feed, job->ddl->place.position, job->ddl->original, "", error);
    else
        feed_end(feed, error);
}

static void job_finish(Job *base) {
    ShardJob *job = (ShardJob *)base;
    Feed *feed = base->owner;
    pool_give_back(base->worker);
    feed->barriers_changed = true;
    job->table->is_busy = false;
    ddl_wake(feed, &feed->shards->sleeping_barriers);
    if (job->has_moved)
        moves_apply(feed, job->window->moves, true);
    if (job->turn.views != NULL)
        merged_table_show(feed, job->table, g_steal_pointer(&job->turn.views));
    job->table->needs_tending = base->error != NULL;
    if (base->error == NULL)
        take_outcome(feed, job);
    else if (error_is(base->error, RF_ERROR_LOCKED))
        job->table->not_before_ms = feed_now_ms(feed) + RETRY_MS;
    else
        give_up(feed, job, g_steal_pointer(&base->error));
}

static void job_clear(Job *base) {
    ShardJob *job = (ShardJob *)base;
    window_free(job->window);
    turn_clear(&job->turn);
    g_array_unref(job->foreign_keys);
}

static GPtrArray *extract_columns_of(const Feed *feed, const ShardDdl *ddl) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *database = NULL;
    g_autofree char *table = NULL;
    if (ddl == NULL || !span_split(ddl->span->table.span, &database, &table))
        return names;
    g_autoptr(GArray) columns = row_rules_extracted(feed->row_rules, database, table);
    for (guint i = 0; i < columns->len; i++)
        g_ptr_array_add(names, quote_name(g_array_index(columns, Extracted, i).column));
    return names;
}

void shard_job_start(Feed *feed, MergedTable *table, ShardDdl *ddl) {
    ShardJob *job = g_new(ShardJob, 1);
    *job = (ShardJob){.job = {.run = job_run, .finish = job_finish, .clear = job_clear},
                      .table = table,
                      .ddl = ddl,
                      .window = window_new(),
                      .was_joined = component_of(feed, table->target) != NULL,
                      .turn = {.registry = &feed->shards->registry,
                               .target = table->target,
                               .ddl = ddl,
                               .checkpoint_ts = feed->checkpoint->ts,
                               .extract_columns = extract_columns_of(feed, ddl)},
                      .foreign_keys = foreign_keys_new()};
    if (ddl != NULL && !ddl->is_planned && (ddl->kind != SHARD_PASS || ddl->original != NULL))
        copy_meet_shard_ddl(feed, ddl->span, ddl->kind == SHARD_RENAME ? ddl->other : NULL,
                            ddl->place.position, job->window->moves);
    table->is_busy = true;
    feed_start_job(feed, pool_take(feed->ddl_pool), &job->job);
}
