/* Gathers sorted rows into chunks of the format CHUNK_TIKV_ROWS, one for each span. For one thread at a time.
 */
#pragma once

#include "appliance/sources/tikv/schema/catalog.h"
#include "appliance/sources/tikv_row.h"
#include "proto/position.h"

typedef struct TikvChunkWriter TikvChunkWriter;

TikvChunkWriter *tikv_chunk_writer_new(void);
void tikv_chunk_writer_free(TikvChunkWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TikvChunkWriter, tikv_chunk_writer_free)

/* In both calls, `table` is the version in force just before the row's commit. The writer takes a reference.
 * The first answers SorterOutput's question. */
bool tikv_chunk_writer_changes_unique_key(TikvChunkWriter *writer, const TidbTable *table,
                                          const TikvRow *update);
/* Positions must rise. A definition that cannot be read is stored as an error at the row's position, which
 * stops only the changefeeds that take the table. */
void tikv_chunk_writer_add(TikvChunkWriter *writer, const TidbTable *table, const TikvRow *row,
                           Position position);

/* The bytes that have been gathered since the last flush. */
size_t tikv_chunk_writer_size(const TikvChunkWriter *writer);
/* Appends every open chunk. */
void tikv_chunk_writer_flush(TikvChunkWriter *writer, Buffer *chunks);
