#include "appliance/coordinator/cluster/placement.h"
#include "tests/unit/unit.h"

enum {
    APPLIANCES_MAX = 8,
    FEEDS_MAX = 64,
};

typedef struct {
    bool is_draining[APPLIANCES_MAX];
    size_t appliance_count;
    PlacementFeed feeds[FEEDS_MAX];
    size_t feed_count;
    int64_t now_ms;
    PlacementMemory memory;
} World;

static PlacementFeed *add(World *world, size_t count, size_t holder, bool runs) {
    for (size_t i = 0; i < count; i++)
        world->feeds[world->feed_count++] = (PlacementFeed){
            .holder = holder, .former = PLACEMENT_NOBODY, .heir = PLACEMENT_NOBODY, .runs = runs};
    return &world->feeds[world->feed_count - 1];
}

/* Places what needs a holder, and begins the handovers. */
static size_t plan_at_most(World *world, size_t moves_max) {
    PlacementMove moves[FEEDS_MAX];
    PlacementScene scene = {world->is_draining, world->appliance_count, world->feeds, world->feed_count,
                            world->now_ms};
    size_t count = placement_plan(&world->memory, &scene, moves, moves_max);
    for (size_t i = 0; i < count; i++) {
        PlacementFeed *feed = &world->feeds[moves[i].feed];
        ck_assert(!feed->is_moving && moves[i].appliance != feed->holder);
        ck_assert_uint_lt(moves[i].appliance, world->appliance_count);
        feed->is_moving = feed->holder != PLACEMENT_NOBODY;
        *(feed->is_moving ? &feed->heir : &feed->holder) = moves[i].appliance;
    }
    return count;
}

static size_t plan(World *world) {
    return plan_at_most(world, FEEDS_MAX);
}

static void end_handovers(World *world) {
    for (PlacementFeed *feed = world->feeds; feed < world->feeds + world->feed_count; feed++) {
        feed->holder = feed->is_moving ? feed->heir : feed->holder;
        feed->heir = PLACEMENT_NOBODY;
        feed->is_moving = false;
    }
}

/* Returns the number of moves. */
static size_t settle(World *world) {
    size_t total = 0;
    for (unsigned round = 0; round < FEEDS_MAX; round++) {
        size_t count = plan(world);
        end_handovers(world);
        total += count;
        world->now_ms += PLACEMENT_PATIENCE_MS;
    }
    return total;
}

static size_t count_on(const World *world, size_t appliance, bool runs) {
    size_t count = 0;
    for (size_t i = 0; i < world->feed_count; i++)
        count += world->feeds[i].holder == appliance && world->feeds[i].runs == runs;
    return count;
}

START_TEST(test_new_changefeeds_go_where_the_fewest_run) {
    World world = {.appliance_count = 3};
    add(&world, 2, 0, true);
    add(&world, 9, 1, false);
    add(&world, 4, PLACEMENT_NOBODY, true);
    ck_assert_uint_eq(plan(&world), 4);
    for (size_t appliance = 0; appliance < 3; appliance++)
        ck_assert_uint_eq(count_on(&world, appliance, true), 2);
    ck_assert_uint_eq(settle(&world), 0);
}
END_TEST

START_TEST(test_without_appliances_nothing_is_placed) {
    World world = {0};
    add(&world, 1, PLACEMENT_NOBODY, true);
    ck_assert_uint_eq(plan(&world), 0);
}
END_TEST

START_TEST(test_those_that_run_are_placed_first) {
    World world = {.appliance_count = 2};
    add(&world, 3, PLACEMENT_NOBODY, false);
    const PlacementFeed *running = add(&world, 1, PLACEMENT_NOBODY, true);
    ck_assert_uint_eq(plan_at_most(&world, 1), 1);
    ck_assert_uint_ne(running->holder, PLACEMENT_NOBODY);
}
END_TEST

START_TEST(test_a_restarted_appliance_wins_only_a_tie) {
    World world = {.appliance_count = 3};
    add(&world, 1, PLACEMENT_NOBODY, true)->former = 2;
    add(&world, 1, PLACEMENT_NOBODY, true)->former = 2;
    plan(&world);
    ck_assert_uint_eq(world.feeds[0].holder, 2);
    ck_assert_uint_ne(world.feeds[1].holder, 2);
}
END_TEST

START_TEST(test_balancing_waits_and_moves_a_few_at_a_time) {
    World world = {.appliance_count = 2, .now_ms = 777};
    add(&world, 12, 0, true);
    ck_assert_uint_eq(plan(&world), 0);
    world.now_ms += PLACEMENT_PATIENCE_MS - 1;
    ck_assert_uint_eq(plan(&world), 0);
    world.now_ms++;
    ck_assert_uint_eq(plan(&world), PLACEMENT_HANDOVERS_MAX);
    ck_assert_uint_eq(plan(&world), 0);
    end_handovers(&world);
    ck_assert_uint_eq(plan(&world), 6 - PLACEMENT_HANDOVERS_MAX);
    ck_assert_uint_eq(settle(&world), 0);
}
END_TEST

