/* The collector role: keeps each changefeed running, starting it anew after a passing fault, and reports on
 * it. */
#include "appliance/collector/copy.h"
#include "appliance/collector/flow.h"
#include "appliance/collector/sync_point.h"
#include "appliance/runtime/roles.h"
#include "proto/backoff.h"

#include <inttypes.h>

enum {
    STOP_WAIT_MS = 4000,
    RESTART_WAIT_MAX_MS = 3200,
    STEADY_MS = 5000, /* A run that lasted this long was not part of a series of failures. */
    REPORT_INTERVAL_MS = 200,
};

typedef struct {
    uint32_t index;
    Pb__Changefeed *definition;
    Feed *feed; /* NULL between runs, and after the last. */
    bool is_over;
    bool must_move;
    unsigned failures;
    int64_t started_ms;
    int64_t start_due_ms;
    int64_t report_due_ms;
    Pb__Status status; /* Owns `error` and `checkpoint`. */
} Slot;

typedef struct {
    Process *process;
    Slot *slots[LEDGER_FEEDS_MAX];
    GPtrArray *all; /* The same, without gaps. */
    GAsyncQueue *finished_jobs;
    GPtrArray *ended; /* Runs whose jobs have yet to come back. */
    int64_t stop_due_ms;
} Collector;

static void set_state(Slot *slot, Pb__Status__State state, const char *error) {
    if (state != slot->status.state)
        slot->report_due_ms = 0;
    slot->status.state = state;
    g_free(slot->status.error);
    slot->status.error = g_strdup(error);
}

static void note_progress(Slot *slot, Feed *feed) {
    if (feed->checkpoint == NULL)
        return;
    message_replace(&slot->status.checkpoint, feed->checkpoint);
    slot->status.applied_ts = MAX(feed->applied_ts, feed->checkpoint->ts);
    slot->status.current_as_of_us = marks_pass(&feed->marks, feed->applied_ts)->as_of_us;
}

static void report(Collector *collector, Slot *slot) {
    Feed *feed = slot->feed;
    Pb__CopyStatus copy = PB__COPY_STATUS__INIT;
    if (feed != NULL && feed->phase == FEED_FLOWING) {
        const char *fault = feed->source_fault != NULL ? feed->source_fault : feed->copy_fault;
        set_state(slot, fault == NULL ? PB__STATUS__STATE__NORMAL : PB__STATUS__STATE__WARNING, fault);
        note_progress(slot, feed);
        copy.tables_left = g_hash_table_size(feed->copying);
        copy.rows_copied = feed->rows_copied;
        copy.rows_expected = feed->rows_expected;
    }
    Pb__Status status = slot->status;
    status.copy = copy.tables_left > 0 ? &copy : NULL;
    process_send(collector->process, ROLE_COORDINATOR, CONTROL(slot->index, STATUS, status, &status));
    slot->report_due_ms = process_now_ms(collector->process) + REPORT_INTERVAL_MS;
}

static void after_fault(Collector *collector, Slot *slot, const GError *error) {
    int64_t now_ms = process_now_ms(collector->process);
    slot->must_move = error_is(error, RF_ERROR_NEW_SERVER);
    if (!error_is(error, RF_ERROR_PASSING) && !slot->must_move) {
        slot->is_over = true;
        set_state(slot, PB__STATUS__STATE__FAILED, error->message);
        return;
    }
    slot->failures = now_ms - slot->started_ms >= STEADY_MS ? 0 : slot->failures + 1;
    int64_t wait_ms = MIN(backoff_ms(slot->failures), RESTART_WAIT_MAX_MS);
    slot->start_due_ms = now_ms + wait_ms;
    set_state(slot, PB__STATUS__STATE__WARNING, error->message);
    g_warning("changefeed %s starts again in %" PRId64 " ms: %s", slot->definition->id, wait_ms,
              error->message);
}

static void retire(Collector *collector, Slot *slot) {
    Feed *feed = g_steal_pointer(&slot->feed);
    g_ptr_array_add(collector->ended, feed);
    note_progress(slot, feed);
    if (feed->error != NULL) {
        after_fault(collector, slot, feed->error);
    } else if (!feed->is_stopping) {
        slot->is_over = true;
        set_state(slot, PB__STATUS__STATE__FINISHED, NULL);
    }
}

static void start_run(Collector *collector, Slot *slot) {
    g_autoptr(GError) error = NULL;
    slot->started_ms = process_now_ms(collector->process);
    slot->feed = feed_start(collector->process, slot->index, slot->definition, slot->must_move,
                            collector->finished_jobs, &error);
    if (slot->feed == NULL)
        after_fault(collector, slot, error);
}

