/* Verifies one table, a chunk at a time, over as many snapshots as that takes. */
#pragma once

#include "appliance/migration/snapshot_pair.h"
#include "appliance/migration/table_pair.h"
#include "appliance/migration/verify.h"

#define FILTERED_TABLE_EXCUSE "an event filter drops some of its changes, so it is meant to differ"

enum {
    ERROR_DEFINITION_CHANGED = 1412
};

typedef struct {
    TableVerdict verdict;
    bool is_done;
    bool wants_hold; /* It has found rows to repair, and goes on once the changefeed is held. */
    Buffer cursor;
    char *signature; /* Of the key that the cursor belongs to. */
    uint64_t chunk_rows;
    unsigned lone_sightings;
} TableProgress;

/* Also for the next table; a zeroed one is ready. */
void table_progress_reset(TableProgress *progress);

/* Goes on until the table is done, a hold is wanted or the time is up. `writer` is NULL unless repairing.
 * After an error the progress is that of the last whole chunk. */
bool verify_table(SnapshotPair *snapshots, Db *writer, const VerifyOptions *options, int64_t until_ms,
                  TableProgress *progress, GError **error);
/* The same for a table that both sides have, once it is read. */
bool verify_pair(SnapshotPair *snapshots, Db *writer, TablePair *pair, const VerifyOptions *options,
                 int64_t until_ms, TableProgress *progress, GError **error);
