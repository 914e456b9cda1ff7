/* How a run starts and ends: load the sink's state, locate the start, make it durable, then flow. */
#include "appliance/collector/adoption.h"
#include "appliance/collector/apply.h"
#include "appliance/collector/checkpoint.h"
#include "appliance/collector/copy.h"
#include "appliance/collector/ddl.h"
#include "appliance/collector/file_keeper.h"
#include "appliance/collector/flow.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/lease_guard.h"
#include "appliance/collector/nameless.h"
#include "appliance/collector/online_change.h"
#include "appliance/collector/parents.h"
#include "appliance/collector/redo.h"
#include "appliance/collector/retirement.h"
#include "appliance/collector/shard/shards.h"
#include "appliance/collector/sink_help.h"
#include "appliance/collector/splits.h"
#include "appliance/collector/spread/deputy.h"
#include "appliance/collector/spread/spread.h"
#include "appliance/collector/sync_point.h"
#include "proto/duty.h"
#include "proto/place.h"
#include "proto/span.h"

enum {
    DDL_WORKERS = 8
};

uint64_t feed_new_id(void) {
    static uint64_t last;
    /* The clock runs on across restarts of this process, and faster than ids are taken. */
    last = MAX(last + 1, (uint64_t)g_get_monotonic_time() * 100);
    return last;
}

void feed_start_job(Feed *feed, Worker *worker, Job *job) {
    job->owner = feed;
    feed->job_count++;
    worker_start(worker, job);
}

static void close_sink(Feed *feed) {
    if (feed->sink->ops->abandon != NULL)
        feed->sink->ops->abandon(feed->sink);
    pool_close(feed->row_pool);
    pool_close(feed->ddl_pool);
    pool_close(feed->control_pool);
}

void feed_end(Feed *feed, GError *error) {
    if (feed->phase == FEED_ENDED) {
        g_clear_error(&error);
        return;
    }
    ledger_set(&feed->cells->ended_at_source, feed->phase == FEED_LOCATING);
    feed->phase = FEED_ENDED;
    feed->error = error;
    copy_abandon(feed);
    redo_abandon(feed);
    ledger_set(&feed->cells->pending_bytes, 0);
    if (feed->sink != NULL)
        close_sink(feed);
    spread_end(feed);
    deputy_end(feed);
    process_wake(feed->process);
}

static bool stops_when_caught_up(const Feed *feed) {
    return feed->definition->until_caught_up || feed->definition->mode == PB__CHANGEFEED__MODE__FULL;
}

static bool copies_tables(const Feed *feed) {
    return feed->definition->mode != PB__CHANGEFEED__MODE__INCREMENTAL;
}

static void restore_progress(Feed *feed, const SavedProgress *saved) {
    if (span_is_key_range(saved->span) || !feed_wants_span(feed, saved->span))
        return;
    Span *span = feed_span(feed, saved->span);
    copy_note_state(feed, span, saved->progress.copy);
    progress_set(&span->progress, &saved->progress);
    span->progress.position = position_max(span->progress.position, span->since);
    progress_set(&span->committed, &span->progress);
    if (saved->progress.copy != COPY_DONE)
        span_attach(feed, span, position_end_of(feed->resolved_ts));
}

static void flow_from_loaded(Feed *feed) {
    SinkState *state = g_steal_pointer(&feed->loaded);
    feed->checkpoint = message_copy(state->checkpoint);
    feed->started_ts = feed->checkpoint->ts;
    feed->resolved_ts = feed->checkpoint->ts;
    feed->rows_expected = state->rows_expected;
    feed->rows_copied = state->rows_copied;
    marks_add(&feed->marks, feed->checkpoint, feed_now_ms(feed));
    topology_update(feed->topology, NULL, state->foreign_keys);
    feed->ddl = span_attach(feed, feed_span(feed, SPAN_DDL), position_end_of(feed->resolved_ts));
    for (guint i = 0; i < state->progress->len; i++)
        restore_progress(feed, &g_array_index(state->progress, SavedProgress, i));
    shards_restore(feed);
    ddl_restore(feed, state->ddls);
    parents_check(feed, state->foreign_keys);
    redo_start(feed);
    splits_start(feed, state->progress);
    sink_state_free(state);
    if (feed->phase == FEED_ENDED)
        return;
    spread_start(feed);
    feed->saved_while_copying = copy_is_under_way(feed);
    feed->phase = FEED_FLOWING;
    ledger_set(&feed->cells->resolved_ts, feed->resolved_ts);
    g_autofree char *place = place_of_mark(feed->checkpoint);
    g_message("changefeed %s goes on from %s", feed->definition->id, place);
    flow_subscribe(feed);
}

