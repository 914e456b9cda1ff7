/* Where a row stands in its source's stream. A second read of the source gives the same positions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t ts;      /* Orders transactions. */
    uint64_t ordinal; /* Orders the rows of one transaction; rises, but not by one. */
} Position;

#define POSITION_MAX ((Position){UINT64_MAX, UINT64_MAX})

/* Just after every row of the transaction `ts`. */
static inline Position position_end_of(uint64_t ts) {
    return (Position){ts, UINT64_MAX};
}

static inline bool position_before(Position a, Position b) {
    return a.ts != b.ts ? a.ts < b.ts : a.ordinal < b.ordinal;
}

static inline bool position_equal(Position a, Position b) {
    return a.ts == b.ts && a.ordinal == b.ordinal;
}

/* The neighbours in the order, which no row need have. They stop at its ends. */
static inline Position position_previous(Position position) {
    if (position.ordinal > 0)
        return (Position){position.ts, position.ordinal - 1};
    return position.ts > 0 ? position_end_of(position.ts - 1) : position;
}

static inline Position position_next(Position position) {
    if (position.ordinal < UINT64_MAX)
        return (Position){position.ts, position.ordinal + 1};
    return position.ts < UINT64_MAX ? (Position){position.ts + 1, 0} : position;
}

static inline Position position_min(Position a, Position b) {
    return position_before(a, b) ? a : b;
}

static inline Position position_max(Position a, Position b) {
    return position_before(a, b) ? b : a;
}

/* The newest transaction that is whole once everything up to and including `position` is. */
static inline uint64_t position_whole_ts(Position position) {
    return position.ordinal == UINT64_MAX || position.ts == 0 ? position.ts : position.ts - 1;
}
