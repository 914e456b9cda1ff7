/* The narrowest definition that takes the rows of several tables and alters none of their values. Pure. */
#pragma once

#include "proto/definition.h"

/* What the tables disagree on and no row depends on, such as a default, stays as in `base`, which is the
 * definition so far. NULL if there is no join. `count` is at least 1. */
Pb__Definition *join_definitions(const Pb__Definition *base, const Pb__Definition *const *tables,
                                 size_t count);

/* Whether the rows that were there get the same values from adding the one column as from adding the other.
 */
bool columns_fill_alike(const Pb__TablePart *left, const Pb__TablePart *right);
/* Whether its default is the same for any row at any time. */
bool column_has_plain_default(const Pb__TablePart *column);
/* Whether its default may give one row another value on another server, or at another time. */
bool column_has_varying_default(const Pb__TablePart *column);
bool column_is_auto_increment(const Pb__TablePart *column);
