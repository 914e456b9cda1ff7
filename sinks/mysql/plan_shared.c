#include "sinks/mysql/plan_shared.h"

#include "sinks/mysql/column_fit.h"
#include "sinks/mysql/plan_keys.h"

Slice shown_columns_and_keys(const char *create_table) {
    const char *end = strstr(create_table, "\n)");
    return end == NULL ? slice_of_text(create_table) : slice_of(create_table, (size_t)(end - create_table));
}

bool plan_read_shown_definition(Db *db, Plan *plan, GError **error) {
    g_autoptr(DbRows) rows = db_query(db, error, "SHOW CREATE TABLE %s", plan->target);
    MYSQL_ROW row = rows == NULL ? NULL : mysql_fetch_row(rows);
    if (row != NULL)
        buffer_add_slice(&plan->shown_definition, shown_columns_and_keys(row[1]));
    return rows != NULL;
}

/* Without a key, rows that differ only in other shards' columns look the same to this one. Its own are those
 * that have there what its inserts leave. */
static void prefer_own_rows(Plan *plan, const CatalogColumn *column, const char *filler) {
    if (plan->identity_size > 0 || (filler == NULL && !column->has_constant_default))
        return;
    const char *name = column->quoted_name;
    buffer_add_text(&plan->row_order, plan->row_order.size == 0 ? " ORDER BY " : ",");
    if (filler != NULL)
        buffer_printf(&plan->row_order, "%s<=>%s DESC", name, filler);
    else
        buffer_printf(&plan->row_order, "%s<=>DEFAULT(%s) DESC", name, name);
}

bool plan_share(Plan *plan, GError **error) {
    const CatalogTable *catalog = plan->catalog;
    if (!catalog->is_transactional || catalog->is_versioned)
        return fail(
            error,
            "several tables go to %s, and only an ordinary table with transactions can take them\n"
            "hint: Make it an InnoDB table without system versioning there, or route each to a table of "
            "its own.",
            plan->target);
    for (guint i = 0; i < catalog->columns->len; i++) {
        const CatalogColumn *column = catalog_column(catalog, i);
        if (column->is_generated || plan_source_index(plan, column) >= 0)
            continue;
        const char *filler = column_filler(column);
        prefer_own_rows(plan, column, filler);
        if (filler == NULL)
            continue;
        buffer_printf(&plan->filler_names, ",%s", column->quoted_name);
        buffer_printf(&plan->filler_values, ",%s", filler);
    }
    return true;
}
