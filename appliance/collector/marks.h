/* The marks that a checkpoint can take: a thinned trail of those that the store has announced. Pure. */
#pragma once

#include "proto/message.h"

/* Oldest first. Never empty once it has had a mark. */
typedef struct {
    GQueue trail;
    int64_t last_kept_ms;
} Marks;

void marks_clear(Marks *marks);
void marks_add(Marks *marks, const Pb__Mark *mark, int64_t now_ms);
const Pb__Mark *marks_newest(const Marks *marks);
/* Forgets those that a later one up to `ts` makes needless, and returns that one. */
const Pb__Mark *marks_pass(Marks *marks, uint64_t ts);
/* Moves the oldest on to `ts`, if `found` is that place. `found` comes from reading its file alone, and may
 * have another base. No mark in between may be left. */
void marks_refine(Marks *marks, const Pb__Mark *found, uint64_t ts);
