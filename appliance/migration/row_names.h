/* Tells a person which rows differ. */
#pragma once

#include "appliance/migration/chunk_compare.h"

/* Adds a line such as "missing on the target: id=7" for each of the differences. */
bool row_names_add(TablePair *pair, Slice where, const Difference *differences, size_t count,
                   GPtrArray *lines, GError **error);
