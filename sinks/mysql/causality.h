/* Cuts one table's changes into lanes that may be applied in any order, or at once. Pure, and it allocates
 * only to grow.
 *
 * Two changes share a lane if they touch the same row, or if one may free a unique value that the other
 * takes. Where it cannot tell whether two values are equal to the server, it takes them to be. */
#pragma once

#include "sinks/mysql/row_key.h"

enum {
    LANES_MAX = 64
};

typedef enum {
    MATCH_BYTES,    /* Equal values have equal bytes, apart from padding at the end. */
    MATCH_CASELESS, /* The same apart from case, as long as both are printable ASCII. */
    MATCH_UNKNOWN,
} KeyMatch;

typedef struct {
    uint32_t column;
    uint32_t prefix; /* The characters that count; 0 for all. */
    KeyMatch match;
} UniquePart;

typedef struct {
    UniquePart *parts;
    size_t part_count;
    bool is_hidden; /* It has a further part that the rows do not show, and that any column may change. */
} UniqueKey;

typedef struct {
    RowShape shape;
    const UniqueKey *keys; /* The identity is one of them. */
    size_t key_count;
} TableKeys;

/* `collation` is NULL for what is no text. */
KeyMatch key_match_of(const char *collation);

typedef struct Causality Causality;

Causality *causality_new(void);
void causality_free(Causality *causality);

void causality_begin(Causality *causality, TableKeys keys);
/* Takes a row with full images, and borrows them. False if it does not fit the shape. */
bool causality_add(Causality *causality, const Row *row);
/* Returns how many sets of changes are independent of each other. */
size_t causality_finish(Causality *causality);
/* Each change's lane, valid until causality_begin. A lane is a range of keys, so that lanes share few pages
 * of the target's B-tree. One may be empty. */
const uint8_t *causality_lanes(Causality *causality, unsigned lane_count);
