#pragma once

#include "sinks/mysql/client/db.h"

/* The target finishes what it was sent, even by a process or over a connection that is gone. This waits about
 * a second for all such work of the changefeed's, and fails with RF_ERROR_LOCKED if some goes on. In a
 * cluster it first shuts the fence; `revision` is that of the order to stop. */
bool meta_settle(Db *target, const char *changefeed_id, uint64_t revision, GError **error);
