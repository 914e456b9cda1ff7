/* Rows in the source's order: a statement for each update and delete, and one for each run of inserts. */
#include "sinks/mysql/row_sql.h"
#include "sinks/mysql/writer.h"

static bool checks_foreign_keys(const Plan *plan, const Row *row) {
    return plan->table->in_order && (row->header.flags & ROW_CASCADES);
}

static bool overwrites_by_key(const Writer *writer, const Plan *plan) {
    return writer_overwrites(writer, plan) && plan->identity_size > 0;
}

/* MariaDB has neither REPLACE nor upserts for a key WITHOUT OVERLAPS. */
static bool deletes_before_insert(const Writer *writer, const Plan *plan) {
    return plan->catalog->forbids_overlaps && overwrites_by_key(writer, plan);
}

/* Begins "INSERT INTO t (...) VALUES ". Returns the text that must end it. */
static const char *begin_insert(Writer *writer, const Plan *plan) {
    bool overwrites = overwrites_by_key(writer, plan) && !plan->catalog->forbids_overlaps;
    /* REPLACE deletes first, and that would cascade. */
    bool upserts = overwrites && plan->table->in_order;
    Buffer *sql = batch_sql(writer->session->batch);
    buffer_add_text(sql, overwrites && !upserts ? "REPLACE" : "INSERT");
    buffer_add_text(sql, plan->column_list);
    buffer_add_text(sql, "VALUES ");
    return upserts ? plan->upsert_tail : "";
}

static bool add_tuple(Buffer *sql, const Plan *plan, GError **error) {
    buffer_add_byte(sql, '(');
    if (!row_sql_add_values(sql, plan, error))
        return false;
    buffer_add_byte(sql, ')');
    return true;
}

static bool continues_insert(const Writer *writer, const Change *first, const Change *next) {
    if (writer->manner == MANNER_ONE_BY_ONE || next->plan != first->plan ||
        deletes_before_insert(writer, first->plan) || first->plan->has_zoned_columns ||
        batch_statement_is_full(writer->session->batch))
        return false;
    Row row = change_row(next);
    return row.header.kind == ROW_INSERT && row.header.flags == change_row(first).header.flags;
}

static bool delete_namesake(Writer *writer, const Plan *plan, uint64_t ts, GError **error) {
    Batch *batch = writer->session->batch;
    buffer_add_text(batch_sql(batch), "DELETE FROM ");
    buffer_add_text(batch_sql(batch), plan->target);
    return row_sql_add_where(batch_sql(batch), plan, plan->after, error) &&
           batch_end_statement(batch, writer_statement(writer, plan, ts), error);
}

/* Writes the row that the plan holds, and the inserts that follow it. Returns how many, or 0. */
static size_t write_in_one_insert(Writer *writer, const Change *changes, size_t count, GError **error) {
    Plan *plan = changes->plan;
    Buffer *sql = batch_sql(writer->session->batch);
    uint64_t ts = change_row(changes).header.position.ts;
    if (deletes_before_insert(writer, plan) && !delete_namesake(writer, plan, ts, error))
        return 0;
    const char *tail = begin_insert(writer, plan);
    if (!add_tuple(sql, plan, error))
        return 0;
    size_t taken = 1;
    for (; taken < count && continues_insert(writer, changes, &changes[taken]); taken++) {
        buffer_add_byte(sql, ',');
        if (!row_sql_read_after(plan, change_row(&changes[taken]).after, error) ||
            !add_tuple(sql, plan, error))
            return 0;
    }
    buffer_add_text(sql, tail);
    return batch_end_statement(writer->session->batch, writer_storing_statement(writer, plan, ts), error)
               ? taken
               : 0;
}

/* Inserts of whole rows that need no care for their order, and that no statement has to look at singly. */
static bool can_be_listed(const Writer *writer, const Plan *plan, const Row *row) {
    return writer->manner != MANNER_ONE_BY_ONE && !(row->header.flags & ROW_PARTIAL) &&
           !plan->table->in_order && !plan->has_zoned_columns && !plan->catalog->forbids_overlaps;
}

/* Writes the first change and the inserts like it that follow. Returns how many, or 0. */
static size_t write_listed_inserts(Writer *writer, const Change *changes, size_t count, GError **error) {
    RowHeader first = change_row(changes).header;
    Buffer *images = &writer->session->images;
    images->size = 0;
    size_t taken = 0;
    for (; taken < count && changes[taken].plan == changes->plan; taken++) {
        Row row = change_row(&changes[taken]);
        if (row.header.kind != ROW_INSERT || row.header.flags != first.flags)
            break;
        buffer_add(images, &row.after, sizeof row.after);
    }
    RowList list = {.writer = writer,
                    .plan = changes->plan,
                    .images = (const Slice *)(void *)images->data,
                    .count = taken,
                    .ts = first.position.ts,
                    .overwrites = overwrites_by_key(writer, changes->plan),
                    .is_copied = (first.flags & ROW_COPIED) != 0};
    return write_inserts(&list, error) ? taken : 0;
}

static bool end_with_where(Writer *writer, Plan *plan, const Row *row, GError **error) {
    Buffer *sql = batch_sql(writer->session->batch);
    if (!row_sql_add_where(sql, plan, plan->before, error))
        return false;
    buffer_add_slice(sql, buffer_slice(&plan->row_order));
    buffer_add_text(sql, " LIMIT 1");
    uint64_t ts = row->header.position.ts;
    Statement statement = row->header.kind == ROW_DELETE ? writer_statement(writer, plan, ts)
                                                         : writer_storing_statement(writer, plan, ts);
    statement.expect = writer_overwrites(writer, plan) ? EXPECT_ANYTHING : EXPECT_ROWS;
    statement.rows = 1;
    return batch_end_statement(writer->session->batch, statement, error);
}

