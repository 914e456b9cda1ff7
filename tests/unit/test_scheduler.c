#include "tests/unit/scheduler_world.h"
#include "tests/unit/unit.h"

static void expect_command(World *world, CommandKind kind, NodeId node, Pb__TableState state) {
    world_take_commands(world);
    ck_assert_uint_eq(world->answers->len, 1);
    SchedulerCommand command = g_array_index(world->answers, SchedulerCommand, 0);
    ck_assert_int_eq(command.kind, kind);
    ck_assert_uint_eq(command.node, node);
    ck_assert_int_eq(command.placement->state, state);
    world_answer(world, 0);
}

START_TEST(test_a_span_goes_through_every_state) {
    g_auto(World) world = world_new(2, 1, 4);
    Placement *placement = world.spans[0].placement;
    ck_assert_int_eq(placement->state, PB__TABLE_STATE__ABSENT);
    expect_command(&world, COMMAND_PREPARE, 0, PB__TABLE_STATE__PREPARE);
    expect_command(&world, COMMAND_START, 0, PB__TABLE_STATE__COMMIT);
    ck_assert_int_eq(placement->state, PB__TABLE_STATE__REPLICATING);

    ck_assert(scheduler_move(world.scheduler, placement, 1));
    expect_command(&world, COMMAND_PREPARE, 1, PB__TABLE_STATE__PREPARE);
    expect_command(&world, COMMAND_STOP, 0, PB__TABLE_STATE__COMMIT);
    expect_command(&world, COMMAND_START, 1, PB__TABLE_STATE__COMMIT);

    scheduler_recall(world.scheduler, placement);
    expect_command(&world, COMMAND_STOP, 1, PB__TABLE_STATE__REMOVING);
    ck_assert_uint_eq(world_settle(&world), 0);
    ck_assert_int_eq(placement->state, PB__TABLE_STATE__ABSENT);
    scheduler_resume(world.scheduler, placement);
    expect_command(&world, COMMAND_PREPARE, 1, PB__TABLE_STATE__PREPARE);
}
END_TEST

START_TEST(test_a_join_moves_only_the_new_nodes_share_and_a_few_at_a_time) {
    g_auto(World) world = world_new(3, 120, 4);
    world_settle(&world);
    world.starts = 0;
    scheduler_set_node(world.scheduler, 3, false);
    world_take_commands(&world);
    ck_assert_uint_eq(world.answers->len, 4);
    world_settle(&world);
    ck_assert_uint_eq(world.starts, 30);
    ck_assert_uint_eq(world_unevenness(&world, 0, 3), 0);
}
END_TEST

START_TEST(test_a_lost_nodes_spans_are_all_placed_at_once) {
    g_auto(World) world = world_new(3, 120, 4);
    world_settle(&world);
    world.starts = 0;
    world_kill(&world, 0);
    scheduler_lose_node(world.scheduler, 0);
    ck_assert_uint_eq(world_settle(&world), 2);
    ck_assert_uint_eq(world.starts, 40);
    ck_assert_uint_eq(world_unevenness(&world, 1, 2), 0);
}
END_TEST

START_TEST(test_a_pin_holds_against_balancing_but_not_against_a_drain) {
    g_auto(World) world = world_new(2, 6, 4);
    for (size_t i = 0; i < world.span_count; i++)
        ck_assert(scheduler_move(world.scheduler, world.spans[i].placement, 0));
    world_settle(&world);
    ck_assert_uint_eq(world_unevenness(&world, 0, 1), 6);
    scheduler_set_node(world.scheduler, 0, true);
    world_settle(&world);
    ck_assert_uint_eq(world_unevenness(&world, 1, 1), 0);
    ck_assert(!scheduler_move(world.scheduler, world.spans[0].placement, 0));
    ck_assert(!scheduler_move(world.scheduler, world.spans[0].placement, 7));
}
END_TEST

START_TEST(test_the_last_node_keeps_its_spans_while_it_drains) {
    g_auto(World) world = world_new(1, 6, 4);
    world_settle(&world);
    scheduler_set_node(world.scheduler, 0, true);
    ck_assert_uint_eq(world_settle(&world), 0);
    ck_assert_uint_eq(world_unevenness(&world, 0, 0), 0);
}
END_TEST

