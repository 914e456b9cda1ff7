/* The broker role: passes the scan gates, scans the store, mounts the rows and numbers the events. */
#include "appliance/broker/feed.h"
#include "appliance/runtime/faults.h"
#include "appliance/runtime/roles.h"
#include "proto/binlog_ts.h"

enum {
    SCANS_MAX = 8,
    SCAN_BYTES_MIN = 16 << 10,
    REPEAT_INTERVAL_MS = 400,
    ROWS_KEEP_BYTES = 4 << 20,
};

typedef struct {
    Process *process;
    Feed *feeds[LEDGER_FEEDS_MAX];
    GPtrArray *all; /* The same, without gaps. */
    guint next_feed;
    Mounter *mounter;
    Merged merged;
    GHashTable *scans; /* The dispatcher's id, by the scan's. */
    uint64_t last_scan_id;
    RateLimit rate;
    Faults faults;
    bool is_shedding;
    int64_t repeat_due_ms;
} Broker;

static Feed *feed_at(Broker *broker, uint32_t index) {
    if (broker->feeds[index] == NULL) {
        broker->feeds[index] = feed_new(index);
        g_ptr_array_add(broker->all, broker->feeds[index]);
    }
    return broker->feeds[index];
}

static Pb__Event event_for(const Dispatcher *dispatcher, Pb__Event__Kind kind) {
    Pb__Event event = PB__EVENT__INIT;
    event.kind = kind;
    event.dispatcher = dispatcher->id;
    event.epoch = dispatcher->epoch;
    event.seq = dispatcher->seq;
    event.watermark_ts = position_whole_ts(dispatcher->reached);
    event.charged_bytes = dispatcher->charged;
    return event;
}

static void send_plain(Broker *broker, const Feed *feed, const Dispatcher *dispatcher, Pb__Event__Kind kind) {
    Pb__Event event = event_for(dispatcher, kind);
    process_send(broker->process, ROLE_COLLECTOR, CONTROL(feed->index, EVENT, event, &event));
}

static void on_request(Broker *broker, Feed *feed, const Pb__Request *request) {
    if (request->kind == PB__REQUEST__KIND__REGISTER && feed->resolved != NULL) {
        send_plain(broker, feed, feed_register(feed, request->dispatcher), PB__EVENT__KIND__READY);
        return;
    }
    Dispatcher *dispatcher = g_hash_table_lookup(feed->dispatchers, &request->dispatcher);
    if (dispatcher == NULL)
        return;
    if (request->kind == PB__REQUEST__KIND__REMOVE) {
        feed_remove(feed, dispatcher);
        return;
    }
    if (request->kind == PB__REQUEST__KIND__RESET && request->epoch > dispatcher->epoch) {
        feed_open_flow(feed, dispatcher, request);
        dispatcher->seq++;
        send_plain(broker, feed, dispatcher, PB__EVENT__KIND__HANDSHAKE);
    } else if (request->kind == PB__REQUEST__KIND__CREDIT && request->epoch == dispatcher->epoch) {
        dispatcher->is_urgent = request->is_urgent;
        dispatcher_set_charged(feed, dispatcher,
                               dispatcher->sent_bytes - request->received_bytes + request->held_bytes);
    }
    dispatcher_refile(feed, dispatcher);
}

static void start_scan(Broker *broker, Feed *feed, Dispatcher *dispatcher) {
    dispatcher_move_cursors(dispatcher);
    g_auto(SpanList) after = {0};
    GHashTableIter spans;
    void *value = NULL;
    g_hash_table_iter_init(&spans, dispatcher->spans);
    while (g_hash_table_iter_next(&spans, NULL, &value)) {
        const SpanCursor *span = value;
        if (position_before(span->after, position_end_of(span->newest_ts)))
            span_list_add(&after, span->name, span->after);
    }
    Pb__Scan scan = PB__SCAN__INIT;
    scan.id = ++broker->last_scan_id;
    scan.after = span_list_field(&after, &scan.n_after);
    scan.until_ts = feed->resolved->ts;
    /* Mounted rows are larger than raw ones, and what does not fit is read again. */
    scan.limit_bytes = MAX(scan_room(dispatcher_quotas(feed, dispatcher)) / 2, SCAN_BYTES_MIN);
    dispatcher->scan_id = scan.id;
    g_hash_table_insert(broker->scans, GSIZE_TO_POINTER(scan.id), GSIZE_TO_POINTER(dispatcher->id));
    dispatcher_refile(feed, dispatcher);
    process_send(broker->process, ROLE_STORE, CONTROL(feed->index, SCAN, scan, &scan));
}

static bool must_drop_rows(const Broker *broker) {
    return (broker->is_shedding && process_backlog_bytes(broker->process, ROLE_COLLECTOR) > 0) ||
           faults_drop_message(&broker->faults, ROLE_BROKER, ROLE_COLLECTOR);
}

