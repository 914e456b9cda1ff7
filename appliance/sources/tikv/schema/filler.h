/* ADD COLUMN rewrites no rows in TiDB. The column's definition keeps, as text, the value that the older ones
 * have; a later change of its default leaves that alone. */
#pragma once

#include "appliance/sources/tikv/schema/column.h"

/* Appends the cell of a row that does not hold the column. False if the definition does not tell it, and
 * then some bytes may have been appended. */
bool tidb_filler_add(const TidbJson *column, const Pb__Column *described, Buffer *out);

/* Reads a BIT column's "default" or "origin_default". False if it has none. */
bool tidb_default_bits(const TidbJson *column, const char *key, uint64_t *bits);
/* A new string with the same field of any other column, or NULL if it has none. */
GString *tidb_default_text(const TidbJson *column, const char *key);
