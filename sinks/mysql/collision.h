/* Two shards with the same key. The shared table does not tell whose a row is, so the sources are asked, and
 * only about keys that have met on the target. */
#pragma once

#include "sinks/mysql/writer.h"

/* For changes of one plan, where this shard or another overwrites and so would hide a collision. Fails if
 * `db` shows a row under one of their keys that may not be this shard's, and another shard has that key. The
 * batch must be finished. */
bool collision_check(const Writer *writer, Db *db, const Change *changes, size_t count, GError **error);

/* Both follow a duplicate key in a shared table, and put an error in its place that names the shards. If no
 * other has the key, that is RF_ERROR_LOCKED at first: the row may have moved, and its delete be on its way.
 */
void collision_explain(Session *session, const SinkTable *table, const Change *changes, size_t count,
                       GError **error);
/* `rows` is a condition on the stage, which it calls `s`. */
void collision_explain_staged(Session *session, const SinkTable *table, const CatalogTable *into,
                              const CatalogTable *from, const char *stage, const char *rows, GError **error);
