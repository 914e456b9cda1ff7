#include "appliance/collector/checkpoint.h"

#include "appliance/collector/copy.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/online_change.h"
#include "appliance/collector/shard/shards.h"
#include "appliance/collector/spread/spread.h"
#include "appliance/collector/stop_mark.h"

#include <inttypes.h>

enum {
    SAVE_INTERVAL_MS = 500,
    PING_INTERVAL_MAX_MS = 4000,
};

typedef struct {
    Job job;
    SinkCheckpoint checkpoint;
} SaveJob;

/* As checkpoint_update, up to `applied` at most. */
static const Pb__Mark *pass_applied(Feed *feed, Position applied) {
    GHashTableIter active;
    void *dispatcher = NULL;
    g_hash_table_iter_init(&active, feed->active);
    while (g_hash_table_iter_next(&active, &dispatcher, NULL))
        applied = position_min(applied, dispatcher_applied(dispatcher));
    feed->applied_ts = position_whole_ts(applied);
    return marks_pass(&feed->marks, feed->applied_ts);
}

const Pb__Mark *checkpoint_update(Feed *feed) {
    Position applied = feed_horizon(feed);
    const Barrier *first = barriers_first(feed->barriers);
    if (first != NULL)
        applied = position_min(applied, position_previous(first->position));
    return pass_applied(feed, position_min(applied, position_previous(shards_first_position(feed))));
}

static bool save_run(Job *job, const SinkOps *sink, void *session, GError **error) {
    return sink->save(session, &((SaveJob *)job)->checkpoint, error);
}

static void save_clear(Job *job) {
    message_free(((SaveJob *)job)->checkpoint.mark);
}

static void tell_store(Feed *feed) {
    Pb__Checkpoint checkpoint = PB__CHECKPOINT__INIT;
    checkpoint.ts = feed->checkpoint->ts;
    process_send(feed->process, ROLE_BROKER, CONTROL(feed->index, CHECKPOINT, checkpoint, &checkpoint));
}

/* It takes a mark of its own trail, since its store, or a scan for a new group, may be behind `saved_ts`. */
void checkpoint_follow(Feed *feed, uint64_t saved_ts) {
    const Pb__Mark *mark = pass_applied(feed, position_end_of(MIN(saved_ts, feed->resolved_ts)));
    bool has_moved = mark->ts > feed->checkpoint->ts;
    if (!has_moved && feed_now_ms(feed) < feed->ping_due_ms)
        return;
    if (has_moved)
        message_replace(&feed->checkpoint, mark);
    feed->ping_due_ms = feed_now_ms(feed) + PING_INTERVAL_MAX_MS;
    tell_store(feed);
}

static void save_finish(Job *job) {
    Feed *feed = job->owner;
    const SinkCheckpoint *saved = &((SaveJob *)job)->checkpoint;
    pool_give_back(job->worker);
    if (error_is(job->error, RF_ERROR_LOCKED))
        return;
    if (job->error != NULL) {
        g_prefix_error(&job->error, "could not save the checkpoint: ");
        feed_end(feed, g_steal_pointer(&job->error));
        return;
    }
    message_free(feed->checkpoint);
    feed->checkpoint = online_change_carry(saved->mark, NULL);
    feed->saved_while_copying = saved->is_copying;
    tell_store(feed);
}

/* Returns whether the sink has this mark already. */
static bool save(Feed *feed, const Pb__Mark *mark) {
    bool is_copying = copy_is_under_way(feed);
    if (mark->ts == feed->checkpoint->ts && is_copying == feed->saved_while_copying)
        return true;
    Worker *worker = pool_take(feed->control_pool);
    if (worker == NULL)
        return false;
    SaveJob *job = g_new(SaveJob, 1);
    *job = (SaveJob){.job = {.run = save_run, .finish = save_finish, .clear = save_clear},
                     .checkpoint = {online_change_mark(feed, mark), is_copying, feed->rows_copied}};
    feed_start_job(feed, worker, &job->job);
    return false;
}

static bool ping_run(Job *job, const SinkOps *sink, void *session, GError **error) {
    (void)job;
    return sink->ping(session, error);
}

