#include "appliance/collector/flow.h"

#include "appliance/collector/ddl.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/nameless.h"
#include "appliance/collector/redo_flow.h"
#include "appliance/collector/sieve.h"
#include "appliance/collector/splits.h"
#include "appliance/collector/spread/deputy.h"
#include "appliance/sources/replay.h"
#include "proto/span.h"
#include "proto/tso.h"

enum {
    ANSWER_LIMIT_MS = 500,
    SILENCE_LIMIT_MS = 1500, /* The broker repeats its watermarks well within this. */
    CREDIT_BYTES = 32 << 10,
    RESCAN_WAIT_MS = 5000,
};

static uint64_t held_bytes(const Dispatcher *dispatcher) {
    return dispatcher == dispatcher->feed->ddl ? dispatcher->feed->barrier_bytes : dispatcher->path.bytes;
}

static void send_request(Feed *feed, Pb__Request *request) {
    process_send(feed->process, ROLE_BROKER, CONTROL(feed->index, REQUEST, request, request));
}

static Pb__Request request_for(const Dispatcher *dispatcher, Pb__Request__Kind kind) {
    Pb__Request request = PB__REQUEST__INIT;
    request.kind = kind;
    request.dispatcher = dispatcher->id;
    request.epoch = dispatcher->flow.epoch;
    request.received_bytes = dispatcher->received_bytes;
    request.held_bytes = held_bytes(dispatcher);
    request.is_urgent = dispatcher->open_worker != NULL;
    return request;
}

static void send_plain(Dispatcher *dispatcher, Pb__Request__Kind kind) {
    Pb__Request request = request_for(dispatcher, kind);
    dispatcher->credited_bytes = request.held_bytes;
    send_request(dispatcher->feed, &request);
}

static void narrow_request(const Dispatcher *dispatcher, Pb__Request *reset) {
    KeyRange keys = dispatcher->post != NULL ? deputy_key_range(dispatcher) : split_key_range(dispatcher);
    reset->after[0]->span = keys.table;
    reset->is_key_range = true;
    reset->start_key = field_of_slice(keys.start);
    reset->end_key = field_of_slice(keys.end);
}

/* The rows that have come are good, so it asks only for those after them. */
static void send_reset(Dispatcher *dispatcher) {
    g_auto(SpanList) after = {0};
    Position earliest = POSITION_MAX;
    for (guint i = 0; i < dispatcher->spans->len; i++) {
        const Span *span = dispatcher->spans->pdata[i];
        Position position = position_max(dispatcher_received(dispatcher), span->progress.position);
        span_list_add(&after, span->table.span, position);
        earliest = position_min(earliest, position);
    }
    dispatcher->received = earliest;
    dispatcher->received_bytes = 0;
    Pb__Request request = request_for(dispatcher, PB__REQUEST__KIND__RESET);
    request.wants_origins = dispatcher->feed->sink->wants_origins;
    request.after = span_list_field(&after, &request.n_after);
    if (dispatcher->is_key_range)
        narrow_request(dispatcher, &request);
    dispatcher->credited_bytes = request.held_bytes;
    g_clear_error(&dispatcher->failure);
    send_request(dispatcher->feed, &request);
}

void flow_close(Dispatcher *dispatcher) {
    if (dispatcher->flow.state != FLOW_CLOSED)
        send_plain(dispatcher, PB__REQUEST__KIND__REMOVE);
    dispatcher->flow.state = FLOW_CLOSED;
    g_clear_error(&dispatcher->failure);
}

static void note_dropped(Dispatcher *dispatcher, Position first_dropped, uint64_t bytes_before) {
    if (!position_equal(first_dropped, POSITION_MAX))
        dispatcher->received = position_min(dispatcher->received, position_previous(first_dropped));
    dispatcher_account(dispatcher, bytes_before);
}

void flow_drop_waiting(Dispatcher *dispatcher) {
    uint64_t bytes_before = dispatcher->path.bytes;
    note_dropped(dispatcher, path_drop_waiting(&dispatcher->path), bytes_before);
}

/* A locked path keeps one row to try again with, so that a long stall causes no rescans. */
void flow_release(Dispatcher *dispatcher) {
    flow_close(dispatcher);
    dispatcher->is_released = true;
    if (dispatcher->lock_failures == 0 || dispatcher->is_writing) {
        flow_drop_waiting(dispatcher);
        return;
    }
    uint64_t bytes_before = dispatcher->path.bytes;
    note_dropped(dispatcher, path_keep_probe(&dispatcher->path), bytes_before);
    if (dispatcher->path.bytes == 0)
        dispatcher->not_before_ms = feed_now_ms(dispatcher->feed) + RESCAN_WAIT_MS;
}

static void count_reset(Dispatcher *dispatcher) {
    ledger_add(&dispatcher->feed->cells->resets, 1);
}

