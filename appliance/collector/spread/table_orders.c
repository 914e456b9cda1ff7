/* An operator's orders: list where the tables are, and move one. */
#include "appliance/collector/groups.h"
#include "appliance/collector/insight.h"
#include "appliance/collector/splits.h"
#include "appliance/collector/spread/pins.h"
#include "appliance/collector/spread/state.h"

#define ANY_APPLIANCE "any" /* In place of an id, it leaves the table to balancing again. */

enum {
    MOVE_WAIT_MS = 20000
};

typedef struct {
    uint64_t request;
    char *table;
    char *appliance;
    int64_t ends_ms;
} Move;

void move_free(void *data) {
    Move *move = data;
    g_free(move->table);
    g_free(move->appliance);
    g_free(move);
}

static void refuse(Process *process, uint32_t index, uint64_t request, const GError *error) {
    Pb__Problem problem = problem_of(error);
    Pb__TableOrder answer = PB__TABLE_ORDER__INIT;
    answer.request = request;
    answer.problem = &problem;
    process_send(process, ROLE_COORDINATOR, CONTROL(index, TABLE_ORDER, table_order, &answer));
}

static const char *first_name(const Dispatcher *dispatcher) {
    const char *first = NULL;
    for (guint i = 0; i < dispatcher->spans->len; i++) {
        const char *name = ((const Span *)dispatcher->spans->pdata[i])->table.span;
        first = first == NULL || strcmp(name, first) < 0 ? name : first;
    }
    return first;
}

static const char *appliance_of(const Feed *feed, const Dispatcher *dispatcher) {
    if (dispatcher != NULL && dispatcher->placing != NULL && dispatcher->placing->holder != NULL)
        return dispatcher->placing->holder->appliance;
    return feed->crew == NULL ? "" : crew_own_id(feed->crew);
}

static const char *stay_reason_of(const Dispatcher *dispatcher) {
    const char *reason = placing_stay_reason(dispatcher);
    return reason == NULL && placing_waits_at_ddl(dispatcher) ? "it waits for a DDL" : reason;
}

static void describe_placing(const Dispatcher *dispatcher, Pb__TablePlace *place) {
    const Placement *placement = dispatcher->placing->placement;
    const char *reason = stay_reason_of(dispatcher);
    place->stay_reason = (char *)(reason == NULL ? "" : reason);
    if (placement == NULL || placement->home == NODE_NONE)
        return;
    const char *home = node_appliance(dispatcher->feed, placement->home);
    place->destination = (char *)(g_str_equal(home, place->appliance) ? "" : home);
    place->is_pinned = placement->is_pinned;
}

static Pb__TablePlace *place_new(const Feed *feed, const Span *span) {
    const Dispatcher *dispatcher = span->dispatcher;
    Position applied = feed_horizon(feed);
    Pb__TablePlace place = PB__TABLE_PLACE__INIT;
    place.table = span->table.span;
    place.appliance = (char *)appliance_of(feed, dispatcher);
    place.state = insight_table_state(span);
    place.group = dispatcher == NULL ? place.table : (char *)first_name(dispatcher);
    place.applied_ts = position_whole_ts(
        dispatcher == NULL ? applied : position_min(applied, dispatcher_applied(dispatcher)));
    if (dispatcher != NULL && dispatcher->placing != NULL)
        describe_placing(dispatcher, &place);
    return message_copy(&place);
}

static int compare_places(const void *left, const void *right) {
    return strcmp((*(const Pb__TablePlace *const *)left)->table,
                  (*(const Pb__TablePlace *const *)right)->table);
}

static void answer(const Feed *feed, uint64_t request, const GPtrArray *spans) {
    g_autoptr(GPtrArray) places = talk_list_new();
    for (guint i = 0; i < spans->len; i++)
        g_ptr_array_add(places, place_new(feed, spans->pdata[i]));
    g_ptr_array_sort(places, compare_places);
    Pb__TableOrder message = PB__TABLE_ORDER__INIT;
    message.request = request;
    talk_lend(message, tables, places);
    process_send(feed->process, ROLE_COORDINATOR, CONTROL(feed->index, TABLE_ORDER, table_order, &message));
}

/* One that a DDL has only named may be no table at all. */
static bool is_table(const Feed *feed, const Span *span) {
    return (span->dispatcher == NULL || span->dispatcher != feed->ddl) && !span_is_dropped(span) &&
           (span->dispatcher != NULL || span->progress.version > 0);
}

static void add_key_ranges(const Feed *feed, GPtrArray *spans) {
    g_autoptr(GList) dispatchers = g_hash_table_get_values(feed->dispatchers);
    for (const GList *next = dispatchers; next != NULL; next = next->next) {
        const Dispatcher *dispatcher = next->data;
        if (dispatcher->is_key_range)
            g_ptr_array_add(spans, dispatcher->spans->pdata[0]);
    }
}

