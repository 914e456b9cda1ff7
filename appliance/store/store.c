/* The store role: owns RocksDB, tells the puller what to read, announces what has come, and answers scans. */
#include "appliance/runtime/roles.h"
#include "appliance/store/announce.h"
#include "appliance/store/disk_cap.h"
#include "appliance/store/guests.h"
#include "appliance/store/holdings.h"
#include "appliance/store/pulls.h"
#include "appliance/store/reuse.h"
#include "appliance/store/subscriptions.h"
#include "appliance/store/visits.h"
#include "proto/tso.h"

#include <errno.h>
#include <sys/timerfd.h>

enum {
    COLLECT_INTERVAL_MS = 2000,
    REPLY_KEEP_BYTES = 8 << 20,
    CARRIED_BYTES_MAX = 8 << 10,
};

void store_give_up(Store *store, const GError *error) {
    if (error_is(error, RF_ERROR_PASSING))
        g_warning("%s", error->message);
    else
        process_end_appliance(store->process, EXIT_FAILURE, error->message);
    _Exit(EXIT_FAILURE);
}

static void observe_since(LedgerHistogram *histogram, int64_t start_us) {
    ledger_observe(histogram, (uint64_t)(g_get_monotonic_time() - start_us));
}

static void commit(Store *store) {
    g_autoptr(GError) error = NULL;
    if (!event_store_commit(store->events, &error))
        store_give_up(store, error);
}

/* A few rows go to the broker with their announcement, which spares them a scan. Not while it is behind with
 * reading: they would pile up in memory here. */
static bool can_carry(const Store *store, const Pull *pull, Slice chunks) {
    return chunks.size > 0 && chunks.size <= CARRIED_BYTES_MAX && pull->is_connected &&
           !stream_has_unresolved(pull->stream) && process_backlog_bytes(store->process, ROLE_BROKER) == 0;
}

/* The write comes first. Once one table has applied a row, the others must be able to get as far without the
 * source, or the changefeed could not move to another server. */
static bool append_rows(Store *store, Pull *pull, Slice chunks, const Pb__Mark *resolved, GError **error) {
    uint64_t after_ts = stream_resolved(pull->stream)->ts;
    bool carries = resolved != NULL && can_carry(store, pull, chunks);
    if (!stream_append(pull->stream, chunks, resolved, error))
        return false;
    pull->has_news |= resolved != NULL;
    if (carries)
        announce_with_chunks(store, pull, chunks, after_ts);
    return true;
}

static void on_append(Store *store, const Pb__Append *append, Slice chunks) {
    Pull *pull = pulls_find(store, append->pull);
    if (pull == NULL)
        return;
    if (append->problem != NULL) {
        pull_on_problem(store, pull, append->problem);
        visits_on_problem(store, pull);
        return;
    }
    g_autoptr(GError) error = NULL;
    int64_t start_us = g_get_monotonic_time();
    if (!append_rows(store, pull, chunks, append->resolved, &error))
        store_give_up(store, error);
    if (chunks.size > 0) {
        observe_since(&process_ledger(store->process)->store_write_time, start_us);
        disk_cap_on_rows(store, pull);
    }
    if (append->resolved != NULL)
        pull_on_mark(store, pull);
    if (append->resolved != NULL && mark_is_tso(append->resolved))
        reuse_serve_waiting(store);
}

static bool read_scan(Store *store, Stream *stream, const Pb__Scan *scan, Position *horizon, GError **error) {
    if (stream == NULL)
        return fail_as(error, RF_ERROR_PASSING, "the store has ended the changefeed's subscription");
    int64_t start_us = g_get_monotonic_time();
    bool is_read = stream_scan(stream, scan, &store->reply, horizon, error);
    observe_since(&process_ledger(store->process)->store_read_time, start_us);
    return is_read;
}

/* Every scan is answered: the broker has only a few under way, for all changefeeds. */
static void on_scan(Store *store, Stream *stream, const Pb__Control *control) {
    const Pb__Scan *scan = control->scan;
    g_autoptr(GError) error = NULL;
    Position horizon = {0, 0};
    Pb__Problem problem;
    Pb__Scanned scanned = PB__SCANNED__INIT;
    if (!read_scan(store, stream, scan, &horizon, &error)) {
        problem = problem_of(error);
        scanned.problem = &problem;
        store->reply.size = 0;
    }
    scanned.id = scan->id;
    scanned.horizon_ts = horizon.ts;
    scanned.horizon_ordinal = horizon.ordinal;
    Pb__Control *answer = CONTROL(control->feed, SCANNED, scanned, &scanned);
    answer->guest = control->guest;
    process_send_with_body(store->process, ROLE_BROKER, answer, buffer_slice(&store->reply));
    buffer_reset(&store->reply, REPLY_KEEP_BYTES);
}

static void on_guest_message(Store *store, const Pb__Control *control) {
    if (control->message_case == PB__CONTROL__MESSAGE_SCAN)
        on_scan(store, guests_stream(store, control->guest), control);
    else
        guests_on_message(store, control);
}

