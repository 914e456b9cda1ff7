/* What the puller asks of a source. The calls block, so each runs on a thread of its own. */
#pragma once

#include "proto/matcher.h"
#include "proto/message.h"
#include "shm/ledger.h"

typedef struct {
    /* Takes a batch of chunks, and the mark that covers them or NULL. It may block while the store is behind.
     * False asks the source to stop. */
    bool (*deliver)(void *context, Slice chunks, const Pb__Mark *resolved);
    void *context;
    StreamLedger *cells; /* Only source_follow needs them. */
    /* The tables whose rows are needed; NULL for all. A source may deliver more. */
    const Matcher *tables;
} StreamOutput;

bool stream_wants(const StreamOutput *output, const char *database, const char *table);

/* Without I/O to the source: whether the URI and the start position (may be empty) are well formed. */
bool source_validate(const char *uri, const char *start_at, GError **error);

/* The way to the source, apart from the account: its address, and how the connection is secured. Only
 * changefeeds with the same route share a connection. NULL for a bad URI; the caller frees it. */
char *source_route(const char *uri);

/* Checks the source's settings, and finds where a changefeed starts and where the source ends now. With a
 * checkpoint from another server, the start is that checkpoint's place on this one. */
Pb__Mark *source_locate(const Pb__Locate *locate, const char *spool_folder, uint64_t *end_ts, GError **error);
/* Answers a Locate with `splits_ts` and a config. The caller frees the result, which has only `splits`. */
Pb__Located *source_plan_splits(const Pb__Locate *request, GError **error);
/* Whether it logs its columns' names at present. */
bool source_logs_names(const char *uri, bool *logs_names, GError **error);

/* Delivers everything after the mark until an error, before which it has delivered every whole transaction.
 * The first delivery is a mark without rows, and shows that the source has accepted the URI and `after`.
 * After a passing error it can be called again with the last mark. */
void source_follow(const char *uri, const Pb__Mark *after, const char *spool_folder,
                   const StreamOutput *output, GError **error);
