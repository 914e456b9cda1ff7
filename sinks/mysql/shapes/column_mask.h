/* A set of a table's columns. Past 64 they share bits, so it may hold more columns than were put in. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint64_t ColumnMask;

#define ALL_COLUMNS UINT64_MAX

static inline ColumnMask column_bit(size_t column) {
    return UINT64_C(1) << column % 64;
}

static inline bool mask_has(ColumnMask mask, size_t column) {
    return (mask & column_bit(column)) != 0;
}
