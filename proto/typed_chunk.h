/* A chunk whose rows are typed already, as the redo log keeps them. Its payload is a packed Table after its
 * four-byte length, then rows of that table. */
#pragma once

#include "proto/chunk.h"
#include "proto/row.h"

#define CHUNK_TYPED_ROWS ((ChunkFormat)3)

typedef struct {
    Slice definition;
    Slice rows;
} TypedRows;

/* Appends nothing if there are no rows. */
void typed_chunk_append(Buffer *out, const char *span, TypedRows typed);
bool typed_chunk_open(const Chunk *chunk, TypedRows *out);

/* Takes from `rows` those up to and including `last`, and returns them. */
Slice rows_take_until(Slice *rows, Position last);
