/* A changefeed's redo log. It takes the rows of all wanted tables in source order, on a flow of its own, and
 * holds the horizon at what is durable in its storage. Without a log, feed->redo is NULL and these do
 * nothing. */
#pragma once

#include "appliance/collector/feed.h"

/* For a changefeed that is about to flow. Ends it if the configuration is wrong. */
void redo_start(Feed *feed);
/* The run has ended: a write that hangs is given up. */
void redo_abandon(Feed *feed);
void redo_clear(Feed *feed);

/* Last in a turn: the steps that wait until no job runs must get their chance between two flushes. */
void redo_on_turn(Feed *feed);

/* Why the last write failed, or NULL. */
const char *redo_fault(const Feed *feed);
/* A new message, or NULL. */
Pb__RedoView *redo_view(const Feed *feed);
