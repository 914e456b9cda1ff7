/* `large-message-handle`: how values are compressed, and what stands in for a row that is still too large. */
#pragma once

#include "sinks/codec/codec.h"
#include "sinks/objects/object_store.h"

typedef enum {
    LARGE_STOPS,
    LARGE_KEY_ONLY,
    LARGE_CLAIM_CHECK,
} LargeOption;

typedef enum {
    VALUES_PLAIN,
    VALUES_SNAPPY,
    VALUES_LZ4,
} ValueCompression;

typedef struct {
    LargeOption option;
    ValueCompression compression;
    ObjectStore *claims; /* Only to be cloned. */
    bool stores_raw_values;
} LargeHandling;

/* Clear it even if this fails. */
bool large_handling_read(LargeHandling *handling, const Codec *codec, Parameters *parameters, GError **error);
void large_handling_clear(LargeHandling *handling);

/* Gives `value` itself, or what it has put into `room`. */
Slice large_handling_compress(const LargeHandling *handling, Slice value, Buffer *room);
/* Keeps a whole message in `store`, and returns a new string that says where. */
char *large_handling_deposit(const LargeHandling *handling, ObjectStore *store, Slice key, Slice value,
                             GError **error);
