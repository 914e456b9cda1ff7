/* What the puller asks of a source. The calls block, so each runs on a thread of its own. */
#pragma once

#include "proto/message.h"

typedef struct {
    /* Takes a batch of chunks, and the mark that covers them or NULL. It may block while the store is behind.
     * False asks the source to stop. */
    bool (*deliver)(void *context, Slice chunks, const Pb__Mark *resolved);
    void *context;
} StreamOutput;

/* Without I/O to the source: whether the URI and the start position (may be empty) are well formed. */
bool source_validate(const char *uri, const char *start_at, GError **error);

/* Checks the source's settings, and finds where a changefeed starts and where the source ends now. With a
 * checkpoint from another server, the start is that checkpoint's place on this one. */
Pb__Mark *source_locate(const Pb__Locate *locate, const char *spool_folder, uint64_t *end_ts, GError **error);

/* Delivers everything after the mark until an error, before which it has delivered every whole transaction.
 * After a passing error it can be called again with the last mark. */
void source_follow(const char *uri, const Pb__Mark *after, const char *spool_folder,
                   const StreamOutput *output, GError **error);