static bool has_planned_statements(const SinkState *state) {
    for (guint i = 0; i < state->ddls->len; i++) {
        if (g_array_index(state->ddls, SavedDdl, i).planned != NULL)
            return true;
    }
    return false;
}

/* A move takes the checkpoint past planned statements, so those get a run first. One that ends at another
 * server has applied all that it could. */
static bool may_move(const Feed *feed) {
    const SinkState *state = feed->loaded;
    return state->checkpoint != NULL && feed->ahead_ts <= state->checkpoint->ts &&
           (feed->must_move || !has_planned_statements(state));
}

static void send_locate(Feed *feed) {
    const Pb__Mark *checkpoint = feed->loaded->checkpoint;
    Pb__Locate locate = PB__LOCATE__INIT;
    locate.request = feed->locate_request = feed_new_id();
    locate.source_uri = feed->definition->source_uri;
    locate.start_at = feed->definition->start_at;
    locate.config = feed->definition->config;
    locate.checkpoint = (Pb__Mark *)checkpoint;
    locate.may_move = may_move(feed);
    locate.wants_schema =
        feed->is_listing_shards || ((checkpoint == NULL || feed->is_surveying) && copies_tables(feed));
    feed->phase = FEED_LOCATING;
    process_send(feed->process, ROLE_PULLER, CONTROL(feed->index, LOCATE, locate, &locate));
}

static void list_shards(Feed *feed) {
    feed->is_listing_shards = true;
    send_locate(feed);
}

static void start_flowing(Feed *feed) {
    shards_load(feed, NULL, list_shards, flow_from_loaded);
}

/* Returns whether the job succeeded. A sink that has never answered is more likely a wrong URI than an
 * outage. */
static bool settle_control_job(Job *job) {
    Feed *feed = job->owner;
    pool_give_back(job->worker);
    if (job->error == NULL)
        return true;
    if (error_is(job->error, RF_ERROR_LOCKED))
        job->error->code = RF_ERROR_PASSING;
    else if (error_is(job->error, RF_ERROR_PASSING) && !ledger_get(&feed->cells->sink_reached))
        job->error->code = RF_ERROR_FATAL;
    feed_end(feed, g_steal_pointer(&job->error));
    return false;
}

static void start_control_job(Feed *feed, Job job) {
    feed_start_job(feed, pool_take(feed->control_pool), g_memdup2(&job, sizeof job));
}

static bool begin_run(Job *job, const SinkOps *sink, void *session, GError **error) {
    return sink->begin(session, ((Feed *)job->owner)->loaded, error);
}

static bool move_run(Job *job, const SinkOps *sink, void *session, GError **error) {
    const SinkState *state = ((Feed *)job->owner)->loaded;
    return sink->save(session,
                      &(SinkCheckpoint){.mark = state->checkpoint, .rows_copied = state->rows_copied}, error);
}

static void begin_finish(Job *job) {
    if (settle_control_job(job))
        start_flowing(job->owner);
}

typedef struct {
    Job job;
    SinkAddition *addition;
} AdoptJob;

static bool adopt_run(Job *job, const SinkOps *sink, void *session, GError **error) {
    return sink->adopt == NULL || sink->adopt(session, ((AdoptJob *)job)->addition, error);
}

static void adopt_clear(Job *job) {
    addition_free(((AdoptJob *)job)->addition);
}

