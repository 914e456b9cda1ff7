/* The maintainer's deputies: who they are, whether they take groups, and the orders that go to them. */
#include "appliance/collector/apply.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/shard/shards.h"
#include "appliance/collector/spread/pins.h"
#include "appliance/collector/spread/state.h"

#include <inttypes.h>

enum {
    MOVES_MAX = 64
};

static void node_free(void *data) {
    Node *node = data;
    if (node == NULL)
        return;
    g_free(node->appliance);
    g_free(node->last_problem);
    g_hash_table_unref(node->groups);
    g_ptr_array_unref(node->starts);
    g_ptr_array_unref(node->limits);
    g_array_unref(node->stops);
    g_free(node);
}

static bool is_meant_to_spread(const Feed *feed) {
    const Pb__Changefeed *definition = feed->definition;
    return feed->crew != NULL && definition->duty != NULL && definition->config != NULL &&
           definition->config->splits_tables;
}

const char *spread_obstacle(const Feed *feed) {
    if (feed->crew == NULL)
        return "this appliance is in no cluster\nhint: Start several with --etcd.";
    if (!is_meant_to_spread(feed))
        return "its configuration does not ask for that\nhint: Set enable-table-across-nodes.";
    if (feed->sink->fence.size == 0)
        return "only one appliance at a time can write to its sink\nhint: A MySQL target and Kafka can be "
               "shared. For other sinks, divide the tables between several changefeeds.";
    if (feed->sink->atomicity == ATOMICITY_GLOBAL)
        return "transaction-atomicity=global makes them one group\nhint: Leave that out of the sink URI.";
    if (feed_has_peers(feed))
        return "any of them may have to be merged with another source's\nhint: Give each source that merges "
               "nothing a changefeed of its own.";
    return NULL;
}

void spread_start(Feed *feed) {
    if (!is_meant_to_spread(feed))
        return;
    const char *obstacle = spread_obstacle(feed);
    if (obstacle != NULL) {
        g_warning("changefeed %s keeps all its tables on this appliance: %s", feed->definition->id, obstacle);
        return;
    }
    Spread *spread = feed->spread = g_new(Spread, 1);
    *spread = (Spread){.scheduler = scheduler_new(MOVES_MAX),
                       .nodes = g_ptr_array_new_with_free_func(node_free),
                       .preparing = g_hash_table_new(NULL, NULL),
                       .lead = lead_at(feed->resolved_ts),
                       .pins = pins_load(feed),
                       .moves = g_ptr_array_new_with_free_func(move_free)};
    g_ptr_array_add(spread->nodes, NULL);
    scheduler_set_node(spread->scheduler, NODE_HOME, false);
}

/* Their ids begin after NODE_HOME. */
static guint node_count(const Feed *feed) {
    return feed->spread == NULL ? 0 : feed->spread->nodes->len - 1;
}

static Node *node_at(const Feed *feed, guint index) {
    return feed->spread->nodes->pdata[index + 1];
}

static bool holds_groups(const Node *node) {
    return g_hash_table_size(node->groups) > 0;
}

/* A sink that keeps tables has the next run's fence instead. */
static void await_its_stop(const Feed *feed, const Node *node) {
    if (!holds_groups(node) || node->has_halted || sink_keeps_tables(feed->sink))
        return;
    crew_add_straggler(feed->crew, feed, node->link);
    if (node->link == NULL)
        g_message("changefeed %s waits a few seconds for the appliance %s, which may still be writing",
                  feed->definition->id, node->appliance);
}

void spread_end(Feed *feed) {
    for (guint i = 0; i < node_count(feed); i++) {
        Node *node = node_at(feed, i);
        if (node->link == NULL)
            continue;
        await_its_stop(feed, node);
        talk_part(g_steal_pointer(&node->link), feed->index, NULL);
    }
    if (feed->spread != NULL)
        table_orders_abandon(feed);
}

void spread_clear(Feed *feed) {
    Spread *spread = g_steal_pointer(&feed->spread);
    if (spread == NULL)
        return;
    scheduler_free(spread->scheduler);
    g_ptr_array_unref(spread->nodes);
    g_hash_table_unref(spread->preparing);
    g_hash_table_unref(spread->pins);
    g_ptr_array_unref(spread->moves);
    g_free(spread);
}

Node *node_named(const Spread *spread, const char *appliance) {
    for (NodeId id = NODE_HOME + 1; id < spread->nodes->len; id++) {
        Node *node = spread->nodes->pdata[id];
        if (g_str_equal(node->appliance, appliance))
            return node;
    }
    return NULL;
}

const char *node_appliance(const Feed *feed, NodeId id) {
    return id == NODE_HOME ? crew_own_id(feed->crew) : node_at(feed, id - 1)->appliance;
}

static Node *node_for(Spread *spread, const char *appliance) {
    Node *node = node_named(spread, appliance);
    if (node != NULL)
        return node;
    node = g_new(Node, 1);
    *node = (Node){.id = spread->nodes->len,
                   .appliance = g_strdup(appliance),
                   .groups = g_hash_table_new(NULL, NULL),
                   .starts = talk_list_new(),
                   .limits = talk_list_new(),
                   .stops = g_array_new(false, false, sizeof(uint64_t))};
    g_ptr_array_add(spread->nodes, node);
    return node;
}

