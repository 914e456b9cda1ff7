/* Makes the sink's windows, and takes in the progress that they made. */
#pragma once

#include "appliance/collector/feed.h"

Window *window_new(void);
void window_free(Window *window);
GArray *moves_new(void);

/* Adds the rows that the dispatcher's path has handed. Returns how many. */
uint64_t window_add_handed(Window *window, Dispatcher *dispatcher);

/* A move that starts from the span's present progress. Valid until the next is added. */
ProgressMove *moves_add(GArray *moves, Span *span);
void moves_apply(Feed *feed, const GArray *moves, bool is_committed);
/* For a dispatcher whose open transaction has ended, one way or the other. */
void progress_settle(Dispatcher *dispatcher, bool is_committed);
/* After a write that failed: keeps the versions that the sink had spent before that. */
void moves_keep_taken_versions(const GArray *moves);