/* A table that is split is left out for its ranges. */
static void list_tables(const Feed *feed, uint64_t request) {
    g_autoptr(GPtrArray) spans = g_ptr_array_new();
    g_autoptr(GList) known = g_hash_table_get_values(feed->spans);
    for (const GList *next = known; next != NULL; next = next->next) {
        if (is_table(feed, next->data) && !split_has_ranges(next->data))
            g_ptr_array_add(spans, next->data);
    }
    add_key_ranges(feed, spans);
    answer(feed, request, spans);
}

/* NULL unless it is a table, or a key range, of this changefeed now. */
static Span *find_span(const Feed *feed, const char *name) {
    Span *span = g_hash_table_lookup(feed->spans, name);
    if (span != NULL || !span_is_key_range(name))
        return span != NULL && is_table(feed, span) ? span : NULL;
    g_autoptr(GPtrArray) ranges = g_ptr_array_new();
    add_key_ranges(feed, ranges);
    for (guint i = 0; i < ranges->len; i++) {
        if (g_str_equal(((Span *)ranges->pdata[i])->table.span, name))
            return ranges->pdata[i];
    }
    return NULL;
}

void table_orders_follow_pins(Feed *feed, const Node *node) {
    GHashTableIter pins;
    void *name = NULL;
    void *appliance = NULL;
    g_hash_table_iter_init(&pins, feed->spread->pins);
    while (g_hash_table_iter_next(&pins, &name, &appliance)) {
        const Span *span = g_str_equal(appliance, node->appliance) ? find_span(feed, name) : NULL;
        if (span != NULL && span->dispatcher != NULL)
            placing_follow_pins(span->dispatcher);
    }
}

/* With NULL, it takes the pins away. */
static void pin_group(Feed *feed, const Dispatcher *dispatcher, const char *appliance) {
    GHashTable *pins = feed->spread->pins;
    for (guint i = 0; i < dispatcher->spans->len; i++) {
        const char *name = ((const Span *)dispatcher->spans->pdata[i])->table.span;
        if (appliance == NULL)
            g_hash_table_remove(pins, name);
        else
            g_hash_table_insert(pins, g_strdup(name), g_strdup(appliance));
    }
    pins_save(feed, pins);
}

static void unpin_group(Feed *feed, Dispatcher *dispatcher) {
    pin_group(feed, dispatcher, NULL);
    placing_give_up_move(dispatcher);
}

static bool check_appliance(const Feed *feed, const char *appliance, GError **error) {
    const Pb__Member *member = crew_member(feed->crew, appliance);
    if (member == NULL)
        return fail(error,
                    "the cluster has no appliance \"%s\"\nhint: `ringfeed capture list` gives their ids.",
                    appliance);
    return !member->is_draining ||
           fail(error, "the appliance %s is draining\nhint: Choose another, or end the drain first.",
                appliance);
}

static bool check_table(const Span *span, const Pb__TableOrder *order, GError **error) {
    if (span == NULL)
        return fail(
            error,
            "the changefeed has no table %s, or has had no rows of it yet\nhint: `ringfeed changefeed "
            "tables` lists those that it has, by their names on the source.",
            order->table);
    return !split_has_ranges(span) ||
           fail(error,
                "%s is split into key ranges\nhint: Move each, by the name that `ringfeed changefeed "
                "tables` gives it.",
                order->table);
}

static bool check_may_leave(const Feed *feed, const Span *span, const Pb__TableOrder *order, GError **error) {
    const char *reason = span->dispatcher == NULL ? NULL : placing_stay_reason(span->dispatcher);
    if (reason == NULL && span->table.is_shared)
        reason = "it is merged with other tables";
    return reason == NULL || g_str_equal(order->appliance, crew_own_id(feed->crew)) ||
           fail_as(
               error, span->table.is_shared ? RF_ERROR_FATAL : RF_ERROR_PASSING,
               "%s stays with the maintainer while %s\nhint: Move it once that is over, or move the other "
               "tables away from it.",
               order->table, reason);
}

static bool begin_move(Feed *feed, Span *span, const Pb__TableOrder *order, GError **error) {
    if (!check_appliance(feed, order->appliance, error) || !check_may_leave(feed, span, order, error))
        return false;
    crew_probation(feed->crew, feed, order->appliance)->ends_ms = feed_now_ms(feed);
    Dispatcher *dispatcher = span_attach(feed, span, position_end_of(feed->resolved_ts));
    pin_group(feed, dispatcher, order->appliance);
    placing_follow_pins(dispatcher);
    Move move = {order->request, g_strdup(order->table), g_strdup(order->appliance),
                 feed_now_ms(feed) + MOVE_WAIT_MS};
    g_ptr_array_add(feed->spread->moves, g_memdup2(&move, sizeof move));
    return true;
}