static void touch_each(void *dispatcher, void *unused_value, void *unused) {
    (void)unused_value, (void)unused;
    dispatcher_touch(dispatcher);
}

/* Why it is to have no groups; NULL if it may. */
static const char *unfitness_of(const Feed *feed, const Node *node) {
    const Pb__Member *member = crew_member(feed->crew, node->appliance);
    if (node->link == NULL || node->is_leaving || member == NULL)
        return "it is leaving";
    if (member->is_draining)
        return "it is draining";
    if (feed_now_ms(feed) < crew_probation(feed->crew, feed, node->appliance)->ends_ms)
        return "it has failed again and again";
    if (!node->is_ready)
        return "it cannot read the source";
    return pursuit_has_stalled(&node->pursuit) ? "its reading of the source has stalled" : NULL;
}

/* The scheduler places the groups of a node that it has lost at once. They come home first. */
static void judge(Feed *feed, Node *node) {
    Spread *spread = feed->spread;
    const char *unfitness = unfitness_of(feed, node);
    if (node->takes_groups && unfitness != NULL) {
        g_message("changefeed %s gives no tables to the appliance %s: %s", feed->definition->id,
                  node->appliance, unfitness);
        node->takes_groups = false;
        scheduler_lose_node(spread->scheduler, node->id);
        g_hash_table_foreach(node->groups, touch_each, NULL);
    } else if (!node->takes_groups && unfitness == NULL &&
               pursuit_has_reached(&node->pursuit, &spread->lead, feed->applied_ts)) {
        g_message("changefeed %s spreads to the appliance %s", feed->definition->id, node->appliance);
        node->takes_groups = true;
        g_clear_pointer(&node->last_problem, g_free);
        scheduler_set_node(spread->scheduler, node->id, false);
        table_orders_follow_pins(feed, node);
    }
}

static void note_loss(const Feed *feed, const Node *node) {
    int64_t length_ms =
        probation_note_loss(crew_probation(feed->crew, feed, node->appliance), feed_now_ms(feed));
    if (length_ms > 0)
        g_warning("changefeed %s gives no tables to the appliance %s for %" PRId64
                  " s: it has failed again and again\nhint: Mend the cause there. `ringfeed changefeed "
                  "move-table` ends the wait.",
                  feed->definition->id, node->appliance, length_ms / 1000);
}

/* A deputy that cannot reach the sink offers itself every few seconds. */
static void log_problem(const Feed *feed, Node *node, const char *problem) {
    if (g_strcmp0(problem, node->last_problem) == 0)
        return;
    g_warning("changefeed %s does without the appliance %s: %s", feed->definition->id, node->appliance,
              problem);
    g_free(node->last_problem);
    node->last_problem = g_strdup(problem);
}

static void end_for_loss(Feed *feed, const Node *node, const Parting *parting) {
    RfErrorCode code = parting_is_fatal(parting) ? RF_ERROR_FATAL : RF_ERROR_PASSING;
    if (parting->problem != NULL)
        feed_end(feed, g_error_new(RF_ERROR, (int)code, "on the appliance %s: %s", node->appliance,
                                   parting_reason(parting)));
    else
        feed_end(feed,
                 g_error_new(RF_ERROR, (int)code, "the appliance %s is gone with some of its tables: %s",
                             node->appliance, parting_reason(parting)));
}

/* A run that is stopping still saves its checkpoint, which the groups that are lost hold back. */
static void lose_node(Feed *feed, Node *node, const Parting *parting) {
    node->link = NULL;
    if (parting->is_unaware)
        await_its_stop(feed, node);
    if (holds_groups(node) && !feed->is_stopping) {
        note_loss(feed, node);
        end_for_loss(feed, node, parting);
        return;
    }
    if (parting->problem != NULL && !feed->is_stopping)
        log_problem(feed, node, parting_reason(parting));
    judge(feed, node);
}

void spread_on_parting(Feed *feed, PeerLink *link, const Parting *parting) {
    lose_node(feed, node_named(feed->spread, peer_link_appliance(link)), parting);
}

static bool is_for_run(const Feed *feed, const Pb__SpreadOffer *offer) {
    if (feed == NULL || feed->phase != FEED_FLOWING || feed->is_stopping || feed->deputy != NULL)
        return false;
    const Pb__Changefeed *definition = feed->definition;
    return definition->duty != NULL && definition->duty->term == offer->term &&
           definition->revision == offer->revision && g_str_equal(definition->id, offer->changefeed_id);
}

static void welcome(Feed *feed, Node *node, PeerLink *link) {
    node->link = link;
    node->is_ready = false;
    node->is_leaving = false;
    node->pursuit = (Pursuit){0};
    node->told_checkpoint_ts = feed->checkpoint->ts;
    peer_link_set_data(link, feed);
    Pb__SpreadWelcome answer = PB__SPREAD_WELCOME__INIT;
    answer.checkpoint = feed->checkpoint;
    answer.fence = field_of_slice(feed->sink->fence);
    talk_tell(link, feed->index, TALK(WELCOME, welcome, &answer));
}

