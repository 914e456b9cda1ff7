/* Cuts committed transactions into a chunk for each table, and hands them on in batches. */
#pragma once

#include "appliance/sources/mysql/binlog_chunk.h"
#include "appliance/sources/mysql/spool.h"
#include "appliance/sources/source.h"

typedef enum {
    PENDING_TABLE_MAP,
    PENDING_ROWS,
    PENDING_DDL,
} PendingKind;

/* Heads each record in a transaction's spool. The rest is as in a ChunkEntry, or a packed Ddl. */
typedef struct {
    uint64_t table_id;
    uint8_t kind;
    uint8_t row_kind;
    uint8_t flags;
    uint8_t unused;
    uint32_t event_distance;
} PendingHeader;

typedef struct {
    uint64_t ts;
    int64_t time_us;
    Origin origin; /* With the offset at which the group starts. */
    bool is_of_xa; /* The rows were logged earlier, so they all take this offset. */
} Commit;

typedef struct Cutter Cutter;

Cutter *cutter_new(const StreamOutput *output);
void cutter_free(Cutter *cutter);

/* A large transaction is handed on in fragments as it is read. */
bool cutter_add_transaction(Cutter *cutter, Spool *spool, const Commit *commit, GError **error);
/* Whether enough has gathered since the last mark to be worth one. */
bool cutter_is_full(const Cutter *cutter);
/* Hands on all that has gathered, with the mark that covers it. */
bool cutter_flush(Cutter *cutter, const Pb__Mark *resolved, GError **error);
