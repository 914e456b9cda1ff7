/* Which appliance gets which changefeed. Pure: appliances and changefeeds are numbers, and the caller passes
 * in the time. An appliance's load is the number of its changefeeds that run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PLACEMENT_NOBODY SIZE_MAX

enum {
    PLACEMENT_HANDOVERS_MAX = 4, /* At a time. */
    /* How long loads must have been uneven, among the same appliances, before anything moves for that. */
    PLACEMENT_PATIENCE_MS = 3000,
};

typedef struct {
    size_t holder;  /* PLACEMENT_NOBODY if it needs one. */
    size_t former;  /* If it needs one: the appliance whose store may have its rows, or PLACEMENT_NOBODY. */
    size_t heir;    /* PLACEMENT_NOBODY unless it is on its way to one that lives. */
    bool is_moving; /* Even if its heir has gone. */
    bool runs;
    bool is_rooted; /* A move would cost it work, so it is not moved merely for balance. */
} PlacementFeed;

typedef struct {
    const bool *is_draining; /* By appliance. */
    size_t appliance_count;
    const PlacementFeed *feeds;
    size_t feed_count;
    int64_t now_ms;
} PlacementScene;

typedef struct {
    size_t feed;
    size_t appliance; /* Its holder if it has none, and else its heir. */
} PlacementMove;

/* Zeroed at the start. */
typedef struct {
    bool is_uneven;
    int64_t uneven_since_ms;
} PlacementMemory;

/* An appliance has come or gone, or has begun or ceased to drain. */
void placement_note_change(PlacementMemory *memory);
/* Returns how many of `moves_max` moves it has filled in. No changefeed is in two. */
size_t placement_plan(PlacementMemory *memory, const PlacementScene *scene, PlacementMove *moves,
                      size_t moves_max);
