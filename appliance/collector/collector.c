/* The collector role: hands each message, finished job and tick to its changefeed's slot. A turn visits only
 * the slots that something has stirred. */
#include "appliance/collector/copy.h"
#include "appliance/collector/flow.h"
#include "appliance/collector/shard/shards.h"
#include "appliance/collector/slot.h"
#include "appliance/collector/splits.h"
#include "appliance/collector/spread/crew.h"
#include "appliance/collector/spread/spread.h"
#include "appliance/collector/stop_mark.h"
#include "appliance/collector/sync_point.h"
#include "appliance/runtime/roles.h"

enum {
    REPORT_INTERVAL_MIN_MS = 200,
    REPORT_INTERVAL_MAX_MS = 1000,
    REPORT_INTERVAL_PER_FEED_MS = 10,
};

typedef struct {
    Process *process;
    Slot *slots[LEDGER_FEEDS_MAX];
    unsigned slot_count;
    bool is_stirred[LEDGER_FEEDS_MAX];
    uint32_t stirred[LEDGER_FEEDS_MAX];
    unsigned stirred_count;
    GAsyncQueue *finished_jobs;
    Crew *crew; /* NULL outside a cluster. */
} Collector;

static void stir(Collector *collector, uint32_t index) {
    if (collector->is_stirred[index])
        return;
    collector->is_stirred[index] = true;
    collector->stirred[collector->stirred_count++] = index;
}

static Feed *feed_at(const Collector *collector, uint32_t index) {
    return collector->slots[index] == NULL ? NULL : slot_feed(collector->slots[index]);
}

static Feed *stir_feed_at(void *role, uint32_t index) {
    stir(role, index);
    return feed_at(role, index);
}

static void on_turn(void *role) {
    Collector *collector = role;
    crew_on_turn(collector->crew);
    for (Job *job = NULL; (job = g_async_queue_try_pop(collector->finished_jobs)) != NULL;) {
        Feed *feed = job->owner;
        feed->job_count--;
        if (feed->phase != FEED_ENDED)
            job->finish(job);
        job_free(job);
        stir(collector, feed->index);
    }
    for (unsigned i = 0; i < collector->stirred_count; i++) {
        uint32_t index = collector->stirred[i];
        collector->is_stirred[index] = false;
        if (collector->slots[index] != NULL)
            slot_on_turn(collector->slots[index]);
    }
    collector->stirred_count = 0;
}

static void tell_of_peers(const Collector *collector, Feed *feed) {
    if (feed == NULL || feed->shards == NULL || feed->stop_ts == UINT64_MAX)
        return;
    Pace busiest = PACE_ENDED;
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++) {
        if (collector->slots[index] == NULL || !slot_runs_peer_of(collector->slots[index], feed))
            continue;
        const Feed *peer = feed_at(collector, index);
        Pace pace = peer == NULL ? PACE_WORKING : shards_pace(peer);
        busiest = MAX(busiest, pace);
    }
    shards_note_peers(feed, busiest);
}

static void on_tick(void *role) {
    Collector *collector = role;
    int64_t report_interval_ms = CLAMP((int64_t)collector->slot_count * REPORT_INTERVAL_PER_FEED_MS,
                                       REPORT_INTERVAL_MIN_MS, REPORT_INTERVAL_MAX_MS);
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++) {
        if (collector->slots[index] == NULL)
            continue;
        tell_of_peers(collector, feed_at(collector, index));
        slot_on_tick(collector->slots[index], report_interval_ms);
        stir(collector, index);
        if (slot_is_vacant(collector->slots[index])) {
            g_clear_pointer(&collector->slots[index], slot_free);
            collector->slot_count--;
        }
    }
}

static void on_run(Collector *collector, uint32_t index, const Pb__Changefeed *definition) {
    if (collector->slots[index] == NULL) {
        collector->slots[index] =
            slot_new(collector->process, index, collector->finished_jobs, collector->crew);
        collector->slot_count++;
    }
    slot_order(collector->slots[index], definition);
    crew_on_order(collector->crew, index, definition);
}

