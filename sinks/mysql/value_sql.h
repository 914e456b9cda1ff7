/* Cells as SQL that the server reads back as exactly the same value. */
#pragma once

#include "proto/row.h"
#include "sinks/mysql/client/catalog.h"

typedef struct {
    const CatalogColumn *column; /* The one that the value goes into, or is compared with. */
    const char *charset;         /* That of the cell's bytes; NULL if they are no text. */
    bool converts;               /* The column keeps text in another character set, or as JSON. */
} ValueFormat;

ValueFormat value_format(const CatalogColumn *column, const char *cell_charset);

/* For storing. Fails only for JSON that SQL cannot rebuild. */
bool value_sql_add(Buffer *out, const ValueFormat *format, const Cell *cell, GError **error);
/* For comparing under the column's collation, so that its index serves. */
bool value_sql_add_comparable(Buffer *out, const ValueFormat *format, const Cell *cell, GError **error);
/* A condition that holds only for this very value, where "=" would take 'a' for 'A ' or 1 for 1.0. */
bool value_sql_add_exact_match(Buffer *out, const ValueFormat *format, const Cell *cell, GError **error);
