/* Puts the rows that arrive, streamed or copied, through the changefeed's row rules. */
#pragma once

#include "appliance/collector/feed.h"

typedef struct {
    Pb__RowsTable *const *tables;
    size_t table_count;
    Slice rows;
    uint64_t charge;
} Arrival;

/* A block of the rows that are kept, which may be none. After an error it has those before *failed_at. */
Block *sieve_rows(Feed *feed, const Arrival *arrival, Position *failed_at, GError **error);
