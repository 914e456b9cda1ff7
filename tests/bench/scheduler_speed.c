/* scheduler-speed APPLIANCES SPANS: leads simulated appliances through a start, a join, a loss and a drain.
 * Prints "NAME CPU-SECONDS MOVES ROUNDS UNEVENNESS" for each. */
#include "tests/unit/scheduler_world.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    MOVES_MAX = 64,
    COUNT_MAX = 100000000,
};

/* The appliances from `first` to `last` are those that should have the spans afterwards. */
static void settle_and_print(World *world, const char *name, clock_t start, NodeId first, NodeId last) {
    world->starts = 0;
    size_t rounds = world_settle(world);
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    printf("%s %.6f %zu %zu %zu\n", name, seconds, world->starts, rounds,
           world_unevenness(world, first, last));
}

static void simulate(NodeId appliances, size_t spans) {
    clock_t start = clock();
    g_auto(World) world = world_new(appliances, spans, MOVES_MAX);
    settle_and_print(&world, "start", start, 0, appliances - 1);

    start = clock();
    scheduler_set_node(world.scheduler, appliances, false);
    settle_and_print(&world, "join", start, 0, appliances);

    world_kill(&world, 0);
    start = clock();
    scheduler_lose_node(world.scheduler, 0);
    settle_and_print(&world, "loss", start, 1, appliances);

    start = clock();
    scheduler_set_node(world.scheduler, 1, true);
    settle_and_print(&world, "drain", start, 2, appliances);
}

int main(int count, char **arguments) {
    guint64 appliances = 0;
    guint64 spans = 0;
    if (count != 3 || !g_ascii_string_to_unsigned(arguments[1], 10, 2, COUNT_MAX, &appliances, NULL) ||
        !g_ascii_string_to_unsigned(arguments[2], 10, 2, COUNT_MAX, &spans, NULL)) {
        fprintf(stderr, "usage: scheduler-speed APPLIANCES SPANS, each from 2 to %d\n", COUNT_MAX);
        return EXIT_FAILURE;
    }
    simulate((NodeId)appliances, spans);
    return EXIT_SUCCESS;
}
