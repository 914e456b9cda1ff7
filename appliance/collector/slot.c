#include "appliance/collector/slot.h"

#include "appliance/changefeed/definition.h"
#include "appliance/collector/copy.h"
#include "appliance/collector/insight.h"
#include "appliance/collector/lease_guard.h"
#include "appliance/collector/redo.h"
#include "appliance/collector/shard/shards.h"
#include "appliance/collector/spread/crew.h"
#include "proto/backoff.h"
#include "proto/duty.h"

#include <inttypes.h>

enum {
    STOP_WAIT_MS = 4000, /* For the writes under way and the checkpoint. After that the run is abandoned. */
    RESTART_WAIT_MAX_MS = 3200,
    STEADY_MS = 5000, /* A run that lasted this long was not part of a series of failures. */
};

struct Slot {
    Process *process;
    uint32_t index;
    GAsyncQueue *finished_jobs;
    Crew *crew;
    Pb__Changefeed *definition; /* NULL once it is gone. Each run has a copy of its own. */
    Feed *feed;
    GPtrArray *ended; /* Runs whose jobs have yet to come back. */
    bool is_closed;
    bool must_move;
    unsigned failures;
    int64_t started_ms;
    int64_t start_due_ms;
    int64_t stop_due_ms;
    int64_t stuck_since_ms; /* Since then it has had faults and no progress; 0 if it has not. */
    int64_t reported_ms;
    bool has_news;
    Pb__Status *status;
};

static Pb__Status *new_status(const Pb__Changefeed *definition) {
    Pb__Status status = PB__STATUS__INIT;
    if (definition != NULL) {
        status.revision = definition->revision;
        status.duty = definition->duty;
    }
    return message_copy(&status);
}

Slot *slot_new(Process *process, uint32_t index, GAsyncQueue *finished_jobs, Crew *crew) {
    Slot *slot = g_new(Slot, 1);
    *slot = (Slot){.process = process,
                   .index = index,
                   .finished_jobs = finished_jobs,
                   .crew = crew,
                   .ended = g_ptr_array_new(),
                   .status = new_status(NULL)};
    return slot;
}

void slot_free(Slot *slot) {
    g_ptr_array_unref(slot->ended);
    message_free(slot->status);
    g_free(slot);
}

Feed *slot_feed(const Slot *slot) {
    return slot->feed;
}

bool slot_is_vacant(const Slot *slot) {
    return slot->definition == NULL && slot->feed == NULL && slot->ended->len == 0;
}

static bool is_over(const Slot *slot) {
    Pb__Status__State state = slot->status->state;
    return state == PB__STATUS__STATE__FAILED || state == PB__STATUS__STATE__FINISHED ||
           state == PB__STATUS__STATE__STOPPED;
}

static void set_state(Slot *slot, Pb__Status__State state, const char *error) {
    Pb__Status *status = slot->status;
    if (state == status->state && g_str_equal(error, status->error))
        return;
    slot->has_news = true;
    status->state = state;
    status->error_at_us = error[0] == '\0' ? 0 : g_get_real_time();
    field_set_text(&status->error, error);
}

static void stop_run(Slot *slot) {
    if (slot->feed == NULL || slot->feed->is_stopping)
        return;
    slot->feed->is_stopping = true;
    slot->stop_due_ms = process_now_ms(slot->process) + STOP_WAIT_MS;
}

static bool is_same_order(const Pb__Changefeed *left, const Pb__Changefeed *right) {
    return left != NULL && right != NULL && left->revision == right->revision &&
           duty_equal(left->duty, right->duty);
}

void slot_order(Slot *slot, const Pb__Changefeed *definition) {
    slot->has_news = true; /* The coordinator may be new. */
    if (is_same_order(definition, slot->definition))
        return;
    stop_run(slot);
    message_replace(&slot->definition, definition);
    message_free(slot->status);
    slot->status = new_status(definition);
    slot->must_move = false;
    slot->failures = 0;
    slot->start_due_ms = 0;
    slot->stuck_since_ms = 0;
}

bool slot_runs_peer_of(const Slot *slot, const Feed *feed) {
    const Pb__Leg *leg = slot->definition == NULL ? NULL : slot->definition->leg;
    return leg != NULL && feed->definition->leg != NULL && slot->feed != feed && !is_over(slot) &&
           !slot->definition->is_stopped &&
           g_str_equal(leg->changefeed_id, feed->definition->leg->changefeed_id);
}

void slot_close(Slot *slot) {
    slot->is_closed = true;
    stop_run(slot);
}

