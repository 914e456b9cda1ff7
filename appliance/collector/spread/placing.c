/* Takes each group to where the scheduler wants it, and gives those that are away their limits. */
#include "appliance/collector/flow.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/splits.h"
#include "appliance/collector/spread/state.h"

Placing *placing_of(Dispatcher *dispatcher) {
    if (dispatcher->placing == NULL)
        dispatcher->placing = g_new0(Placing, 1);
    return dispatcher->placing;
}

static Scheduler *scheduler_of(const Dispatcher *dispatcher) {
    return dispatcher->feed->spread->scheduler;
}

/* NULL for NODE_HOME and NODE_NONE. */
static Node *deputy_at(const Feed *feed, NodeId id) {
    return id == NODE_NONE ? NULL : feed->spread->nodes->pdata[id];
}

const char *placing_stay_reason(const Dispatcher *dispatcher) {
    if (dispatcher->copying_count > 0 || dispatcher->copy != NULL)
        return "it is being copied";
    if (dispatcher->split != NULL && !dispatcher->is_key_range)
        return "it is split into key ranges";
    for (guint i = 0; i < dispatcher->spans->len; i++) {
        const Span *span = dispatcher->spans->pdata[i];
        if (span->table.is_shared || span->shard_ddls.length > 0)
            return "it is merged with other tables";
        if (span->may_be_helper)
            return "it serves an online schema change";
        if (dispatcher->spans->len == 1 && span_is_dropped(span))
            return "it is dropped";
    }
    return NULL;
}

/* This stays true for as long as the DDL runs, also for a group that is formed meanwhile. */
bool placing_waits_at_ddl(const Dispatcher *dispatcher) {
    Position barrier = dispatcher_barrier_gate(dispatcher);
    return (!position_equal(barrier, POSITION_MAX) &&
            !position_before(position_next(dispatcher_applied(dispatcher)), barrier)) ||
           (dispatcher->is_key_range && split_awaits_merge(dispatcher));
}

static NodeId pinned_node(const Dispatcher *dispatcher) {
    Feed *feed = dispatcher->feed;
    GHashTable *pins = feed->spread->pins;
    const char *appliance = NULL;
    for (guint i = 0; appliance == NULL && i < dispatcher->spans->len; i++)
        appliance = g_hash_table_lookup(pins, ((const Span *)dispatcher->spans->pdata[i])->table.span);
    if (g_strcmp0(appliance, crew_own_id(feed->crew)) == 0)
        return NODE_HOME;
    const Node *node = appliance == NULL ? NULL : node_named(feed->spread, appliance);
    return node == NULL ? NODE_NONE : node->id;
}

void placing_follow_pins(Dispatcher *dispatcher) {
    Placing *placing = placing_of(dispatcher);
    if (placing->placement == NULL)
        return;
    placing->pinned_count = dispatcher->spans->len;
    NodeId node = pinned_node(dispatcher);
    if (node != NODE_NONE)
        scheduler_move(scheduler_of(dispatcher), placing->placement, node);
}

static void unschedule(Dispatcher *dispatcher) {
    Placing *placing = dispatcher->placing;
    if (placing->placement == NULL)
        return;
    scheduler_forget(scheduler_of(dispatcher), g_steal_pointer(&placing->placement));
    g_hash_table_remove(dispatcher->feed->spread->preparing, dispatcher);
    placing->pinned_count = 0;
    placing->owes_stop = false;
}

void placing_give_up_move(Dispatcher *dispatcher) {
    Placing *placing = placing_of(dispatcher);
    const Node *holder = placing->holder;
    unschedule(dispatcher);
    NodeId writer = holder != NULL && holder->takes_groups ? holder->id : NODE_HOME;
    placing->placement = scheduler_add(scheduler_of(dispatcher), dispatcher, writer);
    dispatcher_touch(dispatcher);
}

static void tell_scheduler(Dispatcher *dispatcher) {
    Placing *placing = placing_of(dispatcher);
    Scheduler *scheduler = scheduler_of(dispatcher);
    if (placing_stay_reason(dispatcher) != NULL) {
        unschedule(dispatcher);
        return;
    }
    if (placing->placement == NULL)
        placing->placement = scheduler_add(scheduler, dispatcher, NODE_NONE);
    if (placing->pinned_count != dispatcher->spans->len)
        placing_follow_pins(dispatcher);
    Placement *placement = placing->placement;
    if (placing_waits_at_ddl(dispatcher) == placement->is_resting)
        return;
    if (placement->is_resting) {
        scheduler_resume(scheduler, placement);
        return;
    }
    scheduler_on_started(scheduler, placement, placement->writer); /* It would wait for that first. */
    scheduler_recall(scheduler, placement);
}

