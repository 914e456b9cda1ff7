/* A snapshot of some tables on each server. With an appliance both stand at one position of the source. */
#pragma once

#include "appliance/migration/endpoints.h"
#include "appliance/migration/feed_hold.h"
#include "appliance/sources/mysql/copy/snapshot.h"

typedef struct SnapshotPair SnapshotPair;

struct SnapshotPair {
    const Endpoints *endpoints;
    Db *guard;
    Db *source;
    Db *target;
    Snapshot snapshot;
    FeedHold *hold;        /* Not NULL while the changefeed is kept at the snapshots' position. */
    GHashTable *on_source; /* Sets of the spans that exist. */
    GHashTable *on_target;
    SnapshotPair *fellow; /* Of another source, which a confirmation covers too; or NULL. */
};

/* Does nothing if it is connected. */
bool snapshot_pair_connect(SnapshotPair *pair, GError **error);
/* Drops every lock and the hold. Due after any error. */
void snapshot_pair_disconnect(SnapshotPair *pair);

/* Borrows the spans. The hold is kept if it is asked for, or if some table of the target has no snapshots. */
bool snapshot_pair_begin(SnapshotPair *pair, char **spans, size_t count, bool keeps_hold, GError **error);
/* Whether what has been read so far was read at one position. */
bool snapshot_pair_confirm(SnapshotPair *pair, GError **error);
bool snapshot_pair_release_hold(SnapshotPair *pair, GError **error);
bool snapshot_pair_end(SnapshotPair *pair, GError **error);
