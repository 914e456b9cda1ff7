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

void ddl_on_rows(Feed *feed, Slice rows);
void ddl_on_turn(Feed *feed);