/* The deputy that is to have it now, or NULL. */
static Node *goal_of(const Dispatcher *dispatcher) {
    const Placing *placing = dispatcher->placing;
    if (placing->placement == NULL || placing->placement->is_resting || placing->owes_stop)
        return NULL;
    return deputy_at(dispatcher->feed, placing->placement->writer);
}

static Pb__SpreadKeyRange *key_range_new(const Dispatcher *dispatcher) {
    KeyRange keys = split_key_range(dispatcher);
    Pb__SpreadKeyRange range = PB__SPREAD_KEY_RANGE__INIT;
    range.table = keys.table;
    range.start_key = field_of_slice(keys.start);
    range.end_key = field_of_slice(keys.end);
    return message_copy(&range);
}

void placing_tell_sink(Feed *feed, const Span *span) {
    GError *error = NULL;
    if (feed->sink->ops->note_table == NULL || feed->sink->ops->note_table(feed->sink, &span->table, &error))
        return;
    g_prefix_error(&error, "could not apply a change to %s: ", span->table.span);
    feed_end(feed, error);
}

static void send_away(Dispatcher *dispatcher, Node *node) {
    for (guint i = 0; !dispatcher->is_key_range && i < dispatcher->spans->len; i++)
        placing_tell_sink(dispatcher->feed, dispatcher->spans->pdata[i]);
    Pb__SpreadGroup *group = talk_group_new(dispatcher, dispatcher->id);
    group->key_range = dispatcher->is_key_range ? key_range_new(dispatcher) : NULL;
    g_ptr_array_add(node->starts, group);
    g_hash_table_add(node->groups, dispatcher);
    flow_close(dispatcher);
    flow_drop_waiting(dispatcher);
    dispatcher_leave_queue(dispatcher);
    dispatcher->is_released = false;
    dispatcher->lock_failures = 0;
    dispatcher->is_writing = true;

    Placing *placing = dispatcher->placing;
    placing->holder = node;
    placing->span_count = dispatcher->spans->len;
    placing->limit = (Position){0, 0};
    placing->has_started = false;
    placing->is_called_back = false;
    placing->wait = (Pb__SpreadWait)PB__SPREAD_WAIT__INIT;
}

static void call_back(Dispatcher *dispatcher) {
    Placing *placing = dispatcher->placing;
    if (!placing->is_called_back)
        g_array_append_val(placing->holder->stops, dispatcher->id);
    placing->is_called_back = true;
}

/* It stops at the group's newest rows, so that an idle group causes no talk. */
static void raise_limit(Dispatcher *dispatcher) {
    Placing *placing = dispatcher->placing;
    Position limit = position_min(dispatcher_gate(dispatcher), position_end_of(dispatcher->newest_ts));
    if (!position_before(placing->limit, limit))
        return;
    placing->limit = limit;
    g_ptr_array_add(placing->holder->limits, talk_position_new(dispatcher->id, limit));
}

/* A group that has gained a span comes home and leaves again. Until then its limit stays below that span's
 * rows. */
static void tend_away(Dispatcher *dispatcher) {
    Feed *feed = dispatcher->feed;
    const Placing *placing = dispatcher->placing;
    if (placing->is_called_back || goal_of(dispatcher) != placing->holder ||
        placing->span_count != dispatcher->spans->len)
        call_back(dispatcher);
    else
        raise_limit(dispatcher);
    if (dispatcher_is_caught_up(dispatcher))
        g_hash_table_remove(feed->active, dispatcher);
    else if (position_before(feed_horizon(feed), position_end_of(dispatcher->newest_ts)))
        g_hash_table_add(feed->gated, dispatcher);
}

static void note_if_started(const Dispatcher *dispatcher) {
    const Placing *placing = dispatcher->placing;
    const Node *holder = placing->holder;
    if (placing->placement == NULL || placing->placement->state != PB__TABLE_STATE__COMMIT ||
        (holder != NULL && !placing->has_started))
        return;
    scheduler_on_started(scheduler_of(dispatcher), placing->placement,
                         holder == NULL ? NODE_HOME : holder->id);
}

