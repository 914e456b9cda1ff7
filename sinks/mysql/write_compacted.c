/* A table's net effect as multi-row statements: deletes, then upserts that must find their rows, then
 * inserts. */
#include "sinks/mysql/row_sql.h"
#include "sinks/mysql/writer.h"

/* Longer lists outgrow the memory that the servers give to planning a range, and become a table scan. */
enum {
    DELETE_KEYS_MAX = 500
};

typedef struct {
    Writer *writer;
    Plan *plan;
    Batch *batch;
    Buffer *sql;
    bool overwrites;
    uint64_t first_ts;
} Target;

static bool end_statement(Target *target, Expectation expect, uint64_t rows, GError **error) {
    Statement statement = writer_statement(target->writer, target->plan, target->first_ts);
    statement.expect = target->overwrites ? EXPECT_ANYTHING : expect;
    statement.rows = rows;
    return batch_end_statement(target->batch, statement, error);
}

/* The value alone for a key of one column, and "(a=1 AND b=2)" for a longer one. */
static bool add_key(Target *target, const NetChange *change, GError **error) {
    const Plan *plan = target->plan;
    Slice key = compactor_key(target->writer->session->compactor, change);
    bool is_composite = plan->identity_size > 1;
    const char *joint = "(";
    Cell cell;
    for (size_t i = 0; i < plan->column_count; i++) {
        if (!(plan->uses[i] & COLUMN_IN_IDENTITY) || !cell_next(&key, &cell))
            continue;
        if (is_composite) {
            buffer_add_text(target->sql, joint);
            buffer_add_text(target->sql, plan->columns[i].format.column->quoted_name);
            buffer_add_byte(target->sql, '=');
        }
        joint = " AND ";
        if (!value_sql_add_comparable(target->sql, &plan->columns[i].format, &cell, error))
            return false;
    }
    buffer_add_text(target->sql, is_composite ? ")" : "");
    return true;
}

static void begin_delete(Target *target) {
    const Plan *plan = target->plan;
    buffer_printf(target->sql, "DELETE FROM %s WHERE ", plan->table->target);
    for (size_t i = 0; plan->identity_size == 1 && i < plan->column_count; i++) {
        if (plan->uses[i] & COLUMN_IN_IDENTITY)
            buffer_printf(target->sql, "%s IN ", plan->columns[i].format.column->quoted_name);
    }
    buffer_add_byte(target->sql, '(');
}

static bool write_deletes(Target *target, const GPtrArray *changes, GError **error) {
    for (guint next = 0; next < changes->len;) {
        guint first = next;
        begin_delete(target);
        do {
            if (next > first)
                buffer_add_text(target->sql, target->plan->identity_size == 1 ? "," : " OR ");
            if (!add_key(target, changes->pdata[next++], error))
                return false;
        } while (next < changes->len && next - first < DELETE_KEYS_MAX &&
                 !batch_statement_is_full(target->batch));
        buffer_add_byte(target->sql, ')');
        if (!end_statement(target, EXPECT_ROWS, next - first, error))
            return false;
    }
    return true;
}

/* Adds rows from *next on until the statement is full. */
static bool add_tuples(Target *target, const char *verb, const GPtrArray *changes, guint *next,
                       GError **error) {
    buffer_add_text(target->sql, verb);
    buffer_add_text(target->sql, target->plan->column_list);
    buffer_add_text(target->sql, "VALUES (");
    for (;;) {
        const NetChange *change = changes->pdata[(*next)++];
        if (!row_sql_read_after(target->plan, change->after, error) ||
            !row_sql_add_values(target->sql, target->plan, error))
            return false;
        buffer_add_byte(target->sql, ')');
        if (*next == changes->len || batch_statement_is_full(target->batch))
            return true;
        buffer_add_text(target->sql, ",(");
    }
}

static bool write_inserts(Target *target, const GPtrArray *changes, GError **error) {
    for (guint next = 0; next < changes->len;) {
        if (!add_tuples(target, target->overwrites ? "REPLACE" : "INSERT", changes, &next, error) ||
            !end_statement(target, EXPECT_ANYTHING, 0, error))
            return false;
    }
    return true;
}

static bool write_one_update(Target *target, const NetChange *change, GError **error) {
    Plan *plan = target->plan;
    buffer_add_text(target->sql, "UPDATE ");
    buffer_add_text(target->sql, plan->table->target);
    buffer_add_text(target->sql, " SET ");
    return row_sql_read_after(plan, change->after, error) &&
           row_sql_add_assignments(target->sql, plan, error) &&
           row_sql_add_where(target->sql, plan, plan->after, error) &&
           end_statement(target, EXPECT_ROWS, 1, error);
}

/* The server counts the rows that an upsert found only if it has several, so a lone row is an UPDATE. */
static bool write_updates(Target *target, const GPtrArray *changes, GError **error) {
    for (guint next = 0; next < changes->len;) {
        guint first = next;
        size_t start = target->sql->size;
        if (!add_tuples(target, "INSERT", changes, &next, error))
            return false;
        buffer_add_text(target->sql, target->plan->upsert_tail);
        bool is_lone = next - first == 1;
        if (is_lone)
            target->sql->size = start;
        if (!(is_lone ? write_one_update(target, changes->pdata[first], error)
                      : end_statement(target, EXPECT_DUPLICATES, next - first, error)))
            return false;
    }
    return true;
}

bool write_compacted(Writer *writer, const Change *changes, size_t count, GError **error) {
    Plan *plan = changes->plan;
    Session *session = writer->session;
    compactor_begin(session->compactor, (RowShape){plan->column_count, plan->uses});
    for (size_t i = 0; i < count; i++) {
        Row row = change_row(&changes[i]);
        if (!compactor_add(session->compactor, &row)) /* The server can say what is wrong with these rows. */
            return write_in_order(writer, changes, count, error);
    }
    Target target = {
        .writer = writer,
        .plan = plan,
        .batch = session->batch,
        .sql = batch_sql(session->batch),
        .overwrites = writer_overwrites(writer, plan),
        .first_ts = change_row(changes).header.position.ts,
    };
    const NetEffect *effect = compactor_finish(session->compactor, target.overwrites);
    if (writer_set_up(writer, plan, false, error) && write_deletes(&target, effect->deletes, error) &&
        write_updates(&target, effect->updates, error) && write_inserts(&target, effect->inserts, error))
        return true;
    writer_blame(writer, plan, target.first_ts);
    return false;
}
