/* Runs each DDL once every table that it touches has come up to it. */
#pragma once

#include "appliance/collector/feed.h"

void ddl_init(Feed *feed);
void ddl_clear(Feed *feed);
/* What the sink had: DDL that is done, and planned statements that are not. */
void ddl_restore(Feed *feed, GArray *saved);

/* The stream's DDL is known up to here, so the planned statements before that take their places in it. */
void ddl_admit_planned(Feed *feed, Position known);
/* What these barriers wait for may have changed. */
void ddl_wake(Feed *feed, GQueue *sleepers);

/* The operator's last word on the DDL at that position, or NULL. One that is placed at the end of a ts holds
 * for all statements there. */
const Pb__DdlOverride *ddl_find_override(const Pb__Changefeed *definition, Position position);
/* It has run, or has nothing to run. */
void ddl_remove_barrier(Feed *feed, Barrier *barrier);

void ddl_on_rows(Feed *feed, Slice rows);
void ddl_on_turn(Feed *feed);
