/* A cluster's databases and tables as of one ts. It does no I/O. */
#pragma once

#include "appliance/sources/tikv/schema/fields.h"

typedef enum {
    TIDB_TABLE,
    TIDB_VIEW,
    TIDB_SEQUENCE,
} TidbTableKind;

typedef struct {
    int64_t id;
    char *name;
    char *charset;
    char *collation;
} TidbDatabase;

/* One version of a table. It never changes, and is shared by counting. */
typedef struct {
    int64_t id;
    int64_t database_id;
    char *database;
    char *name;
    char *span;
    TidbTableKind kind;
    GArray *physical_ids;    /* int64_t, rising: its own or its partitions'. Empty if it has no rows. */
    bool handle_is_only_key; /* The rows' keys are its primary key, and no other index is unique. */
    bool is_ingesting;       /* An import or a restore has it, and loads its rows as files. */
    char *json;              /* As text, which takes far less memory than a tree. */
} TidbTable;

/* `name` overrides the definition's, unless it is NULL. */
TidbTable *tidb_table_new(const TidbDatabase *database, const char *name, const TidbJson *definition);
TidbTable *tidb_table_ref(const TidbTable *table);
/* Takes NULL. */
void tidb_table_unref(TidbTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TidbTable, tidb_table_unref)
/* The caller frees it. */
TidbJson *tidb_table_definition(const TidbTable *table);

typedef struct TidbCatalog TidbCatalog;

TidbCatalog *tidb_catalog_new(void);
void tidb_catalog_free(TidbCatalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TidbCatalog, tidb_catalog_free)

/* Each replaces what had the same id. */
const TidbDatabase *tidb_catalog_put_database(TidbCatalog *catalog, const TidbJson *definition);
void tidb_catalog_put_table(TidbCatalog *catalog, const TidbTable *table);
/* Its tables are the caller's to remove. */
void tidb_catalog_remove_database(TidbCatalog *catalog, int64_t id);
void tidb_catalog_remove_table(TidbCatalog *catalog, int64_t id);

/* These lend, or give NULL. */
const TidbDatabase *tidb_catalog_database(const TidbCatalog *catalog, int64_t id);
const TidbTable *tidb_catalog_table(const TidbCatalog *catalog, int64_t id);
const TidbTable *tidb_catalog_find(const TidbCatalog *catalog, const char *span);

/* New arrays in order of id. The first borrows its items; the second has a reference to each. */
GPtrArray *tidb_catalog_databases(const TidbCatalog *catalog);
GPtrArray *tidb_catalog_tables(const TidbCatalog *catalog);
