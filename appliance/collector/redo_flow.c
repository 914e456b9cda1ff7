#include "appliance/collector/redo_flow.h"

#include "appliance/collector/flow.h"
#include "appliance/collector/sieve.h"
#include "appliance/collector/spans.h"
#include "proto/span.h"
#include "proto/typed_chunk.h"

enum {
    FULL_QUOTA_SHARE = 16, /* The broker lets it hold four times that. */
    IDLE_SPANS_MAX = 4096,
};

typedef struct {
    uint64_t newest_ts;
    Position since; /* The table rules want only its later rows. */
} LoggedSpan;

static void segment_free(void *segment) {
    buffer_free(&((RedoSegment *)segment)->chunks);
    g_free(segment);
}

RedoFlow *redo_flow_new(Feed *feed, uint64_t segment_bytes) {
    RedoFlow *flow = g_new(RedoFlow, 1);
    *flow = (RedoFlow){.feed = feed,
                       .id = feed_new_id(),
                       .segment_bytes = segment_bytes,
                       .spans = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                       .received = position_end_of(feed->checkpoint->ts),
                       .sealed = g_ptr_array_new_with_free_func(segment_free)};
    marks_add(&flow->marks, feed->checkpoint, feed_now_ms(feed));
    return flow;
}

void redo_flow_free(RedoFlow *flow) {
    g_hash_table_unref(flow->spans);
    marks_clear(&flow->marks);
    g_clear_error(&flow->failure);
    g_ptr_array_unref(flow->sealed);
    buffer_free(&flow->open.chunks);
    g_free(flow);
}

void redo_flow_go_on(RedoFlow *flow, Position last, uint64_t resolved_ts) {
    flow->open.after = last;
    flow->received = position_max(flow->received, position_max(last, position_end_of(resolved_ts)));
    flow->is_open_allowed = true;
}

static bool is_caught_up(const RedoFlow *flow) {
    return !position_before(flow->received, position_end_of(flow->newest_ts));
}

/* Once caught up, it follows resolved-ts without being told. */
static void follow_resolved(RedoFlow *flow) {
    if (is_caught_up(flow) && flow->failure == NULL)
        flow->received = position_max(flow->received, position_end_of(flow->feed->resolved_ts));
}

const Pb__Mark *redo_flow_mark(RedoFlow *flow) {
    follow_resolved(flow);
    return marks_pass(&flow->marks, position_whole_ts(flow->received));
}

static uint64_t full_bytes(const RedoFlow *flow) {
    uint64_t granted = ledger_get(&flow->feed->cells->granted);
    return (granted != 0 ? granted : flow->feed->definition->memory_quota) / FULL_QUOTA_SHARE;
}

bool redo_flow_is_full(const RedoFlow *flow) {
    return flow->pending_bytes >= full_bytes(flow);
}

/* The broker sends a large row only to an empty path, which must not mean a wait for the next flush. */
static uint64_t held_bytes(const RedoFlow *flow) {
    return redo_flow_is_full(flow) ? flow->pending_bytes : 0;
}

static void send_request(const RedoFlow *flow, Pb__Request__Kind kind, SpanList *after) {
    Pb__Request request = PB__REQUEST__INIT;
    request.kind = kind;
    request.dispatcher = flow->id;
    request.epoch = flow->check.epoch;
    request.received_bytes = flow->received_bytes;
    request.held_bytes = held_bytes(flow);
    request.is_log = true;
    if (after != NULL)
        request.after = span_list_field(after, &request.n_after);
    process_send(flow->feed->process, ROLE_BROKER, CONTROL(flow->feed->index, REQUEST, request, &request));
}