static void ping_finish(Job *job) {
    pool_give_back(job->worker);
    if (job->error != NULL)
        feed_end(job->owner, g_steal_pointer(&job->error));
}

/* A target that crashes may lose its last commits, and with a quiet source nothing else would show it. */
static void ping(Feed *feed) {
    Worker *worker = feed->sink->ops->ping == NULL ? NULL : pool_take(feed->control_pool);
    if (worker != NULL)
        feed_start_job(feed, worker, g_memdup2(&(Job){.run = ping_run, .finish = ping_finish}, sizeof(Job)));
}

/* It stops at a mark, and applies nothing past that, so that the sink ends as the source once was. */
static void choose_stop(Feed *feed) {
    if (feed->stop_ts != UINT64_MAX || feed->advance_seq == 0 || copy_is_under_way(feed))
        return;
    uint64_t target_ts = feed->definition->target_ts;
    if (target_ts != 0 && feed->resolved_ts >= target_ts)
        feed->stop_ts = target_ts;
    else if (feed->resolved_ts >= MAX(feed->end_ts, feed->ahead_ts))
        feed->stop_ts = marks_newest(&feed->marks)->ts;
}

/* A copy reads the tables as they are now, so it cannot end at a position that the source has left. */
static bool check_target(const Feed *feed, GError **error) {
    uint64_t target_ts = feed->definition->target_ts;
    if (target_ts == 0)
        return true;
    if (MAX(feed->started_ts, feed->ahead_ts) > target_ts)
        return fail(error,
                    "the sink has changes up to the ts %" PRIu64 ", which is past the target ts %" PRIu64
                    "\nhint: Give a later --target-ts, or none.",
                    MAX(feed->started_ts, feed->ahead_ts), target_ts);
    return !copy_is_under_way(feed) || feed->resolved_ts <= target_ts ||
           fail(error,
                "the source passed the target ts %" PRIu64
                " while tables were still being copied\nhint: Give "
                "a later --target-ts, or none.",
                target_ts);
}

static void end_if_due(Feed *feed) {
    if (feed->job_count > 0 || (feed->is_stopping && !spread_has_halted(feed)))
        return;
    const Pb__Mark *mark = checkpoint_update(feed);
    bool is_finished = feed->applied_ts >= feed->stop_ts;
    if (is_finished && !feed->is_stopping && !(stop_mark_is_settled(feed) && shards_may_finish(feed)))
        return;
    bool has_run_dry = feed->source_end != NULL && feed->applied_ts >= feed->source_end_ts;
    if (!(is_finished || has_run_dry || feed->is_stopping) || !save(feed, mark))
        return;
    feed_end(feed, is_finished || feed->is_stopping ? NULL : g_steal_pointer(&feed->source_end));
}

void checkpoint_on_turn(Feed *feed) {
    GError *error = NULL;
    if (!check_target(feed, &error)) {
        feed_end(feed, error);
        return;
    }
    choose_stop(feed);
    if (feed->stop_ts != UINT64_MAX || feed->source_end != NULL || feed->is_stopping)
        end_if_due(feed);
}

/* Only recent commits can be lost, so the pings thin out. */
static void tend_quiet_feed(Feed *feed) {
    int64_t now_ms = feed_now_ms(feed);
    if (feed->quiet_since_ms == 0)
        feed->quiet_since_ms = feed->ping_due_ms = now_ms;
    if (now_ms < feed->ping_due_ms)
        return;
    feed->ping_due_ms = now_ms + MIN((now_ms - feed->quiet_since_ms) / 8, PING_INTERVAL_MAX_MS);
    tell_store(feed); /* The last may have been lost. */
    ping(feed);
}

void checkpoint_on_tick(Feed *feed) {
    const Pb__Mark *mark = checkpoint_update(feed);
    if (feed_now_ms(feed) < feed->save_due_ms)
        return;
    uint64_t interval_ms = feed->sink->save_interval_ms;
    feed->save_due_ms = feed_now_ms(feed) + (interval_ms != 0 ? (int64_t)interval_ms : SAVE_INTERVAL_MS);
    if (save(feed, mark))
        tend_quiet_feed(feed);
    else
        feed->quiet_since_ms = 0;
}
