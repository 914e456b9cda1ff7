/* What a target's ringfeed_meta says of a changefeed, read from outside the appliance. */
#pragma once

#include "proto/message.h"
#include "sinks/mysql/client/db.h"

typedef struct {
    Pb__Mark *checkpoint; /* NULL if the changefeed has never started. */
    bool is_copying;
} StoredFeed;

bool stored_feed_read(Db *target, const char *changefeed_id, StoredFeed *feed, GError **error);
/* Leaves *config NULL if the changefeed has never started. */
bool stored_feed_read_config(Db *target, const char *changefeed_id, Pb__Config **config, GError **error);
void stored_feed_clear(StoredFeed *feed);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StoredFeed, stored_feed_clear)

/* Fails unless the target has all that the source has logged. The feed must have a checkpoint.
 * `more_hint` is added to the hint for a target that is behind. */
bool stored_feed_require_caught_up(const StoredFeed *feed, Db *source, const char *more_hint, GError **error);
/* Fails, naming the changefeeds that the target does know, if there are any. */
bool stored_feed_require_none(Db *target, const char *changefeed_id, GError **error);

/* Makes the next write of a running sink fail its compare-and-set, so that it looks at the target afresh. */
bool stored_feed_fence(Db *target, const char *changefeed_id, GError **error);

bool stored_feed_record_cutover(Db *target, const char *changefeed_id, GError **error);
/* Fails after a cutover, since the target may then be ahead of the source. */
bool stored_feed_require_no_cutover(Db *target, const char *changefeed_id, GError **error);
/* False also if the target will not say. */
bool stored_feed_is_cut_over(Db *target, const char *changefeed_id);
/* Fails if the changefeed has a checkpoint of a source that `leg` does not list. `leg` may be NULL. */
bool stored_feed_require_all_sources(Db *target, const char *changefeed_id, const Pb__Leg *leg,
                                     GError **error);
