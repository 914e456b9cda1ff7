/* Streams the rows of a table, or of one range of it, out of an open snapshot. */
#pragma once

#include "appliance/sources/mysql/copy/seen_members.h"
#include "appliance/sources/mysql/spool.h"
#include "proto/row.h"
#include "sinks/mysql/client/table_key.h"

/* Gathers rows into the spool's records. Small tables share one. */
typedef struct {
    Spool *spool;
    Buffer rows;
} PieceWriter;

bool piece_writer_flush(PieceWriter *writer, GError **error);

typedef struct {
    const char *span;
    const CatalogTable *table;
    SeenMembers *members;
    RowHeader header;
    Slice origin;        /* May be empty. */
    const TableKey *key; /* NULL for the whole table. */
    Slice cursor;
    uint64_t row_limit; /* 0 if nothing is known about the rows yet. */
} ScanRequest;

typedef struct {
    Buffer cursor; /* Empty if no rows are left. */
    uint64_t next_row_limit;
    bool has_hung_up; /* The rows were far larger than expected, and that was the way to stop them. */
} ScanResult;

bool table_scan(Db *db, const ScanRequest *request, PieceWriter *writer, ScanResult *result, GError **error);
