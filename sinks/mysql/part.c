#include "sinks/mysql/part.h"

#include "sinks/mysql/meta_lanes.h"

static bool plan_run(Session *session, const RowRun *run, Part *part, GError **error) {
    Change change = {.row = run->rows.data};
    uint32_t planned_table = 0;
    Row row;
    for (Slice rows = run->rows; row_next(&rows, &row); change.row = rows.data) {
        if (change.plan == NULL || row.header.table != planned_table) {
            const RunTable *table = &run->tables[row.header.table];
            planned_table = row.header.table;
            change.plan = plan_for(session->db, table->table, table->definition, error);
            if (change.plan == NULL) {
                window_blame(part->window, table->table, row.header.position.ts);
                return false;
            }
            part->is_transactional &= change.plan->catalog->is_transactional;
        }
        buffer_add(&session->changes, &change, sizeof change);
        part->count++;
    }
    return true;
}

/* Tables that need no order among themselves come one after the other, those without transactions first:
 * MySQL with GTIDs refuses them after a transactional write. The sort keeps each table's order. */
static int compare_changes(const void *left, const void *right, void *unused) {
    (void)unused;
    const Plan *a = ((const Change *)left)->plan;
    const Plan *b = ((const Change *)right)->plan;
    if (a->catalog->is_transactional != b->catalog->is_transactional)
        return a->catalog->is_transactional ? 1 : -1;
    uintptr_t a_place = a->table->in_order ? 0 : (uintptr_t)a->table;
    uintptr_t b_place = b->table->in_order ? 0 : (uintptr_t)b->table;
    return (a_place > b_place) - (a_place < b_place);
}

static bool row_is_listed(const GArray *applied, RowHeader header) {
    return !(header.flags & ROW_COPIED) && positions_contain(applied, header.position);
}

void part_leave_out_applied(Session *session, Part *part) {
    Change *changes = changes_of(session, part);
    const SinkTable *table = NULL;
    const GArray *applied = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < part->count; i++) {
        if (changes[i].plan->table != table) {
            table = changes[i].plan->table;
            applied = meta_lanes_applied(session->sink, table);
        }
        if (applied == NULL || !row_is_listed(applied, change_row(&changes[i]).header))
            changes[kept++] = changes[i];
    }
    part->count = kept;
}

bool part_plan(Session *session, Window *window, Part *part, GError **error) {
    *part =
        (Part){.window = window, .first = session->changes.size / sizeof(Change), .is_transactional = true};
    for (guint i = 0; i < window->runs->len; i++) {
        if (!plan_run(session, &g_array_index(window->runs, RowRun, i), part, error))
            return false;
    }
    if (window->moves->len > 1)
        g_qsort_with_data(changes_of(session, part), (gint)part->count, sizeof(Change), compare_changes,
                          NULL);
    part_leave_out_applied(session, part);
    return true;
}
