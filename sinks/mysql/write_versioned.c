/* MariaDB's system-versioned tables. An UPDATE cannot set a row's period, so each change is made again at the
 * time that the source made it, and the target writes the same history. */
#include "sinks/mysql/client/sql_text.h"
#include "sinks/mysql/row_sql.h"
#include "sinks/mysql/writer.h"

/* A DELETE at a time before the row's start leaves no history. */
#define EARLIEST_TIME "1970-01-01 00:00:00.000001"

/* A part is empty if the image lacks it. */
typedef struct {
    Slice start;
    Slice end;
} Period;

typedef struct {
    Writer *writer;
    Plan *plan;
    Batch *batch;
    Buffer *sql;
    uint64_t ts;
    bool overwrites;
} Target;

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

static bool is_history(Period period) {
    return period.end.size > 0 && !slice_equal(period.end, slice_of_text("2038-01-19 03:14:07.999999")) &&
           !slice_equal(period.end, slice_of_text("2106-02-07 06:28:15.999999"));
}

static bool end_statement(const Target *target, Expectation expect, GError **error) {
    Statement statement = writer_storing_statement(target->writer, target->plan, target->ts);
    statement.expect = target->overwrites ? EXPECT_ANYTHING : expect;
    statement.rows = 1;
    return batch_end_statement(target->batch, statement, error);
}

static bool set_time(const Target *target, Slice time, GError **error) {
    if (time.size == 0)
        return true;
    buffer_add_text(target->sql, "SET timestamp=UNIX_TIMESTAMP(");
    sql_add_string(target->sql, time);
    return batch_add(target->batch, ")", error);
}

/* Ends an UPDATE or a DELETE of the current row that has these cells. */
static bool end_change(const Target *target, const Cell *cells, GError **error) {
    if (!row_sql_add_where(target->sql, target->plan, cells, error))
        return false;
    buffer_add_text(target->sql, " LIMIT 1");
    return end_statement(target, EXPECT_ROWS, error) &&
           batch_add(target->batch, "SET timestamp=DEFAULT", error);
}

static bool delete_at(const Target *target, Slice time, const Cell *cells, GError **error) {
    if (!set_time(target, time, error))
        return false;
    buffer_printf(target->sql, "DELETE FROM %s", target->plan->target);
    return end_change(target, cells, error);
}

/* The source logs a DELETE as an update that ends the period. One at the row's own start makes no version. */
static bool write_update(const Target *target, GError **error) {
    const Plan *plan = target->plan;
    Period after = period_of(plan, plan->after);
    if (is_history(after))
        return delete_at(target, after.end, plan->before, error);
    if (!set_time(target, after.start, error))
        return false;
    buffer_printf(target->sql, "UPDATE %s SET ", plan->target);
    return row_sql_add_assignments(target->sql, plan, error) && end_change(target, plan->before, error);
}

static bool add_unless_there(const Target *target, GError **error) {
    const Plan *plan = target->plan;
    buffer_printf(target->sql, " FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM %s FOR SYSTEM_TIME ALL",
                  plan->target);
    if (!row_sql_add_where(target->sql, plan, plan->after, error))
        return false;
    for (size_t i = 0; i < plan->column_count; i++) {
        const CatalogColumn *column = plan->columns[i].format.column;
        if (column != NULL && column->is_row_end) {
            buffer_printf(target->sql, " AND %s=", column->quoted_name);
            sql_add_string(target->sql, plan->after[i].bytes);
        }
    }
    buffer_add_byte(target->sql, ')');
    return true;
}

/* A SELECT cannot say DEFAULT, so it names only the columns that the image has. */
static bool add_insert_select(const Target *target, GError **error) {
    const Plan *plan = target->plan;
    buffer_printf(target->sql, "INSERT INTO %s ", plan->target);
    const char *joint = "(";
    for (size_t i = 0; i < plan->column_count; i++) {
        if (!plan->columns[i].is_written || plan->after[i].kind == CELL_ABSENT)
            continue;
        buffer_add_text(target->sql, joint);
        buffer_add_text(target->sql, plan->columns[i].format.column->quoted_name);
        joint = ",";
    }
    joint = ") SELECT ";
    for (size_t i = 0; i < plan->column_count; i++) {
        if (!plan->columns[i].is_written || plan->after[i].kind == CELL_ABSENT)
            continue;
        buffer_add_text(target->sql, joint);
        if (!value_sql_add(target->sql, &plan->columns[i].format, &plan->after[i], error))
            return false;
        joint = ",";
    }
    return true;
}

