/* Puts the rows of a TiKV feed in order, in bounded memory: what does not fit waits in unlinked files.
 * It keeps nothing through a death, since the feed begins again at the store's resolved-ts. One thread only.
 *
 * Within a commit ts come deletes, then updates, then inserts, each by key. An update that changes a unique
 * key becomes a delete and an insert, so values that are handed over or swapped are free when they are
 * taken. A row's position depends only on the rows of its own physical table at that ts. */
#pragma once

#include "appliance/sources/tikv_row.h"
#include "proto/error.h"
#include "proto/position.h"

enum {
    SORTER_MEMORY_BYTES = 16 << 20
};

typedef struct Sorter Sorter;

typedef struct {
    /* Asked once of each update, in ts order: whether its values differ in a column of a unique key. */
    bool (*changes_unique_key)(void *context, const TikvRow *update);
    /* Positions rise from call to call. The row is lent. */
    bool (*take)(void *context, const TikvRow *row, Position position, GError **error);
    void *context;
} SorterOutput;

/* For rows after `after_ts`. */
Sorter *sorter_new(const char *folder, size_t memory_bytes, uint64_t after_ts);
void sorter_free(Sorter *sorter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sorter, sorter_free)

/* Copies a row of a user's table. It may have come before. One at or below a released ts is a fatal error. */
bool sorter_add(Sorter *sorter, const TikvRow *row, GError **error);
/* Gives out each row up to `resolved_ts` once. After an error, only freeing is left. */
bool sorter_release(Sorter *sorter, uint64_t resolved_ts, const SorterOutput *output, GError **error);

/* Where the DDL jobs that finish at one ts stand: after its rows. */
static inline Position sorter_ddl_position(uint64_t ts, uint32_t index) {
    return (Position){ts, (UINT64_C(1) << 63) + index};
}
