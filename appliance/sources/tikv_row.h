/* A committed change to one key, as the region feed finds it and the sorter orders it. */
#pragma once

#include "proto/buffer.h"

typedef struct {
    uint64_t commit_ts;
    uint64_t start_ts;
    bool is_delete;
    Slice key;       /* Raw, not memcomparable. */
    Slice value;     /* Empty for a delete. */
    Slice old_value; /* Empty for an insert. */
} TikvRow;
