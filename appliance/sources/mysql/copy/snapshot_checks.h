/* Tells whether something came between the steps of a snapshot that was taken with less than a full lock. */
#pragma once

#include "sinks/mysql/client/db.h"

/* MariaDB logs an XA COMMIT before its rows can be read, so a snapshot in between has the wrong position.
 * None was under way if `xa_commits_begun` is the same before and after, and nothing was prepared before. */
bool xa_commits_begun(Db *db, uint64_t *count, GError **error);
bool xa_has_prepared(Db *db, bool *has_prepared, GError **error);

/* Fails with RF_ERROR_LOCKED if the binlog may have a DDL after the position, which must be recent. */
bool binlog_require_no_ddl(Db *db, const char *file, uint64_t offset, GError **error);
