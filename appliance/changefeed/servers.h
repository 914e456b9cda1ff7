/* What is asked of a changefeed's source and sink from outside the data path. Every call may block for long,
 * and takes a definition from definition_complete. */
#pragma once

#include "proto/message.h"

/* The checks before a start. Adds their warnings to `warnings`, which frees its strings. */
bool servers_check(const Pb__Changefeed *definition, const char *data_dir, GPtrArray *warnings,
                   GError **error);

/* The checks across a changefeed's sources and shards. `parts` is from legs_complete. */
bool servers_check_shards(const GPtrArray *parts, const char *data_dir, GPtrArray *warnings, GError **error);

/* The tables and views that the changefeed takes, among those that the source's account can see. */
bool servers_count_tables(const Pb__Changefeed *definition, const char *data_dir, unsigned *count,
                          GError **error);

/* Leaves *checkpoint NULL if the sink has none under this id. */
bool servers_read_checkpoint(const Pb__Changefeed *definition, const char *data_dir, Pb__Mark **checkpoint,
                             GError **error);
/* Waits until the target has finished what it was sent by a collector, or over a connection, that is gone.
 * Fails with RF_ERROR_LOCKED if that is still under way at `deadline_us` of the monotonic clock. */
bool servers_await_writes(const Pb__Changefeed *definition, const char *data_dir, int64_t deadline_us,
                          GError **error);
/* Makes the sink forget this id. Nothing may be writing for it. */
bool servers_forget_checkpoint(const Pb__Changefeed *definition, const char *data_dir, GError **error);
/* Whether the changefeed has moved into or out of a cluster since the order with this definition's revision.
 * False also if the target will not say. */
bool servers_are_taken_over(const Pb__Changefeed *definition, const char *data_dir);
/* Whether `ringfeed cutover` has made this target take over. False also if the target will not say. */
bool servers_are_cut_over(const Pb__Changefeed *definition, const char *data_dir);

/* The mark at `start_at`, or at the binlog's end if that is empty. */
Pb__Mark *servers_locate(const Pb__Changefeed *definition, const char *data_dir, const char *start_at,
                         GError **error);
/* The mark whose ts this is. `near` is any mark of the changefeed's, or NULL for a new one. */
Pb__Mark *servers_locate_ts(const Pb__Changefeed *definition, const char *data_dir, uint64_t ts,
                            const Pb__Mark *near, GError **error);
/* Fails unless the checkpoint lies in the binlog of the server that the source is now. */
bool servers_check_checkpoint(const Pb__Changefeed *definition, const char *data_dir,
                              const Pb__Mark *checkpoint, GError **error);
