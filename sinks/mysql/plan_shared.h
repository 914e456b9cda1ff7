/* What a plan needs for a table that many shards go to, whose columns are the join of theirs. */
#pragma once

#include "sinks/mysql/plan.h"

/* The part of SHOW CREATE TABLE's answer that lists the columns and the keys. */
Slice shown_columns_and_keys(const char *create_table);

/* Call it before the catalog is read, so that a change in between shows as one. */
bool plan_read_shown_definition(Db *db, Plan *plan, GError **error);
/* Call it once the columns are planned. */
bool plan_share(Plan *plan, GError **error);