bool spread_look_at(Dispatcher *dispatcher) {
    if (dispatcher == dispatcher->feed->ddl)
        return false;
    tell_scheduler(dispatcher);
    note_if_started(dispatcher);
    Node *goal = goal_of(dispatcher);
    if (goal != NULL && dispatcher_is_between_writes(dispatcher))
        send_away(dispatcher, goal);
    if (dispatcher->placing->holder == NULL)
        return false;
    tend_away(dispatcher);
    return true;
}

/* The probe's answer shows that the deputy is not frozen, and says how far it is. */
static void prepare(Dispatcher *dispatcher, Node *node) {
    if (node == NULL) {
        scheduler_on_prepared(scheduler_of(dispatcher), dispatcher->placing->placement, NODE_HOME);
        return;
    }
    node->probe += !node->has_new_probe;
    node->has_new_probe = true;
    dispatcher->placing->probe = node->probe;
    g_hash_table_add(dispatcher->feed->spread->preparing, dispatcher);
}

/* The maintainer writes on until the group leaves, so only a deputy has anything to stop. */
static void stop(Dispatcher *dispatcher, NodeId node) {
    Placing *placing = dispatcher->placing;
    placing->owes_stop = placing->holder != NULL && placing->holder->id == node;
    if (placing->owes_stop)
        dispatcher_touch(dispatcher);
    else
        scheduler_on_stopped(scheduler_of(dispatcher), placing->placement, node);
}

void placing_take_commands(Feed *feed) {
    for (SchedulerCommand command; scheduler_next_command(feed->spread->scheduler, &command);) {
        Dispatcher *dispatcher = command.placement->owner;
        if (command.kind == COMMAND_PREPARE)
            prepare(dispatcher, deputy_at(feed, command.node));
        else if (command.kind == COMMAND_STOP)
            stop(dispatcher, command.node);
        else if (command.kind == COMMAND_START)
            dispatcher_touch(dispatcher);
    }
}

/* Returns whether it waits no longer, which is also so once the scheduler has changed its mind. */
static gboolean check_prepared(void *key, void *unused_value, void *unused) {
    (void)unused_value, (void)unused;
    const Dispatcher *dispatcher = key;
    const Placing *placing = dispatcher->placing;
    const Node *node = deputy_at(dispatcher->feed, placing->placement->next);
    if (node == NULL)
        return true;
    if (node->answered_probe < placing->probe ||
        !pursuit_has_reached(&node->pursuit, &dispatcher->feed->spread->lead,
                             position_whole_ts(dispatcher_applied(dispatcher))))
        return false;
    scheduler_on_prepared(scheduler_of(dispatcher), placing->placement, node->id);
    return true;
}

void placing_check_prepared(Feed *feed) {
    g_hash_table_foreach_remove(feed->spread->preparing, check_prepared, NULL);
}

static bool is_away(const Dispatcher *dispatcher) {
    return dispatcher->placing != NULL && dispatcher->placing->holder != NULL;
}

void spread_await(Dispatcher *dispatcher) {
    if (is_away(dispatcher) && !dispatcher->placing->is_called_back)
        dispatcher_touch(dispatcher);
}

void spread_note_gain(Dispatcher *dispatcher, Position applied) {
    if (is_away(dispatcher))
        dispatcher->placing->limit = position_min(dispatcher->placing->limit, applied);
}

void spread_forget(Dispatcher *dispatcher) {
    g_assert(!is_away(dispatcher));
    if (dispatcher->placing != NULL)
        unschedule(dispatcher);
}

const Pb__SpreadWait *spread_wait_of(const Dispatcher *dispatcher) {
    return is_away(dispatcher) ? &dispatcher->placing->wait : NULL;
}

bool spread_state_of(const Dispatcher *dispatcher, Pb__TableState *state) {
    const Placing *placing = dispatcher->placing;
    const Placement *placement = placing == NULL ? NULL : placing->placement;
    if (is_away(dispatcher) && placing->is_called_back)
        *state =
            placement == NULL || placement->is_resting ? PB__TABLE_STATE__REMOVING : PB__TABLE_STATE__COMMIT;
    else if (is_away(dispatcher) && !placing->has_started)
        *state = PB__TABLE_STATE__COMMIT;
    else if (placement != NULL && !placement->is_resting && placement->state != PB__TABLE_STATE__REPLICATING)
        *state = placement->state;
    else if (is_away(dispatcher))
        *state = PB__TABLE_STATE__REPLICATING;
    else
        return false;
    return true;
}