void flow_tend(Dispatcher *dispatcher) {
    Feed *feed = dispatcher->feed;
    bool wants_rows = !dispatcher_is_caught_up(dispatcher);
    if (!dispatcher->is_writing)
        ddl_wake(feed, &dispatcher->sleeping_barriers);
    if (dispatcher->is_released && !dispatcher_is_blocking(dispatcher)) {
        dispatcher->is_released = false;
        count_reset(dispatcher);
    }
    /* One that only holds rows registers too, or the broker would not count them. */
    bool needs_flow = wants_rows || dispatcher->path.bytes > 0;
    if (dispatcher->flow.state == FLOW_CLOSED && needs_flow && !dispatcher->is_released &&
        feed->advance_seq != 0) {
        dispatcher->flow.state = FLOW_REGISTERED;
        dispatcher->heard_ms = feed_now_ms(feed);
        send_plain(dispatcher, PB__REQUEST__KIND__REGISTER);
    }
    /* A little credit can wait for the broker's next watermark, unless more rows wait for it. */
    uint64_t freed = dispatcher->credited_bytes - MIN(dispatcher->credited_bytes, held_bytes(dispatcher));
    if (dispatcher->flow.state >= FLOW_RESET && freed > 0 && (freed >= CREDIT_BYTES || wants_rows))
        send_plain(dispatcher, PB__REQUEST__KIND__CREDIT);
}

static void reopen(Dispatcher *dispatcher) {
    count_reset(dispatcher);
    dispatcher->flow.state = FLOW_CLOSED;
    if (dispatcher_is_caught_up(dispatcher))
        send_plain(dispatcher, PB__REQUEST__KIND__REMOVE);
    dispatcher_touch(dispatcher);
}

/* The rows of a redo log have been through the row rules already. */
static Block *block_of(Feed *feed, const Arrival *arrival, Position *failed_at, GError **error) {
    if (!source_is_replay(feed->definition->source_uri))
        return sieve_rows(feed, arrival, failed_at, error);
    g_autofree RunTable *tables = g_new(RunTable, arrival->table_count);
    for (size_t i = 0; i < arrival->table_count; i++) {
        tables[i] = (RunTable){&feed_span(feed, arrival->tables[i]->span)->table,
                               slice_of_field(arrival->tables[i]->definition)};
        feed->source_lacks_names |= definition_lacks_names(tables[i].definition);
    }
    return block_new(arrival->rows, tables, arrival->table_count, arrival->charge);
}

/* A row that the rules fail at is raised like one that the broker cannot read: after those before it. */
static void queue_rows(Dispatcher *dispatcher, const Pb__Event *event, Slice rows, uint64_t charge) {
    GError *error = NULL;
    Position failed_at = POSITION_MAX;
    Block *block = block_of(dispatcher->feed, &(Arrival){event->tables, event->n_tables, rows, charge},
                            &failed_at, &error);
    if (error != NULL) {
        g_clear_error(&dispatcher->failure);
        dispatcher->failure = error;
        dispatcher->received = position_previous(failed_at);
    }
    if (block->rows.size == 0) {
        g_free(block);
        return;
    }
    if (dispatcher->is_key_range)
        split_claim_rows(dispatcher, block);
    uint64_t bytes_before = dispatcher->path.bytes;
    path_append(&dispatcher->path, block);
    dispatcher_account(dispatcher, bytes_before);
}

bool flow_find_last_row(const Pb__Event *event, Slice rows, Position *last) {
    Row row;
    while (rows.size > 0) {
        if (!row_next(&rows, &row) || row.header.table >= event->n_tables || row.header.kind > ROW_DDL)
            return false;
        *last = row.header.position;
    }
    return true;
}

static void accept_event(Dispatcher *dispatcher, const Pb__Event *event, Slice rows) {
    Feed *feed = dispatcher->feed;
    Position last = dispatcher->received;
    if (!flow_find_last_row(event, rows, &last)) {
        reopen(dispatcher);
        return;
    }
    uint64_t charge = event_charge(event, rows);
    dispatcher->received_bytes += charge;
    dispatcher->credited_bytes += charge;
    if (dispatcher->failure != NULL)
        return;
    dispatcher->received = position_max(last, position_end_of(event->watermark_ts));
    if (event->problem != NULL)
        dispatcher->failure = problem_to_error(event->problem);
    if (dispatcher == feed->ddl)
        ddl_on_rows(feed, rows);
    else if (rows.size > 0)
        queue_rows(dispatcher, event, rows, charge);
    if (event->kind == PB__EVENT__KIND__WATERMARK && event->charged_bytes != held_bytes(dispatcher))
        send_plain(dispatcher, PB__REQUEST__KIND__CREDIT);
}

