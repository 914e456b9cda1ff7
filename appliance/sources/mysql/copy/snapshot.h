/* Starts a snapshot of some tables, and finds its exact place in the binlog. A guard connection pins the
 * tables meanwhile, since a DDL between a snapshot's start and its first read could swap them unseen. */
#pragma once

#include "proto/message.h"
#include "sinks/mysql/client/db.h"

typedef struct {
    Db *guard;
    Db *reader;
    char *file;
    uint64_t offset;
    uint64_t ts;
    GPtrArray *tables;  /* The request's CopyTables that exist. */
    bool holds_writers; /* Some table has no snapshots, so all stay locked until the end. */
} Snapshot;

/* Takes a snapshot that has only its connections. After an error they must be closed, to drop their locks. */
bool snapshot_begin(Snapshot *snapshot, const Pb__CopyRead *request, GError **error);
/* `reader` may have become NULL. */
bool snapshot_end(Snapshot *snapshot, GError **error);
void snapshot_clear(Snapshot *snapshot);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Snapshot, snapshot_clear)
