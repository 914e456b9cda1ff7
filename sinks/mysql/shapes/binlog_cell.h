/* Cells as a rows event spells them, for the column that they go into. Pure. */
#pragma once

#include "proto/row.h"
#include "sinks/mysql/client/catalog.h"

typedef struct CellFormat CellFormat;

struct CellFormat {
    /* Appends a cell that is not NULL. False if it is no value of this column. */
    bool (*add)(const CellFormat *format, const Cell *cell, Buffer *out);
    uint64_t length; /* Digits of a DECIMAL, or the most bytes of a string. */
    uint8_t width;   /* Of the value, or of a string's length. */
    uint8_t scale;
    /* For the table map */
    uint8_t type;
    uint8_t metadata[2];
    uint8_t metadata_size;
};

/* False for a column whose stored form the catalog does not give away. */
bool cell_format_of(const CatalogColumn *column, CellFormat *format);