/* Idle spans stay in the flow as far as they may, since each that joins it costs a RESET. */
static void send_reset(RedoFlow *flow) {
    g_auto(SpanList) after = {0};
    follow_resolved(flow);
    GHashTableIter spans;
    void *name = NULL;
    void *value = NULL;
    g_hash_table_iter_init(&spans, flow->spans);
    for (guint idle_count = 0; g_hash_table_iter_next(&spans, &name, &value);) {
        const LoggedSpan *span = value;
        bool is_idle = !position_before(flow->received, position_end_of(span->newest_ts));
        if (is_idle && ++idle_count > IDLE_SPANS_MAX)
            g_hash_table_iter_remove(&spans);
        else
            span_list_add(&after, name, position_max(flow->received, span->since));
    }
    flow->whole_until = POSITION_MAX;
    flow->received_bytes = 0;
    send_request(flow, PB__REQUEST__KIND__RESET, &after);
}

static void close_flow(RedoFlow *flow) {
    if (flow->check.state != FLOW_CLOSED)
        send_request(flow, PB__REQUEST__KIND__REMOVE, NULL);
    flow->check.state = FLOW_CLOSED;
}

void redo_flow_tend(RedoFlow *flow) {
    if (flow->check.state != FLOW_CLOSED || !flow->is_open_allowed || flow->feed->advance_seq == 0 ||
        flow->failure != NULL || is_caught_up(flow))
        return;
    flow->check.state = FLOW_REGISTERED;
    flow->heard_ms = feed_now_ms(flow->feed);
    send_request(flow, PB__REQUEST__KIND__REGISTER, NULL);
}

void redo_flow_on_subscribe(RedoFlow *flow) {
    if (flow != NULL)
        flow->check.state = FLOW_CLOSED;
}

void redo_flow_on_tick(RedoFlow *flow) {
    if (flow != NULL && !is_caught_up(flow) &&
        flow_has_gone_silent(flow->check.state, feed_now_ms(flow->feed) - flow->heard_ms))
        close_flow(flow);
}

/* The flow first runs on as far as it is whole, or a stream of new tables would keep it from ever moving. */
static void note_missing_span(RedoFlow *flow) {
    if (flow->check.state < FLOW_RESET)
        return;
    uint64_t until_ts = MIN(flow->feed->resolved_ts, flow->newest_ts);
    flow->whole_until = position_min(flow->whole_until, position_end_of(until_ts));
    if (!position_before(flow->received, flow->whole_until))
        close_flow(flow);
}

static void note_new_rows(RedoFlow *flow, const Pb__SpanPosition *newest) {
    if (!position_before(flow->received, position_end_of(newest->ts)) ||
        !feed_wants_span(flow->feed, newest->span))
        return;
    LoggedSpan *span = g_hash_table_lookup(flow->spans, newest->span);
    if (span == NULL) {
        LoggedSpan found = {.since = coverage_of_span(flow->feed->coverage, newest->span)};
        if (newest->ts <= found.since.ts)
            return;
        span = g_memdup2(&found, sizeof found);
        g_hash_table_insert(flow->spans, g_strdup(newest->span), span);
        note_missing_span(flow);
    }
    span->newest_ts = MAX(span->newest_ts, newest->ts);
    flow->newest_ts = MAX(flow->newest_ts, newest->ts);
}

void redo_flow_on_advance(RedoFlow *flow, const Pb__Advance *advance) {
    if (flow == NULL)
        return;
    follow_resolved(flow);
    if (is_caught_up(flow))
        flow->heard_ms = feed_now_ms(flow->feed);
    for (size_t i = 0; i < advance->n_spans; i++)
        note_new_rows(flow, advance->spans[i]);
    marks_add(&flow->marks, advance->resolved, feed_now_ms(flow->feed));
}

void redo_flow_seal(RedoFlow *flow) {
    if (flow->open.chunks.size == 0)
        return;
    g_ptr_array_add(flow->sealed, g_memdup2(&flow->open, sizeof flow->open));
    flow->open = (RedoSegment){.after = flow->open.last};
}

static void give_credit(const RedoFlow *flow) {
    if (flow->check.state >= FLOW_RESET)
        send_request(flow, PB__REQUEST__KIND__CREDIT, NULL);
}