START_TEST(test_a_change_of_appliances_or_an_even_moment_begins_the_wait_again) {
    World world = {.appliance_count = 2};
    PlacementFeed *feed = add(&world, 2, 0, true);
    plan(&world);
    world.now_ms += PLACEMENT_PATIENCE_MS;
    placement_note_change(&world.memory);
    ck_assert_uint_eq(plan(&world), 0);
    feed->runs = false;
    plan(&world);
    feed->runs = true;
    world.now_ms += PLACEMENT_PATIENCE_MS;
    ck_assert_uint_eq(plan(&world), 0);
    world.now_ms += PLACEMENT_PATIENCE_MS;
    ck_assert_uint_eq(plan(&world), 1);
}
END_TEST

START_TEST(test_one_that_copies_moves_only_for_a_drain) {
    World world = {.appliance_count = 2};
    add(&world, 1, 0, true)->is_rooted = true;
    add(&world, 1, 0, true)->is_rooted = true;
    ck_assert_uint_eq(settle(&world), 0);
    world.is_draining[0] = true;
    ck_assert_uint_eq(plan(&world), 2);
}
END_TEST

START_TEST(test_a_drain_takes_paused_ones_too_and_gives_nothing_back) {
    World world = {.appliance_count = 3, .is_draining = {true}};
    add(&world, 6, 0, true);
    add(&world, 2, 0, false);
    ck_assert_uint_eq(plan(&world), PLACEMENT_HANDOVERS_MAX);
    ck_assert_uint_eq(settle(&world), 8 - PLACEMENT_HANDOVERS_MAX);
    ck_assert_uint_eq(count_on(&world, 0, true) + count_on(&world, 0, false), 0);
    ck_assert_uint_eq(count_on(&world, 1, true), 3);
}
END_TEST

START_TEST(test_if_all_drain_they_take_orphans_and_move_nothing) {
    World world = {.appliance_count = 2, .is_draining = {true, true}};
    add(&world, 5, 0, true);
    const PlacementFeed *orphan = add(&world, 1, PLACEMENT_NOBODY, true);
    ck_assert_uint_eq(settle(&world), 1);
    ck_assert_uint_eq(orphan->holder, 1);
}
END_TEST

START_TEST(test_handovers_under_way_do_not_hold_up_orphans) {
    World world = {.appliance_count = 2, .is_draining = {true}};
    for (size_t i = 0; i < PLACEMENT_HANDOVERS_MAX; i++)
        add(&world, 1, 0, true)->is_moving = true; /* Their heir has gone. */
    add(&world, 1, 0, true);
    const PlacementFeed *orphan = add(&world, 1, PLACEMENT_NOBODY, true);
    ck_assert_uint_eq(plan(&world), 1);
    ck_assert_uint_eq(orphan->holder, 1);
}
END_TEST

static void assert_even(const World *world) {
    size_t least = SIZE_MAX;
    size_t most = 0;
    for (size_t appliance = 0; appliance < world->appliance_count; appliance++) {
        size_t count = count_on(world, appliance, true);
        ck_assert(!world->is_draining[appliance] || count == 0);
        least = world->is_draining[appliance] ? least : MIN(least, count);
        most = MAX(most, count);
    }
    ck_assert_uint_le(most, least + 1);
}

START_TEST(test_any_start_ends_even_and_stays_so) {
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (unsigned round = 0; round < 200; round++) {
        int count = g_rand_int_range(dice, 1, APPLIANCES_MAX + 1);
        World world = {.appliance_count = (size_t)count};
        for (int i = 1; i < count; i++)
            world.is_draining[i] = g_rand_int_range(dice, 0, 4) == 0;
        for (int left = g_rand_int_range(dice, 0, FEEDS_MAX); left > 0; left--) {
            int holder = g_rand_int_range(dice, -1, g_rand_int_range(dice, 1, count + 1));
            add(&world, 1, holder < 0 ? PLACEMENT_NOBODY : (size_t)holder, g_rand_int_range(dice, 0, 4) != 0);
        }
        ck_assert_uint_le(settle(&world), world.feed_count);
        assert_even(&world);
        ck_assert_uint_eq(settle(&world), 0);
    }
}
END_TEST

UNIT_SUITE(placement, test_new_changefeeds_go_where_the_fewest_run, test_without_appliances_nothing_is_placed,
           test_those_that_run_are_placed_first, test_a_restarted_appliance_wins_only_a_tie,
           test_balancing_waits_and_moves_a_few_at_a_time,
           test_a_change_of_appliances_or_an_even_moment_begins_the_wait_again,
           test_one_that_copies_moves_only_for_a_drain,
           test_a_drain_takes_paused_ones_too_and_gives_nothing_back,
           test_if_all_drain_they_take_orphans_and_move_nothing,
           test_handovers_under_way_do_not_hold_up_orphans, test_any_start_ends_even_and_stays_so)
