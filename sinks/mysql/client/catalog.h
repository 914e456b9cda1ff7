/* What a server's catalog says about a table. */
#pragma once

#include "proto/message.h"
#include "sinks/mysql/client/db.h"

typedef struct {
    char *name;
    char *quoted_name;
    char *data_type;   /* "varchar", "uuid" */
    char *declaration; /* "enum('a','b')", "int(10) unsigned" */
    char *charset;     /* NULL for bytes and for what is no string. */
    char *collation;
    char *expression; /* Of a generated column; else "". */
    /* As a binlog would describe it. MariaDB's UUID, INET4 and INET6 are CHAR of 16, 4 and 16 bytes. */
    Pb__Column__Type type;
    uint64_t length;
    uint32_t scale;
    bool is_unsigned;
    bool nullable;
    bool needs_value;          /* A strict sql_mode refuses an insert that leaves it out. */
    bool has_constant_default; /* NULL counts. */
    bool is_generated;
    bool is_stored;      /* Generated when the row is written. */
    bool updates_itself; /* ON UPDATE CURRENT_TIMESTAMP */
    bool is_row_start;   /* Of a system-versioned table. Listed also where SHOW COLUMNS hides them. */
    bool is_row_end;
} CatalogColumn;

typedef struct {
    bool is_primary;
    bool has_prefix;
    bool has_expression;
    GArray *columns;  /* Indexes (guint) of the plain columns in it. */
    GArray *prefixes; /* For each of those (guint), how many characters count; 0 for all. */
} CatalogKey;

typedef struct {
    GPtrArray *columns;      /* CatalogColumn, in the table's order */
    GPtrArray *unique_keys;  /* CatalogKey, the primary key first */
    char *has_changed_query; /* Gives 1 if the columns are no longer these, and otherwise 0. */
    uint64_t estimated_rows;
    uint64_t average_row_bytes;
    unsigned hidden_hash_count; /* MariaDB logs a column, after all others, for each long unique key. */
    bool is_transactional;
    bool is_sequence;
    bool is_versioned;
    bool is_view;
    bool is_merge;
    bool is_in_memory;
    bool forbids_overlaps; /* Has a key WITHOUT OVERLAPS. */
    bool has_triggers;
} CatalogTable;

/* Opens the table first, so inside a transaction it stays as read. If it is missing, db_errno says so. */
CatalogTable *catalog_read_table(Db *db, const char *span, GError **error);
void catalog_table_free(CatalogTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CatalogTable, catalog_table_free)

static inline const CatalogColumn *catalog_column(const CatalogTable *table, size_t index) {
    return table->columns->pdata[index];
}

/* The column's index, or -1. Case does not count. */
int catalog_find_column(const CatalogTable *table, const char *name);
/* The first unique key that tells any two rows apart: plain columns that cannot be NULL. Or NULL. */
const CatalogKey *catalog_identity(const CatalogTable *table);
