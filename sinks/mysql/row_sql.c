#include "sinks/mysql/row_sql.h"

static bool read_image(const Plan *plan, Slice image, Cell *cells, GError **error) {
    return image_read(image, cells, plan->column_count) ||
           fail(error, "a row does not match its table's definition");
}

bool row_sql_read_after(Plan *plan, Slice image, GError **error) {
    return read_image(plan, image, plan->after, error);
}

bool row_sql_read(Plan *plan, const Row *row, GError **error) {
    return (row->header.kind == ROW_INSERT || read_image(plan, row->before, plan->before, error)) &&
           (row->header.kind == ROW_DELETE || read_image(plan, row->after, plan->after, error));
}

bool row_sql_add_values(Buffer *out, const Plan *plan, GError **error) {
    size_t start = out->size;
    for (size_t i = 0; i < plan->column_count; i++) {
        if (!plan->columns[i].is_written)
            continue;
        if (out->size > start)
            buffer_add_byte(out, ',');
        if (!value_sql_add(out, &plan->columns[i].format, &plan->after[i], error))
            return false;
    }
    buffer_add_slice(out, buffer_slice(&plan->filler_values));
    return true;
}

static bool is_period(const CatalogColumn *column) {
    return column->is_row_start || column->is_row_end;
}

bool row_sql_add_assignments(Buffer *out, const Plan *plan, GError **error) {
    size_t start = out->size;
    for (size_t i = 0; i < plan->column_count; i++) {
        const ValueFormat *format = &plan->columns[i].format;
        if (!plan->columns[i].is_written || is_period(format->column))
            continue;
        const Cell *cell = &plan->after[i];
        bool stays = cell->kind == CELL_ABSENT;
        /* Left out, an ON UPDATE column would take the target's time. */
        if (stays && !format->column->updates_itself)
            continue;
        if (out->size > start)
            buffer_add_byte(out, ',');
        buffer_add_text(out, format->column->quoted_name);
        buffer_add_byte(out, '=');
        if (stays)
            buffer_add_text(out, format->column->quoted_name);
        else if (!value_sql_add(out, format, cell, error))
            return false;
    }
    return true;
}

bool row_sql_changes_identity(const Plan *plan) {
    for (size_t i = 0; i < plan->column_count; i++) {
        if ((plan->uses[i] & COLUMN_IN_IDENTITY) && !slice_equal(plan->before[i].whole, plan->after[i].whole))
            return true;
    }
    return false;
}

static bool has_identity(const Plan *plan, const Cell *cells) {
    for (size_t i = 0; i < plan->column_count; i++) {
        if ((plan->uses[i] & COLUMN_IN_IDENTITY) && cells[i].kind == CELL_ABSENT)
            return false;
    }
    return plan->identity_size > 0;
}

static bool add_equality(Buffer *out, const ValueFormat *format, const Cell *cell, GError **error) {
    buffer_add_text(out, format->column->quoted_name);
    buffer_add_byte(out, '=');
    return value_sql_add_comparable(out, format, cell, error);
}

bool row_sql_add_where(Buffer *out, const Plan *plan, const Cell *cells, GError **error) {
    bool by_identity = has_identity(plan, cells);
    size_t start = out->size;
    for (size_t i = 0; i < plan->column_count; i++) {
        const ValueFormat *format = &plan->columns[i].format;
        bool is_compared = by_identity ? (plan->uses[i] & COLUMN_IN_IDENTITY) != 0
                                       : plan->columns[i].is_written && cells[i].kind != CELL_ABSENT &&
                                             !format->column->is_row_end;
        if (!is_compared)
            continue;
        buffer_add_text(out, out->size == start ? " WHERE " : " AND ");
        if (!(by_identity ? add_equality : value_sql_add_exact_match)(out, format, &cells[i], error))
            return false;
    }
    if (out->size == start)
        buffer_add_text(out, " WHERE TRUE");
    return true;
}
