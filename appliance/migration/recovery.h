/* What `ringfeed redo` finds out before anything is applied: which log is meant, and whether it can bring the
 * target to one point. */
#pragma once

#include "sinks/redo/layout.h"

/* `changefeed_id` may be NULL if the storage has one log only. */
Pb__RedoMeta *recovery_find_log(ObjectStore *store, const char *changefeed_id, GError **error);

/* The point that the target is brought to: the log's end, or the changefeed's own if that is earlier. */
uint64_t recovery_end_ts(const Pb__RedoMeta *meta);

/* Returns the configuration to apply the log under: the changefeed's, as the target remembers it. With
 * `skips_uncopied`, that leaves out the tables whose copy is not finished. */
Pb__Config *recovery_plan(const Pb__RedoMeta *meta, const char *sink_uri, bool skips_uncopied,
                          GError **error);
