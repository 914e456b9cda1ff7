/* The open protocol's frame around several events. The key holds a version and each event's key, the value
 * each event's value, all after their lengths. A zeroed Batch is empty. */
#pragma once

#include "proto/buffer.h"

enum {
    BATCH_NUMBER_BYTES = sizeof(uint64_t),
    BATCH_OVERHEAD = 3 * BATCH_NUMBER_BYTES, /* Around a single event. */
};

typedef struct {
    Buffer key;
    Buffer value;
    unsigned count;
} Batch;

static inline void batch_add_number(Buffer *out, uint64_t number) {
    uint64_t big_endian = GUINT64_TO_BE(number);
    buffer_add(out, &big_endian, sizeof big_endian);
}

static inline void batch_add(Batch *batch, Slice key, Slice value) {
    const uint64_t version = 1;
    if (batch->count++ == 0)
        batch_add_number(&batch->key, version);
    batch_add_number(&batch->key, key.size);
    buffer_add_slice(&batch->key, key);
    batch_add_number(&batch->value, value.size);
    buffer_add_slice(&batch->value, value);
}

static inline void batch_clear(Batch *batch) {
    buffer_free(&batch->key);
    buffer_free(&batch->value);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Batch, batch_clear)
