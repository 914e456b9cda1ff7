/* The events that a BINLOG statement needs for one table of the target. Pure.
 * They are written as by a server too old for checksums, which every later one can read. */
#pragma once

#include "sinks/mysql/shapes/binlog_cell.h"
#include "sinks/mysql/shapes/column_mask.h"

typedef struct BinlogTable BinlogTable;

/* `sources` gives, for each of the target's columns, its place among a row's cells. NULL if the table has a
 * column that cannot be written in this way. */
BinlogTable *binlog_table_new(const char *span, const CatalogTable *catalog, const uint32_t *sources);
void binlog_table_free(BinlogTable *table);

typedef struct {
    uint32_t server_id;
    uint32_t time; /* Seconds since the epoch. */
} EventOrigin;

/* What a session must be sent before any rows. */
void binlog_add_format(Buffer *out, EventOrigin origin);

/* A rows event that is being built, after its table map. */
typedef struct {
    const BinlogTable *table;
    Buffer *out;
    size_t start;
    bool is_update;
    ColumnMask written;
} RowsEvent;

RowsEvent rows_event_begin_inserts(const BinlogTable *table, EventOrigin origin, Buffer *out);
/* Each finds its row by the primary key, and sets only the columns of the mask. */
RowsEvent rows_event_begin_updates(const BinlogTable *table, EventOrigin origin, ColumnMask written,
                                   Buffer *out);
/* Takes the row as it is to be. False if a cell is no value of its column. */
bool rows_event_add(const RowsEvent *event, const Cell *cells);
void rows_event_finish(const RowsEvent *event);
