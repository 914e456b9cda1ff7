/* Points between transactions in words, for either kind of source: "binlog.000017:4711", or a TSO.
 * A changefeed can be started from such a text. The caller frees it. */
#pragma once

#include "proto/message.h"

/* Just after everything up to `ts`, in the stream that `mark` belongs to. */
char *place_after(const Pb__Mark *mark, uint64_t ts);
char *place_of_mark(const Pb__Mark *mark);