START_TEST(test_a_span_stays_with_its_writer_if_the_next_dies_while_preparing) {
    g_auto(World) world = world_new(3, 1, 4);
    world_settle(&world);
    ck_assert(scheduler_move(world.scheduler, world.spans[0].placement, 1));
    world_take_commands(&world);
    world_kill(&world, 1);
    scheduler_lose_node(world.scheduler, 1);
    ck_assert_uint_eq(world_settle(&world), 0);
    ck_assert_uint_eq(world_unevenness(&world, 0, 0), 0);
}
END_TEST

START_TEST(test_a_forgotten_span_leaves_room_for_another) {
    g_auto(World) world = world_new(2, 4, 4);
    world_settle(&world);
    scheduler_forget(world.scheduler, world.spans[0].placement);
    scheduler_forget(world.scheduler, world.spans[2].placement);
    ck_assert_uint_eq(scheduler_node_load(world.scheduler, 0), 0);
    world_settle(&world);
    ck_assert_uint_eq(scheduler_node_load(world.scheduler, 0), 1);
    ck_assert_uint_eq(scheduler_node_load(world.scheduler, 1), 1);
}
END_TEST

enum {
    RANDOM_NODES = 5,
    RANDOM_SPANS = 40,
};

static void do_something(World *world, GRand *chance) {
    NodeId node = (NodeId)g_rand_int_range(chance, 0, RANDOM_NODES);
    Placement *placement = world->spans[g_rand_int_range(chance, 0, RANDOM_SPANS)].placement;
    int32_t roll = g_rand_int_range(chance, 0, 100);
    if (roll < 2) {
        world_kill(world, node);
        scheduler_lose_node(world->scheduler, node);
    } else if (roll < 7) {
        scheduler_set_node(world->scheduler, node, roll == 2);
    } else if (roll < 12) {
        scheduler_move(world->scheduler, placement, node);
    } else if (roll < 16) {
        scheduler_recall(world->scheduler, placement);
    } else if (roll < 24) {
        scheduler_resume(world->scheduler, placement);
    } else if (roll < 44 || world->answers->len == 0) {
        world_take_commands(world);
    } else {
        world_answer(world, (guint)g_rand_int_range(chance, 0, (int32_t)world->answers->len));
    }
}

/* Draining every node in turn leaves no pin. */
static void heal(World *world) {
    for (size_t i = 0; i < RANDOM_SPANS; i++)
        scheduler_resume(world->scheduler, world->spans[i].placement);
    for (NodeId node = 0; node < RANDOM_NODES; node++)
        scheduler_set_node(world->scheduler, node, false);
    for (NodeId node = 0; node < RANDOM_NODES; node++) {
        scheduler_set_node(world->scheduler, node, true);
        world_settle(world);
        ck_assert_uint_eq(scheduler_node_load(world->scheduler, node), 0);
        scheduler_set_node(world->scheduler, node, false);
    }
    world_settle(world);
}

START_TEST(test_any_order_of_events_keeps_one_writer_and_ends_even) {
    for (uint32_t seed = 1; seed <= 200; seed++) {
        g_auto(World) world = world_new(RANDOM_NODES, RANDOM_SPANS, 3);
        g_autoptr(GRand) chance = g_rand_new_with_seed(seed);
        for (int i = 0; i < 2000; i++)
            do_something(&world, chance);
        heal(&world);
        ck_assert_uint_eq(world_unevenness(&world, 0, RANDOM_NODES - 1), 0);
    }
}
END_TEST

UNIT_SUITE(scheduler, test_a_span_goes_through_every_state,
           test_a_join_moves_only_the_new_nodes_share_and_a_few_at_a_time,
           test_a_lost_nodes_spans_are_all_placed_at_once,
           test_a_pin_holds_against_balancing_but_not_against_a_drain,
           test_the_last_node_keeps_its_spans_while_it_drains,
           test_a_span_stays_with_its_writer_if_the_next_dies_while_preparing,
           test_a_forgotten_span_leaves_room_for_another,
           test_any_order_of_events_keeps_one_writer_and_ends_even)
