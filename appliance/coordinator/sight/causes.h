/* The parts of the diagnosis. Each find_ returns NULL if it finds nothing. */
#pragma once

#include "appliance/coordinator/sight/diagnosis.h"

/* Before the store: what has brought resolved-ts to a stop, and what only slows it. */
Finding *find_inflow_stop(const ApplianceReading *appliance, const FeedReading *feed);
Finding *find_inflow_limit(const ApplianceReading *appliance, const FeedReading *feed);
Finding *find_full_disk(const ApplianceReading *appliance);

/* After the store. The changefeed must be flowing. */
bool outflow_lags(const FeedReading *feed);
Finding *find_outflow_limit(const ApplianceReading *appliance, const FeedReading *feed);
Finding *find_copy(const FeedReading *feed);
Finding *find_redo_limit(const FeedReading *feed);
Finding *find_shard_lock(const FeedReading *feed);
/* Adds which shards each open lock awaits. */
void note_shard_locks(Finding *finding, const FeedReading *feed, int64_t now_us);

bool pace_gains(double pace);
/* Adds how fast the lag shrinks or grows. */
void note_pace(Finding *finding, const char *what, double lag_ms, double pace);

/* standing.c */
Finding *find_bad_standing(const FeedStanding *standing);