bool spread_take_offer(Feed *feed, PeerLink *link, const Pb__SpreadOffer *offer, GError **refusal) {
    if (!is_for_run(feed, offer))
        return fail_as(refusal, RF_ERROR_PASSING, "it has no run of this order");
    if (feed->spread == NULL)
        return fail(refusal, "it keeps all tables: %s", spread_obstacle(feed));
    Node *node = node_for(feed->spread, peer_link_appliance(link));
    if (node->link != NULL) {
        talk_part(node->link, feed->index, NULL);
        lose_node(feed, node, &(Parting){.breakage = "it has started again"});
    }
    if (feed->phase != FEED_FLOWING)
        return fail_as(refusal, RF_ERROR_PASSING, "its run has ended");
    welcome(feed, node, link);
    return true;
}

/* The changefeed's figures are read on its maintainer alone. */
static void count_work(Feed *feed, Node *node, const Pb__SpreadReport *report) {
    node->longest_write_ms = report->longest_write_ms;
    node->busy_worker_count = MIN(report->busy_worker_count, feed->sink->worker_count);
    ledger_add(&feed->cells->rows, report->row_count);
    ledger_add(&feed->cells->worker_busy_us, report->worker_busy_us);
}

bool spread_on_report(Feed *feed, PeerLink *link, const Pb__SpreadReport *report) {
    Node *node = node_named(feed->spread, peer_link_appliance(link));
    feed->source_lacks_names |= report->lacks_names;
    if (!reports_take_groups(feed, node, report))
        return false;
    bool has_answered = report->probe > node->answered_probe;
    node->answered_probe = report->probe;
    node->is_ready = report->is_ready;
    node->is_leaving = report->is_leaving;
    node->has_halted = report->has_halted;
    count_work(feed, node, report);
    pursuit_note(&node->pursuit, report->resolved_ts);
    judge(feed, node);
    if (has_answered)
        placing_check_prepared(feed);
    return true;
}

void spread_on_tick(Feed *feed) {
    if (feed->spread == NULL)
        return;
    lead_on_tick(&feed->spread->lead, feed->resolved_ts);
    for (guint i = 0; i < node_count(feed); i++) {
        pursuit_on_tick(&node_at(feed, i)->pursuit, &feed->spread->lead);
        judge(feed, node_at(feed, i));
    }
    placing_check_prepared(feed);
}

static bool has_orders(const Feed *feed, const Node *node) {
    return node->starts->len + node->limits->len + node->stops->len > 0 || node->has_new_probe ||
           node->told_checkpoint_ts != feed->checkpoint->ts || node->was_told_to_halt != feed->is_stopping;
}

static void send_orders(const Feed *feed, Node *node) {
    Pb__SpreadOrders orders = PB__SPREAD_ORDERS__INIT;
    talk_lend(orders, starts, node->starts);
    talk_lend(orders, limits, node->limits);
    orders.stops = (uint64_t *)(void *)node->stops->data;
    orders.n_stops = node->stops->len;
    orders.checkpoint_ts = node->told_checkpoint_ts = feed->checkpoint->ts;
    orders.probe = node->probe;
    orders.halts = node->was_told_to_halt = feed->is_stopping;
    talk_tell(node->link, feed->index, TALK(ORDERS, orders, &orders));
    g_ptr_array_set_size(node->starts, 0);
    g_ptr_array_set_size(node->limits, 0);
    g_array_set_size(node->stops, 0);
    node->has_new_probe = false;
}

/* A command touches its group, and looking at that may give the scheduler more to do. */
static void settle(Feed *feed) {
    for (placing_take_commands(feed); feed->touched->len > 0; placing_take_commands(feed)) {
        apply_on_turn(feed);
        if (feed->phase != FEED_FLOWING)
            return;
    }
    table_orders_on_turn(feed);
}

void spread_on_turn(Feed *feed) {
    if (feed->spread == NULL || feed->phase != FEED_FLOWING)
        return;
    if (!feed->is_stopping)
        settle(feed);
    for (guint i = 0; i < node_count(feed); i++) {
        Node *node = node_at(feed, i);
        if (node->link != NULL && has_orders(feed, node))
            send_orders(feed, node);
        if (node->link != NULL && node->is_leaving && !holds_groups(node))
            talk_part(g_steal_pointer(&node->link), feed->index, NULL);
    }
}

bool spread_has_halted(const Feed *feed) {
    for (guint i = 0; i < node_count(feed); i++) {
        const Node *node = node_at(feed, i);
        if (node->link != NULL && holds_groups(node) && !node->has_halted)
            return false;
    }
    return true;
}

void spread_add_workers(const Feed *feed, Pb__Insight *insight) {
    for (guint i = 0; i < node_count(feed); i++) {
        const Node *node = node_at(feed, i);
        if (!holds_groups(node))
            continue;
        insight->worker_count += feed->sink->worker_count;
        insight->busy_worker_count += node->busy_worker_count;
        insight->longest_write_ms = MAX(insight->longest_write_ms, node->longest_write_ms);
    }
}
