#include "appliance/collector/sync_point.h"

#include "appliance/collector/checkpoint.h"
#include "appliance/collector/copy.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/shard/shards.h"
#include "proto/binlog_ts.h"

#define STUCK "a table is locked on the target, or a long DDL is running"

enum {
    HOLD_LEASE_MS = 30000, /* A client that has died must not hold the changefeed for good. */
    LONG_DDL_MS = 1000,
};

typedef struct {
    Job job;
    uint64_t hold;
    uint64_t ts;
    char *place;
} RecordJob;

static void send_answer(Process *process, uint32_t index, Pb__SyncPoint *answer) {
    process_send(process, ROLE_COORDINATOR, CONTROL(index, SYNC_POINT, sync_point, answer));
}

void sync_point_refuse(Process *process, uint32_t index, const Pb__SyncPoint *request, const char *why) {
    Pb__Problem problem = PB__PROBLEM__INIT;
    problem.message = (char *)why;
    problem.code = RF_ERROR_PASSING;
    Pb__SyncPoint answer = PB__SYNC_POINT__INIT;
    answer.request = request->request;
    answer.problem = &problem;
    send_answer(process, index, &answer);
}

static void answer_with_hold(Feed *feed, uint64_t request) {
    g_autofree char *file = binlog_ts_file(feed->checkpoint, feed->hold.ts + 1);
    Pb__SyncPoint answer = PB__SYNC_POINT__INIT;
    answer.request = request;
    answer.hold = feed->hold.id;
    answer.file = file;
    answer.offset = binlog_ts_offset(feed->hold.ts + 1);
    feed->hold.lapses_ms = feed_now_ms(feed) + HOLD_LEASE_MS;
    send_answer(feed->process, feed->index, &answer);
}

static void release(Feed *feed) {
    feed->hold =
        (Hold){.next_periodic_ms = feed_now_ms(feed) + (int64_t)feed->definition->sync_point_interval_ms};
    feed_horizon_moved(feed);
}

/* Such a table might not reach the sync point for long, and all others would wait there with it. */
static bool has_stuck_table(const Feed *feed) {
    const Barrier *first = barriers_first(feed->barriers);
    for (const GList *next = first == NULL ? NULL : &first->link; next != NULL; next = next->next) {
        const Barrier *barrier = next->data;
        if (barrier->is_running && feed_now_ms(feed) - barrier->started_ms > LONG_DDL_MS)
            return true;
    }
    g_autoptr(GList) active = g_hash_table_get_keys(feed->active);
    for (const GList *next = active; next != NULL; next = next->next) {
        if (((const Dispatcher *)next->data)->lock_failures > 0)
            return true;
    }
    return false;
}

/* An earlier run, or a snapshot, may have taken a table past what the store has announced so far. */
static const char *why_not_hold(const Feed *feed) {
    if (feed->hold.id != 0)
        return "another sync point is under way";
    if (copy_is_under_way(feed))
        return "the initial copy is still running";
    if (has_stuck_table(feed))
        return STUCK;
    if (!position_equal(shards_first_position(feed), POSITION_MAX))
        return "a shard waits at a DDL";
    return feed->advance_seq == 0 || feed->resolved_ts < feed->ahead_ts ? "the changefeed is starting" : NULL;
}

static const char *why_not_reach(Feed *feed, const Pb__SyncPoint *request) {
    uint32_t number = 0;
    if (!binlog_file_number(request->file, &number) || request->offset == 0 || request->offset > UINT32_MAX)
        return "that is no binlog position";
    uint64_t ts = binlog_ts(feed->checkpoint->ts_base, number, request->offset) - 1;
    if (ts < feed->hold.ts)
        return "that position lies before the hold";
    feed->hold.ts = ts;
    return NULL;
}

static const char *take_step(Feed *feed, const Pb__SyncPoint *request) {
    Hold *hold = &feed->hold;
    const char *refusal = NULL;
    if (request->step == PB__SYNC_POINT__STEP__HOLD) {
        if ((refusal = why_not_hold(feed)) != NULL)
            return refusal;
        *hold = (Hold){.id = feed_new_id(), .ts = feed->resolved_ts};
    } else if (hold->id == 0 || request->hold != hold->id) {
        return "the hold has lapsed, or the changefeed has restarted";
    } else if (request->step == PB__SYNC_POINT__STEP__REACH) {
        if ((refusal = why_not_reach(feed, request)) != NULL)
            return refusal;
        hold->request = request->request;
        hold->lapses_ms = feed_now_ms(feed) + HOLD_LEASE_MS;
        feed_horizon_moved(feed);
        return NULL;
    }
    answer_with_hold(feed, request->request);
    if (request->step == PB__SYNC_POINT__STEP__RELEASE)
        release(feed);
    return NULL;
}

void sync_point_on_request(Feed *feed, const Pb__SyncPoint *request) {
    const char *refusal = take_step(feed, request);
    if (refusal != NULL)
        sync_point_refuse(feed->process, feed->index, request, refusal);
}

static bool record_run(Job *base, const SinkOps *sink, void *session, GError **error) {
    const RecordJob *job = (RecordJob *)base;
    return sink->record_sync_point == NULL || sink->record_sync_point(session, job->ts, job->place, error);
}

static void record_clear(Job *job) {
    g_free(((RecordJob *)job)->place);
}

static void record_finish(Job *job) {
    Feed *feed = job->owner;
    Hold *hold = &feed->hold;
    pool_give_back(job->worker);
    if (job->error != NULL && !error_is(job->error, RF_ERROR_LOCKED)) {
        g_prefix_error(&job->error, "could not record a sync point: ");
        feed_end(feed, g_steal_pointer(&job->error));
        return;
    }
    if (job->error != NULL || hold->id != ((RecordJob *)job)->hold || hold->ts != ((RecordJob *)job)->ts)
        return;
    if (hold->is_periodic)
        release(feed);
    else
        answer_with_hold(feed, hold->request);
    hold->request = 0;
}

void sync_point_on_turn(Feed *feed) {
    const Hold *hold = &feed->hold;
    if ((hold->request == 0 && !hold->is_periodic) || feed->job_count > 0)
        return;
    checkpoint_update(feed);
    if (feed->applied_ts < hold->ts)
        return;
    RecordJob *job = g_new(RecordJob, 1);
    *job = (RecordJob){{.run = record_run, .finish = record_finish, .clear = record_clear},
                       hold->id,
                       hold->ts,
                       binlog_ts_describe(feed->checkpoint, hold->ts + 1)};
    feed_start_job(feed, pool_take(feed->control_pool), &job->job);
}

static void give_up(Feed *feed, const char *why) {
    g_warning("a sync point is given up: %s", why);
    if (feed->hold.request != 0)
        sync_point_refuse(feed->process, feed->index, &(Pb__SyncPoint){.request = feed->hold.request}, why);
    release(feed);
}

void sync_point_on_tick(Feed *feed) {
    Hold *hold = &feed->hold;
    int64_t now_ms = feed_now_ms(feed);
    if (hold->id != 0 && now_ms >= hold->lapses_ms)
        give_up(feed, "it was not reached, or not released, in time");
    else if ((hold->is_periodic || hold->request != 0) && has_stuck_table(feed))
        give_up(feed, STUCK);
    if (feed->definition->sync_point_interval_ms != 0 && now_ms >= hold->next_periodic_ms &&
        why_not_hold(feed) == NULL)
        *hold = (Hold){.id = feed_new_id(),
                       .ts = feed->resolved_ts,
                       .is_periodic = true,
                       .lapses_ms = now_ms + HOLD_LEASE_MS};
}
