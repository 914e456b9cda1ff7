/* An update that changes the key, as a delete and an insert: each key's changes then stay in one place. */
#pragma once

#include "proto/message.h"
#include "proto/row.h"

/* Whether it is an update that gives any of these columns another value. `columns` are indexes. */
bool row_changes_columns(const Row *row, const uint32_t *columns, size_t count);

static inline bool row_changes_key(const Row *row, const Pb__Table *definition) {
    return row->header.kind == ROW_UPDATE &&
           row_changes_columns(row, definition->primary_key, definition->n_primary_key);
}

/* Whether each column is in at least one image, so that the update's insert can have the whole row. */
bool row_has_all_columns(const Row *update);

/* Both halves keep both images, so that fields_read_row can fill the gaps of a partial one. */
static inline Row row_half(const Row *update, RowKind kind) {
    Row half = *update;
    half.header.kind = kind;
    return half;
}
