#include "sinks/mysql/part.h"

#include "sinks/mysql/meta_lanes.h"
#include "sinks/mysql/stage.h"

static bool is_staged(const Window *window, const SinkTable *table) {
    for (guint i = 0; table->is_shared && i < window->moves->len; i++) {
        const ProgressMove *move = &g_array_index(window->moves, ProgressMove, i);
        if (move->table == table)
            return stage_takes(move);
    }
    return false;
}

static bool needs_naming(const Plan *plan) {
    return plan->naming != NULL && naming_changes_rows(plan->naming);
}

/* Replaces the rows that need it, among the changes from `first` on, and drops those that a rule drops. */
static bool name_rows(Session *session, Part *part, size_t first, GError **error) {
    Change *changes = changes_of(session, part);
    g_auto(Buffer) named = {0};
    size_t kept = first;
    for (size_t i = first; i < part->count; i++) {
        Change change = changes[i];
        Row row = change_row(&change);
        size_t size_before = named.size;
        if (needs_naming(change.plan) && !naming_apply(change.plan->naming, &row, &named, error)) {
            window_blame(part->window, change.plan->table, row.header.position.ts);
            return false;
        }
        if (!needs_naming(change.plan) || named.size > size_before)
            changes[kept++] = change;
    }
    session->changes.size -= (part->count - kept) * sizeof(Change);
    part->count = kept;
    Slice rows = buffer_slice(&named); /* They have stopped moving. */
    for (size_t i = first; i < kept; i++) {
        if (!needs_naming(changes[i].plan))
            continue;
        changes[i].row = rows.data;
        row_next(&rows, &(Row){0});
    }
    g_ptr_array_add(session->named_rows, g_steal_pointer(&named.data));
    return true;
}

static bool plan_run(Session *session, const RowRun *run, Part *part, GError **error) {
    Change change = {.row = run->rows.data};
    uint32_t planned_table = 0;
    size_t first = part->count;
    bool has_rows_to_name = false;
    Row row;
    for (Slice rows = run->rows; row_next(&rows, &row); change.row = rows.data) {
        if (change.plan == NULL || row.header.table != planned_table) {
            const RunTable *table = &run->tables[row.header.table];
            planned_table = row.header.table;
            change.plan = plan_for(session, table->table, table->definition,
                                   is_staged(part->window, table->table), error);
            if (change.plan == NULL) {
                window_blame(part->window, table->table, row.header.position.ts);
                return false;
            }
            part->is_transactional &= change.plan->catalog->is_transactional;
            part->has_shards |= change.plan->is_shared;
            has_rows_to_name |= needs_naming(change.plan);
        }
        buffer_add(&session->changes, &change, sizeof change);
        part->count++;
    }
    return !has_rows_to_name || name_rows(session, part, first, error);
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
