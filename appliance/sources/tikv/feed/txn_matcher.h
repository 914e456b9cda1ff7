/* Makes rows of what one feed of one region sends: a value comes with its prewrite, and counts only once its
 * commit has come. Until INITIALIZED, the incremental scan's entries are mixed with live ones in any order.
 *
 * A transaction can be larger than memory, so a matcher can be told to forget. It then notes the first commit
 * that it cannot match and keeps resolved-ts below it. Once TiKV has resolved past that commit the region is
 * read again, and the scan brings those rows whole. Pure. */
#pragma once

#include "appliance/sources/tikv/rpc/cdc.pb-c.h"
#include "appliance/sources/tikv_row.h"
#include "proto/error.h"

typedef struct {
    uint64_t after_ts; /* What the feed was asked for. */
    uint64_t resolved_ts;
    uint64_t missed_ts; /* The first commit that was not matched, or 0. */
    bool is_initialized;
    bool has_forgotten;
    size_t bytes;
    GHashTable *prewrites; /* These two are NULL while they are not needed. */
    GPtrArray *early;      /* Commits and rollbacks that wait for INITIALIZED. */
} TxnMatcher;

typedef struct {
    bool (*take)(void *context, const TikvRow *row, GError **error);
    void *context;
} MatchOutput;

static inline TxnMatcher txn_matcher_after(uint64_t ts) {
    return (TxnMatcher){.after_ts = ts, .resolved_ts = ts};
}

/* False if the output fails, or with a fatal error if TiKV breaks its promises. */
bool txn_matcher_add(TxnMatcher *matcher, const Tikv__Entry *entry, const MatchOutput *output,
                     GError **error);

/* Takes TiKV's resolved-ts and moves the matcher's as far as it may. True if the region must be read again.
 */
bool txn_matcher_resolve(TxnMatcher *matcher, uint64_t ts);

/* Frees all that it holds, and holds nothing from now on. */
void txn_matcher_forget(TxnMatcher *matcher);