static void tend(Collector *collector, Slot *slot) {
    int64_t now_ms = process_now_ms(collector->process);
    if (slot->feed != NULL)
        feed_on_turn(slot->feed);
    if (slot->feed != NULL && slot->feed->phase == FEED_ENDED)
        retire(collector, slot);
    if (slot->feed == NULL && !slot->is_over && collector->stop_due_ms == 0 && now_ms >= slot->start_due_ms)
        start_run(collector, slot);
    if (now_ms >= slot->report_due_ms)
        report(collector, slot);
}

static void on_turn(void *role) {
    Collector *collector = role;
    for (Job *job = NULL; (job = g_async_queue_try_pop(collector->finished_jobs)) != NULL;) {
        Feed *feed = job->owner;
        feed->job_count--;
        if (feed->phase != FEED_ENDED)
            job->finish(job);
        job_free(job);
    }
    for (guint i = 0; i < collector->all->len; i++)
        tend(collector, collector->all->pdata[i]);
}

static void on_tick(void *role) {
    Collector *collector = role;
    for (guint i = 0; i < collector->all->len; i++) {
        const Slot *slot = collector->all->pdata[i];
        if (slot->feed != NULL)
            feed_on_tick(slot->feed);
    }
    for (guint i = collector->ended->len; i > 0; i--) {
        if (((Feed *)collector->ended->pdata[i - 1])->job_count == 0)
            feed_free(g_ptr_array_remove_index(collector->ended, i - 1));
    }
}

static void on_run(Collector *collector, uint32_t index, const Pb__Changefeed *definition) {
    if (collector->slots[index] == NULL) {
        Slot *slot = g_new(Slot, 1);
        *slot = (Slot){.index = index, .definition = message_copy(definition), .status = PB__STATUS__INIT};
        slot->status.error = NULL;
        collector->slots[index] = slot;
        g_ptr_array_add(collector->all, slot);
    }
    collector->slots[index]->report_due_ms = 0;
}

static void deliver_to_flowing(Feed *feed, const Pb__Control *control, Slice body) {
    if (control->message_case == PB__CONTROL__MESSAGE_EVENT)
        flow_on_event(feed, control->event, body);
    else if (control->message_case == PB__CONTROL__MESSAGE_ADVANCE)
        flow_on_advance(feed, control->advance);
    else if (control->message_case == PB__CONTROL__MESSAGE_RELEASE)
        flow_on_release(feed, control->release);
    else if (control->message_case == PB__CONTROL__MESSAGE_COPY_PIECE)
        copy_on_piece(feed, control->copy_piece, body);
    else if (control->message_case == PB__CONTROL__MESSAGE_SYNC_POINT)
        sync_point_on_request(feed, control->sync_point);
}

static void on_message(void *role, const Pb__Control *control, Slice body) {
    Collector *collector = role;
    Feed *feed = collector->slots[control->feed] == NULL ? NULL : collector->slots[control->feed]->feed;
    if (control->message_case == PB__CONTROL__MESSAGE_RUN)
        on_run(collector, control->feed, control->run);
    else if (feed != NULL && control->message_case == PB__CONTROL__MESSAGE_LOCATED)
        feed_on_located(feed, control->located);
    else if (feed != NULL && feed->phase == FEED_FLOWING)
        deliver_to_flowing(feed, control, body);
    else if (control->message_case == PB__CONTROL__MESSAGE_SYNC_POINT)
        sync_point_refuse(collector->process, control->feed, control->sync_point,
                          "the changefeed is not running");
}

static void on_link(void *role, Role peer) {
    Collector *collector = role;
    for (guint i = 0; i < collector->all->len; i++) {
        const Slot *slot = collector->all->pdata[i];
        if (slot->feed != NULL)
            feed_on_link(slot->feed, peer);
    }
}

/* Lets the writes under way end and saves the checkpoint. What takes longer is rolled back by the exit. */
static bool may_stop(void *role) {
    Collector *collector = role;
    int64_t now_ms = process_now_ms(collector->process);
    if (collector->stop_due_ms == 0)
        collector->stop_due_ms = now_ms + STOP_WAIT_MS;
    bool is_flowing = false;
    for (guint i = 0; i < collector->all->len; i++) {
        Feed *feed = ((Slot *)collector->all->pdata[i])->feed;
        if (feed != NULL) {
            feed->is_stopping = true;
            is_flowing |= feed->phase == FEED_FLOWING;
        }
    }
    return !is_flowing || now_ms >= collector->stop_due_ms;
}

void collector_main(Process *process) {
    static Collector collector; /* Its threads outlive this call. */
    collector = (Collector){.process = process,
                            .all = g_ptr_array_new(),
                            .finished_jobs = g_async_queue_new(),
                            .ended = g_ptr_array_new()};
    RoleHandlers handlers = {.on_message = on_message,
                             .on_link = on_link,
                             .on_tick = on_tick,
                             .on_turn = on_turn,
                             .may_stop = may_stop};
    process_run(process, &handlers, &collector);
}
