/* Lists of inserts and of updates, in the fastest shape that suits them or else as multi-row INSERTs. */
#include "sinks/mysql/row_sql.h"
#include "sinks/mysql/shapes/shapes.h"

bool row_list_end_statement(const RowList *list, Expectation expect, size_t count, GError **error) {
    Statement statement = writer_storing_statement(list->writer, list->plan, list->ts);
    statement.expect = list->overwrites ? EXPECT_ANYTHING : expect;
    statement.rows = count;
    return batch_end_statement(list->writer->session->batch, statement, error);
}

/* Adds rows from *next on until the statement is full. */
static bool add_tuples(const RowList *list, const char *verb, size_t *next, GError **error) {
    Batch *batch = list->writer->session->batch;
    Buffer *sql = batch_sql(batch);
    buffer_add_text(sql, verb);
    buffer_add_text(sql, list->plan->column_list);
    buffer_add_text(sql, "VALUES (");
    for (;;) {
        if (!row_sql_read_after(list->plan, list->images[(*next)++], error) ||
            !row_sql_add_values(sql, list->plan, error))
            return false;
        buffer_add_byte(sql, ')');
        if (*next == list->count || batch_statement_is_full(batch))
            return true;
        buffer_add_text(sql, ",(");
    }
}

bool write_inserts(const RowList *list, GError **error) {
    if (binlog_suits(list))
        return binlog_insert(list, error);
    if (load_data_suits(list))
        return load_data_insert(list, error);
    for (size_t next = 0; next < list->count;) {
        size_t first = next;
        if (!add_tuples(list, list->overwrites ? "REPLACE" : "INSERT", &next, error) ||
            !row_list_end_statement(list, EXPECT_ROWS, next - first, error))
            return false;
    }
    return true;
}

static bool write_one_update(const RowList *list, Slice image, GError **error) {
    Plan *plan = list->plan;
    Buffer *sql = batch_sql(list->writer->session->batch);
    buffer_add_text(sql, "UPDATE ");
    buffer_add_text(sql, plan->target);
    buffer_add_text(sql, " SET ");
    return row_sql_read_after(plan, image, error) && row_sql_add_assignments(sql, plan, error) &&
           row_sql_add_where(sql, plan, plan->after, error) &&
           row_list_end_statement(list, EXPECT_ROWS, 1, error);
}

/* The server counts the rows that an upsert found only if it has several, so a lone row is an UPDATE. */
static bool write_upserts(const RowList *list, GError **error) {
    Buffer *sql = batch_sql(list->writer->session->batch);
    for (size_t next = 0; next < list->count;) {
        size_t first = next;
        size_t start = sql->size;
        if (!add_tuples(list, "INSERT", &next, error))
            return false;
        buffer_add_text(sql, list->plan->upsert_tail);
        bool is_lone = next - first == 1;
        if (is_lone)
            sql->size = start;
        if (!(is_lone ? write_one_update(list, list->images[first], error)
                      : row_list_end_statement(list, EXPECT_DUPLICATES, next - first, error)))
            return false;
    }
    return true;
}

bool write_updates(const RowList *list, ColumnMask written, GError **error) {
    if (binlog_suits(list))
        return binlog_update(list, written, error);
    if (searched_update_suits(list, written))
        return searched_update(list, written, error);
    return write_upserts(list, error);
}
