/* A table's net effect as multi-row statements: deletes, then updates that must find their rows, then
 * inserts. */
#include "sinks/mysql/row_sql.h"
#include "sinks/mysql/writer.h"

/* Longer lists outgrow the memory that the servers give to planning a range, and become a table scan. */
enum {
    DELETE_KEYS_MAX = 500,
};

/* The value alone for a key of one column, and "(a=1 AND b=2)" for a longer one. */
static bool add_key(const RowList *list, const NetChange *change, GError **error) {
    const Plan *plan = list->plan;
    Buffer *sql = batch_sql(list->writer->session->batch);
    Slice key = compactor_key(list->writer->session->compactor, change);
    bool is_composite = plan->identity_size > 1;
    const char *joint = "(";
    Cell cell;
    for (size_t i = 0; i < plan->column_count; i++) {
        if (!(plan->uses[i] & COLUMN_IN_IDENTITY) || !cell_next(&key, &cell))
            continue;
        if (is_composite) {
            buffer_add_text(sql, joint);
            buffer_add_text(sql, plan->columns[i].format.column->quoted_name);
            buffer_add_byte(sql, '=');
        }
        joint = " AND ";
        if (!value_sql_add_comparable(sql, &plan->columns[i].format, &cell, error))
            return false;
    }
    buffer_add_text(sql, is_composite ? ")" : "");
    return true;
}

/* Only the form for several tables can be told an index. */
static void begin_delete(const RowList *list, size_t keys_left) {
    const Plan *plan = list->plan;
    Buffer *sql = batch_sql(list->writer->session->batch);
    if (keys_left == 1)
        buffer_printf(sql, "DELETE FROM %s WHERE ", plan->target);
    else
        buffer_printf(sql, "DELETE %s FROM %s WHERE ", plan->target, plan->table_by_key);
    for (size_t i = 0; plan->identity_size == 1 && i < plan->column_count; i++) {
        if (plan->uses[i] & COLUMN_IN_IDENTITY)
            buffer_printf(sql, "%s IN ", plan->columns[i].format.column->quoted_name);
    }
    buffer_add_byte(sql, '(');
}

static bool write_deletes(const RowList *list, const GPtrArray *changes, bool are_there, GError **error) {
    Batch *batch = list->writer->session->batch;
    Buffer *sql = batch_sql(batch);
    Statement statement = writer_statement(list->writer, list->plan, list->ts);
    statement.expect = list->overwrites ? EXPECT_ANYTHING : EXPECT_ROWS;
    for (guint next = 0; next < changes->len;) {
        guint first = next;
        begin_delete(list, changes->len - next);
        do {
            if (next > first)
                buffer_add_text(sql, list->plan->identity_size == 1 ? "," : " OR ");
            if (!add_key(list, changes->pdata[next++], error))
                return false;
        } while (next < changes->len && next - first < DELETE_KEYS_MAX && !batch_statement_is_full(batch));
        buffer_add_byte(sql, ')');
        buffer_add_text(sql, next - first > 1 ? list->plan->beyond_key : "");
        statement.rows = are_there ? next - first : 0;
        if (!batch_end_statement(batch, statement, error))
            return false;
    }
    return true;
}

/* Fills the list with the rows of one group, or of all for a negative one. */
static void list_images(RowList *list, const GPtrArray *changes, int group) {
    Buffer *images = &list->writer->session->images;
    images->size = 0;
    for (guint i = 0; i < changes->len; i++) {
        const NetChange *change = changes->pdata[i];
        if (group < 0 || change->group == group)
            buffer_add(images, &change->after, sizeof change->after);
    }
    list->images = (const Slice *)(void *)images->data;
    list->count = images->size / sizeof(Slice);
}

static bool write_effect(RowList *list, const NetEffect *effect, GError **error) {
    if (!writer_set_up(list->writer, list->plan, false, error) ||
        !write_deletes(list, effect->deletes, true, error))
        return false;
    /* A row under such a key is another shard's, or equal only by collation. The next try tells which. */
    if (list->plan->is_shared && !list->writer->is_last_try &&
        !write_deletes(list, effect->passers, false, error))
        return false;
    for (int group = 0; group < effect->group_count; group++) {
        list_images(list, effect->updates, group);
        if (!write_updates(list, effect->group_columns[group] | list->plan->always_written, error))
            return false;
    }
    list_images(list, effect->inserts, -1);
    return write_inserts(list, error);
}

/* NULL if the rows contradict each other. */
static const NetEffect *compact(const RowList *list, const Change *changes, size_t count) {
    Compactor *compactor = list->writer->session->compactor;
    compactor_begin(compactor, plan_keys(list->plan).shape);
    for (size_t i = 0; i < count; i++) {
        Row row = change_row(&changes[i]);
        if (!compactor_add(compactor, &row))
            return NULL;
    }
    return compactor_finish(compactor, list->overwrites);
}

bool write_compacted(Writer *writer, const Change *changes, size_t count, GError **error) {
    RowList list = {
        .writer = writer,
        .plan = changes->plan,
        .ts = change_row(changes).header.position.ts,
        .overwrites = writer_overwrites(writer, changes->plan),
    };
    int64_t began_us = g_get_monotonic_time();
    const NetEffect *effect = compact(&list, changes, count);
    if (writer->window != NULL)
        writer->window->conflict_us += (uint64_t)(g_get_monotonic_time() - began_us);
    if (effect == NULL) /* The server can say what is wrong with these rows. */
        return write_in_order(writer, changes, count, error);
    if (write_effect(&list, effect, error))
        return true;
    writer_blame(writer, list.plan, list.ts);
    return false;
}
