#include "appliance/broker/serve.h"

#include "proto/binlog_ts.h"

enum {
    SCANS_MAX = 8,
    /* Apart from those, so that guests take nothing from this appliance's changefeeds. It also bounds what
     * waits here for a guest that has stopped reading. */
    GUEST_SCANS_MAX = 2,
    SCAN_BYTES_MIN = 16 << 10,
    ROWS_KEEP_BYTES = 4 << 20,
};

static Rota *rota_of(Broker *broker, const Feed *feed) {
    return feed->guest == 0 ? &broker->own : &broker->guests;
}

static void pass_on(Broker *broker, Feed *feed, const Pb__Control *control, Slice rows) {
    if (feed->guest == 0) {
        process_send_with_body(broker->process, ROLE_COLLECTOR, control, rows);
        return;
    }
    if (peer_link_backlog_bytes(feed->link) == 0)
        feed->unread_bytes = 0;
    if (rows.size == 0)
        feed->unread_bytes += pb__control__get_packed_size(control);
    peer_link_send(feed->link, control, rows);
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

static void send_plain(Broker *broker, Feed *feed, const Dispatcher *dispatcher, Pb__Event__Kind kind) {
    Pb__Event event = event_for(dispatcher, kind);
    pass_on(broker, feed, CONTROL(feed->index, EVENT, event, &event), (Slice){0});
}

void serve_request(Broker *broker, Feed *feed, const Pb__Request *request) {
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
    g_hash_table_insert(rota_of(broker, feed)->scans, GSIZE_TO_POINTER(scan.id),
                        GSIZE_TO_POINTER(dispatcher->id));
    dispatcher_refile(feed, dispatcher);
    broker_tell_store(broker, feed, CONTROL(feed->index, SCAN, scan, &scan));
}

bool serve_must_drop_rows(const Broker *broker) {
    return (broker->is_shedding && process_backlog_bytes(broker->process, ROLE_COLLECTOR) > 0) ||
           faults_drop_message(&broker->faults, ROLE_BROKER, ROLE_COLLECTOR);
}

static void send_rows(Broker *broker, Feed *feed, Dispatcher *dispatcher, Pb__Problem *problem) {
    const Merged *merged = &broker->merged;
    dispatcher->seq++;
    if (feed->guest == 0 && serve_must_drop_rows(broker)) {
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
    Ledger *ledger = process_ledger(broker->process);
    ledger_add(feed->guest == 0 ? &ledger->feeds[feed->index].scanned_bytes : &ledger->guest_bytes, bytes);
    pass_on(broker, feed, CONTROL(feed->index, EVENT, event, &event), buffer_slice(&merged->rows));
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

void serve_scanned(Broker *broker, Feed *feed, const Pb__Scanned *scanned, Slice chunks) {
    GHashTable *scans = rota_of(broker, feed)->scans;
    uint64_t id = GPOINTER_TO_SIZE(g_hash_table_lookup(scans, GSIZE_TO_POINTER(scanned->id)));
    g_hash_table_remove(scans, GSIZE_TO_POINTER(scanned->id));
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

void serve_grant(Feed *feed, const Pb__CongestionControl *grant) {
    feed->quota.ceiling = grant->changefeed_bytes;
    if (feed->path_ceiling == grant->dispatcher_bytes)
        return;
    feed->path_ceiling = grant->dispatcher_bytes;
    g_autoptr(GList) busy = g_hash_table_get_keys(feed->busy);
    for (GList *next = busy; next != NULL; next = next->next)
        dispatcher_refile(feed, next->data);
}

bool serve_is_within_rate(Broker *broker) {
    Process *process = broker->process;
    return rate_allows(&broker->rate, process_settings(process)->scan_rate, process_now_ms(process));
}

static bool may_send(Broker *broker) {
    return process_backlog_bytes(broker->process, ROLE_COLLECTOR) == 0 && serve_is_within_rate(broker);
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

void serve_advance(Broker *broker, Feed *feed, const Pb__Advance *advance, Slice chunks) {
    feed_advance(feed, advance);
    pass_on(broker, feed, CONTROL(feed->index, ADVANCE, advance, (Pb__Advance *)advance), (Slice){0});
    if (chunks.size > 0)
        forward_carried(broker, feed, advance, chunks);
}

void serve_ask_to_subscribe(Broker *broker, uint32_t index) {
    Pb__Advance advance = PB__ADVANCE__INIT;
    process_send(broker->process, ROLE_COLLECTOR, CONTROL(index, ADVANCE, advance, &advance));
}

void serve_lose(Broker *broker, Feed *feed) {
    feed_reset(feed);
    serve_ask_to_subscribe(broker, feed->index);
}

static bool has_room(const Feed *feed) {
    return feed->guest == 0 || peer_link_backlog_bytes(feed->link) == 0;
}

static bool may_scan(Broker *broker, const Rota *rota) {
    if (rota == &broker->own)
        return g_hash_table_size(rota->scans) < SCANS_MAX && may_send(broker);
    return g_hash_table_size(rota->scans) < GUEST_SCANS_MAX && serve_is_within_rate(broker);
}

void serve_start_scans(Broker *broker, Rota *rota) {
    for (guint refusals = 0; refusals < rota->feeds->len && may_scan(broker, rota);) {
        Feed *feed = rota->feeds->pdata[rota->next++ % rota->feeds->len];
        Dispatcher *dispatcher = has_room(feed) ? feed_next_to_scan(feed) : NULL;
        refusals = dispatcher == NULL ? refusals + 1 : 0;
        if (dispatcher != NULL)
            start_scan(broker, feed, dispatcher);
    }
}

void serve_repeat_watermarks(Broker *broker, const Rota *rota) {
    for (guint i = 0; i < rota->feeds->len; i++) {
        Feed *feed = rota->feeds->pdata[i];
        if (!has_room(feed))
            continue;
        GHashTableIter busy;
        void *dispatcher = NULL;
        g_hash_table_iter_init(&busy, feed->busy);
        while (g_hash_table_iter_next(&busy, &dispatcher, NULL))
            send_plain(broker, feed, dispatcher, PB__EVENT__KIND__WATERMARK);
    }
}
