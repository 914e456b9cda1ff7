/* What the compactor and causality both need to know of a table's keys. */
#pragma once

#include "proto/row.h"

typedef enum {
    COLUMN_IN_IDENTITY = 1 << 0,
    COLUMN_IN_OTHER_UNIQUE_KEY = 1 << 1,
} ColumnUse;

typedef struct {
    size_t column_count;
    const uint8_t *uses; /* ColumnUse bits, by column. */
} RowShape;

static inline uint64_t key_hash_word(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

/* Bits of `ignored` in each byte do not count. */
static inline uint64_t key_hash_bytes(uint64_t hash, Slice bytes, uint8_t ignored) {
    uint64_t mask = ~(UINT64_C(0x0101010101010101) * ignored);
    hash = key_hash_word(hash, bytes.size);
    uint64_t word = 0;
    while (wire_copy(&bytes, &word, sizeof word))
        hash = key_hash_word(hash, word & mask);
    wire_uint(&bytes, bytes.size, &word);
    return key_hash_word(hash, word & mask);
}

/* A number that rises roughly as the cell's value does in an index. */
static inline uint64_t cell_order(const Cell *cell) {
    uint64_t order = 0;
    if (cell->kind == CELL_INT || cell->kind == CELL_UINT)
        return cell->as_uint ^ (cell->kind == CELL_INT ? UINT64_C(1) << 63 : 0);
    if (cell->kind >= CELL_DECIMAL && cell->bytes.size > 0)
        memcpy(&order, cell->bytes.data, MIN(cell->bytes.size, sizeof order));
    return GUINT64_FROM_BE(order);
}
