/* A server's catalog names collations, where its binlog gives their ids. */
#pragma once

#include "sinks/mysql/client/db.h"

typedef GHashTable Collations;

Collations *collations_read(Db *db, GError **error);
void collations_free(Collations *collations);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collations, collations_free)

/* `name` is a collation's, or a character set's for its default collation. */
bool collations_find(Collations *collations, const char *name, uint32_t *id, GError **error);
