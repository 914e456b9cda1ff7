/* A condition on one row, in a subset of MySQL's SQL: docs/configuration.md lists it. Where the answer might
 * differ from the source server's, it fails instead. */
#pragma once

#include "proto/message.h"
#include "proto/row.h"

/* Not for two threads at once. */
typedef struct Expression Expression;

/* Checks all that can be checked without a table. */
bool expression_check(const char *text, GError **error);

/* Whether it names a column that the table lacks. */
bool expression_misses_column(const char *text, const Pb__Table *table);

/* `table` must outlive the result. */
Expression *expression_new(const char *text, const Pb__Table *table, GError **error);
void expression_free(Expression *expression);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Expression, expression_free)

/* `cells` has one for each of the table's columns. As in WHERE, NULL does not hold. */
bool expression_holds(Expression *expression, const Cell *cells, bool *holds, GError **error);
