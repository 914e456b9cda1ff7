#include "appliance/collector/ddl_job.h"

#include "appliance/collector/copy.h"
#include "appliance/collector/ddl.h"
#include "appliance/collector/emptying.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/nameless.h"
#include "appliance/collector/parents.h"
#include "appliance/collector/retirement.h"
#include "appliance/collector/shard/shards.h"
#include "appliance/collector/window.h"
#include "appliance/rules/ddl_events.h"
#include "appliance/rules/ddl_text.h"
#include "appliance/sources/replay.h"
#include "proto/binlog_ts.h"
#include "proto/span.h"

enum {
    RETRY_MS = 200,
    QUOTED_TEXT_MAX = 200,
};

typedef struct {
    Job job;
    Barrier *barrier;
    GPtrArray *tables;
    Emptying *emptying; /* May be NULL. */
    DdlWork work;
    char *failed_step; /* The statement that failed, unless it was the source's own. */
} DdlJob;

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
        if (!span->table.is_shared) { /* No barrier waits for a shard, which may thus be in use. */
            span_forget_definition(span);
            span->passed_ts = ts;
        }
        if (span->dispatcher != NULL)
            dispatcher_touch(span->dispatcher);
    }
}

/* One that a foreign key now binds to other tables, and that has not waited for the DDL. */
static bool has_busy_shard(const Feed *feed, const GPtrArray *tables) {
    for (guint i = 0; feed->shards != NULL && i < tables->len; i++) {
        const GPtrArray *namesakes = g_hash_table_lookup(feed->spans_by_folded, tables->pdata[i]);
        for (guint n = 0; namesakes != NULL && n < namesakes->len; n++) {
            const Span *span = namesakes->pdata[n];
            if (span->table.is_shared && span_is_misgrouped(feed, span))
                return true;
        }
    }
    return false;
}

static void pass(Feed *feed, const DdlJob *job) {
    const DdlWork *work = &job->work;
    Barrier *barrier = job->barrier;
    for (guint i = 0; i < job->tables->len; i++)
        forget_table(feed, job->tables->pdata[i], work->position.ts);
    if (work->reread_keys == NULL || work->reread_keys->len > 0) {
        topology_update(feed->topology, work->reread_keys, work->foreign_keys);
        if (has_busy_shard(feed, job->tables))
            shards_regroup(feed);
        else
            groups_reform(feed, job->tables);
        parents_check(feed, work->foreign_keys);
    }
    Dispatcher *all_tables =
        feed->sink->atomicity == ATOMICITY_GLOBAL ? group_of(feed, barrier->database) : NULL;
    if (all_tables != NULL)
        dispatcher_touch(all_tables);
    census_pass(feed->census, barrier->plan->source, work->position.ts);
    if (!barrier->plan->is_ignored) {
        retirement_note_ddl(feed, barrier, job->tables);
        ledger_add(&feed->cells->ddls, 1);
    }
    shards_note_ddl(feed, barrier);
    ddl_remove_barrier(feed, barrier);
}

static char *quote_start(const Pb__Ddl *ddl) {
    g_autofree char *text = ddl_text_in_utf8(ddl);
    g_autofree char *start = g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), QUOTED_TEXT_MAX));
    bool is_cut = strlen(start) < strlen(text);
    return g_strconcat(g_strdelimit(start, "\r\n", ' '), is_cut ? "..." : "", NULL);
}

static void offer_ways_past(Feed *feed, Position position, const Pb__Ddl *ddl, const char *remark,
                            GError **error) {
    g_autofree char *text = ddl_text_in_utf8(ddl);
    Pb__FailedDdl failed = PB__FAILED_DDL__INIT;
    failed.ts = position.ts;
    failed.ordinal = position.ordinal;
    failed.text = field_of_slice(slice_of_text(text));
    message_replace(&feed->failed_ddl, &failed);
    error_add_hint(error, "Mend the cause, then start again.");
    g_autoptr(GError) cause = g_steal_pointer(error);
    g_autofree char *place = binlog_ts_describe(feed->checkpoint, position.ts);
    if (source_is_replay(feed->definition->source_uri))
        fail(error, "%s Or add --skip-ddl %s to get past it.", cause->message, place);
    else
        fail(error,
             "%s Under `ringfeed serve`, `ringfeed changefeed skip` or `ringfeed changefeed replace` gets "
             "past "
             "it.%s",
             cause->message, remark);
}

