/* Holds a running changefeed at one position of the source. The hold is a lease, so it ends by itself if this
 * process dies. A refusal that time may mend is RF_ERROR_PASSING. */
#pragma once

#include "appliance/migration/endpoints.h"
#include "sinks/mysql/client/db.h"

typedef struct FeedHold FeedHold;

/* From now on nothing newer is applied. Borrows `endpoints`. */
FeedHold *feed_hold_take(const Endpoints *endpoints, GError **error);
/* Releases it, if that has not been done. */
void feed_hold_free(FeedHold *hold);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FeedHold, feed_hold_free)

/* Returns once the target has exactly what the source had logged there. It may be called again. */
bool feed_hold_reach(FeedHold *hold, const char *file, uint64_t offset, GError **error);
/* Reaches where the source's binlog ends now. */
bool feed_hold_catch_up(FeedHold *hold, Db *source, GError **error);
/* Renews the lease in the background from now on, for work that may outlast it. */
void feed_hold_keep(FeedHold *hold);

/* Both succeed only if the hold has lasted without a break. */
bool feed_hold_confirm(FeedHold *hold, GError **error);
bool feed_hold_release(FeedHold *hold, GError **error);

/* Fails while a shard lock of the served changefeed is open, since that keeps it from reaching any later
 * position. */
bool feed_hold_require_no_shard_lock(const Endpoints *endpoints, GError **error);
