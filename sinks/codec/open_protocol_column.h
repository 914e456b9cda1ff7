/* One column in the open protocol: its type, its flags, and how its values are written. */
#pragma once

#include "sinks/codec/json_field.h"

/* Appends "name":{"t":…,"f":…,"v": */
void open_column_add_head(Buffer *out, const Field *field, size_t key_count);
/* The cell is not absent. `old` is what a JSON diff applies to. */
bool open_column_add_value(Encoder *encoder, const Field *field, const Cell *cell, const Cell *old,
                           GError **error);
