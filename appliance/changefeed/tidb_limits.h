/* What only one kind of source can do. */
#pragma once

#include "proto/message.h"

/* Fails if the definition, a leg's or one without `sources`, asks its kind of source for more. */
bool tidb_limits_check(const Pb__Changefeed *definition, GError **error);
