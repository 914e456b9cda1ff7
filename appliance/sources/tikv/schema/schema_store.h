/* Keeps a catalog up to date from the commits to TiDB's definitions, and gives out each change with its ts.
 * It does no I/O. For one thread at a time.
 *
 * TiDB commits each step of a DDL job together with the job's row. The definitions say what changes and when,
 * and the job gives the statement's text. A change takes effect at the step where users see it, which for a
 * DROP or a RENAME is before the job is done, so a snapshot at any ts fits the changes that follow it. */
#pragma once

#include "appliance/sources/tikv/schema/diff_text.h"

typedef struct SchemaStore SchemaStore;

/* All that changes at one ts. */
typedef struct {
    uint64_t ts;
    GPtrArray *diffs; /* A SchemaDiff for each transaction. Only its tables can still be read. */
    GArray *events;   /* SchemaEvents. */
    GError *refusal;  /* If set, the stream must end before this ts. */
} SchemaChange;

void schema_change_free(SchemaChange *change);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SchemaChange, schema_change_free)

/* Borrows the catalog, and changes it. */
SchemaStore *schema_store_new(TidbCatalog *catalog, GError **error);
void schema_store_free(SchemaStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SchemaStore, schema_store_free)

/* Rows of tidb_definitions_range and of the jobs' table. They may come in any order, and more than once. */
void schema_store_add_definition(SchemaStore *store, const TikvRow *row);
void schema_store_add_job(SchemaStore *store, const TikvRow *row);

/* The next change up to `resolved_ts`, up to which both kinds of row must be complete. NULL if there is none,
 * and for good after a refusal. */
SchemaChange *schema_store_next(SchemaStore *store, uint64_t resolved_ts);