void flow_on_event(Feed *feed, const Pb__Event *event, Slice rows) {
    ledger_add(&feed->cells->arrivals, 1);
    if (redo_flow_on_event(feed->redo_flow, event, rows))
        return;
    Dispatcher *dispatcher = g_hash_table_lookup(feed->dispatchers, &event->dispatcher);
    if (dispatcher == NULL || (dispatcher->flow.state == FLOW_CLOSED && !dispatcher->is_touched)) {
        Pb__Request remove = PB__REQUEST__INIT; /* The first REMOVE may have been lost. */
        remove.kind = PB__REQUEST__KIND__REMOVE;
        remove.dispatcher = event->dispatcher;
        send_request(feed, &remove);
        return;
    }
    SeqVerdict verdict = seq_check(&dispatcher->flow, event);
    if (verdict == SEQ_IGNORE)
        return;
    dispatcher->heard_ms = feed_now_ms(feed);
    if (verdict == SEQ_SEND_RESET)
        send_reset(dispatcher);
    else if (verdict == SEQ_GAP)
        reopen(dispatcher);
    else
        accept_event(dispatcher, event, rows);
    dispatcher_touch(dispatcher);
}

static void forget_flow(void *id, void *dispatcher, void *unused) {
    (void)id, (void)unused;
    ((Dispatcher *)dispatcher)->flow.state = FLOW_CLOSED;
}

/* Only a TiDB cluster can be asked for some of its tables. */
static void narrow_subscription(const Feed *feed, Pb__Subscribe *subscribe, Pb__Scope *scope) {
    const Pb__Config *config = feed->definition->config;
    if (config == NULL || !source_is_tidb(subscribe->source_uri))
        return;
    scope->rules = config->rules;
    scope->n_rules = config->n_rules;
    scope->case_sensitive = config->case_sensitive;
    bool takes_all = config->n_rules == 0 || (config->n_rules == 1 && g_str_equal(config->rules[0], "*.*"));
    subscribe->scope = takes_all ? NULL : scope;
    subscribe->only_reuse = config->only_reuse;
}

void flow_subscribe(Feed *feed) {
    if (feed->advance_seq != 0)
        ledger_add(&feed->cells->resets, 1);
    feed->epoch = feed_new_id();
    feed->advance_seq = 0;
    feed->heard_ms = feed_now_ms(feed);
    g_hash_table_foreach(feed->dispatchers, forget_flow, NULL);
    redo_flow_on_subscribe(feed->redo_flow);
    Pb__Subscribe subscribe = PB__SUBSCRIBE__INIT;
    subscribe.epoch = feed->epoch;
    subscribe.changefeed_id = feed->definition->id;
    subscribe.source_uri = feed->definition->source_uri;
    subscribe.checkpoint = feed->checkpoint;
    Pb__Scope scope = PB__SCOPE__INIT;
    narrow_subscription(feed, &subscribe, &scope);
    process_send(feed->process, ROLE_BROKER, CONTROL(feed->index, SUBSCRIBE, subscribe, &subscribe));
    process_send(feed->process, ROLE_MEMCTL,
                 CONTROL(feed->index, BLOCKING, blocking, &(Pb__Paths)PB__PATHS__INIT));
}

void flow_note_rows(Dispatcher *dispatcher, uint64_t newest_ts) {
    dispatcher->received = dispatcher_received(dispatcher);
    if (dispatcher_is_caught_up(dispatcher))
        dispatcher->heard_ms = feed_now_ms(dispatcher->feed);
    dispatcher->newest_ts = MAX(dispatcher->newest_ts, newest_ts);
    dispatcher_touch(dispatcher);
}

/* Runs before resolved-ts moves, while it is still true that the span has no rows up to it but those known.
 */
static void note_new_rows(Feed *feed, const Pb__SpanPosition *newest) {
    if (newest->ts > feed->resolved_ts && feed->deputy != NULL)
        deputy_note_rows(feed, newest);
    if (newest->ts <= feed->resolved_ts || feed->deputy != NULL || !feed_wants_span(feed, newest->span))
        return;
    Span *span = feed_span(feed, newest->span);
    if (newest->ts <= MAX(span->newest_ts, span->since.ts))
        return;
    if (!g_str_equal(span->table.span, SPAN_DDL))
        census_add(feed->census, span->table.span, newest->ts);
    Dispatcher *dispatcher = span_attach(feed, span, position_end_of(feed->resolved_ts));
    span->newest_ts = newest->ts;
    if (dispatcher->split == NULL || !split_note_rows(dispatcher, newest->ts))
        flow_note_rows(dispatcher, newest->ts);
}

static void note_source_state(Feed *feed, const Pb__Problem *problem) {
    bool is_passing = problem != NULL && problem->code == RF_ERROR_PASSING;
    g_free(feed->source_fault);
    feed->source_fault = is_passing ? g_strdup(problem->message) : NULL;
    g_clear_error(&feed->source_end);
    feed->source_end = problem != NULL && !is_passing ? problem_to_error(problem) : NULL;
}

