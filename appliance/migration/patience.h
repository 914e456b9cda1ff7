/* Tries again after passing faults, until there has been no headway for too long. */
#pragma once

#include "proto/error.h"

#include <stdint.h>

typedef struct {
    uint64_t limit_ms;
    int64_t stuck_since_ms; /* 0 while there is headway. */
    unsigned failures;
    bool has_told;
} Patience;

/* True, after a pause and with *error cleared, if the failed step should be tried again. */
bool patience_allows_retry(Patience *patience, GError **error);
void patience_note_headway(Patience *patience);

static inline int64_t monotonic_ms(void) {
    return g_get_monotonic_time() / G_TIME_SPAN_MILLISECOND;
}