static void send_rows(Broker *broker, Feed *feed, Dispatcher *dispatcher, Pb__Problem *problem) {
    const Merged *merged = &broker->merged;
    dispatcher->seq++;
    if (must_drop_rows(broker)) {
        dispatcher->has_failed = true; /* Until the RESET that this causes. */
        send_plain(broker, feed, dispatcher, PB__EVENT__KIND__DROP);
        return;
    }
    Pb__Event event = event_for(dispatcher, PB__EVENT__KIND__ROWS);
    event.tables = merged->tables == NULL ? NULL : (Pb__RowsTable **)merged->tables->pdata;
    event.n_tables = merged->tables == NULL ? 0 : merged->tables->len;
    event.problem = problem;
    uint64_t bytes = event_charge(&event, buffer_slice(&merged->rows));
    dispatcher->sent_bytes += bytes;
    dispatcher->has_failed = problem != NULL;
    dispatcher_set_charged(feed, dispatcher, dispatcher->charged + bytes);
    rate_charge(&broker->rate, bytes);
    ledger_add(&process_ledger(broker->process)->feeds[feed->index].scanned_bytes, bytes);
    process_send_with_body(broker->process, ROLE_COLLECTOR, CONTROL(feed->index, EVENT, event, &event),
                           buffer_slice(&merged->rows));
}

static void forward_chunks(Broker *broker, Feed *feed, Dispatcher *dispatcher, Position horizon,
                           Slice chunks) {
    ScanQuotas quotas = dispatcher_quotas(feed, dispatcher);
    Merged *merged = &broker->merged;
    merge_chunks(broker->mounter, dispatcher->spans, chunks,
                 (MergeLimits){horizon, scan_room(quotas), scan_may_overdraw(quotas)}, merged);
    dispatcher_set_reached(dispatcher, merged->reached);
    dispatcher->needs_empty_path =
        merged->row_count == 0 && position_before(merged->reached, horizon) && scan_gate(quotas) == GATE_OPEN;
    if (merged->error != NULL) {
        g_autofree char *place = binlog_ts_describe(feed->resolved, position_next(merged->reached).ts);
        g_prefix_error(&merged->error, "could not read a change to %s at %s: ", merged->failed_span, place);
        Pb__Problem problem = problem_of(merged->error);
        send_rows(broker, feed, dispatcher, &problem);
    } else if (merged->row_count > 0) {
        send_rows(broker, feed, dispatcher, NULL);
    } else {
        send_plain(broker, feed, dispatcher, PB__EVENT__KIND__WATERMARK);
    }
    merged_clear(merged, broker->is_shedding ? 0 : ROWS_KEEP_BYTES);
    mounter_trim(broker->mounter);
}

static void on_scanned(Broker *broker, Feed *feed, const Pb__Scanned *scanned, Slice chunks) {
    uint64_t id = GPOINTER_TO_SIZE(g_hash_table_lookup(broker->scans, GSIZE_TO_POINTER(scanned->id)));
    g_hash_table_remove(broker->scans, GSIZE_TO_POINTER(scanned->id));
    Dispatcher *dispatcher = g_hash_table_lookup(feed->dispatchers, &id);
    if (dispatcher == NULL || dispatcher->scan_id != scanned->id)
        return;
    dispatcher->scan_id = 0;
    if (scanned->problem != NULL)
        send_rows(broker, feed, dispatcher, scanned->problem);
    else
        forward_chunks(broker, feed, dispatcher, (Position){scanned->horizon_ts, scanned->horizon_ordinal},
                       chunks);
    dispatcher_refile(feed, dispatcher);
}

static void on_grant(Feed *feed, const Pb__CongestionControl *grant) {
    feed->quota.ceiling = grant->changefeed_bytes;
    if (feed->path_ceiling == grant->dispatcher_bytes)
        return;
    feed->path_ceiling = grant->dispatcher_bytes;
    g_autoptr(GList) busy = g_hash_table_get_keys(feed->busy);
    for (GList *next = busy; next != NULL; next = next->next)
        dispatcher_refile(feed, next->data);
}

static void ask_to_subscribe(Broker *broker, uint32_t index) {
    Pb__Advance advance = PB__ADVANCE__INIT;
    process_send(broker->process, ROLE_COLLECTOR, CONTROL(index, ADVANCE, advance, &advance));
}

static bool is_within_rate(Broker *broker) {
    Process *process = broker->process;
    return rate_allows(&broker->rate, process_settings(process)->scan_rate, process_now_ms(process));
}

static bool may_send(Broker *broker) {
    return process_backlog_bytes(broker->process, ROLE_COLLECTOR) == 0 && is_within_rate(broker);
}

/* For dispatchers that lack nothing else, the chunks that came with an Advance are as good as a scan. */
static void forward_carried(Broker *broker, Feed *feed, const Pb__Advance *advance, Slice chunks) {
    for (size_t i = 0; i < advance->n_spans && may_send(broker); i++) {
        Dispatcher *dispatcher = g_hash_table_lookup(feed->by_span, advance->spans[i]->span);
        if (dispatcher == NULL || !dispatcher_may_scan(feed, dispatcher) ||
            position_before(dispatcher->reached, position_end_of(advance->carried_after_ts)))
            continue;
        dispatcher_move_cursors(dispatcher);
        forward_chunks(broker, feed, dispatcher, position_end_of(advance->resolved->ts), chunks);
        dispatcher_refile(feed, dispatcher);
    }
}

