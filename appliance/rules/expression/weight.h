/* What is known of one character under one collation. The system tests hold this against the servers. */
#pragma once

#include "appliance/rules/expression/collation.h"

typedef enum {
    WEIGHT_IGNORED,
    WEIGHT_ORDERED,  /* Its key has its place among the keys of this kind. */
    WEIGHT_DISTINCT, /* It equals just the characters that have its key. */
    WEIGHT_FOREIGN,  /* It equals no ordered character, and no distinct one of another script. */
    WEIGHT_UNKNOWN,
} WeightKind;

typedef struct {
    WeightKind kind;
    uint32_t key;
    uint32_t second_key; /* For a character that counts as two, as ß does for ss; else 0. */
} Weight;

Weight weight_of(const Collation *collation, gunichar character);
/* Of the first keys alone. */
Order weight_compare(const Collation *collation, Weight a, Weight b);
