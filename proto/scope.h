/* Comparing the tables that readings of a source cover. A scope may be NULL, which stands for all tables. */
#pragma once

#include "proto/message.h"

/* Whether every table that `inner` could ever match is in `outer`. Where the rules' form does not prove it,
 * the answer is no. */
bool scope_contains(const Pb__Scope *outer, const Pb__Scope *inner);
bool scope_equal(const Pb__Scope *one, const Pb__Scope *other);
