#include "appliance/coordinator/cluster/placement.h"

#include <glib.h>

typedef struct {
    size_t running;
    size_t all;
} Load;

/* The scene as it will be after the moves so far. */
typedef struct {
    const PlacementScene *scene;
    Load *loads;
    bool *is_planned; /* By changefeed. */
    size_t handovers;
    PlacementMove *moves;
    size_t move_count;
    size_t moves_max;
} Plan;

void placement_note_change(PlacementMemory *memory) {
    memory->is_uneven = false;
}

static void count_loads(Plan *plan) {
    for (size_t i = 0; i < plan->scene->feed_count; i++) {
        const PlacementFeed *feed = &plan->scene->feeds[i];
        if (feed->holder == PLACEMENT_NOBODY)
            continue;
        Load *load = &plan->loads[feed->heir != PLACEMENT_NOBODY ? feed->heir : feed->holder];
        load->running += feed->runs;
        load->all++;
        plan->handovers += feed->is_moving;
    }
}

static bool is_better(const Plan *plan, size_t one, size_t other, size_t favourite) {
    const bool *is_draining = plan->scene->is_draining;
    if (is_draining[one] != is_draining[other])
        return is_draining[other];
    if (plan->loads[one].running != plan->loads[other].running)
        return plan->loads[one].running < plan->loads[other].running;
    if (one == favourite || other == favourite)
        return one == favourite;
    return plan->loads[one].all < plan->loads[other].all;
}

/* It drains only if all do. */
static size_t lightest(const Plan *plan, size_t favourite) {
    size_t best = 0;
    for (size_t appliance = 1; appliance < plan->scene->appliance_count; appliance++) {
        if (is_better(plan, appliance, best, favourite))
            best = appliance;
    }
    return best;
}

static void add_move(Plan *plan, size_t number, size_t appliance) {
    const PlacementFeed *feed = &plan->scene->feeds[number];
    if (feed->holder != PLACEMENT_NOBODY) {
        plan->loads[feed->holder].running -= feed->runs;
        plan->loads[feed->holder].all--;
        plan->handovers++;
    }
    plan->loads[appliance].running += feed->runs;
    plan->loads[appliance].all++;
    plan->is_planned[number] = true;
    plan->moves[plan->move_count++] = (PlacementMove){number, appliance};
}

static void place_orphans(Plan *plan, bool runs) {
    for (size_t i = 0; i < plan->scene->feed_count && plan->move_count < plan->moves_max; i++) {
        const PlacementFeed *feed = &plan->scene->feeds[i];
        if (feed->holder == PLACEMENT_NOBODY && feed->runs == runs)
            add_move(plan, i, lightest(plan, feed->former));
    }
}

static bool may_hand_over(const Plan *plan) {
    return plan->handovers < PLACEMENT_HANDOVERS_MAX && plan->move_count < plan->moves_max;
}

static bool is_settled(const Plan *plan, size_t number) {
    const PlacementFeed *feed = &plan->scene->feeds[number];
    return feed->holder != PLACEMENT_NOBODY && !feed->is_moving && !plan->is_planned[number];
}

static void drain(Plan *plan) {
    const PlacementScene *scene = plan->scene;
    for (size_t i = 0; i < scene->feed_count && may_hand_over(plan); i++) {
        if (!is_settled(plan, i) || !scene->is_draining[scene->feeds[i].holder])
            continue;
        size_t heir = lightest(plan, PLACEMENT_NOBODY);
        if (!scene->is_draining[heir])
            add_move(plan, i, heir);
    }
}

/* A changefeed of the busiest appliance that has two more than `heir`. With less, a move would only swap the
 * two. */
static size_t find_surplus(const Plan *plan, size_t heir) {
    size_t found = PLACEMENT_NOBODY;
    size_t most = plan->loads[heir].running + 1;
    for (size_t i = 0; i < plan->scene->feed_count && !plan->scene->is_draining[heir]; i++) {
        const PlacementFeed *feed = &plan->scene->feeds[i];
        if (is_settled(plan, i) && feed->runs && !feed->is_rooted &&
            plan->loads[feed->holder].running > most) {
            found = i;
            most = plan->loads[feed->holder].running;
        }
    }
    return found;
}

static void balance(Plan *plan, PlacementMemory *memory) {
    int64_t now_ms = plan->scene->now_ms;
    if (!memory->is_uneven)
        memory->uneven_since_ms = now_ms;
    for (;;) {
        size_t heir = lightest(plan, PLACEMENT_NOBODY);
        size_t surplus = find_surplus(plan, heir);
        memory->is_uneven = surplus != PLACEMENT_NOBODY;
        if (!memory->is_uneven || now_ms - memory->uneven_since_ms < PLACEMENT_PATIENCE_MS ||
            !may_hand_over(plan))
            return;
        add_move(plan, surplus, heir);
    }
}

size_t placement_plan(PlacementMemory *memory, const PlacementScene *scene, PlacementMove *moves,
                      size_t moves_max) {
    if (scene->appliance_count == 0)
        return 0;
    g_autofree Load *loads = g_new0(Load, scene->appliance_count);
    g_autofree bool *is_planned = g_new0(bool, scene->feed_count);
    Plan plan = {
        .scene = scene, .loads = loads, .is_planned = is_planned, .moves = moves, .moves_max = moves_max};
    count_loads(&plan);
    place_orphans(&plan, true);
    place_orphans(&plan, false);
    drain(&plan);
    balance(&plan, memory);
    return plan.move_count;
}
