#include "appliance/broker/feed.h"

#include "proto/span.h"

static void span_cursor_free(void *data) {
    SpanCursor *span = data;
    g_free(span->name);
    g_free(span);
}

static void leave_queue(Dispatcher *dispatcher) {
    if (dispatcher->queue != NULL)
        g_queue_unlink(dispatcher->queue, &dispatcher->link);
    dispatcher->queue = NULL;
}

static void dispatcher_free(void *data) {
    Dispatcher *dispatcher = data;
    leave_queue(dispatcher);
    g_hash_table_unref(dispatcher->spans);
    message_free(dispatcher->key_range);
    g_free(dispatcher);
}

Feed *feed_new(uint32_t index) {
    Feed *feed = g_new0(Feed, 1);
    feed->index = index;
    feed->dispatchers = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, dispatcher_free);
    feed->by_span = g_hash_table_new(g_str_hash, g_str_equal);
    feed->busy = g_hash_table_new(NULL, NULL);
    feed->key_ranges = g_ptr_array_new();
    return feed;
}

void feed_reset(Feed *feed) {
    g_hash_table_remove_all(feed->busy);
    g_hash_table_remove_all(feed->by_span);
    g_ptr_array_set_size(feed->key_ranges, 0);
    g_hash_table_remove_all(feed->dispatchers);
    feed->log = NULL;
    g_clear_pointer(&feed->resolved, message_free);
    feed->epoch = 0;
    feed->quota.charged = 0;
    feed->remote_bytes = 0;
    feed->kept_bytes = 0;
}

void feed_destroy(Feed *feed) {
    feed_reset(feed);
    g_hash_table_unref(feed->dispatchers);
    g_hash_table_unref(feed->by_span);
    g_hash_table_unref(feed->busy);
    g_ptr_array_unref(feed->key_ranges);
    g_free(feed);
}

Dispatcher *feed_register(Feed *feed, uint64_t id) {
    Dispatcher *dispatcher = g_hash_table_lookup(feed->dispatchers, &id);
    if (dispatcher == NULL) {
        dispatcher = g_new0(Dispatcher, 1);
        dispatcher->id = id;
        dispatcher->spans = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, span_cursor_free);
        dispatcher->link.data = dispatcher;
        g_hash_table_insert(feed->dispatchers, &dispatcher->id, dispatcher);
    }
    return dispatcher;
}

/* A span may have passed to a newer dispatcher before the REMOVE for this one came. */
static void drop_spans(Feed *feed, Dispatcher *dispatcher) {
    GHashTableIter spans;
    void *name = NULL;
    g_hash_table_iter_init(&spans, dispatcher->spans);
    while (g_hash_table_iter_next(&spans, &name, NULL)) {
        if (g_hash_table_lookup(feed->by_span, name) == dispatcher)
            g_hash_table_remove(feed->by_span, name);
    }
    g_hash_table_remove_all(dispatcher->spans);
    if (dispatcher->key_range != NULL)
        g_ptr_array_remove_fast(feed->key_ranges, dispatcher);
    g_clear_pointer(&dispatcher->key_range, message_free);
    if (feed->log == dispatcher)
        feed->log = NULL;
}

void feed_remove(Feed *feed, Dispatcher *dispatcher) {
    drop_spans(feed, dispatcher);
    dispatcher_set_charged(feed, dispatcher, 0);
    g_hash_table_remove(feed->busy, dispatcher);
    g_hash_table_remove(feed->dispatchers, &dispatcher->id);
}

void feed_open_flow(Feed *feed, Dispatcher *dispatcher, const Pb__Request *reset) {
    drop_spans(feed, dispatcher);
    dispatcher_set_charged(feed, dispatcher, 0);
    dispatcher->reached = POSITION_MAX;
    if (reset->is_key_range) {
        dispatcher->key_range = message_copy(reset);
        g_ptr_array_add(feed->key_ranges, dispatcher);
    }
    for (size_t i = 0; i < reset->n_after; i++) {
        SpanCursor *span = g_new(SpanCursor, 1);
        *span = (SpanCursor){g_strdup(reset->after[i]->span), position_of_field(reset->after[i]),
                             feed->resolved->ts, reset->wants_origins, dispatcher->key_range};
        if (!reset->is_log && !reset->is_key_range)
            g_hash_table_replace(feed->by_span, span->name, dispatcher);
        /* Last: if a guest names a span twice, this frees the name that `by_span` had. */
        g_hash_table_replace(dispatcher->spans, span->name, span);
        dispatcher->reached = position_min(dispatcher->reached, span->after);
    }
    if (reset->is_log)
        feed->log = dispatcher;
    dispatcher->is_outside_quota = reset->is_log || g_hash_table_contains(dispatcher->spans, SPAN_DDL);
    dispatcher->is_urgent = reset->is_urgent;
    dispatcher->epoch = reset->epoch;
    dispatcher->seq = 0;
    dispatcher->newest_ts = feed->resolved->ts;
    dispatcher->sent_bytes = 0;
    dispatcher->scan_id = 0;
    dispatcher->needs_empty_path = false;
    dispatcher->has_failed = false;
    dispatcher->is_remote = false;
    dispatcher_set_charged(feed, dispatcher, reset->held_bytes);
}

static bool is_behind(const Dispatcher *dispatcher) {
    return dispatcher->epoch != 0 &&
           position_before(dispatcher->reached, position_end_of(dispatcher->newest_ts));
}

