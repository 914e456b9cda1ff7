/* Memory for unpacking one message, given back all at once, so that rows cost no allocation each.
 * A zeroed Arena is ready. */
#pragma once

#include "proto/buffer.h"

#include <protobuf-c/protobuf-c.h>

typedef struct {
    Buffer block;
    GSList *full_blocks;
} Arena;

/* NULL if the bytes are no such message. It is valid until the next call, and is not freed by itself. */
void *arena_unpack(Arena *arena, const ProtobufCMessageDescriptor *type, Slice bytes);
void arena_free(Arena *arena);
