/* In a cluster, only the run that ringfeed_meta.fence names may write. An earlier one may be frozen or cut
 * off, with locks that it would keep for hours, so its connections are killed.
 *
 * A connection takes its seat first and reads the fence second. A new run raises the fence first and looks at
 * the seats second. So either the connection sees the new fence, or the new run sees the connection.
 *
 * Only a DDL that the server is running is spared. Its connection holds that DDL's lock, which the new run
 * must take before it can pass the DDL, and it is good for no other statement.
 *
 * `changefeed` is a SQL literal. */
#pragma once

#include "proto/message.h"
#include "sinks/mysql/client/db.h"

typedef struct {
    const char *changefeed;
    const char *run; /* Unique, and safe between quotes. */
} Fence;

/* For a maintainer's first connection, which it also admits. It fails with RF_ERROR_PASSING if the
 * fence is of a later term, or of a later revision in this term. */
bool fence_raise(Db *db, Fence fence, const Pb__Duty *duty, uint64_t revision, GError **error);
/* For each further connection, before it does anything else. */
bool fence_admit(Db *db, Fence fence, GError **error);
/* Kills a spared connection that holds the lock of this DDL, if its statement has ended. */
bool fence_free_ddl_lock(Db *db, Fence fence, const char *token, GError **error);

/* Whether the changefeed has run or been stopped under a later order than this. False if the target will not
 * say. */
bool fence_is_later(Db *db, const char *changefeed, uint64_t revision);

/* These two do nothing for a changefeed that has not run in a cluster. */

/* Shuts out every run, unless one has a later revision than this, with which the changefeed was stopped. */
bool fence_shut(Db *db, const char *changefeed, uint64_t revision, GError **error);
/* Shuts out every run, and deletes the fence. A new run can then raise one, whatever its term. */
bool fence_erase(Db *db, const char *changefeed, GError **error);