static void start_adopt_job(Feed *feed, SinkAddition *addition) {
    AdoptJob job = {.job = {.run = adopt_run, .finish = begin_finish, .clear = adopt_clear},
                    .addition = addition};
    feed->phase = FEED_BEGINNING;
    feed_start_job(feed, pool_take(feed->control_pool), g_memdup2(&job, sizeof job));
}

static void adopt_rules(Feed *feed, uint64_t ts, const Pb__Schema *schema) {
    GError *error = NULL;
    SinkAddition *addition = adoption_plan_change(feed, ts, schema, &error);
    if (addition == NULL)
        feed_end(feed, error);
    else
        start_adopt_job(feed, addition);
}

/* Goes on from the checkpoint, once the sink has taken in any new configuration. */
static void resume(Feed *feed) {
    feed->is_surveying = coverage_has_changed(feed->coverage) && copies_tables(feed);
    if (feed->is_surveying)
        send_locate(feed);
    else if (coverage_has_changed(feed->coverage))
        adopt_rules(feed, feed->loaded->checkpoint->ts, NULL);
    else if (coverage_is_outdated(feed->coverage))
        start_adopt_job(feed, addition_new(feed));
    else
        start_flowing(feed);
}

/* Positions on two servers cannot be compared, so the changefeed must move first. */
static void on_surveyed(Feed *feed, const Pb__Mark *end, const Pb__Schema *schema) {
    const Pb__Mark *checkpoint = feed->loaded->checkpoint;
    if (g_str_equal(checkpoint->server, end->server))
        adopt_rules(feed, MAX(end->ts - end->ts_base + checkpoint->ts_base, checkpoint->ts), schema);
    else if (may_move(feed))
        feed_end(feed,
                 g_error_new_literal(RF_ERROR, RF_ERROR_NEW_SERVER, "the source is another server now"));
    else
        feed_end(feed,
                 g_error_new_literal(RF_ERROR, RF_ERROR_FATAL,
                                     "the table rules are new, and the source is another server now\n"
                                     "hint: Go on with the earlier rules until the changefeed has moved to "
                                     "that server, and change them then."));
}

static void move_finish(Job *job) {
    if (settle_control_job(job))
        resume(job->owner);
}

static void begin(Feed *feed, const Pb__Located *located) {
    GError *error = NULL;
    if (adoption_plan_beginning(feed, located->start, located->schema, &error))
        start_control_job(feed, (Job){.run = begin_run, .finish = begin_finish});
    else
        feed_end(feed, error);
}

/* A ts means another place on the new server. */
static void refuse_move_with_target(Feed *feed, const Pb__Mark *start) {
    GError *error = NULL;
    fail(&error,
         "the target is a place on the server %s, and the source is now %s\nhint: Let the changefeed move "
         "without --target-ts, and then give a position on the new server.",
         feed->loaded->checkpoint->server, start->server);
    feed_end(feed, error);
}

static void move_to_server(Feed *feed, const Pb__Mark *start) {
    if (feed->definition->target_ts != 0) {
        refuse_move_with_target(feed, start);
        return;
    }
    g_autoptr(Pb__Mark) old = feed->loaded->checkpoint;
    g_message("changefeed %s moves from the server %s to %s, after \"%s\"", feed->definition->id, old->server,
              start->server, old->gtids);
    feed->loaded->checkpoint = online_change_carry(start, old);
    feed->loaded->checkpoint->origin = feed_new_id();
    start_control_job(feed, (Job){.run = move_run, .finish = move_finish});
}

void feed_on_located(Feed *feed, const Pb__Located *located) {
    if (feed->phase != FEED_LOCATING || located->request != feed->locate_request)
        return;
    if (located->problem != NULL) {
        feed_end(feed, problem_to_error(located->problem));
        return;
    }
    GError *error = NULL;
    if (!nameless_meet_source(feed, located->lacks_names, &error)) {
        feed_end(feed, error);
        return;
    }
    const Pb__Mark *checkpoint = feed->loaded->checkpoint;
    feed->phase = FEED_BEGINNING;
    if (feed->is_listing_shards) {
        shards_load(feed, located->schema, list_shards, flow_from_loaded);
        return;
    }
    if (feed->is_surveying) {
        on_surveyed(feed, located->start, located->schema);
        return;
    }
    feed->end_ts = stops_when_caught_up(feed) ? located->end_ts : UINT64_MAX;
    if (checkpoint == NULL)
        begin(feed, located);
    else if (!g_str_equal(checkpoint->server, located->start->server))
        move_to_server(feed, located->start);
    else
        resume(feed);
}