static void on_message(void *role, const Pb__Control *control, Slice body) {
    Store *store = role;
    if (control->guest != 0) {
        on_guest_message(store, control);
        return;
    }
    Subscription *subscription = &store->subscriptions[control->feed];
    switch (control->message_case) {
    case PB__CONTROL__MESSAGE_APPEND:
        on_append(store, control->append, body);
        break;
    case PB__CONTROL__MESSAGE_SCAN:
        on_scan(store, subscription->pull == NULL ? NULL : subscription->pull->stream, control);
        break;
    case PB__CONTROL__MESSAGE_SUBSCRIBE:
        subscription_on_subscribe(store, subscription, control->subscribe);
        break;
    case PB__CONTROL__MESSAGE_CHECKPOINT:
        subscription_on_checkpoint(store, subscription, control->checkpoint->ts);
        break;
    case PB__CONTROL__MESSAGE_ROSTER:
        subscriptions_on_roster(store, control->roster);
        break;
    case PB__CONTROL__MESSAGE_REUSE:
        visit_on_talk(store, subscription, control->reuse);
        break;
    case PB__CONTROL__MESSAGE_ADVANCE:
        visit_on_advance(subscription, control->advance);
        break;
    case PB__CONTROL__MESSAGE_PRESSURE:
        if (control->pressure->high)
            event_store_flush(store->events);
        break;
    default:
        break;
    }
}

static void on_link(void *role, Role peer) {
    Store *store = role;
    for (guint i = 0; i < store->pulls->len && peer == ROLE_PULLER; i++)
        pull_start(store, store_pull(store, i));
    for (size_t i = 0; i < LEDGER_FEEDS_MAX && peer == ROLE_BROKER; i++) {
        store->subscriptions[i].is_heard = false;
        reuse_forget_unserved(&store->subscriptions[i]);
    }
    if (peer == ROLE_BROKER) {
        guests_on_new_broker(store);
        visits_on_new_broker(store);
    }
}

static void on_turn(void *role) {
    Store *store = role;
    if (store->visits->len > 0)
        visits_on_turn(store);
    commit(store);
    announce_due(store);
}

static void report_changefeed(const Store *store, const Subscription *subscription) {
    FeedLedger *cells = &process_ledger(store->process)->feeds[subscription->index];
    const Pull *pull = subscription->pull;
    const Hold *hold = subscription_hold(store, subscription);
    ledger_set(&cells->stream, pull == NULL ? 0 : pull->place + 1);
    ledger_set(&cells->is_guest, visit_flows(subscription->visit));
    ledger_set(&cells->is_catching_up, pull != NULL && pull->is_catching_up);
    ledger_set(&cells->waits_for_disk, pull != NULL && pull->is_waiting);
    ledger_set(&cells->stored_bytes, hold == NULL ? 0 : hold_bytes(hold));
    ledger_set(&cells->stored_as_of_us,
               hold == NULL ? 0 : (uint64_t)stream_resolved(hold_stream(hold))->as_of_us);
}

static void report(Store *store) {
    Ledger *ledger = process_ledger(store->process);
    for (size_t i = 0; i < LEDGER_FEEDS_MAX; i++) {
        if (store->subscriptions[i].changefeed_id != NULL)
            report_changefeed(store, &store->subscriptions[i]);
    }
    ledger_set(&ledger->stream_count, store->pulls->len);
    ledger_set(&ledger->guest_count, store->guests->len);
    ledger_set(&ledger->backlog_disk_bytes, event_store_backlog_bytes(store->events));
    ledger_set(&ledger->roles[ROLE_STORE].held_bytes, event_store_memory_bytes(store->events));
}

static void collect_garbage(Store *store) {
    g_autoptr(GError) error = NULL;
    if (!event_store_collect_garbage(store->events, store->disk.cap, &error))
        store_give_up(store, error);
    ledger_set(&process_ledger(store->process)->store_disk_bytes, event_store_disk_bytes(store->events));
    store->collect_due_ms = process_now_ms(store->process) + COLLECT_INTERVAL_MS;
}

static void on_tick(void *role) {
    Store *store = role;
    reuse_serve_waiting(store);
    pulls_find_catching_up(store);
    disk_cap_on_tick(store);
    guests_on_tick(store);
    holdings_on_tick(store);
    report(store);
    if (process_now_ms(store->process) >= store->collect_due_ms)
        collect_garbage(store);
}

static bool open_store(Store *store, GError **error) {
    const Pb__Settings *settings = process_settings(store->process);
    store->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (store->timer_fd < 0)
        return fail(error, "the store could not make a timer: %s\nhint: Raise the limit on open files.",
                    g_strerror(errno));
    process_watch(store->process, store->timer_fd);
    store->disk = (Disk){.cap = settings->disk_cap, .release_percent = settings->release_percent};
    g_autofree char *path = g_build_filename(settings->data_dir, "store", NULL);
    store->events = event_store_open(path, settings->store_buffer_bytes, error);
    return store->events != NULL;
}

void store_main(Process *process) {
    static Store store;
    store.process = process;
    store.pulls = g_ptr_array_new();
    store.visits = g_ptr_array_new();
    store.guests = g_ptr_array_new();
    for (uint32_t i = 0; i < LEDGER_FEEDS_MAX; i++)
        store.subscriptions[i].index = i;
    g_autoptr(GError) failure = NULL;
    if (!open_store(&store, &failure))
        store_give_up(&store, failure);
    RoleHandlers handlers = {
        .on_message = on_message, .on_link = on_link, .on_tick = on_tick, .on_turn = on_turn};
    process_run(process, &handlers, &store);
    /* Not closed: every write is in the log already, and closing would wait for compactions. */
}