static void on_roster(Collector *collector, const Pb__Roster *roster) {
    bool exists[LEDGER_FEEDS_MAX] = {0};
    for (size_t i = 0; i < roster->n_changefeeds; i++) {
        if (roster->changefeeds[i]->feed < LEDGER_FEEDS_MAX)
            exists[roster->changefeeds[i]->feed] = true;
    }
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++) {
        if (collector->slots[index] != NULL && !exists[index])
            on_run(collector, index, NULL);
    }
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
    else if (control->message_case == PB__CONTROL__MESSAGE_SYNC_POINT && feed->deputy != NULL)
        sync_point_refuse(feed->process, feed->index, control->sync_point,
                          "the changefeed's maintainer is on another appliance");
    else if (control->message_case == PB__CONTROL__MESSAGE_SYNC_POINT)
        sync_point_on_request(feed, control->sync_point);
    else if (control->message_case == PB__CONTROL__MESSAGE_LOCATED)
        stop_mark_on_located(feed, control->located);
    if (control->message_case == PB__CONTROL__MESSAGE_LOCATED)
        splits_on_located(feed, control->located);
}

/* The broker would go on scanning for a run that has ended. */
static void remove_dispatcher(Collector *collector, uint32_t index, uint64_t dispatcher) {
    Pb__Request remove = PB__REQUEST__INIT;
    remove.kind = PB__REQUEST__KIND__REMOVE;
    remove.dispatcher = dispatcher;
    process_send(collector->process, ROLE_BROKER, CONTROL(index, REQUEST, request, &remove));
}

static void on_message(void *role, const Pb__Control *control, Slice body) {
    Collector *collector = role;
    Feed *feed = feed_at(collector, control->feed);
    stir(collector, control->feed);
    if (control->message_case == PB__CONTROL__MESSAGE_RUN)
        on_run(collector, control->feed, control->run);
    else if (control->message_case == PB__CONTROL__MESSAGE_ROSTER)
        on_roster(collector, control->roster);
    else if (control->message_case == PB__CONTROL__MESSAGE_MEMBERS)
        crew_on_members(collector->crew, control->members);
    else if (control->message_case == PB__CONTROL__MESSAGE_TABLE_ORDER)
        spread_on_table_order(collector->process, control->feed, feed, control->table_order);
    else if (feed != NULL && feed->phase == FEED_FLOWING)
        deliver_to_flowing(feed, control, body);
    else if (feed != NULL && control->message_case == PB__CONTROL__MESSAGE_LOCATED)
        feed_on_located(feed, control->located);
    else if (control->message_case == PB__CONTROL__MESSAGE_EVENT)
        remove_dispatcher(collector, control->feed, control->event->dispatcher);
    else if (control->message_case == PB__CONTROL__MESSAGE_SYNC_POINT)
        sync_point_refuse(collector->process, control->feed, control->sync_point,
                          "the changefeed is not running");
}

static void on_link(void *role, Role peer) {
    Collector *collector = role;
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++) {
        Feed *feed = feed_at(collector, index);
        if (feed == NULL)
            continue;
        feed_on_link(feed, peer);
        if (peer == ROLE_PULLER)
            stop_mark_on_new_puller(feed);
        stir(collector, index);
    }
}

/* Lets the writes under way end and saves the checkpoints. What takes longer is rolled back by the exit. */
static bool may_stop(void *role) {
    Collector *collector = role;
    bool has_run = false;
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++) {
        if (collector->slots[index] == NULL)
            continue;
        slot_close(collector->slots[index]);
        stir(collector, index);
        has_run |= feed_at(collector, index) != NULL;
    }
    return !has_run;
}

void collector_main(Process *process) {
    static Collector collector; /* Its threads outlive this call. */
    collector.process = process;
    collector.finished_jobs = g_async_queue_new();
    collector.crew = crew_new(process, stir_feed_at, &collector);
    RoleHandlers handlers = {.on_message = on_message,
                             .on_link = on_link,
                             .on_tick = on_tick,
                             .on_turn = on_turn,
                             .may_stop = may_stop};
    process_run(process, &handlers, &collector);
}
