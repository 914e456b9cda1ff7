/* Selects a table's columns so that nothing is lost in print, and turns the result into the cells that the
 * binlog gives for the same row. */
#pragma once

#include "appliance/sources/mysql/copy/json_tree.h"
#include "proto/row.h"
#include "sinks/mysql/client/catalog.h"

/* What the statement must call the table. */
#define RESULT_TABLE_ALIAS "copied"

/* The kind of the column's cells, unless they are NULL. */
CellKind result_cell_kind(const CatalogColumn *column);

/* Appends the list that follows SELECT. */
void result_cells_add_sql(const CatalogTable *table, bool is_mariadb, Buffer *sql);

/* Appends the image of one row of the result. `tree` is only working memory. */
bool result_cells_add_image(const CatalogTable *table, char *const *values, const unsigned long *sizes,
                            JsonTree *tree, Buffer *out, GError **error);