void ddl_give_up(Feed *feed, Position position, const Pb__Ddl *ddl, const char *remark, GError *error) {
    g_autofree char *start = quote_start(ddl);
    g_autofree char *place = binlog_ts_describe(feed->checkpoint, position.ts);
    g_prefix_error(&error, "could not run the DDL at %s (%s): ", place, start);
    if (!error_is(error, RF_ERROR_PASSING))
        offer_ways_past(feed, position, ddl, remark, &error);
    feed_end(feed, error);
}

static void give_up(Feed *feed, const Barrier *barrier, GError *error) {
    bool precedes_copy = barrier->is_planned && barrier->ddl->kind == PB__DDL__KIND__CREATE_TABLE;
    ddl_give_up(feed, barrier->position, barrier->plan->original,
                precedes_copy
                    ? " If the target has this table and you pass over this, the copy replaces its rows."
                    : "",
                error);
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
        barrier_sleep(job->barrier, &feed->resting_barriers);
    } else {
        if (job->failed_step != NULL)
            g_prefix_error(&base->error, "%s, which runs for it, failed: ", job->failed_step);
        give_up(feed, job->barrier, g_steal_pointer(&base->error));
    }
}

uint64_t ddl_step_id(const GPtrArray *steps, guint index) {
    Slice text = slice_of_field(((const Pb__Ddl *)steps->pdata[index])->text);
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    for (guint i = 0; i <= index; i++) {
        if (slice_equal(text, slice_of_field(((const Pb__Ddl *)steps->pdata[i])->text)))
            g_checksum_update(hash, text.data, (gssize)text.size);
    }
    g_autofree char *digits = g_strndup(g_checksum_get_string(hash), 2 * sizeof(uint64_t));
    return g_ascii_strtoull(digits, NULL, 16) | 1;
}

/* The first call makes the moves. */
static bool call_sink(DdlJob *job, DdlWork work, const SinkOps *sink, void *session, GError **error) {
    g_autoptr(GArray) no_moves = moves_new();
    if (job->work.has_moved)
        work.moves = no_moves;
    bool has_run = sink->run_ddl(session, &work, error);
    job->work.has_moved |= work.has_moved;
    return has_run;
}

static bool run_steps(DdlJob *job, const GPtrArray *steps, const SinkOps *sink, void *session,
                      GError **error) {
    g_autoptr(GPtrArray) no_keys = g_ptr_array_new();
    for (guint i = 0; i < steps->len; i++) {
        Pb__Ddl *step = steps->pdata[i];
        step->events = ddl_events(step);
        DdlWork work = job->work;
        work.ddl = step;
        work.step = ddl_step_id(steps, i);
        work.reread_keys = no_keys;
        if (!call_sink(job, work, sink, session, error)) {
            job->failed_step = quote_start(step);
            return false;
        }
    }
    return true;
}

static bool ddl_run_job(Job *base, const SinkOps *sink, void *session, GError **error) {
    DdlJob *job = (DdlJob *)base;
    g_autoptr(GPtrArray) drops = g_ptr_array_new_with_free_func(message_free);
    if (job->emptying != NULL && !emptying_plan(job->emptying, sink, session, drops, error))
        return false;
    if (!run_steps(job, drops, sink, session, error) ||
        !run_steps(job, job->barrier->plan->steps, sink, session, error))
        return false;
    if (job->work.ddl != NULL || sink_keeps_tables(((Feed *)base->owner)->sink))
        return call_sink(job, job->work, sink, session, error);
    job->work.has_moved = true;
    return true;
}

