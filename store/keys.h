/* The keys in RocksDB. Numbers are big-endian, so that keys sort by them.
 *   'c' extent span NUL ts ordinal    a chunk, under its last position
 *   'h' changefeed                    a HoldRecord
 *   'm' stream                        the stream's resolved Mark
 *   'n'                               the last number given to a stream or an extent
 *   's' stream                        a StreamRecord
 *   'v'                               the store's format version, as text
 *   'z' extent ts                     the size of the chunks between the last such key and this */
#pragma once

#include "proto/buffer.h"
#include "proto/position.h"

typedef enum {
    KEY_CHUNK = 'c',
    KEY_HOLD = 'h',
    KEY_MARK = 'm',
    KEY_LAST_NUMBER = 'n',
    KEY_STREAM = 's',
    KEY_VERSION = 'v',
    KEY_SIZE = 'z',
} KeyTag;

typedef struct {
    uint32_t extent;
    const char *span;
    Position last;
} ChunkKey;

/* The writers replace what `out` holds. */
void named_key_write(Buffer *out, KeyTag tag, const char *name);
void numbered_key_write(Buffer *out, KeyTag tag, uint32_t number);
bool numbered_key_read(Slice bytes, KeyTag tag, uint32_t *number);
void chunk_key_write(Buffer *out, ChunkKey key);
bool chunk_key_read(Slice bytes, ChunkKey *key);
void size_key_write(Buffer *out, uint32_t extent, uint64_t ts);
bool size_key_read(Slice bytes, uint32_t *extent, uint64_t *ts);
