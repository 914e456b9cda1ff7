/* The key that a binlog calls a table's primary key: the real one, or else the first unique key that could
 * be. InnoDB keeps the rows in its order. */
#pragma once

#include "sinks/mysql/client/catalog.h"

typedef struct {
    uint32_t column_index;
    const CatalogColumn *column; /* Borrowed. */
    bool is_descending;
    uint64_t last_value; /* The highest index of an ENUM, or mask of a SET. */
} KeyPart;

typedef struct {
    char *quoted_name;
    GArray *parts; /* KeyPart; empty if the table has no such key. */
    bool can_page; /* Its index finds the rows after a given key, in order. */
} TableKey;

TableKey *table_key_read(Db *db, const char *span, const CatalogTable *table, GError **error);
void table_key_free(TableKey *key);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TableKey, table_key_free)

static inline const KeyPart *table_key_part(const TableKey *key, size_t index) {
    return &g_array_index(key->parts, KeyPart, index);
}
