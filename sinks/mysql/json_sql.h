/* Turns MySQL's binary JSON into SQL that rebuilds the same document. Plain JSON text would lose decimals,
 * temporal and binary values and unsigned integers, and MySQL 8.4 misreads some doubles in it. */
#pragma once

#include "proto/buffer.h"
#include "proto/error.h"

/* All three append to `out`, allocate nothing else, and expect a session whose client character set is
 * binary and whose sql_mode allows backslash escapes. An error's message has no table in it. */

/* For a MySQL target: an expression of type JSON. An empty document is JSON null. */
bool json_sql_document(Slice document, Buffer *out, GError **error);

/* For a MySQL target: an expression that applies a partial update's diffs to the quoted `column`. */
bool json_sql_diffs(Slice diffs, const char *column, Buffer *out, GError **error);

/* For a target that keeps JSON as text: a string literal with the text that MySQL would print. */
bool json_sql_text(Slice document, Buffer *out, GError **error);
