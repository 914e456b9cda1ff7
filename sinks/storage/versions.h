/* A table's versions: each has one schema file, and a reader takes them in rising order.
 *
 * A DDL's version is its ts. A transaction spans more than VERSION_ROOM bytes of the binlog, so the numbers
 * just after its ts are free for its further statements and for rows that follow them. The store is the only
 * record of versions, so that a replay finds those that it made before. */
#pragma once

#include "sinks/objects/object_store.h"
#include "sinks/storage/schema_file.h"

enum {
    VERSION_ROOM = 32
};

typedef struct {
    uint64_t number;
    uint64_t next; /* A later version that exists already; UINT64_MAX if there is none. */
} RowVersion;

/* Finds or writes the schema file for rows of `file.definition` at `ts`. */
bool versions_for_rows(ObjectStore *store, SchemaFile file, uint64_t ts, bool are_copied, RowVersion *version,
                       GError **error);
/* Writes a DDL's file, unless it is there. If another statement has its version, it takes the next. */
bool versions_add_ddl(ObjectStore *store, SchemaFile file, GError **error);
/* Precedes a CREATE TABLE of the initial schema, at `version`, with a DROP if the table has a past here. */
bool versions_drop_earlier(ObjectStore *store, const char *database, const char *table, uint64_t version,
                           GError **error);
/* Precedes a copy of the snapshot at `ts` with a TRUNCATE, unless a reader can have no rows yet. */
bool versions_clear(ObjectStore *store, const char *database, const char *table, uint64_t ts, GError **error);
/* Of all tables and databases; 0 if there is none. It reads every key in the store. */
bool versions_find_newest(ObjectStore *store, uint64_t *newest, GError **error);
