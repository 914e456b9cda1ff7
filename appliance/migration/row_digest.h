/* SQL that gives the same number on two servers for rows that hold exactly the same values. It does no I/O.
 */
#pragma once

#include "sinks/mysql/client/catalog.h"

/* A column as the server that will run the SQL has it, and as the other one has it. */
typedef struct {
    const CatalogColumn *own;
    const CatalogColumn *other;
} ColumnPair;

/* Appends an expression of type BIGINT UNSIGNED. `columns` holds ColumnPairs, and may be empty. */
void row_digest_add_sql(const GArray *columns, bool crosses_flavors, Buffer *sql);

/* Whether the source keeps as text what the target keeps as JSON. The target has then lost the spacing and
 * the order of the keys, so that no digest can agree, and the documents are compared by document_digest. */
bool needs_document_digest(const CatalogColumn *source, const CatalogColumn *target);
/* `text` has no data for NULL. */
uint64_t document_digest(uint64_t digest_so_far, Slice text);
