/* The parts of statements that come from a row. */
#pragma once

#include "sinks/mysql/plan.h"

/* Fills plan->before and plan->after, as far as the row has them. */
bool row_sql_read(Plan *plan, const Row *row, GError **error);
bool row_sql_read_after(Plan *plan, Slice image, GError **error);

/* "1,'a'" from plan->after, for plan->column_list. */
bool row_sql_add_values(Buffer *out, const Plan *plan, GError **error);
/* "a=1,b='x'" for every column that plan->after has. Adds nothing if there are none. */
bool row_sql_add_assignments(Buffer *out, const Plan *plan, GError **error);
/* Whether an update, read into the plan, gives its row another identity. */
bool row_sql_changes_identity(const Plan *plan);
/* " WHERE ..." for the row with these cells: by its identity, or else by every value. */
bool row_sql_add_where(Buffer *out, const Plan *plan, const Cell *cells, GError **error);
