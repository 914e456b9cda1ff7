/* Reads the paths in MySQL's JSON diffs, which have no wildcards or ranges. */
#pragma once

#include "proto/wire.h"

#include <glib.h>

/* One step of a path: .key, ."key", [3], [last] or [last-3]. */
typedef struct {
    bool is_key;
    Slice key;
    uint64_t index;
    bool is_from_end;
} JsonLeg;

/* Takes one leg off a path whose "$" is gone. A key borrows from the path, or from `strings` if it is quoted.
 */
bool json_path_next_leg(Slice *path, GStringChunk *strings, JsonLeg *leg);