static bool obey_move(Feed *feed, const Pb__TableOrder *order, GError **error) {
    if (feed->spread == NULL)
        return fail(error, "the changefeed's tables are not spread: %s", spread_obstacle(feed));
    Span *span = find_span(feed, order->table);
    if (!check_table(span, order, error))
        return false;
    if (!g_str_equal(order->appliance, ANY_APPLIANCE))
        return begin_move(feed, span, order, error);
    Dispatcher *dispatcher = span_attach(feed, span, position_end_of(feed->resolved_ts));
    unpin_group(feed, dispatcher);
    answer(feed, order->request, dispatcher->spans);
    return true;
}

static bool obey(Feed *feed, const Pb__TableOrder *order, GError **error) {
    if (feed == NULL || feed->phase != FEED_FLOWING || feed->is_stopping || feed->deputy != NULL)
        return fail_as(
            error, RF_ERROR_PASSING,
            "the changefeed is not running here just now\nhint: Ask again once its state is normal.");
    if (order->kind == PB__TABLE_ORDER__KIND__MOVE)
        return obey_move(feed, order, error);
    list_tables(feed, order->request);
    return true;
}

void spread_on_table_order(Process *process, uint32_t index, Feed *feed, const Pb__TableOrder *order) {
    g_autoptr(GError) error = NULL;
    if (!obey(feed, order, &error))
        refuse(process, index, order->request, error);
}

static bool has_arrived(const Feed *feed, Dispatcher *dispatcher, const Move *move) {
    const Placing *placing = placing_of(dispatcher);
    const Placement *placement = placing->placement;
    bool is_to_stay =
        placement == NULL || placement->is_resting || placement->state == PB__TABLE_STATE__REPLICATING;
    bool is_settled = placing->holder == NULL || (placing->has_started && !placing->is_called_back);
    return is_to_stay && is_settled && g_str_equal(appliance_of(feed, dispatcher), move->appliance);
}

static const char *why_late(const Feed *feed, const Dispatcher *dispatcher, const Move *move) {
    const char *reason = stay_reason_of(dispatcher);
    if (reason != NULL)
        return reason;
    const Node *node = node_named(feed->spread, move->appliance);
    if (node == NULL || node->link == NULL)
        return "that appliance has not joined the changefeed";
    if (!node->takes_groups || g_hash_table_contains(feed->spread->preparing, dispatcher))
        return "that appliance has not read the source far enough";
    return "its write has not ended";
}

static bool is_overruled(Feed *feed, const Move *move) {
    return g_strcmp0(g_hash_table_lookup(feed->spread->pins, move->table), move->appliance) != 0;
}

/* Returns whether it is over; with *error unless the table has arrived. */
static bool tend_move(Feed *feed, const Move *move, GError **error) {
    const Span *span = find_span(feed, move->table);
    Dispatcher *dispatcher = span == NULL ? NULL : span->dispatcher;
    if (dispatcher == NULL) {
        fail(error, "%s is gone meanwhile\nhint: `ringfeed changefeed tables` lists what is left.",
             move->table);
    } else if (has_arrived(feed, dispatcher, move)) {
        answer(feed, move->request, dispatcher->spans);
    } else if (is_overruled(feed, move)) {
        fail(error, "another order has sent %s elsewhere\nhint: Give one at a time.", move->table);
    } else if (feed_now_ms(feed) >= move->ends_ms) {
        fail_as(error, RF_ERROR_PASSING,
                "%s has not reached the appliance %s within %d s, because %s\nhint: Try again later. That "
                "appliance's log may say more.",
                move->table, move->appliance, MOVE_WAIT_MS / 1000, why_late(feed, dispatcher, move));
        unpin_group(feed, dispatcher);
    } else {
        return false;
    }
    return true;
}

void table_orders_on_turn(Feed *feed) {
    GPtrArray *moves = feed->spread->moves;
    for (guint i = moves->len; i > 0; i--) {
        const Move *move = moves->pdata[i - 1];
        g_autoptr(GError) error = NULL;
        if (!tend_move(feed, move, &error))
            continue;
        if (error != NULL)
            refuse(feed->process, feed->index, move->request, error);
        g_ptr_array_remove_index(moves, i - 1);
    }
}

void table_orders_abandon(Feed *feed) {
    GPtrArray *moves = feed->spread->moves;
    g_autoptr(GError) error = g_error_new_literal(
        RF_ERROR, RF_ERROR_PASSING,
        "the changefeed has stopped or started again meanwhile\nhint: The table may still "
        "move. Look with `ringfeed changefeed tables`, or ask again.");
    for (guint i = 0; i < moves->len; i++)
        refuse(feed->process, feed->index, ((const Move *)moves->pdata[i])->request, error);
    g_ptr_array_set_size(moves, 0);
}
