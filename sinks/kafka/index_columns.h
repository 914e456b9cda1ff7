#pragma once

#include "proto/error.h"

/* The names of a unique index's columns, which the array frees. The binlog tells only the primary key's, so
 * this asks the source, and gets the index as it is now. */
GPtrArray *index_columns_read(const char *source_uri, const char *span, const char *index, GError **error);
