/* Takes in what a deputy says of the groups that it holds. */
#include "appliance/collector/groups.h"
#include "appliance/collector/spread/state.h"

/* NULL unless the node holds it. */
static Dispatcher *held_group(const Feed *feed, const Node *node, uint64_t id) {
    Dispatcher *dispatcher = g_hash_table_lookup(feed->dispatchers, &id);
    return g_hash_table_contains(node->groups, dispatcher) ? dispatcher : NULL;
}

/* Past the limit the deputy's word does not count: the group may have gained a span with rows there. */
static void note_applied(Dispatcher *dispatcher, const Pb__SpreadPosition *applied) {
    Placing *placing = dispatcher->placing;
    dispatcher->received =
        position_max(dispatcher->received, position_min(talk_position(applied), placing->limit));
    dispatcher->lock_failures = 0;
    if (placing->wait.wait == PB__SLOWEST_TABLE__WAIT__LOCK)
        placing->wait.wait = PB__SLOWEST_TABLE__WAIT__SINK;
    placing->has_started = true;
    dispatcher_touch(dispatcher);
}

static bool take_applied(const Feed *feed, const Node *node, const Pb__SpreadPosition *applied) {
    Dispatcher *dispatcher = held_group(feed, node, applied->group);
    if (dispatcher != NULL)
        note_applied(dispatcher, applied);
    return dispatcher != NULL;
}

static bool take_wait(const Feed *feed, const Node *node, const Pb__SpreadWait *wait) {
    Dispatcher *dispatcher = held_group(feed, node, wait->group);
    if (dispatcher == NULL)
        return false;
    Pb__SpreadWait *known = &dispatcher->placing->wait;
    bool is_known_kind = (unsigned)wait->wait <= PB__SLOWEST_TABLE__WAIT__HORIZON;
    known->wait = is_known_kind ? wait->wait : PB__SLOWEST_TABLE__WAIT__ROWS;
    known->pending_bytes = wait->pending_bytes;
    known->oldest_pending_us = wait->oldest_pending_us;
    dispatcher->lock_failures = wait->wait == PB__SLOWEST_TABLE__WAIT__LOCK;
    return true;
}

static bool is_as_given(const Dispatcher *dispatcher, const Pb__SpreadGroup *group) {
    if (!dispatcher->placing->is_called_back || group->n_spans != dispatcher->placing->span_count)
        return false;
    for (size_t i = 0; i < group->n_spans; i++) {
        const Span *span = dispatcher->spans->pdata[i];
        if (!g_str_equal(span->table.span, group->spans[i]->name) ||
            group->spans[i]->version < span->progress.version)
            return false;
    }
    return true;
}

static bool take_back(const Feed *feed, Node *node, const Pb__SpreadGroup *group) {
    Dispatcher *dispatcher = group->applied == NULL ? NULL : held_group(feed, node, group->applied->group);
    if (dispatcher == NULL || !is_as_given(dispatcher, group))
        return false;
    note_applied(dispatcher, group->applied);
    for (size_t i = 0; i < group->n_spans; i++)
        talk_take_progress(dispatcher->spans->pdata[i], group->spans[i]);
    dispatcher->goes_alone = group->has_failed;
    dispatcher->is_writing = false;
    g_hash_table_remove(node->groups, dispatcher);

    Placing *placing = dispatcher->placing;
    placing->holder = NULL;
    if (placing->owes_stop)
        scheduler_on_stopped(feed->spread->scheduler, placing->placement, node->id);
    placing->owes_stop = false;
    return true;
}

static bool take_written(Feed *feed, const char *name) {
    const Span *span = g_hash_table_lookup(feed->spans, name);
    if (span != NULL)
        placing_tell_sink(feed, span);
    return span != NULL;
}

bool reports_take_groups(Feed *feed, Node *node, const Pb__SpreadReport *report) {
    bool is_sound = true;
    for (size_t i = 0; is_sound && i < report->n_applied; i++)
        is_sound = take_applied(feed, node, report->applied[i]);
    for (size_t i = 0; is_sound && i < report->n_waits; i++)
        is_sound = take_wait(feed, node, report->waits[i]);
    for (size_t i = 0; is_sound && i < report->n_returns; i++)
        is_sound = take_back(feed, node, report->returns[i]);
    for (size_t i = 0; is_sound && i < report->n_written_spans; i++)
        is_sound = take_written(feed, report->written_spans[i]);
    return is_sound;
}
