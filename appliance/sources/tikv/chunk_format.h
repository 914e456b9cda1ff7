/* The payload of a CHUNK_TIKV_ROWS chunk, which is stored: a byte with its version, then a run of TikvEntry,
 * each followed by its key, its value and its old value. A chunk can be read alone. */
#pragma once

#include "proto/position.h"

enum {
    TIKV_CHUNK_VERSION = 1
};

typedef enum {
    TIKV_ENTRY_ROW = 1,
    /* These hold for the rows after them, and have only a value. */
    TIKV_ENTRY_LAYOUT = 2, /* A packed TidbLayout. */
    TIKV_ENTRY_FAULT = 3,  /* The message that tells why there is none. */
} TikvEntryKind;

typedef struct {
    Position position;
    uint32_t key_size;
    uint32_t value_size;
    uint32_t old_value_size;
    uint16_t kind;
    uint16_t row_kind;
} TikvEntry;
_Static_assert(sizeof(TikvEntry) == 32, "chunks are stored");
