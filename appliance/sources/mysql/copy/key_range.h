/* The SQL that reads on from a cursor, in the order of a key's index. */
#pragma once

#include "proto/row.h"
#include "sinks/mysql/client/table_key.h"

/* Appends what follows the table's name in a SELECT. An empty cursor means the start. So does one that does
 * not fit the key: a DDL has changed the table, and its copy is about to start over. */
void key_range_add_sql(const TableKey *key, Slice cursor, uint64_t row_limit, Buffer *sql);

/* Appends only the condition, in parentheses. */
void key_range_add_after(const TableKey *key, Slice cursor, Buffer *sql);

/* Appends the key's cells, taken from a whole image. */
void key_range_add_cursor(const TableKey *key, Slice image, Buffer *cursor);