void redo_flow_drop(RedoFlow *flow, guint count) {
    for (guint i = 0; i < count; i++)
        flow->pending_bytes -= ((const RedoSegment *)flow->sealed->pdata[i])->chunks.size;
    g_ptr_array_remove_range(flow->sealed, 0, count);
    give_credit(flow);
}

/* A span's tables are listed in the order of their rows, so its chunks come out in order. */
static void add_as_chunks(RedoSegment *segment, const Block *block) {
    g_autofree Buffer *by_table = g_new0(Buffer, block->table_count);
    Slice rows = block->rows;
    const uint8_t *start = rows.data;
    for (Row row; row_next(&rows, &row); start = rows.data) {
        segment->last = row.header.position;
        if (row.header.kind == ROW_DDL)
            chunk_append(&segment->chunks, SPAN_DDL, CHUNK_DDL, segment->last, segment->last, row.after);
        else
            buffer_add(&by_table[row.header.table], start, (size_t)(rows.data - start));
    }
    for (size_t i = 0; i < block->table_count; i++) {
        typed_chunk_append(&segment->chunks, block->tables[i].table->span,
                           (TypedRows){block->tables[i].definition, buffer_slice(&by_table[i])});
        buffer_free(&by_table[i]);
    }
}

static void gather_rows(RedoFlow *flow, const Pb__Event *event, Slice rows) {
    GError *error = NULL;
    Position failed_at = POSITION_MAX;
    g_autofree Block *block =
        sieve_rows(flow->feed, &(Arrival){event->tables, event->n_tables, rows, 0}, &failed_at, &error);
    if (error != NULL) {
        g_clear_error(&flow->failure);
        flow->failure = error;
        flow->received = position_previous(failed_at);
    }
    if (flow->open.chunks.size + block->rows.size > MIN(flow->segment_bytes, full_bytes(flow)))
        redo_flow_seal(flow);
    size_t size_before = flow->open.chunks.size;
    add_as_chunks(&flow->open, block);
    flow->pending_bytes += flow->open.chunks.size - size_before;
}

/* Anything past resolved-ts follows an Advance that was lost, and which may have named a new span. */
static Position trusted_until(const RedoFlow *flow) {
    return position_max(flow->received,
                        position_min(flow->whole_until, position_end_of(flow->feed->resolved_ts)));
}

/* Returns whether the flow can stay open. */
static bool accept_event(RedoFlow *flow, const Pb__Event *event, Slice rows) {
    Position reached = flow->received;
    if (!flow_find_last_row(event, rows, &reached))
        return false;
    reached = position_max(position_max(reached, flow->received), position_end_of(event->watermark_ts));
    bool is_trusted = !position_before(trusted_until(flow), reached);
    flow->received = is_trusted ? reached : trusted_until(flow);
    flow->received_bytes += event_charge(event, rows);
    if (event->problem != NULL && is_trusted)
        flow->failure = problem_to_error(event->problem);
    Slice taken = rows_take_until(&rows, flow->received);
    if (taken.size > 0)
        gather_rows(flow, event, taken);
    if (taken.size > 0 || event->charged_bytes != held_bytes(flow))
        give_credit(flow);
    return is_trusted && flow->failure == NULL && position_before(flow->received, flow->whole_until);
}

bool redo_flow_on_event(RedoFlow *flow, const Pb__Event *event, Slice rows) {
    if (flow == NULL || event->dispatcher != flow->id)
        return false;
    if (flow->check.state == FLOW_CLOSED)
        send_request(flow, PB__REQUEST__KIND__REMOVE, NULL); /* The first may have been lost. */
    SeqVerdict verdict = seq_check(&flow->check, event);
    if (verdict == SEQ_IGNORE)
        return true;
    flow->heard_ms = feed_now_ms(flow->feed);
    if (verdict == SEQ_SEND_RESET)
        send_reset(flow);
    else if (verdict == SEQ_GAP || !accept_event(flow, event, rows))
        close_flow(flow);
    return true;
}
