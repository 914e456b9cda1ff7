/* A chunk is many raw rows of one span, as the puller cuts them and the store keeps them:
 * a ChunkHeader, the span's name with its NUL, then the payload. Chunks can be laid end to end. */
#pragma once

#include "proto/buffer.h"
#include "proto/position.h"

typedef enum {
    CHUNK_DDL = 1,         /* The payload is a packed Ddl message. */
    CHUNK_BINLOG_ROWS = 2, /* See appliance/sources/mysql/binlog_chunk.h. */
    CHUNK_TIKV_ROWS = 4,   /* See appliance/sources/tikv/chunk_format.h. */
} ChunkFormat;

typedef struct {
    Position first; /* No row of the chunk lies before `first` or after `last`. */
    Position last;
    uint32_t payload_size;
    uint16_t span_size;
    uint16_t format;
} ChunkHeader;
_Static_assert(sizeof(ChunkHeader) == 40, "chunks are stored");

typedef struct {
    ChunkHeader header;
    const char *span;
    Slice payload;
    Slice whole;
} Chunk;

void chunk_append(Buffer *out, const char *span, ChunkFormat format, Position first, Position last,
                  Slice payload);

/* Lends the next chunk. False at the end or at a damaged chunk; `chunks->size` tells which. */
bool chunk_next(Slice *chunks, Chunk *out);