static void on_advance(Broker *broker, Feed *feed, const Pb__Control *control, Slice chunks) {
    if (control->advance->epoch != feed->epoch)
        return;
    if (control->advance->resolved == NULL) {
        feed_reset(feed);
        ask_to_subscribe(broker, feed->index);
        return;
    }
    feed_advance(feed, control->advance);
    process_send(broker->process, ROLE_COLLECTOR, control);
    if (chunks.size > 0)
        forward_carried(broker, feed, control->advance, chunks);
}

static void on_message(void *role, const Pb__Control *control, Slice body) {
    Broker *broker = role;
    Feed *feed = feed_at(broker, control->feed);
    switch (control->message_case) {
    case PB__CONTROL__MESSAGE_SUBSCRIBE:
        feed_reset(feed);
        feed->epoch = control->subscribe->epoch;
        process_send(broker->process, ROLE_STORE, control);
        break;
    case PB__CONTROL__MESSAGE_CHECKPOINT:
        process_send(broker->process, ROLE_STORE, control);
        break;
    case PB__CONTROL__MESSAGE_ADVANCE:
        on_advance(broker, feed, control, body);
        break;
    case PB__CONTROL__MESSAGE_REQUEST:
        on_request(broker, feed, control->request);
        break;
    case PB__CONTROL__MESSAGE_SCANNED:
        on_scanned(broker, feed, control->scanned, body);
        break;
    case PB__CONTROL__MESSAGE_CONGESTION:
        on_grant(feed, control->congestion);
        break;
    case PB__CONTROL__MESSAGE_PRESSURE:
        broker->is_shedding = control->pressure->high;
        break;
    default:
        break;
    }
}

static void ask_all_to_subscribe(Broker *broker) {
    for (uint32_t index = 0; index < LEDGER_FEEDS_MAX; index++) {
        if (ledger_get(&process_ledger(broker->process)->feeds[index].quota) != 0)
            ask_to_subscribe(broker, index);
    }
}

static void on_link(void *role, Role peer) {
    Broker *broker = role;
    if (peer == ROLE_MEMCTL)
        return;
    for (guint i = 0; i < broker->all->len; i++)
        feed_reset(broker->all->pdata[i]);
    g_hash_table_remove_all(broker->scans);
    if (process_link_is_open(broker->process, ROLE_STORE))
        ask_all_to_subscribe(broker);
}

static bool may_scan(Broker *broker) {
    return g_hash_table_size(broker->scans) < SCANS_MAX && may_send(broker);
}

static void on_turn(void *role) {
    Broker *broker = role;
    for (guint refusals = 0; refusals < broker->all->len && may_scan(broker);) {
        Feed *feed = broker->all->pdata[broker->next_feed++ % broker->all->len];
        Dispatcher *dispatcher = feed_next_to_scan(feed);
        refusals = dispatcher == NULL ? refusals + 1 : 0;
        if (dispatcher != NULL)
            start_scan(broker, feed, dispatcher);
    }
}

/* Repeated watermarks show up lost events and credits, and tell memctl that scans are being refused. */
static void on_tick(void *role) {
    Broker *broker = role;
    size_t backlog_bytes = process_backlog_bytes(broker->process, ROLE_COLLECTOR);
    Ledger *ledger = process_ledger(broker->process);
    ledger_set(&ledger->roles[ROLE_BROKER].held_bytes, backlog_bytes + broker->merged.rows.capacity);
    if (!is_within_rate(broker))
        ledger_add(&ledger->scan_limited_us, PROCESS_TICK_MS * G_TIME_SPAN_MILLISECOND);
    if (process_now_ms(broker->process) < broker->repeat_due_ms || backlog_bytes > 0)
        return;
    broker->repeat_due_ms = process_now_ms(broker->process) + REPEAT_INTERVAL_MS;
    for (guint i = 0; i < broker->all->len; i++) {
        Feed *feed = broker->all->pdata[i];
        GHashTableIter busy;
        void *dispatcher = NULL;
        g_hash_table_iter_init(&busy, feed->busy);
        while (g_hash_table_iter_next(&busy, &dispatcher, NULL))
            send_plain(broker, feed, dispatcher, PB__EVENT__KIND__WATERMARK);
    }
}

void broker_main(Process *process) {
    static Broker broker;
    broker = (Broker){.process = process,
                      .all = g_ptr_array_new(),
                      .mounter = mounter_new(),
                      .scans = g_hash_table_new(NULL, NULL)};
    faults_init(&broker.faults);
    RoleHandlers handlers = {
        .on_message = on_message, .on_link = on_link, .on_tick = on_tick, .on_turn = on_turn};
    process_run(process, &handlers, &broker);
}
