/* The triggers and events that would not work on the target as they are written: they name a table that the
 * changefeed leaves out, or one that a route has moved. Nothing rewrites their bodies. */
#pragma once

#include "appliance/migration/held_back.h"

/* Moves those out of `objects`, and adds their spans to `stranded`, which frees them. */
bool stranded_set_aside(Db *source, const TableRules *rules, GPtrArray *objects, GPtrArray *stranded,
                        GError **error);
