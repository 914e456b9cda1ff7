#include "appliance/collector/groups.h"

#include "appliance/collector/copy.h"
#include "appliance/collector/ddl.h"
#include "appliance/collector/flow.h"
#include "appliance/collector/shard/shards.h"
#include "appliance/collector/splits.h"
#include "appliance/collector/spread/spread.h"
#include "proto/span.h"

#define GLOBAL_GROUP "*"
#define SHARD_GROUP_PREFIX "shard "

static void dispatcher_free(void *data) {
    Dispatcher *dispatcher = data;
    path_clear(&dispatcher->path);
    g_clear_error(&dispatcher->failure);
    g_ptr_array_unref(dispatcher->spans);
    g_free(dispatcher->placing);
    g_free(dispatcher->key);
    g_free(dispatcher);
}

void groups_init(Feed *feed) {
    feed->census = census_new();
    feed->topology = topology_new();
    spans_init(feed);
    feed->dispatchers = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, dispatcher_free);
    feed->groups = g_hash_table_new(g_str_hash, g_str_equal);
    feed->active = g_hash_table_new(NULL, NULL);
    feed->gated = g_hash_table_new(NULL, NULL);
    feed->touched = g_ptr_array_new();
}

void groups_clear(Feed *feed) {
    g_queue_clear(&feed->ready);
    g_queue_clear(&feed->retrying);
    g_ptr_array_unref(feed->touched);
    GHashTable *tables[] = {feed->gated, feed->active, feed->groups, feed->dispatchers};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    spans_clear(feed);
    topology_free(feed->topology);
    census_free(feed->census);
}

void progress_set(Progress *progress, const Progress *from) {
    GBytes *old_cursor = progress->cursor;
    *progress = *from;
    if (progress->cursor != NULL)
        g_bytes_ref(progress->cursor);
    g_bytes_unref(old_cursor);
}

static const char *group_key(const Feed *feed, const char *table) {
    if (g_str_equal(table, SPAN_DDL))
        return SPAN_DDL;
    if (feed->sink->atomicity == ATOMICITY_GLOBAL)
        return GLOBAL_GROUP;
    const Component *component = topology_component(feed->topology, table);
    return component != NULL && component->cascades ? component->tables->pdata[0] : table;
}

/* A shard has a dispatcher to itself, so that it can wait alone, unless its rows must stay in order with
 * others. */
static char *key_of_span(const Feed *feed, const Span *span) {
    const Component *component = topology_component(feed->topology, span->folded);
    bool is_bound = feed->sink->atomicity == ATOMICITY_GLOBAL || (component != NULL && component->cascades);
    if (span->table.is_shared && !is_bound)
        return g_strconcat(SHARD_GROUP_PREFIX, span->table.span, NULL);
    return g_strdup(group_key(feed, span->folded));
}

Dispatcher *group_of(const Feed *feed, const char *table) {
    return g_hash_table_lookup(feed->groups, group_key(feed, table));
}

static Dispatcher *dispatcher_new(Feed *feed, const char *key, Position received) {
    Dispatcher *dispatcher = g_new(Dispatcher, 1);
    *dispatcher = (Dispatcher){.feed = feed,
                               .id = feed_new_id(),
                               .key = g_strdup(key),
                               .spans = g_ptr_array_new(),
                               .limit = POSITION_MAX,
                               .received = received};
    g_hash_table_insert(feed->dispatchers, &dispatcher->id, dispatcher);
    return dispatcher;
}

Dispatcher *range_attach(Feed *feed, Span *range, const Span *table, Position applied) {
    Dispatcher *dispatcher = dispatcher_new(feed, table->folded, applied);
    dispatcher->is_key_range = true;
    dispatcher->newest_ts = table->newest_ts;
    range->dispatcher = dispatcher;
    g_ptr_array_add(dispatcher->spans, range);
    dispatcher_touch(dispatcher);
    return dispatcher;
}

Dispatcher *group_attach(Feed *feed, const GPtrArray *spans, Position applied) {
    Dispatcher *dispatcher = dispatcher_new(feed, ((const Span *)spans->pdata[0])->folded, applied);
    for (guint i = 0; i < spans->len; i++) {
        ((Span *)spans->pdata[i])->dispatcher = dispatcher;
        g_ptr_array_add(dispatcher->spans, spans->pdata[i]);
    }
    dispatcher_touch(dispatcher);
    return dispatcher;
}

static void learn_order(const Feed *feed, Span *span) {
    const Component *component = topology_component(feed->topology, span->folded);
    span->table.in_order = component != NULL && component->cascades;
}

