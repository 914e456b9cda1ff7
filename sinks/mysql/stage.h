/* The copy of a shard. Nothing in a shared table tells whose a row is, so a copy could neither clear nor
 * overwrite its own rows there. It therefore goes into a stage, a table of its own in ringfeed_meta. Once
 * that is whole, its rows go on into the shared table as plain inserts, some to a commit, while the shard's
 * stream waits. */
#pragma once

#include "sinks/mysql/session.h"

/* The caller frees it. */
char *stage_name(const MysqlSink *sink, const SinkTable *table);
/* Whether the rows that make this move go into the stage. */
static inline bool stage_takes(const ProgressMove *move) {
    return move->table->is_shared && move->to.copy != COPY_DONE;
}

/* Outside a transaction: gives each shard that the window clears an empty stage, or none if it needs none. */
bool stage_renew(Session *session, Window *window, GError **error);
/* Outside a transaction: commits the next rows of the stage with the move, which it fills in. */
bool stage_merge(Session *session, Window *window, ProgressMove *move, GError **error);
/* Drops the stages of a changefeed, whose id is given as a SQL literal. */
bool stage_drop_all(Db *db, const char *changefeed, GError **error);