static bool insert(const Target *target, bool may_be_there, GError **error) {
    return add_insert_select(target, error) && (!may_be_there || add_unless_there(target, error)) &&
           end_statement(target, EXPECT_ANYTHING, error);
}

/* The server refuses to be given an empty period, but makes one for a row deleted in the moment it came. */
static bool insert_and_delete(const Target *target, Slice time, GError **error) {
    Plan *plan = target->plan;
    for (size_t i = 0; i < plan->column_count; i++) {
        const CatalogColumn *column = plan->columns[i].format.column;
        if (column != NULL && column->is_row_end)
            plan->after[i].kind = CELL_ABSENT;
    }
    return insert(target, false, error) && delete_at(target, time, plan->after, error);
}

/* REPLACE cannot name a period, so an overwrite deletes first. That must not cascade. */
static bool overwrite_current(const Target *target, GError **error) {
    return writer_set_up(target->writer, target->plan, false, error) &&
           delete_at(target, slice_of_text(EARLIEST_TIME), target->plan->after, error) &&
           insert(target, false, error);
}

/* The source logs the history row of an update straight after it, and the target has made that one itself. */
static bool write_insert(const Target *target, bool may_follow_update, GError **error) {
    Period period = period_of(target->plan, target->plan->after);
    bool overwrites = target->overwrites && target->plan->identity_size > 0;
    if (!is_history(period))
        return overwrites ? overwrite_current(target, error) : insert(target, false, error);
    if (slice_equal(period.start, period.end))
        return insert_and_delete(target, period.end, error);
    return insert(target, may_follow_update || overwrites, error);
}

/* The source's DELETE HISTORY took every older row too, so the latest end in a run of such rows stands for
 * all. Returns how many it took, or 0. */
static size_t delete_history(const Target *target, const Change *changes, size_t count, GError **error) {
    Plan *plan = target->plan;
    Slice latest = period_of(plan, plan->before).end;
    size_t taken = 1;
    for (; taken < count && changes[taken].plan == plan; taken++) {
        Row row = change_row(&changes[taken]);
        if (row.header.kind != ROW_DELETE || !row_sql_read(plan, &row, NULL))
            break;
        Period period = period_of(plan, plan->before);
        if (!is_history(period) || period.end.size != latest.size)
            break;
        if (memcmp(period.end.data, latest.data, latest.size) > 0)
            latest = period.end;
    }
    buffer_printf(target->sql, "DELETE HISTORY FROM %s BEFORE SYSTEM_TIME TIMESTAMP (TIMESTAMP ",
                  plan->target);
    sql_add_string(target->sql, latest);
    buffer_add_text(target->sql, " + INTERVAL 1 MICROSECOND)");
    return end_statement(target, EXPECT_ANYTHING, error) ? taken : 0;
}

size_t write_versioned(Writer *writer, const Change *changes, size_t count, bool follows_insert,
                       GError **error) {
    Plan *plan = changes->plan;
    RowHeader header = change_row(changes).header;
    Target target = {
        .writer = writer,
        .plan = plan,
        .batch = writer->session->batch,
        .sql = batch_sql(writer->session->batch),
        .ts = header.position.ts,
        .overwrites = writer_overwrites(writer, plan),
    };
    if (period_of(plan, header.kind == ROW_INSERT ? plan->after : plan->before).end.size == 0)
        return fail(error,
                    "the table is system-versioned on the target, but the row does not carry its period\n"
                    "hint: Version it by timestamp on both servers, or on neither.");
    if (header.kind == ROW_INSERT)
        return write_insert(&target, !follows_insert && !(header.flags & ROW_COPIED), error);
    if (header.kind == ROW_UPDATE)
        return write_update(&target, error);
    if (is_history(period_of(plan, plan->before)))
        return delete_history(&target, changes, count, error);
    return delete_at(&target, slice_of_text(EARLIEST_TIME), plan->before, error);
}
