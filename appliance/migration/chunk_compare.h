/* Finds the rows that differ in one chunk of a table. The servers sum the rows' digests, and rows are listed
 * only where the sums differ. Unlike XOR, a sum counts duplicates. */
#pragma once

#include "appliance/migration/table_pair.h"

/* The rows that share one identity. There can be several only in a table without a key. */
typedef struct {
    uint64_t identity;
    uint64_t counts[SIDE_COUNT];
    uint64_t digest_gap; /* The sum of the source's digests, less the target's. */
} Difference;

/* Gets some of the Differences, and a condition that holds for all their rows. */
typedef bool (*DifferenceHandler)(void *context, TablePair *pair, Slice where, const GArray *differences,
                                  GError **error);

bool chunk_compare(TablePair *pair, Slice where, DifferenceHandler handler, void *context,
                   uint64_t *source_rows, GError **error);

/* Appends the WHERE clause for the rows of these differences. */
void differences_add_sql(TableSide *side, Slice where, const Difference *differences, size_t count,
                         Buffer *sql);
/* Sets *remain to whether any of their rows still differ. */
bool differences_compare_again(TablePair *pair, Slice where, const Difference *differences, size_t count,
                               bool *remain, GError **error);