Dispatcher *span_attach(Feed *feed, Span *span, Position applied) {
    if (span->dispatcher != NULL)
        return span->dispatcher;
    g_autofree char *key = key_of_span(feed, span);
    Dispatcher *dispatcher = g_hash_table_lookup(feed->groups, key);
    if (dispatcher == NULL) {
        dispatcher = dispatcher_new(feed, key, applied);
        g_hash_table_insert(feed->groups, dispatcher->key, dispatcher);
    }
    /* Rows that wait in the path have not been merged with this span's. */
    dispatcher->received = position_min(dispatcher_received(dispatcher), applied);
    flow_close(dispatcher);
    flow_drop_waiting(dispatcher);
    spread_note_gain(dispatcher, applied);
    learn_order(feed, span);
    span->dispatcher = dispatcher;
    g_ptr_array_add(dispatcher->spans, span);
    dispatcher->newest_ts = MAX(dispatcher->newest_ts, span->newest_ts);
    dispatcher->copying_count += span->progress.copy != COPY_DONE;
    dispatcher_touch(dispatcher);
    return dispatcher;
}

bool span_is_misgrouped(const Feed *feed, const Span *span) {
    g_autofree char *key = key_of_span(feed, span);
    return span->dispatcher != NULL && !g_str_equal(key, span->dispatcher->key);
}

typedef struct {
    Span *span;
    Position applied;
} Stray;

void dispatcher_leave_queue(Dispatcher *dispatcher) {
    if (dispatcher->is_ready && !g_queue_remove(&dispatcher->feed->ready, dispatcher))
        g_queue_remove(&dispatcher->feed->retrying, dispatcher);
    dispatcher->is_ready = false;
}

void dispatcher_remove(Feed *feed, Dispatcher *dispatcher) {
    spread_forget(dispatcher);
    copy_cancel(dispatcher);
    flow_close(dispatcher);
    flow_drop_waiting(dispatcher);
    ddl_wake(feed, &dispatcher->sleeping_barriers);
    if (dispatcher->is_touched)
        g_ptr_array_remove(feed->touched, dispatcher);
    dispatcher_leave_queue(dispatcher);
    g_hash_table_remove(feed->active, dispatcher);
    g_hash_table_remove(feed->gated, dispatcher);
    if (!dispatcher->is_key_range)
        g_hash_table_remove(feed->groups, dispatcher->key);
    g_hash_table_remove(feed->dispatchers, &dispatcher->id);
}

static void dissolve(Feed *feed, Dispatcher *dispatcher, GArray *strays) {
    for (guint i = 0; i < dispatcher->spans->len; i++) {
        Stray stray = {dispatcher->spans->pdata[i], dispatcher_applied(dispatcher)};
        stray.span->dispatcher = NULL;
        g_array_append_val(strays, stray);
    }
    dispatcher_remove(feed, dispatcher);
}

void span_retire(Feed *feed, Span *span) {
    dispatcher_remove(feed, span->dispatcher);
    spans_remove(feed, span);
}

void groups_reform(Feed *feed, const GPtrArray *tables) {
    g_autoptr(GArray) strays = g_array_new(false, false, sizeof(Stray));
    for (guint i = 0; i < tables->len; i++) {
        const GPtrArray *namesakes = g_hash_table_lookup(feed->spans_by_folded, tables->pdata[i]);
        for (guint n = 0; namesakes != NULL && n < namesakes->len; n++) {
            Span *span = namesakes->pdata[n];
            learn_order(feed, span);
            if (span_is_misgrouped(feed, span))
                dissolve(feed, span->dispatcher, strays);
        }
    }
    for (guint i = 0; i < strays->len; i++)
        span_attach(feed, g_array_index(strays, Stray, i).span, g_array_index(strays, Stray, i).applied);
}

void dispatcher_touch(Dispatcher *dispatcher) {
    g_hash_table_add(dispatcher->feed->active, dispatcher);
    if (!dispatcher->is_touched)
        g_ptr_array_add(dispatcher->feed->touched, dispatcher);
    dispatcher->is_touched = true;
}

void groups_touch_active(Feed *feed) {
    g_autoptr(GList) active = g_hash_table_get_keys(feed->active);
    for (const GList *next = active; next != NULL; next = next->next)
        dispatcher_touch(next->data);
}

bool dispatcher_is_caught_up(const Dispatcher *dispatcher) {
    return !position_before(dispatcher->received, position_end_of(dispatcher->newest_ts));
}

bool dispatcher_is_between_writes(const Dispatcher *dispatcher) {
    return !dispatcher->is_writing && dispatcher->open_worker == NULL;
}

