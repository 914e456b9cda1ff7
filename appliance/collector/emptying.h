/* DROP DATABASE where the sink's database does not mirror the source's. Only the tables that this changefeed
 * has made or written are dropped, and the database only if that leaves no table in it. */
#pragma once

#include "appliance/collector/feed.h"

typedef struct Emptying Emptying;

/* Borrows the barrier. */
Emptying *emptying_new(const Feed *feed, const Barrier *barrier);
void emptying_free(Emptying *emptying);

/* On a worker: looks at the sink, and adds the statements to run. */
bool emptying_plan(const Emptying *emptying, const SinkOps *sink, void *session, GPtrArray *statements,
                   GError **error);
