/* A deputy that is lost with groups costs the whole changefeed a restart. So one that is lost again and again
 * gets none for a while, or it would keep the changefeed from ever moving. Pure. */
#pragma once

#include <stdint.h>

enum {
    PROBATION_FREE_LOSSES = 2,
    PROBATION_FIRST_MS = 10000, /* It doubles with each further loss. */
    PROBATION_MAX_MS = 600000,
    PROBATION_FORGET_MS = 300000, /* Without a loss, from its end on. */
};

/* A zeroed one has had no loss. */
typedef struct {
    unsigned losses;
    int64_t ends_ms;
} Probation;

/* Returns for how long it is to have no groups; that may be 0. */
int64_t probation_note_loss(Probation *probation, int64_t now_ms);
