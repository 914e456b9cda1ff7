/* Runs each DDL once every table that it touches has come up to it. */
#pragma once

#include "appliance/collector/feed.h"

void ddl_init(Feed *feed);
void ddl_clear(Feed *feed);
/* What the sink had: DDL that is done, and the initial schema's statements that are not. */
void ddl_restore(Feed *feed, GArray *saved);

void ddl_on_rows(Feed *feed, Slice rows);
void ddl_on_turn(Feed *feed);