static void ddl_job_clear(Job *base) {
    DdlJob *job = (DdlJob *)base;
    g_ptr_array_unref(job->tables);
    g_clear_pointer(&job->emptying, emptying_free);
    g_array_unref(job->work.moves);
    g_array_unref(job->work.foreign_keys);
    g_clear_pointer(&job->work.reread_keys, g_ptr_array_unref);
    g_free(job->failed_step);
}

static bool names_tables(const Pb__Ddl *ddl) {
    return ddl->kind >= PB__DDL__KIND__CREATE_TABLE && ddl->kind <= PB__DDL__KIND__VIEW;
}

static bool check_targets(const Feed *feed, const DdlPlan *plan, GError **error) {
    const Pb__Ddl *ddl = plan->source;
    for (size_t i = 0; plan->runs_routed && names_tables(ddl) && i < ddl->n_names; i++) {
        g_autofree char *span = span_name(ddl->names[i]->database, ddl->names[i]->table);
        if (!feed_check_target(feed, span, error))
            return false;
    }
    return true;
}

/* Among other people's tables, a progress row is what says that a table is this changefeed's. */
static void claim_new_tables(Feed *feed, const Barrier *barrier, GArray *moves) {
    const Pb__Ddl *ddl = barrier->plan->source;
    for (size_t i = 0; i < ddl->n_names; i++) {
        bool is_new = ddl->names[i]->role == PB__DDL_NAME__ROLE__NEW ||
                      (ddl->kind == PB__DDL__KIND__CREATE_TABLE && i == 0);
        g_autofree char *name = span_name(ddl->names[i]->database, ddl->names[i]->table);
        Span *span = is_new ? feed_span_at(feed, name, barrier->position) : NULL;
        if (span != NULL && !span->table.is_shared && span->progress.version == 0 && !moves_have(moves, span))
            moves_add(moves, span);
    }
}

/* Views of several shards' databases, for one. */
static bool names_merged_target(const Feed *feed, const Pb__Ddl *routed) {
    if (feed->shards == NULL || routed->n_names == 0)
        return false;
    g_autofree char *target = span_name(routed->names[0]->database, routed->names[0]->table);
    return shards_share(feed, target);
}

void ddl_job_start(Feed *feed, Barrier *barrier, GPtrArray *tables) {
    DdlPlan *plan = barrier->plan;
    if (plan->refusal != NULL || !check_targets(feed, plan, &plan->refusal) ||
        !nameless_check_ddl(feed, plan, &plan->refusal)) {
        give_up(feed, barrier, g_steal_pointer(&plan->refusal));
        return;
    }
    barrier->ddl->events = ddl_events(barrier->ddl);
    DdlJob *job = g_new(DdlJob, 1);
    *job = (DdlJob){
        .job = {.run = ddl_run_job, .finish = ddl_finish, .clear = ddl_job_clear},
        .barrier = barrier,
        .tables = g_ptr_array_ref(tables),
        .emptying = plan->empties_database ? emptying_new(feed, barrier) : NULL,
        .work = {.position = barrier->position,
                 .ddl = plan->runs_routed ? barrier->ddl : NULL,
                 .source = plan->source,
                 .has_peers = feed_has_peers(feed) || names_merged_target(feed, barrier->ddl),
                 .moves = moves_new(),
                 .reread_keys = keys_to_reread(feed, barrier, tables),
                 .foreign_keys = foreign_keys_new()},
    };
    if (!plan->is_ignored)
        copy_meet_ddl(feed, barrier, tables, &job->work);
    if (plan->runs_routed && names_tables(plan->source) &&
        (!coverage_is_total(feed->coverage) || feed_has_peers(feed)))
        claim_new_tables(feed, barrier, job->work.moves);
    barrier->is_running = true;
    barrier->started_ms = feed_now_ms(feed);
    if (feed->phase == FEED_FLOWING)
        feed_start_job(feed, pool_take(feed->ddl_pool), &job->job);
    else
        job_free(&job->job);
}