/* A caught-up dispatcher follows resolved-ts without being told, so idle tables cost nothing. */
Position dispatcher_received(const Dispatcher *dispatcher) {
    Position resolved = position_end_of(dispatcher->feed->resolved_ts);
    return dispatcher_is_caught_up(dispatcher) ? position_max(dispatcher->received, resolved)
                                               : dispatcher->received;
}

static Position next_row(const Dispatcher *dispatcher) {
    return position_min(path_head(&dispatcher->path), position_next(dispatcher_received(dispatcher)));
}

Position dispatcher_applied(const Dispatcher *dispatcher) {
    return position_previous(dispatcher->open_worker != NULL ? dispatcher->open_from : next_row(dispatcher));
}

Position feed_horizon(const Feed *feed) {
    uint64_t limit_ts =
        MIN(feed->resolved_ts, feed->hold.id != 0 ? MIN(feed->hold.ts, feed->stop_ts) : feed->stop_ts);
    limit_ts = MIN(limit_ts, feed->logged_ts);
    if (feed->definition->target_ts != 0)
        limit_ts = MIN(limit_ts, feed->definition->target_ts);
    return position_min(dispatcher_received(feed->ddl), position_end_of(limit_ts));
}

void feed_horizon_moved(Feed *feed) {
    GHashTableIter gated;
    void *dispatcher = NULL;
    g_hash_table_iter_init(&gated, feed->gated);
    while (g_hash_table_iter_next(&gated, &dispatcher, NULL)) {
        g_hash_table_iter_remove(&gated);
        dispatcher_touch(dispatcher);
    }
    ddl_admit_planned(feed, dispatcher_received(feed->ddl));
    feed->barriers_changed = true;
}

static Position gate_of_barriers(const Dispatcher *dispatcher) {
    const Feed *feed = dispatcher->feed;
    const Barrier *first = barriers_first(feed->barriers);
    if (first == NULL)
        return POSITION_MAX;
    if (feed->sink->atomicity == ATOMICITY_GLOBAL)
        return first->position;
    bool is_shard = g_str_has_prefix(dispatcher->key, SHARD_GROUP_PREFIX);
    const char *table = is_shard ? ((const Span *)dispatcher->spans->pdata[0])->folded : dispatcher->key;
    const Component *component = topology_component(feed->topology, table);
    Position gate = barriers_gate(feed->barriers, table);
    for (guint i = 0; component != NULL && i < component->tables->len; i++)
        gate = position_min(gate, barriers_gate(feed->barriers, component->tables->pdata[i]));
    return gate;
}

Position dispatcher_barrier_gate(const Dispatcher *dispatcher) {
    return position_min(gate_of_barriers(dispatcher), shards_gate(dispatcher));
}

Position dispatcher_gate(const Dispatcher *dispatcher) {
    Position horizon = position_min(feed_horizon(dispatcher->feed), dispatcher->limit);
    return position_min(position_min(horizon, dispatcher_barrier_gate(dispatcher)),
                        dispatcher->split == NULL ? copy_gate(dispatcher) : split_gate(dispatcher));
}

bool dispatcher_has_come_up(const Dispatcher *dispatcher, Position barrier) {
    return !dispatcher->is_writing &&
           (dispatcher->split == NULL || !split_holds_barrier(dispatcher, barrier)) &&
           !position_before(position_next(dispatcher_applied(dispatcher)), barrier) &&
           !position_before(copy_gate(dispatcher), barrier);
}

/* A locked path that kept no row has to fetch one to try again with, so it stops blocking when that is due.
 */
bool dispatcher_is_blocking(const Dispatcher *dispatcher) {
    bool is_locked =
        dispatcher->lock_failures > 0 &&
        (dispatcher->path.bytes > 0 || feed_now_ms(dispatcher->feed) < dispatcher->not_before_ms);
    return is_locked || position_before(dispatcher_gate(dispatcher), next_row(dispatcher));
}

void dispatcher_account(Dispatcher *dispatcher, uint64_t bytes_before) {
    Feed *feed = dispatcher->feed;
    uint64_t bytes = dispatcher->path.bytes;
    feed->pending_bytes += bytes - bytes_before;
    if (feed->phase != FEED_FLOWING)
        return;
    ledger_set(&feed->cells->pending_bytes, feed->pending_bytes);
    if (bytes < bytes_before)
        ledger_add(&feed->cells->drained_bytes, bytes_before - bytes);
}

bool dispatcher_waits_for_horizon(const Dispatcher *dispatcher) {
    return position_before(feed_horizon(dispatcher->feed), next_row(dispatcher));
}