static void touch_each(void *dispatcher, void *unused_value, void *unused) {
    (void)unused_value, (void)unused;
    dispatcher_touch(dispatcher);
}

void flow_on_advance(Feed *feed, const Pb__Advance *advance) {
    if (advance->epoch != feed->epoch && advance->epoch != 0)
        return;
    if (advance->seq != feed->advance_seq + 1) {
        flow_subscribe(feed);
        return;
    }
    feed->advance_seq = advance->seq;
    feed->heard_ms = feed_now_ms(feed);
    if (advance->seq == 1)
        g_hash_table_foreach(feed->active, touch_each, NULL);
    for (size_t i = 0; i < advance->n_spans; i++)
        note_new_rows(feed, advance->spans[i]);
    redo_flow_on_advance(feed->redo_flow, advance);
    note_source_state(feed, advance->problem);
    feed->source_end_ts = advance->resolved->ts;
    /* The changefeed stops at a mark, so none may take that one's place in the trail. */
    if (feed->stop_ts == UINT64_MAX)
        marks_add(&feed->marks, advance->resolved, feed_now_ms(feed));
    if (advance->resolved->ts > feed->resolved_ts) {
        feed->resolved_ts = advance->resolved->ts;
        ledger_set(&feed->cells->resolved_ts, feed->resolved_ts);
        feed_horizon_moved(feed);
    }
}

void flow_on_release(Feed *feed, const Pb__Paths *release) {
    bool has_released = false;
    for (size_t i = 0; i < release->n_paths; i++) {
        Dispatcher *dispatcher = g_hash_table_lookup(feed->dispatchers, &release->paths[i]->dispatcher);
        if (dispatcher == NULL || !dispatcher_is_blocking(dispatcher))
            continue;
        flow_release(dispatcher);
        dispatcher_touch(dispatcher);
        has_released = true;
    }
    ledger_add(&feed->cells->releases, has_released);
}

bool flow_has_gone_silent(FlowState state, int64_t silent_ms) {
    return state != FLOW_CLOSED && silent_ms > (state == FLOW_OPEN ? SILENCE_LIMIT_MS : ANSWER_LIMIT_MS);
}

static bool has_gone_silent(const Dispatcher *dispatcher) {
    return !dispatcher_is_caught_up(dispatcher) &&
           flow_has_gone_silent(dispatcher->flow.state, feed_now_ms(dispatcher->feed) - dispatcher->heard_ms);
}

static void add_if_blocking(GPtrArray *paths, const Dispatcher *dispatcher) {
    if (dispatcher->path.bytes == 0 || dispatcher->is_released || !dispatcher_is_blocking(dispatcher))
        return;
    Pb__BlockingPath *path = g_new(Pb__BlockingPath, 1);
    pb__blocking_path__init(path);
    path->dispatcher = dispatcher->id;
    path->bytes = dispatcher->path.bytes;
    path->ts = path_head(&dispatcher->path).ts;
    g_ptr_array_add(paths, path);
}

static bool is_memory_short(const Feed *feed) {
    uint64_t percent = process_settings(feed->process)->high_water_percent;
    uint64_t granted = ledger_get(&feed->cells->granted);
    uint64_t quota = granted != 0 ? granted : feed->definition->memory_quota;
    return feed->pending_bytes * 100 >= quota * percent;
}

void flow_on_tick(Feed *feed) {
    /* A broker that has not read what it was sent is slow, not deaf. */
    bool may_ask_again = process_backlog_bytes(feed->process, ROLE_BROKER) == 0;
    if (may_ask_again && feed_now_ms(feed) - feed->heard_ms > SILENCE_LIMIT_MS)
        flow_subscribe(feed);
    if (may_ask_again)
        redo_flow_on_tick(feed->redo_flow);
    g_autoptr(GPtrArray) blocking = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter active;
    void *next = NULL;
    g_hash_table_iter_init(&active, feed->active);
    while (g_hash_table_iter_next(&active, &next, NULL)) {
        Dispatcher *dispatcher = next;
        if (may_ask_again && has_gone_silent(dispatcher))
            reopen(dispatcher);
        if (dispatcher->lock_failures > 0 || dispatcher->is_released)
            dispatcher_touch(dispatcher);
        ddl_wake(feed, &dispatcher->sleeping_barriers);
        if (is_memory_short(feed))
            add_if_blocking(blocking, dispatcher);
    }
    Pb__Paths report = PB__PATHS__INIT;
    report.paths = (Pb__BlockingPath **)blocking->pdata;
    report.n_paths = blocking->len;
    if (report.n_paths > 0)
        process_send(feed->process, ROLE_MEMCTL, CONTROL(feed->index, BLOCKING, blocking, &report));
}
