/* The binlog's column types: what a table map says about each, and how a value becomes a cell. */
#pragma once

#include "proto/message.h"

typedef struct BinlogColumn BinlogColumn;

/* Reads one value and appends its cell. False if the value is cut short or out of range. */
typedef bool (*ColumnReader)(const BinlogColumn *column, Slice *row, Buffer *out);

struct BinlogColumn {
    ColumnReader read;
    uint8_t width; /* Of the value, or of its length. */
    uint8_t scale;
    uint16_t length; /* A DECIMAL's digits, a CHAR's bytes. */
    bool is_unsigned;
    bool is_binary;
    bool is_json;
};

/* Takes the type's share of `metadata`. Signs and character sets come later in the map. */
bool column_describe(uint8_t type, Slice *metadata, BinlogColumn *column, Pb__Column *definition,
                     GError **error);

/* For a JSON column that a partial update logs as diffs. */
bool column_read_json_diff(const BinlogColumn *column, Slice *row, Buffer *out);