static bool write_delete(Writer *writer, Plan *plan, const Row *row, GError **error) {
    Buffer *sql = batch_sql(writer->session->batch);
    buffer_add_text(sql, "DELETE FROM ");
    buffer_add_text(sql, plan->target);
    return end_with_where(writer, plan, row, error);
}

static bool write_update(Writer *writer, Plan *plan, const Row *row, GError **error) {
    Buffer *sql = batch_sql(writer->session->batch);
    size_t start = sql->size;
    buffer_add_text(sql, "UPDATE ");
    buffer_add_text(sql, plan->target);
    buffer_add_text(sql, " SET ");
    size_t assignments_start = sql->size;
    if (!row_sql_add_assignments(sql, plan, error))
        return false;
    if (sql->size > assignments_start)
        return end_with_where(writer, plan, row, error);
    sql->size = start; /* A minimal image in which only a generated column changed. */
    return true;
}

/* An overwriting update must also create the row, which takes a full image and a key. */
static bool write_overwriting_update(Writer *writer, const Change *change, const Row *row, GError **error) {
    Plan *plan = change->plan;
    if ((row->header.flags & ROW_PARTIAL) || plan->identity_size == 0)
        return write_update(writer, plan, row, error);
    if (plan->table->in_order || plan->has_own_columns) {
        if (!write_update(writer, plan, row, error))
            return false;
    } else if (row_sql_changes_identity(plan) && !write_delete(writer, plan, row, error)) {
        return false;
    }
    return write_in_one_insert(writer, change, 1, error) > 0;
}

/* An insert sets a sequence's whole state, of which a minimal image has only what moved. */
static bool write_sequence(Writer *writer, const Plan *plan, const Row *row, GError **error) {
    Batch *batch = writer->session->batch;
    Buffer *sql = batch_sql(batch);
    buffer_printf(sql, "INSERT%sSELECT ", plan->column_list);
    for (size_t i = 0; i < plan->column_count; i++) {
        const ValueFormat *format = &plan->columns[i].format;
        buffer_add_text(sql, i == 0 ? "" : ",");
        if (plan->after[i].kind == CELL_ABSENT)
            buffer_add_text(sql, format->column->quoted_name);
        else if (!value_sql_add(sql, format, &plan->after[i], error))
            return false;
    }
    buffer_printf(sql, " FROM %s", plan->target);
    return batch_end_statement(batch, writer_statement(writer, plan, row->header.position.ts), error);
}

/* Returns how many changes it took, or 0. */
static size_t write_next(Writer *writer, const Change *changes, size_t count, bool follows_insert,
                         GError **error) {
    Plan *plan = changes->plan;
    Row row = change_row(changes);
    if (!row_sql_read(plan, &row, error) ||
        !writer_set_up(writer, plan, checks_foreign_keys(plan, &row), error))
        return 0;
    if (plan->catalog->is_versioned)
        return write_versioned(writer, changes, count, follows_insert, error);
    if (plan->catalog->is_sequence && row.header.kind == ROW_INSERT)
        return write_sequence(writer, plan, &row, error);
    if (row.header.kind == ROW_INSERT)
        return (can_be_listed(writer, plan, &row) ? write_listed_inserts
                                                  : write_in_one_insert)(writer, changes, count, error);
    if (row.header.kind == ROW_DELETE)
        return write_delete(writer, plan, &row, error);
    return writer_overwrites(writer, plan) ? write_overwriting_update(writer, changes, &row, error)
                                           : write_update(writer, plan, &row, error);
}

/* The target computes generated columns in UTC, and the binlog does not say in which zone the source did. */
static bool check_zoned_columns(Writer *writer, const Change *change, GError **error) {
    const Plan *plan = change->plan;
    if (!plan->has_zoned_columns)
        return true;
    RowHeader header = change_row(change).header;
    if (header.kind == ROW_DELETE || (header.flags & ROW_PARTIAL) || plan->catalog->is_versioned)
        return true;
    Buffer *sql = batch_sql(writer->session->batch);
    buffer_add_text(sql, "SELECT 1 FROM ");
    buffer_add_text(sql, plan->target);
    if (!row_sql_add_where(sql, plan, plan->after, error))
        return false;
    buffer_add_text(sql, " AND (TRUE");
    for (size_t i = 0; i < plan->column_count; i++) {
        if (!plan->columns[i].is_zoned || plan->after[i].kind == CELL_ABSENT)
            continue;
        buffer_add_text(sql, " AND ");
        if (!value_sql_add_exact_match(sql, &plan->columns[i].format, &plan->after[i], error))
            return false;
    }
    buffer_add_text(sql, ") IS NOT TRUE LIMIT 1");
    Statement statement = writer_statement(writer, plan, header.position.ts);
    statement.expect = EXPECT_SAME_GENERATED;
    return batch_end_statement(writer->session->batch, statement, error);
}

bool write_in_order(Writer *writer, const Change *changes, size_t count, GError **error) {
    for (size_t done = 0; done < count;) {
        bool follows_insert = done > 0 && change_row(&changes[done - 1]).header.kind == ROW_INSERT;
        writer->lone_change = writer->manner == MANNER_ONE_BY_ONE ? &changes[done] : NULL;
        size_t taken = write_next(writer, changes + done, count - done, follows_insert, error);
        if (taken == 0 || !check_zoned_columns(writer, &changes[done], error)) {
            writer_blame(writer, changes[done].plan, change_row(&changes[done]).header.position.ts);
            return false;
        }
        done += taken;
    }
    return true;
}
