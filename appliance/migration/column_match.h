/* Whether two servers' tables have the same columns. It does no I/O. */
#pragma once

#include "sinks/mysql/client/catalog.h"

/* How the first `count` columns differ, with `one` first; NULL if they do not. Both must have that many. The
 * caller frees it. */
char *column_match_fault(const CatalogTable *one, const CatalogTable *other, guint count);
