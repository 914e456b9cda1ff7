/* The store role: owns RocksDB, tells the puller what to read, announces what has come, and answers scans. */
#include "appliance/runtime/roles.h"
#include "store/event_store.h"

enum {
    ANNOUNCE_INTERVAL_MS = 250, /* Also when nothing is new, so that a lost Advance shows. */
    COLLECT_INTERVAL_MS = 2000,
    REPLY_KEEP_BYTES = 8 << 20,
};

typedef struct {
    uint32_t index;
    Stream *stream;
    char *source_uri;
    uint64_t pull_id;
    Pb__Problem *problem;
    uint64_t epoch; /* 0 while the broker knows of no subscription. */
    uint64_t seq;
    uint64_t listed_after_ts;
    int64_t announce_due_ms;
} Subscription;

typedef struct {
    Process *process;
    EventStore *events;
    Subscription *subscriptions[LEDGER_FEEDS_MAX];
    GPtrArray *all; /* The same, without gaps. */
    Buffer reply;
    int64_t collect_due_ms;
} Store;

/* After a failed write, memory and disk may disagree, so this process ends either way. For a passing fault
 * its successor tries again, with the supervisor's back-off. */
G_NORETURN static void give_up(Store *store, const GError *error) {
    if (error_is(error, RF_ERROR_PASSING))
        g_warning("%s", error->message);
    else
        process_end_appliance(store->process, EXIT_FAILURE, error->message);
    _Exit(EXIT_FAILURE);
}

static void start_pull(Store *store, Subscription *subscription) {
    g_autoptr(GError) error = NULL;
    if (!stream_rewind(subscription->stream, &error))
        give_up(store, error);
    g_clear_pointer(&subscription->problem, message_free);
    /* The clock tells this Pull from those of an earlier store, whose chunks may still come. */
    subscription->pull_id = MAX((uint64_t)g_get_monotonic_time(), subscription->pull_id + 1);
    Pb__Pull pull = PB__PULL__INIT;
    pull.id = subscription->pull_id;
    pull.source_uri = subscription->source_uri;
    pull.after = (Pb__Mark *)stream_resolved(subscription->stream);
    process_send(store->process, ROLE_PULLER, CONTROL(subscription->index, PULL, pull, &pull));
}

static void announce(Store *store, Subscription *subscription) {
    g_auto(SpanList) spans = {0};
    if (subscription->seq == 0)
        stream_list_spans(subscription->stream, subscription->listed_after_ts, &spans);
    else
        stream_list_changed_spans(subscription->stream, &spans);
    Pb__Advance advance = PB__ADVANCE__INIT;
    advance.epoch = subscription->epoch;
    advance.seq = ++subscription->seq;
    advance.resolved = (Pb__Mark *)stream_resolved(subscription->stream);
    advance.spans = span_list_field(&spans, &advance.n_spans);
    advance.problem = subscription->problem;
    process_send(store->process, ROLE_BROKER, CONTROL(subscription->index, ADVANCE, advance, &advance));
    subscription->announce_due_ms = process_now_ms(store->process) + ANNOUNCE_INTERVAL_MS;
}

static Subscription *subscription_at(Store *store, uint32_t index) {
    if (store->subscriptions[index] == NULL) {
        store->subscriptions[index] = g_new0(Subscription, 1);
        store->subscriptions[index]->index = index;
        g_ptr_array_add(store->all, store->subscriptions[index]);
    }
    return store->subscriptions[index];
}

static void on_subscribe(Store *store, uint32_t index, const Pb__Subscribe *subscribe) {
    Subscription *subscription = subscription_at(store, index);
    g_autoptr(GError) error = NULL;
    bool is_new = false;
    subscription->stream =
        event_store_stream(store->events, subscribe->changefeed_id, subscribe->checkpoint, &is_new, &error);
    if (subscription->stream == NULL)
        give_up(store, error);
    subscription->epoch = subscribe->epoch;
    subscription->seq = 0;
    subscription->listed_after_ts = subscribe->checkpoint->ts;
    subscription->announce_due_ms = 0;
    /* The address may lead to the old server again. */
    bool met_other_server =
        subscription->problem != NULL && subscription->problem->code == RF_ERROR_NEW_SERVER;
    if (is_new || met_other_server || g_strcmp0(subscription->source_uri, subscribe->source_uri) != 0) {
        g_free(subscription->source_uri);
        subscription->source_uri = g_strdup(subscribe->source_uri);
        start_pull(store, subscription);
    }
}

