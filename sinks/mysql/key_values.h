/* Values of a unique key, read from the target and spelled so that any server can be asked for them. */
#pragma once

#include "sinks/mysql/client/catalog.h"
#include "sinks/sink_help.h"

GArray *key_values_new(void);
/* Adds the key's value in each row of `rows`, which follows FROM and calls the key's table `t`. */
bool key_values_read(Db *db, const CatalogTable *table, const CatalogKey *key, Slice rows, GArray *values,
                     GError **error);

/* Appends the condition that a part of a key, under `alias` ("" or "t."), equals an expression. */
void key_part_add_equality(Buffer *sql, const CatalogTable *table, const CatalogKey *key, guint part,
                           const char *alias, Slice value);
/* Appends "name=value" to a list of them. */
void key_part_add_shown(Buffer *out, const CatalogColumn *column, Slice value);

static inline const CatalogColumn *key_part_column(const CatalogTable *table, const CatalogKey *key,
                                                   guint part) {
    return catalog_column(table, g_array_index(key->columns, guint, part));
}
