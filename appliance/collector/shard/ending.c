/* The end of a run that stops by itself. Sources finish together, since one may yet need another to hand a
 * table over or to alter it. A shard that is awaited beyond the place where its source stops would never
 * come. */
#include "appliance/collector/groups.h"
#include "appliance/collector/rivals.h"
#include "appliance/collector/shard/state.h"

enum {
    STALL_MS = 2000 /* Several polls, by which any lock that can move has. */
};

/* NULL if there is none, or if some table is being worked on. */
static const MergedTable *find_waiting_table(const Feed *feed) {
    const MergedTable *waiting = NULL;
    g_autoptr(GList) tables = g_hash_table_get_values(feed->shards->tables);
    for (const GList *next = tables; next != NULL; next = next->next) {
        const MergedTable *table = next->data;
        if (table->is_busy || table->needs_tending)
            return NULL;
        if (table->ddls.head != NULL && ((const ShardDdl *)table->ddls.head->data)->is_parked)
            waiting = table;
    }
    return waiting;
}

static bool has_rows_to_apply(const Feed *feed) {
    g_autoptr(GList) active = g_hash_table_get_keys(feed->active);
    for (const GList *next = active; next != NULL; next = next->next) {
        if (next->data != feed->ddl && !dispatcher_has_come_up(next->data, dispatcher_gate(next->data)))
            return true;
    }
    return false;
}

static bool has_ddl_to_run(const Feed *feed) {
    const Barrier *first = barriers_first(feed->barriers);
    for (const GList *next = first == NULL ? NULL : &first->link; next != NULL; next = next->next) {
        if (((const Barrier *)next->data)->is_running)
            return true;
    }
    return feed->resting_barriers.length > 0;
}

Pace shards_pace(const Feed *feed) {
    if (feed->shards == NULL || feed->phase != FEED_FLOWING || feed->stop_ts == UINT64_MAX)
        return PACE_WORKING;
    if (feed->shards->is_finishing)
        return PACE_ENDED;
    bool is_stalled = find_waiting_table(feed) != NULL &&
                      !position_before(feed_horizon(feed), position_end_of(feed->stop_ts)) &&
                      !has_rows_to_apply(feed) && !has_ddl_to_run(feed);
    return is_stalled ? PACE_STALLED : PACE_WORKING;
}

static GError *explain_stall(const MergedTable *table) {
    g_autoptr(GString) awaited = g_string_new("other shards");
    for (guint i = 0; i < table->views->len; i++) {
        const Pb__ShardLockView *view = table->views->pdata[i];
        if (!view->holds_rows || view->n_awaited == 0 || view->awaited[0]->span[0] == '\0')
            continue;
        g_autofree char *name = rivals_name(view->awaited[0]->source_id, view->awaited[0]->span);
        g_string_assign(awaited, name);
        if (view->n_awaited > 1)
            g_string_append_printf(awaited, " and %zu more", view->n_awaited - 1);
    }
    return g_error_new(
        RF_ERROR, RF_ERROR_FATAL,
        "it has applied all that it can up to where it stops, but a DDL on %s still waits for %s\n"
        "hint: Run that DDL on all shards, then start again. Or start it without an end, and force the lock "
        "with `ringfeed shard-lock unlock`.",
        table->target, awaited->str);
}

void shards_note_peers(Feed *feed, Pace busiest) {
    Shards *shards = feed->shards;
    shards->have_peers_ended = busiest == PACE_ENDED;
    if (busiest == PACE_WORKING || shards_pace(feed) != PACE_STALLED)
        shards->stalled_since_ms = 0;
    else if (shards->stalled_since_ms == 0)
        shards->stalled_since_ms = feed_now_ms(feed);
    else if (feed_now_ms(feed) - shards->stalled_since_ms >= STALL_MS)
        feed_end(feed, explain_stall(find_waiting_table(feed)));
}

bool shards_may_finish(Feed *feed) {
    if (!feed_has_peers(feed))
        return true;
    Shards *shards = feed->shards;
    shards->is_finishing = true;
    if (!shards->has_told_finish) {
        shards->poll_due_ms = 0;
        poll_on_turn(feed);
    }
    return shards->has_told_finish && shards->have_peers_ended;
}