static void on_append(Store *store, Subscription *subscription, const Pb__Append *append, Slice chunks) {
    if (append->pull != subscription->pull_id)
        return;
    g_autoptr(GError) error = NULL;
    bool has_content = chunks.size > 0 || append->resolved != NULL;
    if (has_content && !stream_append(subscription->stream, chunks, append->resolved, &error))
        give_up(store, error);
    message_replace(&subscription->problem, append->problem);
    if (append->resolved != NULL || append->problem != NULL)
        subscription->announce_due_ms = 0;
}

static void on_scan(Store *store, const Subscription *subscription, const Pb__Scan *scan) {
    g_autoptr(GError) error = NULL;
    Position horizon = {0, 0};
    Pb__Problem problem;
    Pb__Scanned scanned = PB__SCANNED__INIT;
    if (!stream_scan(subscription->stream, scan, &store->reply, &horizon, &error)) {
        problem = problem_of(error);
        scanned.problem = &problem;
        store->reply.size = 0;
    }
    scanned.id = scan->id;
    scanned.horizon_ts = horizon.ts;
    scanned.horizon_ordinal = horizon.ordinal;
    process_send_with_body(store->process, ROLE_BROKER,
                           CONTROL(subscription->index, SCANNED, scanned, &scanned),
                           buffer_slice(&store->reply));
    buffer_reset(&store->reply, REPLY_KEEP_BYTES);
}

static void on_checkpoint(Store *store, const Subscription *subscription, uint64_t ts) {
    g_autoptr(GError) error = NULL;
    if (!stream_raise_floor(subscription->stream, ts, &error))
        give_up(store, error);
}

static void on_message(void *role, const Pb__Control *control, Slice body) {
    Store *store = role;
    Subscription *subscription = store->subscriptions[control->feed];
    if (control->message_case == PB__CONTROL__MESSAGE_PRESSURE && control->pressure->high)
        event_store_flush(store->events);
    else if (control->message_case == PB__CONTROL__MESSAGE_SUBSCRIBE)
        on_subscribe(store, control->feed, control->subscribe);
    else if (subscription == NULL)
        return;
    else if (control->message_case == PB__CONTROL__MESSAGE_APPEND)
        on_append(store, subscription, control->append, body);
    else if (control->message_case == PB__CONTROL__MESSAGE_SCAN)
        on_scan(store, subscription, control->scan);
    else if (control->message_case == PB__CONTROL__MESSAGE_CHECKPOINT)
        on_checkpoint(store, subscription, control->checkpoint->ts);
}

static void on_link(void *role, Role peer) {
    Store *store = role;
    for (guint i = 0; i < store->all->len; i++) {
        Subscription *subscription = store->all->pdata[i];
        if (peer == ROLE_PULLER)
            start_pull(store, subscription);
        else if (peer == ROLE_BROKER)
            subscription->epoch = 0;
    }
}

static void on_turn(void *role) {
    Store *store = role;
    for (guint i = 0; i < store->all->len; i++) {
        Subscription *subscription = store->all->pdata[i];
        if (subscription->epoch != 0 && process_now_ms(store->process) >= subscription->announce_due_ms)
            announce(store, subscription);
    }
}

static void on_tick(void *role) {
    Store *store = role;
    Ledger *ledger = process_ledger(store->process);
    uint64_t backlog_bytes = 0;
    for (guint i = 0; i < store->all->len; i++) {
        const Subscription *subscription = store->all->pdata[i];
        backlog_bytes += stream_backlog_bytes(subscription->stream);
    }
    ledger_set(&ledger->backlog_disk_bytes, backlog_bytes);
    ledger_set(&ledger->roles[ROLE_STORE].held_bytes, event_store_memory_bytes(store->events));
    if (process_now_ms(store->process) >= store->collect_due_ms) {
        store->collect_due_ms = process_now_ms(store->process) + COLLECT_INTERVAL_MS;
        event_store_collect_garbage(store->events);
    }
}

void store_main(Process *process) {
    g_autofree char *path = g_build_filename(process_settings(process)->data_dir, "store", NULL);
    g_autoptr(GError) failure = NULL;
    Store store = {.process = process, .events = event_store_open(path, &failure), .all = g_ptr_array_new()};
    if (store.events == NULL)
        give_up(&store, failure);
    RoleHandlers handlers = {
        .on_message = on_message, .on_link = on_link, .on_tick = on_tick, .on_turn = on_turn};
    process_run(process, &handlers, &store);
    /* Not closed: every write is in the log already, and closing would wait for compactions. */
}
