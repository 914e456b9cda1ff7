#pragma once

#include "sinks/mysql/client/catalog.h"

typedef enum {
    FIT_EXACT,
    FIT_CHECKED, /* Another type; a strict sql_mode refuses any value that it cannot hold. */
    FIT_LOSSY,   /* It would round or reinterpret values, in any sql_mode. */
} ColumnFit;

/* How a target's column takes the values of a source's. */
ColumnFit column_fit(const Pb__Column *source, const CatalogColumn *target);
