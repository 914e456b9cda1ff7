/* The target's unique keys, in terms of the source's columns. */
#pragma once

#include "sinks/mysql/plan.h"

/* The place in a row of the target's column, or -1. */
int plan_source_index(const Plan *plan, const CatalogColumn *column);
/* Fills in `uses`, `identity_size` and `keys`. */
void plan_find_keys(Plan *plan);
