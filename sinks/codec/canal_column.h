/* One column in canal-json: its types, and how its values are written. */
#pragma once

#include "sinks/codec/fields.h"

typedef struct {
    const Field *field;
    Buffer key;        /* "name": */
    Buffer mysql_type; /* With its quotes. */
    int sql_type;
    uint64_t signed_max; /* An unsigned value above it has the next larger sqlType. */
    int larger_sql_type;
} CanalColumn;

void canal_column_init(CanalColumn *column, const Field *field, const Pb__Column *definition,
                       const Codec *codec);
void canal_column_clear(CanalColumn *column);

static inline int canal_sql_type(const CanalColumn *column, const Cell *cell) {
    bool is_larger = cell->kind == CELL_UINT && cell->as_uint > column->signed_max;
    return is_larger ? column->larger_sql_type : column->sql_type;
}

/* Appends a string or null. The cell is not absent. `old` is what a JSON diff applies to. */
bool canal_add_value(Encoder *encoder, const CanalColumn *column, const Cell *cell, const Cell *old,
                     GError **error);
