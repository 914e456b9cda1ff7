/* Finds the tables and stored functions in a view's query. It needs no grammar, because a table can only
 * follow FROM, JOIN, or a comma or parenthesis between those. */
#pragma once

#include "proto/message.h"

typedef enum {
    VIEW_TABLE,
    VIEW_QUALIFIER, /* The first two parts of database.table.column. */
    VIEW_FUNCTION,
} ViewNameKind;

typedef struct {
    ViewNameKind kind;
    char *database; /* The session's default where the text has none. */
    char *name;
    size_t offset;
    size_t size;
    bool lacks_alias; /* A table whose columns may be qualified by its own name. */
} ViewName;

/* In the order of the text; empty for any DDL that defines no view. */
GArray *view_names(const Pb__Ddl *ddl);
