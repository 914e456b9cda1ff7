/* One place in the ledger: the changefeed that the coordinator has ordered there, and its runs. After a
 * passing fault it starts another run, with back-off. */
#pragma once

#include "appliance/collector/feed.h"

typedef struct Slot Slot;

/* Finished jobs go to `finished_jobs`. `crew` may be NULL. It has no order yet. */
Slot *slot_new(Process *process, uint32_t index, GAsyncQueue *finished_jobs, Crew *crew);
/* Only once it is vacant. */
void slot_free(Slot *slot);

/* A new revision ends the run of the last. With NULL, the changefeed is gone. */
void slot_order(Slot *slot, const Pb__Changefeed *definition);
/* Ends its run for good, because the process is stopping. */
void slot_close(Slot *slot);

/* NULL between runs. */
Feed *slot_feed(const Slot *slot);
/* Whether it runs, or is about to run, another source of the same changefeed. */
bool slot_runs_peer_of(const Slot *slot, const Feed *feed);
/* Whether it has neither a changefeed nor a run. */
bool slot_is_vacant(const Slot *slot);

/* After anything that may have given it work. */
void slot_on_turn(Slot *slot);
/* To be followed by a turn. */
void slot_on_tick(Slot *slot, int64_t report_interval_ms);
