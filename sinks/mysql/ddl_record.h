/* What names one DDL step on the target. The caller frees the results. */
#pragma once

#include "proto/row.h"
#include "sinks/mysql/client/db.h"

/* The condition for its row in ringfeed_meta.ddl. `changefeed` is an SQL literal. */
char *ddl_record_condition(const char *changefeed, Position position, uint64_t step);
/* The connection that runs the step holds the lock "ringfeed-" and this. */
char *ddl_record_token(const char *condition);
/* The tokens of the changefeed's DDLs that have started and are not done. */
GPtrArray *ddl_record_started_tokens(Db *db, const char *changefeed, GError **error);
