/* Simulated nodes that obey a scheduler, and abort if it ever gives a span two writers or starts one that is
 * not prepared. The unit tests and the benchmark share them. */
#pragma once

#include "appliance/scheduler/scheduler.h"

typedef struct {
    Placement *placement;
    NodeId writer; /* As the nodes have it. */
    NodeId prepared;
} WorldSpan;

typedef struct {
    Scheduler *scheduler;
    WorldSpan *spans;
    size_t span_count;
    GArray *answers; /* The SchedulerCommands that are carried out and not answered yet. */
    size_t starts;
} World;

static inline World world_new(NodeId node_count, size_t span_count, unsigned moves_max) {
    World world = {.scheduler = scheduler_new(moves_max),
                   .spans = g_new(WorldSpan, span_count),
                   .span_count = span_count,
                   .answers = g_array_new(false, false, sizeof(SchedulerCommand))};
    for (NodeId node = 0; node < node_count; node++)
        scheduler_set_node(world.scheduler, node, false);
    for (WorldSpan *span = world.spans; span < world.spans + span_count; span++)
        *span = (WorldSpan){scheduler_add(world.scheduler, span, NODE_NONE), NODE_NONE, NODE_NONE};
    return world;
}

static inline void world_clear(World *world) {
    scheduler_free(world->scheduler);
    g_array_unref(world->answers);
    g_free(world->spans);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(World, world_clear)

/* A writer counts as one until its answer to STOP has come. */
static inline void world_take_commands(World *world) {
    for (SchedulerCommand command; scheduler_next_command(world->scheduler, &command);) {
        WorldSpan *span = command.placement->owner;
        if (command.kind == COMMAND_START) {
            g_assert(span->writer == NODE_NONE && span->prepared == command.node);
            span->writer = command.node;
            world->starts++;
        }
        g_assert(command.kind != COMMAND_STOP || span->writer == command.node);
        if (command.kind != COMMAND_STOP)
            span->prepared = command.kind == COMMAND_PREPARE ? command.node : NODE_NONE;
        if (command.kind != COMMAND_CANCEL)
            g_array_append_val(world->answers, command);
    }
}

static inline void world_answer(World *world, guint index) {
    SchedulerCommand command = g_array_index(world->answers, SchedulerCommand, index);
    g_array_remove_index_fast(world->answers, index);
    if (command.kind == COMMAND_PREPARE) {
        scheduler_on_prepared(world->scheduler, command.placement, command.node);
    } else if (command.kind == COMMAND_START) {
        scheduler_on_started(world->scheduler, command.placement, command.node);
    } else {
        ((WorldSpan *)command.placement->owner)->writer = NODE_NONE;
        scheduler_on_stopped(world->scheduler, command.placement, command.node);
    }
}

/* Answers all commands, round after round, until none comes. Returns the number of rounds. */
static inline size_t world_settle(World *world) {
    size_t rounds = 0;
    for (world_take_commands(world); world->answers->len > 0; world_take_commands(world)) {
        while (world->answers->len > 0)
            world_answer(world, world->answers->len - 1);
        rounds++;
    }
    return rounds;
}

/* The node dies, with its answers. The scheduler is not told. */
static inline void world_kill(World *world, NodeId node) {
    for (WorldSpan *span = world->spans; span < world->spans + world->span_count; span++) {
        span->writer = span->writer == node ? NODE_NONE : span->writer;
        span->prepared = span->prepared == node ? NODE_NONE : span->prepared;
    }
    for (guint i = world->answers->len; i > 0; i--) {
        if (g_array_index(world->answers, SchedulerCommand, i - 1).node == node)
            g_array_remove_index_fast(world->answers, i - 1);
    }
}

/* How many more spans the busiest of the nodes from `first` to `last` writes than the idlest. Every span must
 * be written by one of them. */
static inline size_t world_unevenness(const World *world, NodeId first, NodeId last) {
    g_autofree size_t *loads = g_new0(size_t, (size_t)last + 1);
    for (const WorldSpan *span = world->spans; span < world->spans + world->span_count; span++) {
        g_assert(span->writer >= first && span->writer <= last);
        g_assert(span->placement->state == PB__TABLE_STATE__REPLICATING);
        loads[span->writer]++;
    }
    size_t least = SIZE_MAX;
    size_t most = 0;
    for (NodeId node = first; node <= last; node++) {
        least = MIN(least, loads[node]);
        most = MAX(most, loads[node]);
    }
    return most - least;
}
