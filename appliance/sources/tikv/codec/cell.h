/* Turns a column's stored value into the cell that a binlog would give for it. */
#pragma once

#include "appliance/sources/tikv/codec/datum.h"

/* `scratch` is only working memory. False if the value cannot be the column's. */
bool tidb_cell_add(const Pb__Column *column, const Datum *datum, Buffer *scratch, Buffer *out);

/* Pads or rounds the decimal text at the end of `out`, from `start` on, to `scale` digits after the point. */
void tidb_decimal_rescale(Buffer *out, size_t start, size_t scale);
