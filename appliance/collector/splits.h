/* A large table may be split into key ranges, each with a dispatcher and a progress row of its own. The
 * table's own dispatcher rests meanwhile.
 *
 * One commit splits it: that moves the table's progress row to a new version and adds the ranges' rows, whose
 * names hold that version. Another merges it, once all ranges have come to one position, and moves all those
 * rows again. So the sink always tells which rows count, and a writer that should be dead is fenced.
 * A table is merged before each DDL that touches it, and to be split anew. */
#pragma once

#include "appliance/collector/feed.h"

/* After the tables' own progress has been restored. */
void splits_start(Feed *feed, const GArray *saved_progress);
void splits_clear(Feed *feed);

void splits_on_tick(Feed *feed);
void splits_on_turn(Feed *feed);
void splits_on_new_puller(Feed *feed);
void splits_on_located(Feed *feed, const Pb__Located *located);

/* These take only a dispatcher that has a `split`. */
/* The last position that it may apply. */
Position split_gate(const Dispatcher *dispatcher);
/* Whether a DDL there must wait for the table to be merged. */
bool split_holds_barrier(const Dispatcher *dispatcher, Position barrier);
/* Passes the news to the ranges' dispatchers. False if there are none yet. */
bool split_note_rows(const Dispatcher *dispatcher, uint64_t newest_ts);

/* An empty bound is none. */
typedef struct {
    char *table;
    Slice start;
    Slice end;
} KeyRange;

/* These take a range's dispatcher. */
KeyRange split_key_range(const Dispatcher *dispatcher);
/* Whether it has come to where its table is to be merged. */
bool split_awaits_merge(const Dispatcher *dispatcher);
/* Gives it the rows that come under its table's name. */
void split_claim_rows(const Dispatcher *dispatcher, Block *block);

/* Whether key ranges apply the table's rows just now. */
bool split_has_ranges(const Span *table);
/* A range without progress or dispatcher, for span_free. */
Span *split_range_new(const Span *table, const char *name);

/* A table's name ends with a quote, and a range's goes on from there. */
static inline bool span_is_key_range(const char *span) {
    return strchr(span, '#') != NULL && !g_str_has_suffix(span, "`");
}