void dispatcher_set_reached(Dispatcher *dispatcher, Position reached) {
    dispatcher->reached = position_max(dispatcher->reached, reached);
}

void dispatcher_move_cursors(Dispatcher *dispatcher) {
    GHashTableIter spans;
    void *value = NULL;
    g_hash_table_iter_init(&spans, dispatcher->spans);
    while (g_hash_table_iter_next(&spans, NULL, &value)) {
        SpanCursor *span = value;
        span->after = position_max(span->after, dispatcher->reached);
    }
}

static void note_new_rows(Feed *feed, Dispatcher *dispatcher, const Pb__SpanPosition *newest) {
    SpanCursor *span = dispatcher == NULL ? NULL : g_hash_table_lookup(dispatcher->spans, newest->span);
    if (span == NULL)
        return;
    /* It had nothing more up to the last mark. Moving there keeps an idle table ahead of GC. */
    if (!is_behind(dispatcher))
        dispatcher_set_reached(dispatcher, position_end_of(feed->resolved->ts));
    span->newest_ts = newest->ts;
    dispatcher->newest_ts = MAX(dispatcher->newest_ts, span->newest_ts);
    dispatcher_refile(feed, dispatcher);
}

void feed_advance(Feed *feed, const Pb__Advance *advance) {
    for (size_t i = 0; i < advance->n_spans; i++) {
        note_new_rows(feed, g_hash_table_lookup(feed->by_span, advance->spans[i]->span), advance->spans[i]);
        note_new_rows(feed, feed->log, advance->spans[i]);
        for (guint range = 0; range < feed->key_ranges->len; range++)
            note_new_rows(feed, feed->key_ranges->pdata[range], advance->spans[i]);
    }
    message_replace(&feed->resolved, advance->resolved);
}

void dispatcher_set_charged(Feed *feed, Dispatcher *dispatcher, uint64_t bytes) {
    if (!dispatcher->is_outside_quota)
        feed->quota.charged += bytes - dispatcher->charged;
    if (dispatcher->is_remote && !dispatcher->is_outside_quota)
        feed->remote_bytes += bytes - dispatcher->charged;
    dispatcher->charged = bytes;
}

void dispatcher_set_remote(Feed *feed, Dispatcher *dispatcher, bool is_remote) {
    uint64_t bytes = dispatcher->charged;
    dispatcher_set_charged(feed, dispatcher, 0);
    dispatcher->is_remote = is_remote;
    dispatcher_set_charged(feed, dispatcher, bytes);
}

static bool is_privileged(const Dispatcher *dispatcher) {
    return dispatcher->is_outside_quota || (dispatcher->is_urgent && dispatcher->charged == 0);
}

ScanQuotas dispatcher_quotas(const Feed *feed, const Dispatcher *dispatcher) {
    ScanQuotas quotas = {feed->quota, {feed->path_ceiling, dispatcher->charged}, is_privileged(dispatcher)};
    if (feed->kept_bytes > feed->remote_bytes)
        quotas.changefeed.charged += feed->kept_bytes - feed->remote_bytes;
    /* A guest's ceiling is only what its own paths have left, and they may all wait for this one. */
    if (feed->guest != 0 && quotas.is_privileged)
        quotas.changefeed.ceiling = feed->path_ceiling;
    return quotas;
}

static GQueue *queue_for(Feed *feed, const Dispatcher *dispatcher) {
    if (!is_behind(dispatcher) || dispatcher->scan_id != 0 || dispatcher->has_failed || dispatcher->is_remote)
        return NULL;
    if (dispatcher->charged > 0 &&
        (dispatcher->needs_empty_path || scan_gate(dispatcher_quotas(feed, dispatcher)) == GATE_PATH_FULL))
        return NULL;
    if (is_privileged(dispatcher))
        return &feed->privileged;
    return dispatcher->charged == 0 ? &feed->with_empty_path : &feed->with_rows;
}

void dispatcher_refile(Feed *feed, Dispatcher *dispatcher) {
    if (is_behind(dispatcher) || dispatcher->charged > 0)
        g_hash_table_add(feed->busy, dispatcher);
    else
        g_hash_table_remove(feed->busy, dispatcher);
    GQueue *queue = queue_for(feed, dispatcher);
    if (queue == dispatcher->queue)
        return;
    leave_queue(dispatcher);
    dispatcher->queue = queue;
    if (queue != NULL)
        g_queue_push_tail_link(queue, &dispatcher->link);
}

bool dispatcher_may_scan(const Feed *feed, const Dispatcher *dispatcher) {
    return dispatcher->queue != NULL && scan_gate(dispatcher_quotas(feed, dispatcher)) == GATE_OPEN;
}

/* Within a queue the changefeed's gate is the same for all, so only the first is asked. The two queues of
 * rows take turns, or tables that keep running empty would starve those that never do. */
Dispatcher *feed_next_to_scan(Feed *feed) {
    feed->empty_goes_first = !feed->empty_goes_first;
    GQueue *queues[] = {&feed->privileged, &feed->with_empty_path, &feed->with_rows, &feed->with_empty_path};
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++) {
        Dispatcher *first = i == 1 && !feed->empty_goes_first ? NULL : g_queue_peek_head(queues[i]);
        if (first != NULL && dispatcher_may_scan(feed, first))
            return first;
    }
    return NULL;
}
