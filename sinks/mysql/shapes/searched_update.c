/* UPDATE t SET a = ELT(INTERVAL(id, 3, 7), 'x', 'y') WHERE id IN (3, 7)
 * Unlike an upsert it tries no insert first, and needs no value that stays as it is. */
#include "sinks/mysql/row_sql.h"
#include "sinks/mysql/shapes/shapes.h"

enum {
    SEARCHED_ROWS_MIN = 16,
    STATEMENT_ROWS_MAX = 200,
    /* The keys are repeated for each column, and rows that change this much gain nothing. */
    COLUMNS_MAX = 4,
};

/* INTERVAL compares doubles, which tell no larger whole numbers apart. */
#define KEY_MAX (INT64_C(1) << 53)

static size_t key_column(const Plan *plan) {
    size_t column = 0;
    while (!(plan->uses[column] & COLUMN_IN_IDENTITY))
        column++;
    return column;
}

static Cell cell_at(Slice image, size_t column) {
    Cell cell = {0};
    for (size_t i = 0; i <= column; i++)
        cell_next(&image, &cell);
    return cell;
}

static bool is_small_number(Cell key) {
    return key.kind == CELL_UINT ? key.as_uint <= KEY_MAX : key.as_int >= -KEY_MAX && key.as_int <= KEY_MAX;
}

static size_t count_written(const Plan *plan, ColumnMask written) {
    size_t count = 0;
    for (size_t i = 0; i < plan->column_count; i++)
        count += plan->columns[i].is_written && mask_has(written, i);
    return count;
}

/* ELT gives text. The rows are in key order, so the first and the last bound the keys. */
bool searched_update_suits(const RowList *list, ColumnMask written) {
    const Plan *plan = list->plan;
    if (list->count < SEARCHED_ROWS_MIN || plan->identity_size != 1 || !plan->is_exact ||
        (written & ~plan->text_columns) != 0)
        return false;
    size_t key = key_column(plan);
    size_t count = count_written(plan, written);
    return count > 0 && count <= COLUMNS_MAX &&
           plan->columns[key].format.column->type <= PB__COLUMN__TYPE__BIGINT &&
           is_small_number(cell_at(list->images[0], key)) &&
           is_small_number(cell_at(list->images[list->count - 1], key));
}

/* Each with a comma before it. */
static bool add_values(Buffer *out, const RowList *rows, size_t column, GError **error) {
    for (size_t i = 0; i < rows->count; i++) {
        Cell cell = cell_at(rows->images[i], column);
        buffer_add_byte(out, ',');
        if (!value_sql_add(out, &rows->plan->columns[column].format, &cell, error))
            return false;
    }
    return true;
}

static bool add_assignment(Buffer *sql, const RowList *rows, size_t column, Slice keys, GError **error) {
    const Plan *plan = rows->plan;
    buffer_add_text(sql, plan->columns[column].format.column->quoted_name);
    buffer_add_text(sql, "=ELT(INTERVAL(");
    buffer_add_text(sql, plan->columns[key_column(plan)].format.column->quoted_name);
    buffer_add_slice(sql, keys);
    buffer_add_byte(sql, ')');
    if (!add_values(sql, rows, column, error))
        return false;
    buffer_add_text(sql, "),");
    return true;
}

static bool write_statement(const RowList *rows, ColumnMask written, GError **error) {
    const Plan *plan = rows->plan;
    Session *session = rows->writer->session;
    Buffer *sql = batch_sql(session->batch);
    Buffer *keys = &session->encoded;
    keys->size = 0;
    if (!add_values(keys, rows, key_column(plan), error))
        return false;
    buffer_printf(sql, "UPDATE %s SET ", plan->table_by_key);
    for (size_t i = 0; i < plan->column_count; i++) {
        if (plan->columns[i].is_written && mask_has(written, i) &&
            !add_assignment(sql, rows, i, buffer_slice(keys), error))
            return false;
    }
    sql->size--;
    buffer_printf(sql, " WHERE %s IN (", plan->columns[key_column(plan)].format.column->quoted_name);
    buffer_add(sql, keys->data + 1, keys->size - 1);
    buffer_add_byte(sql, ')');
    return row_list_end_statement(rows, EXPECT_ROWS, rows->count, error);
}

/* A row's whole image stands for its share of the statement. */
static size_t rows_that_fit(const RowList *list, size_t first) {
    size_t bytes_max = batch_statement_goal(list->writer->session->batch);
    size_t count = 0;
    for (size_t bytes = 0; first + count < list->count && count < STATEMENT_ROWS_MAX && bytes < bytes_max;
         count++)
        bytes += list->images[first + count].size;
    return count;
}

bool searched_update(const RowList *list, ColumnMask written, GError **error) {
    RowList rows = *list;
    for (size_t first = 0; first < list->count; first += rows.count) {
        rows.images = list->images + first;
        rows.count = rows_that_fit(list, first);
        if (!write_statement(&rows, written, error))
            return false;
    }
    return true;
}
