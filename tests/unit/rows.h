/* Typed rows for tests. Each image is a few integers. */
#pragma once

#include "proto/row.h"

static inline void add_integers(Buffer *out, const int64_t *values, size_t count) {
    for (size_t i = 0; values != NULL && i < count; i++)
        cell_add_number(out, CELL_INT, (uint64_t)values[i]);
}

/* A missing `before` makes it an insert, and a missing `after` a delete. */
static inline void add_row(Buffer *out, Position position, const int64_t *before, const int64_t *after,
                           size_t columns) {
    RowKind kind = before == NULL ? ROW_INSERT : after == NULL ? ROW_DELETE : ROW_UPDATE;
    size_t start = row_start(out);
    add_integers(out, before, columns);
    size_t after_start = out->size;
    add_integers(out, after, columns);
    row_finish(out, start, after_start, (RowHeader){.position = position, .kind = kind});
}

#define assert_position(position, wanted_ts, wanted_ordinal)                                                 \
    do {                                                                                                     \
        ck_assert_uint_eq((position).ts, wanted_ts);                                                         \
        ck_assert_uint_eq((position).ordinal, wanted_ordinal);                                               \
    } while (0)
