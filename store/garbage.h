/* Reclaims chunks that lie below their extent's floor. A compaction filter drops them, so that raising a
 * floor costs the same for one table as for ten thousand and leaves no tombstones for scans to step over. */
#pragma once

#include <rocksdb/c.h>
#include <stdint.h>

typedef struct Garbage Garbage;

/* Installs the filter. It keeps the chunks of extents that it has not heard of until garbage_know_all. */
Garbage *garbage_new(rocksdb_options_t *options);
void garbage_know_all(Garbage *garbage);
void garbage_add_extent(Garbage *garbage, uint32_t extent);
/* For a floor that has been written; UINT64_MAX for an extent that has ended. It takes effect once that
 * write is on disk, because after a crash a stream must not claim rows that were dropped. */
void garbage_propose_floor(Garbage *garbage, uint32_t extent, uint64_t floor_ts);

/* Rewrites the files in the background, unless that is still going on. */
void garbage_compact(Garbage *garbage, rocksdb_t *db);
/* Before the database closes. */
void garbage_stop(Garbage *garbage, rocksdb_t *db);
/* After it has closed. */
void garbage_free(Garbage *garbage);
