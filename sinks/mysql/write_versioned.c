/* MariaDB's system-versioned tables. SQL cannot set a row's period, so each change is made again at the time
 * that the source made it, and the target writes the same history. */
#include "sinks/mysql/client/sql_text.h"
#include "sinks/mysql/row_sql.h"
#include "sinks/mysql/writer.h"

typedef struct {
    Slice start;
    Slice end;
} Period;

static Period period_of(const Plan *plan, const Cell *cells) {
    Period period = {0};
    for (size_t i = 0; i < plan->column_count; i++) {
        const CatalogColumn *column = plan->columns[i].format.column;
        if (column != NULL && cells[i].kind == CELL_TEMPORAL && column->is_row_start)
            period.start = cells[i].bytes;
        if (column != NULL && cells[i].kind == CELL_TEMPORAL && column->is_row_end)
            period.end = cells[i].bytes;
    }
    return period;
}

static bool is_current(Period period) {
    return slice_equal(period.end, slice_of_text("2038-01-19 03:14:07.999999")) ||
           slice_equal(period.end, slice_of_text("2106-02-07 06:28:15.999999"));
}

static void add_time(Buffer *sql, const char *before, Slice time, const char *after) {
    buffer_add_text(sql, before);
    sql_add_string(sql, time);
    buffer_add_text(sql, after);
}

/* An update on the target has written this history row already, unless the source was given it outright. */
static bool add_insert(Buffer *sql, const Plan *plan, GError **error) {
    Period period = period_of(plan, plan->after);
    buffer_printf(sql, "INSERT%sSELECT ", plan->column_list);
    if (!row_sql_add_values(sql, plan, error))
        return false;
    if (is_current(period))
        return true;
    buffer_printf(sql, " FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM %s FOR SYSTEM_TIME ALL",
                  plan->table->span);
    if (!row_sql_add_where(sql, plan, plan->after, error))
        return false;
    for (size_t i = 0; i < plan->column_count; i++) {
        const CatalogColumn *column = plan->columns[i].format.column;
        if (column != NULL && column->is_row_end) {
            buffer_printf(sql, " AND %s=", column->quoted_name);
            sql_add_string(sql, period.end);
        }
    }
    buffer_add_byte(sql, ')');
    return true;
}

/* The source logs a DELETE as an update that ends the row's period. */
static bool add_change(Buffer *sql, const Plan *plan, RowKind kind, GError **error) {
    Period before = period_of(plan, plan->before);
    Period after = kind == ROW_DELETE ? (Period){before.start, before.start} : period_of(plan, plan->after);
    if (!is_current(after)) {
        buffer_printf(sql, "DELETE FROM %s", plan->table->span);
        return true;
    }
    /* Naming a versioned column makes a new version even if its value stays. */
    bool is_same_version = slice_equal(before.start, after.start);
    buffer_printf(sql, "UPDATE %s SET ", plan->table->span);
    size_t start = sql->size;
    return row_sql_add_assignments(sql, plan, is_same_version, error) &&
           (sql->size > start || row_sql_add_assignments(sql, plan, false, error));
}

static bool write_change(Writer *writer, const Plan *plan, const Row *row, GError **error) {
    Batch *batch = writer->session->batch;
    Period period = period_of(plan, row->header.kind == ROW_DELETE ? plan->before : plan->after);
    bool ends_period = row->header.kind == ROW_UPDATE && !is_current(period);
    add_time(batch_sql(batch), "SET timestamp=UNIX_TIMESTAMP(", ends_period ? period.end : period.start, ")");
    Statement statement = writer_statement(writer, plan, row->header.position.ts);
    if (!batch_end_statement(batch, statement, error) ||
        !add_change(batch_sql(batch), plan, row->header.kind, error) ||
        !row_sql_add_where(batch_sql(batch), plan, plan->before, error))
        return false;
    buffer_add_text(batch_sql(batch), " LIMIT 1");
    statement.expect = writer_overwrites(writer, plan) ? EXPECT_ANYTHING : EXPECT_ROWS;
    statement.rows = 1;
    return batch_end_statement(batch, statement, error) && batch_add(batch, "SET timestamp=DEFAULT", error);
}

bool write_versioned(Writer *writer, Plan *plan, const Row *row, GError **error) {
    Batch *batch = writer->session->batch;
    Period period = period_of(plan, row->header.kind == ROW_DELETE ? plan->before : plan->after);
    if (period.start.size == 0 || period.end.size == 0)
        return fail(error,
                    "the table is system-versioned on the target, but the row does not carry its period\n"
                    "hint: Version it by timestamp on both servers, and keep binlog_row_image=FULL.");
    if (row->header.kind == ROW_INSERT) {
        if (!add_insert(batch_sql(batch), plan, error))
            return false;
    } else if (row->header.kind == ROW_DELETE && !is_current(period)) {
        /* The source's DELETE HISTORY took every older row too. */
        buffer_printf(batch_sql(batch), "DELETE HISTORY FROM %s", plan->table->span);
        add_time(batch_sql(batch), " BEFORE SYSTEM_TIME TIMESTAMP (TIMESTAMP ", period.end,
                 " + INTERVAL 1 MICROSECOND)");
    } else {
        return write_change(writer, plan, row, error);
    }
    return batch_end_statement(batch, writer_statement(writer, plan, row->header.position.ts), error);
}