static bool load_run(Job *job, const SinkOps *sink, void *session, GError **error) {
    return sink->load(session, ((Feed *)job->owner)->loaded, error);
}

static uint64_t newest_applied_ts(const SinkState *state) {
    uint64_t ts = state->ahead_ts;
    for (guint i = 0; i < state->progress->len; i++)
        ts = MAX(ts, g_array_index(state->progress, SavedProgress, i).progress.position.ts);
    for (guint i = 0; i < state->ddls->len; i++)
        ts = MAX(ts, g_array_index(state->ddls, SavedDdl, i).position.ts);
    return ts;
}

static GError *cannot_move(void) {
    return g_error_new_literal(
        RF_ERROR, RF_ERROR_FATAL,
        "the source is another server now, and some tables have changes from the old one that are no longer "
        "in the store, so their GTIDs are not known\nhint: Follow the old server until the changefeed has "
        "caught up, or "
        "copy the data again under a new --changefeed-id.");
}

/* With a checkpoint it does not wait for the source, so that the store's backlog flows while that is down. */
static void load_finish(Job *job) {
    Feed *feed = job->owner;
    if (!settle_control_job(job))
        return;
    ledger_set(&feed->cells->sink_reached, true);
    const Pb__Mark *checkpoint = feed->loaded->checkpoint;
    feed->ahead_ts = newest_applied_ts(feed->loaded);
    GError *error = NULL;
    if (checkpoint != NULL && !adoption_restore(feed, &error))
        feed_end(feed, error);
    else if (feed->must_move && checkpoint != NULL && feed->ahead_ts > checkpoint->ts)
        feed_end(feed, cannot_move());
    else if (checkpoint == NULL || feed->must_move || stops_when_caught_up(feed))
        send_locate(feed);
    else
        resume(feed);
}

static bool open_sink(Feed *feed, const Pb__Changefeed *definition, GError **error) {
    Process *process = feed->process;
    Sink *sink = feed->sink = sink_open(definition, process_settings(process)->data_dir, error);
    if (sink == NULL)
        return false;
    sink->lease = lease_guard_for_sink(process);
    sink->keeper = file_keeper_for_sink(process, feed->index);
    feed->sink_help = sink_help_attach(feed);
    feed->control_pool = pool_new(sink, 1, feed->finished_jobs, process);
    feed->row_pool = pool_new(sink, sink->worker_count, feed->finished_jobs, process);
    feed->ddl_pool = pool_new(sink, MIN(sink->worker_count + 1, DDL_WORKERS), feed->finished_jobs, process);
    pool_let_rest(feed->row_pool);
    pool_let_rest(feed->ddl_pool);
    return true;
}

bool feed_open_sink_behind(Feed *feed, Slice fence, GError **error) {
    Pb__Duty duty = *feed->definition->duty;
    duty.fence = field_of_slice(fence);
    Pb__Changefeed definition = *feed->definition;
    definition.duty = &duty;
    return open_sink(feed, &definition, error);
}

static bool start_loading(Feed *feed, GError **error) {
    if (!open_sink(feed, feed->definition, error))
        return false;
    shards_init(feed);
    start_control_job(feed, (Job){.run = load_run, .finish = load_finish});
    return true;
}

