#pragma once

#include "sinks/mysql/client/catalog.h"

typedef enum {
    FIT_EXACT,
    FIT_CHECKED, /* Another type; a strict sql_mode refuses any value that it cannot hold. */
    FIT_LOSSY,   /* It would round or reinterpret values, in any sql_mode. */
} ColumnFit;

/* How a target's column takes the values of a source's. */
ColumnFit column_fit(const Pb__Column *source, const CatalogColumn *target);

/* Of an ENUM or a SET. */
size_t column_member_count(const CatalogColumn *column);
/* False for a type that only looks like another in a binlog: compressed, in an old format, or a plugin's. */
bool column_is_stored_plainly(const CatalogColumn *column);
/* A literal for the rows of a shard that lacks the column, if it needs one and has one; else NULL. */
const char *column_filler(const CatalogColumn *column);