static void note_progress(Slot *slot, Feed *feed) {
    if (feed->checkpoint == NULL)
        return;
    Pb__Status *status = slot->status;
    if (status->checkpoint == NULL || status->checkpoint->ts != feed->checkpoint->ts)
        slot->stuck_since_ms = 0;
    message_replace(&status->checkpoint, feed->checkpoint);
    status->applied_ts = MAX(feed->applied_ts, feed->checkpoint->ts);
    int64_t mark_us = marks_pass(&feed->marks, feed->applied_ts)->as_of_us;
    status->current_as_of_us = MAX(status->current_as_of_us, mark_us);
    shards_report(feed, status);
    Pb__CopyStatus copy = PB__COPY_STATUS__INIT;
    copy.tables_left = g_hash_table_size(feed->copying);
    copy.rows_copied = feed->rows_copied;
    copy.rows_expected = feed->rows_expected;
    message_replace(&status->copy, copy_is_under_way(feed) ? &copy : NULL);
}

/* Only its maintainer can fail a changefeed, so it tries for as long as it has the duty. */
static bool is_deputy(const Slot *slot) {
    return duty_is_deputy(slot->definition->duty);
}

/* Whether the faults have lasted longer than the configuration allows. */
static bool is_stuck_too_long(Slot *slot) {
    int64_t now_ms = process_now_ms(slot->process);
    if (slot->stuck_since_ms == 0)
        slot->stuck_since_ms = now_ms;
    const Pb__Config *config = slot->definition->config;
    return !is_deputy(slot) && config != NULL && config->error_stuck_ms != 0 &&
           (uint64_t)(now_ms - slot->stuck_since_ms) >= config->error_stuck_ms;
}

static void give_up(Slot *slot, const char *fault) {
    g_autofree char *error = g_strconcat("it was stuck for changefeed-error-stuck-duration: ", fault, NULL);
    set_state(slot, PB__STATUS__STATE__FAILED, error);
    stop_run(slot);
}

static void after_fault(Slot *slot, const GError *error) {
    int64_t now_ms = process_now_ms(slot->process);
    slot->must_move = error_is(error, RF_ERROR_NEW_SERVER);
    if (!error_is(error, RF_ERROR_PASSING) && !slot->must_move && !is_deputy(slot)) {
        set_state(slot, PB__STATUS__STATE__FAILED, error->message);
        return;
    }
    if (is_stuck_too_long(slot)) {
        give_up(slot, error->message);
        return;
    }
    slot->failures = now_ms - slot->started_ms >= STEADY_MS ? 0 : slot->failures + 1;
    int64_t wait_ms = MIN(backoff_ms(slot->failures), RESTART_WAIT_MAX_MS);
    slot->start_due_ms = now_ms + wait_ms;
    set_state(slot, PB__STATUS__STATE__WARNING, error->message);
    g_log(G_LOG_DOMAIN, is_deputy(slot) ? G_LOG_LEVEL_MESSAGE : G_LOG_LEVEL_WARNING,
          "changefeed %s starts again in %" PRId64 " ms: %s", slot->definition->id, wait_ms, error->message);
}

static void free_ended_runs(Slot *slot) {
    for (guint i = slot->ended->len; i > 0; i--) {
        Feed *feed = slot->ended->pdata[i - 1];
        if (feed->job_count > 0)
            continue;
        void *definition = (void *)feed->definition;
        feed_free(g_ptr_array_remove_index(slot->ended, i - 1));
        message_free(definition);
    }
}

static void retire(Slot *slot) {
    Feed *feed = g_steal_pointer(&slot->feed);
    g_ptr_array_add(slot->ended, feed);
    if (feed->is_stopping) {
        if (slot->definition != NULL && slot->definition->is_stopped)
            note_progress(slot, feed);
        return;
    }
    note_progress(slot, feed);
    if (feed->error == NULL) {
        set_state(slot, PB__STATUS__STATE__FINISHED, "");
        return;
    }
    after_fault(slot, feed->error);
    if (slot->status->state == PB__STATUS__STATE__FAILED)
        message_replace(&slot->status->failed_ddl, feed->failed_ddl);
}

static void start_run(Slot *slot) {
    g_autoptr(GError) error = NULL;
    if (!lease_guard_check(slot->process, &error)) {
        set_state(slot, PB__STATUS__STATE__WARNING, error->message);
        return;
    }
    Pb__Changefeed *definition = message_copy(slot->definition);
    slot->started_ms = process_now_ms(slot->process);
    slot->feed = feed_start(slot->process, slot->index, definition, slot->must_move, slot->finished_jobs,
                            slot->crew, &error);
    if (slot->feed != NULL)
        return;
    message_free(definition);
    after_fault(slot, error);
}