Feed *feed_start(Process *process, uint32_t index, const Pb__Changefeed *definition, bool must_move,
                 GAsyncQueue *finished, Crew *crew, GError **error) {
    g_autoptr(Coverage) coverage = coverage_new(definition->config, error);
    g_autoptr(DdlRules) ddl_rules = coverage == NULL ? NULL : ddl_rules_new(definition->config, error);
    g_autoptr(RowRules) row_rules = ddl_rules == NULL ? NULL : row_rules_new(definition->config, error);
    if (row_rules == NULL)
        return NULL;
    Feed *feed = g_new(Feed, 1);
    *feed = (Feed){
        .process = process,
        .index = index,
        .definition = definition,
        .cells = &process_ledger(process)->feeds[index],
        .must_move = must_move,
        .crew = crew,
        .coverage = g_steal_pointer(&coverage),
        .ddl_rules = g_steal_pointer(&ddl_rules),
        .row_rules = g_steal_pointer(&row_rules),
        .finished_jobs = finished,
        .loaded = sink_state_new(),
        .end_ts = UINT64_MAX,
        .stop_ts = UINT64_MAX,
        .logged_ts = UINT64_MAX,
    };
    ledger_set(&feed->cells->pending_bytes, 0);
    groups_init(feed);
    ddl_init(feed);
    copy_init(feed);
    if (duty_is_deputy(definition->duty))
        deputy_start(feed);
    else if (!start_loading(feed, error))
        g_clear_pointer(&feed, feed_free);
    return feed;
}

void feed_free(Feed *feed) {
    g_clear_pointer(&feed->row_pool, pool_free);
    g_clear_pointer(&feed->ddl_pool, pool_free);
    g_clear_pointer(&feed->control_pool, pool_free);
    redo_clear(feed);
    shards_clear(feed);
    copy_clear(feed);
    ddl_clear(feed);
    groups_clear(feed);
    splits_clear(feed);
    spread_clear(feed);
    deputy_clear(feed);
    coverage_free(feed->coverage);
    ddl_rules_free(feed->ddl_rules);
    row_rules_free(feed->row_rules);
    marks_clear(&feed->marks);
    message_free(feed->checkpoint);
    message_free(feed->failed_ddl);
    g_clear_pointer(&feed->loaded, sink_state_free);
    if (feed->sink != NULL)
        feed->sink->ops->free(feed->sink);
    g_free(feed->sink_help);
    g_clear_error(&feed->error);
    g_clear_error(&feed->source_end);
    g_free(feed->source_fault);
    g_free(feed);
}

void feed_on_link(Feed *feed, Role peer) {
    if (peer == ROLE_PULLER && feed->phase == FEED_LOCATING)
        send_locate(feed);
    else if (peer == ROLE_PULLER && feed->phase == FEED_FLOWING)
        copy_on_new_puller(feed);
    if (peer == ROLE_PULLER && feed->phase == FEED_FLOWING)
        splits_on_new_puller(feed);
}

void feed_on_tick(Feed *feed) {
    if (feed->deputy != NULL) {
        deputy_on_tick(feed);
        return;
    }
    if (feed->phase != FEED_FLOWING || feed->is_stopping)
        return;
    ddl_wake(feed, &feed->resting_barriers);
    feed->barriers_changed = true;
    feed->copies_changed = true;
    flow_on_tick(feed);
    retirement_on_tick(feed);
    splits_on_tick(feed);
    sync_point_on_tick(feed);
    checkpoint_on_tick(feed);
    spread_on_tick(feed);
}

void feed_on_turn(Feed *feed) {
    if (feed->deputy != NULL) {
        deputy_on_turn(feed);
        return;
    }
    /* The copy goes first, or a busy stream would leave it neither a pause nor a worker. */
    void (*const steps[])(Feed *) = {shards_on_turn, copy_on_turn,  apply_on_turn,
                                     splits_on_turn, ddl_on_turn,   shards_on_turn,
                                     copy_on_turn,   apply_on_turn, sync_point_on_turn};
    for (size_t i = 0; i < G_N_ELEMENTS(steps) && feed->phase == FEED_FLOWING && !feed->is_stopping; i++)
        steps[i](feed);
    spread_on_turn(feed);
    if (feed->phase == FEED_FLOWING)
        adoption_on_turn(feed);
    if (feed->phase == FEED_FLOWING)
        checkpoint_on_turn(feed);
    redo_on_turn(feed);
}
