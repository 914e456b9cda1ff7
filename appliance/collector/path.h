/* A dispatcher's queue of rows. Rows stay in it while the sink writes them, so a rollback loses nothing. */
#pragma once

#include "sinks/sink.h"

/* The rows of one event, with their tables, in one allocation. */
typedef struct {
    Slice rows; /* Those not yet applied. */
    const RunTable *tables;
    size_t table_count;
    uint64_t charge;
} Block;

/* A zeroed path is empty. */
typedef struct {
    GQueue blocks;
    uint64_t bytes;        /* What its blocks count for against the quota. */
    uint64_t handed_bytes; /* Of rows, from the head: those that the sink has now. */
} Path;

/* Copies the rows and the definitions. The caller frees the block with g_free, or gives it to a path. */
Block *block_new(Slice rows, const RunTable *tables, size_t table_count, uint64_t charge);

void path_append(Path *path, Block *block);
void path_clear(Path *path);
/* POSITION_MAX if it is empty. */
Position path_head(const Path *path);

/* The handed rows are applied. */
void path_consume(Path *path);
/* Drops all rows but the handed ones. Returns the position of the first that it dropped, or POSITION_MAX. */
Position path_drop_waiting(Path *path);
/* With nothing handed: drops all but the first row, and that too unless it is small. Returns as above. */
Position path_keep_probe(Path *path);

typedef struct {
    Position gate;  /* No later row may go. */
    uint64_t bytes; /* It takes one row even if that is more. */
    bool keeps_transactions;
    Position received; /* The path has had every row up to here. */
} CutLimits;

/* Marks the next rows as handed. With `keeps_transactions` it ends at the end of a transaction if it can;
 * *ends_transaction tells whether it did. */
void path_cut(Path *path, CutLimits limits, bool *ends_transaction);

/* Walks over the handed rows. */
typedef struct {
    GList *next_block;
    uint64_t bytes_left;
} HandedRuns;

HandedRuns path_handed(const Path *path);
bool handed_next(HandedRuns *runs, RowRun *run);