static bool is_flowing(const Slot *slot) {
    return slot->feed != NULL && slot->feed->phase == FEED_FLOWING && !slot->feed->is_stopping;
}

/* A run that follows a fault flows for a moment even if it is about to meet the same one. */
static bool is_past_faults(const Slot *slot) {
    const Feed *feed = slot->feed;
    bool has_caught_up = feed->advance_seq != 0 && feed->applied_ts >= feed->resolved_ts;
    return slot->stuck_since_ms == 0 || has_caught_up ||
           process_now_ms(slot->process) - slot->started_ms >= STEADY_MS;
}

static void look_at_flow(Slot *slot) {
    Feed *feed = slot->feed;
    note_progress(slot, feed);
    const char *fault = feed->source_fault != NULL ? feed->source_fault : feed->copy_fault;
    fault = fault != NULL ? fault : redo_fault(feed);
    if (fault != NULL && is_stuck_too_long(slot))
        give_up(slot, fault);
    else if (fault != NULL)
        set_state(slot, PB__STATUS__STATE__WARNING, fault);
    else if (is_past_faults(slot))
        set_state(slot, PB__STATUS__STATE__NORMAL, "");
    if (fault == NULL && process_now_ms(slot->process) - slot->started_ms >= STEADY_MS)
        slot->stuck_since_ms = 0;
}

static void report(Slot *slot) {
    if (is_flowing(slot))
        look_at_flow(slot);
    Pb__Insight *insight = is_flowing(slot) ? insight_of(slot->feed) : NULL;
    if (insight != NULL)
        slot->status->current_as_of_us = MAX(slot->status->current_as_of_us, insight->oldest_pending_us);
    Pb__Status status = *slot->status;
    status.insight = insight;
    process_send(slot->process, ROLE_COORDINATOR, CONTROL(slot->index, STATUS, status, &status));
    message_free(insight);
    slot->reported_ms = process_now_ms(slot->process);
    slot->has_news = false;
}

static void tend_run(Slot *slot) {
    Feed *feed = slot->feed;
    GError *no_lease = NULL;
    if (!lease_guard_check(slot->process, &no_lease))
        feed_end(feed, no_lease);
    if (feed->is_stopping &&
        (feed->phase != FEED_FLOWING || process_now_ms(slot->process) >= slot->stop_due_ms))
        feed_end(feed, NULL);
    feed_on_turn(feed);
    if (feed->phase == FEED_ENDED)
        retire(slot);
    else if (is_flowing(slot) && slot->status->state == PB__STATUS__STATE__STARTING)
        slot->has_news = true;
}

/* A write may get no answer for many minutes, and a way to the target that is cut is a reason to drain. */
static bool may_leave_runs_to_successor(const Slot *slot) {
    const Pb__Duty *duty = slot->definition->duty;
    for (guint i = 0; i < slot->ended->len; i++) {
        const Feed *feed = slot->ended->pdata[i];
        if (feed->sink == NULL || !feed->sink->is_fenced)
            return false;
    }
    return duty != NULL && duty->kind == PB__DUTY__KIND__NONE;
}

/* Freeing a run waits for its connections to close, which ends their open transactions. */
static void tend_pause(Slot *slot) {
    free_ended_runs(slot);
    if (slot->ended->len == 0 || may_leave_runs_to_successor(slot))
        set_state(slot, PB__STATUS__STATE__STOPPED, "");
}

void slot_on_turn(Slot *slot) {
    if (slot->feed != NULL)
        tend_run(slot);
    if (slot->definition == NULL)
        return;
    bool is_free = slot->feed == NULL && crew_is_clear(slot->crew, slot->index);
    if (is_free && slot->definition->is_stopped)
        tend_pause(slot);
    else if (is_free && !is_over(slot) && !slot->is_closed &&
             process_now_ms(slot->process) >= slot->start_due_ms)
        start_run(slot);
    if (slot->has_news)
        report(slot);
}

void slot_on_tick(Slot *slot, int64_t report_interval_ms) {
    if (slot->feed != NULL)
        feed_on_tick(slot->feed);
    free_ended_runs(slot);
    if (is_flowing(slot) && process_now_ms(slot->process) - slot->reported_ms >= report_interval_ms)
        slot->has_news = true;
}
