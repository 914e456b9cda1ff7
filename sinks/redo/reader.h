/* Reading a redo log back. */
#pragma once

#include "sinks/redo/layout.h"

/* Takes a batch of chunks. False ends the reading. */
typedef bool (*RedoVisitor)(Slice chunks, void *data);

/* Visits every change after `after_ts`, which is not before the log's start, up to its resolved mark. Fails
 * at a segment that is missing or damaged. If the visitor ends it, it returns false without an error. */
bool redo_read(ObjectStore *store, const Pb__RedoMeta *meta, uint64_t after_ts, RedoVisitor visit, void *data,
               GError **error);
