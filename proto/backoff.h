#pragma once

#include <stdint.h>

/* How long to wait after `failures` in a row: nothing after none, then from 0.1 s doubling up to 6.4 s. */
static inline int64_t backoff_ms(unsigned failures) {
    const unsigned doublings_max = 6;
    if (failures == 0)
        return 0;
    return INT64_C(100) << (failures - 1 < doublings_max ? failures - 1 : doublings_max);
}
