/* The keys in RocksDB. Numbers are big-endian, so that keys sort by them.
 *   'c' stream span NUL ts ordinal    a chunk, under its last position
 *   's' stream                        a StreamRecord
 *   'v'                               the store's format version, as text */
#pragma once

#include "proto/buffer.h"
#include "proto/position.h"

#define KEY_VERSION "v"
#define KEY_STREAMS "s"

typedef struct {
    uint32_t stream;
    const char *span;
    Position last;
} ChunkKey;

/* The two writers replace what `out` holds. */
void chunk_key_write(Buffer *out, ChunkKey key);
bool chunk_key_read(Slice bytes, ChunkKey *key);
void stream_key_write(Buffer *out, uint32_t stream);
bool stream_key_read(Slice bytes, uint32_t *stream);
