/* What ringfeed_meta holds of the tables that are merged. */
#pragma once

#include "sinks/mysql/client/catalog.h"
#include "sinks/mysql/session.h"
#include "sinks/shard_ops.h"

extern const ShardOps mysql_shard_ops;

/* The shard's own columns and keys as of its last DDL, without extract columns. *catalog is NULL if none are
 * recorded, so that the target's hold. It may be called inside a transaction. */
bool shard_read_catalog(Session *session, const SinkTable *table, CatalogTable **catalog, GError **error);
/* The names of the other shards of its target, for a message. */
GPtrArray *shard_list_others(Session *session, const SinkTable *table, GError **error);

/* Records, in the session's transaction, that the shard has overwritten a row which may have been another's.
 */
bool shard_note_overwriter(Session *session, const SinkTable *table, GError **error);
/* Whether `db` sees that another shard of its target ever has. */
bool shard_find_other_overwriter(Session *session, Db *db, const SinkTable *table, bool *is_found,
                                 GError **error);
