#include "sinks/mysql/write.h"

#include "sinks/mysql/meta.h"
#include "sinks/mysql/writer.h"

#define LAX_MODE "NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES"

enum {
    CHANGES_KEEP_BYTES = 2 << 20
};

/* Where a window's changes lie among the session's. */
typedef struct {
    Window *window;
    size_t first;
    size_t count;
    bool is_transactional;
} Part;

bool writer_set_up(Writer *writer, const Plan *plan, bool check_foreign_keys, GError **error) {
    Session *session = writer->session;
    bool is_strict = !plan->is_exact;
    if (session->is_strict == is_strict && session->checks_foreign_keys == check_foreign_keys)
        return true;
    session->is_strict = is_strict;
    session->checks_foreign_keys = check_foreign_keys;
    buffer_add_text(batch_sql(session->batch), is_strict ? "SET sql_mode='STRICT_ALL_TABLES," LAX_MODE "'"
                                                         : "SET sql_mode='" LAX_MODE "'");
    return batch_add(session->batch, check_foreign_keys ? ",foreign_key_checks=1" : ",foreign_key_checks=0",
                     error);
}

static Change *changes_of(Session *session, const Part *part) {
    return (Change *)(void *)session->changes.data + part->first;
}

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

static bool plan_window(Session *session, Window *window, Part *part, GError **error) {
    *part =
        (Part){.window = window, .first = session->changes.size / sizeof(Change), .is_transactional = true};
    for (guint i = 0; i < window->runs->len; i++) {
        if (!plan_run(session, &g_array_index(window->runs, RowRun, i), part, error))
            return false;
    }
    if (window->moves->len > 1)
        g_qsort_with_data(changes_of(session, part), (gint)part->count, sizeof(Change), compare_changes,
                          NULL);
    return true;
}

static bool can_compact(const Change *change) {
    const Plan *plan = change->plan;
    return plan->is_compactable && !plan->table->in_order &&
           !(change_row(change).header.flags & (ROW_PARTIAL | ROW_COPIED));
}

static bool write_part(Session *session, const Part *part, bool one_by_one, GError **error) {
    Writer writer = {session, part->window, one_by_one};
    const Change *changes = changes_of(session, part);
    if (one_by_one)
        return write_in_order(&writer, changes, part->count, error);
    for (size_t first = 0, end = 0; first < part->count; first = end) {
        bool compacts = can_compact(&changes[first]);
        end = first + 1;
        while (end < part->count && can_compact(&changes[end]) == compacts &&
               (!compacts || changes[end].plan == changes[first].plan))
            end++;
        if (!(compacts ? write_compacted : write_in_order)(&writer, changes + first, end - first, error))
            return false;
    }
    return true;
}

static bool begin(Session *session, GError **error) {
    if (session->in_transaction)
        return true;
    session->in_transaction = true;
    return batch_add(session->batch, "BEGIN", error);
}

/* COMMIT goes in a packet of its own, because the server would not stop for a row count that is wrong. */
static bool finish(Session *session, const Part *parts, size_t count, bool commit, GError **error) {
    if (commit && session->waits_for_locks && !batch_add(session->batch, "SET " SHORT_LOCK_WAITS, error))
        return false;
    session->waits_for_locks &= !commit;
    if (!batch_finish(session->batch, error) ||
        (commit && !db_run(session->db, slice_of_text("COMMIT"), error)))
        return false;
    session->in_transaction = !commit;
    for (size_t i = 0; i < count; i++)
        parts[i].window->is_written = true;
    return true;
}

static bool write_together(Session *session, const Part *parts, size_t count, bool commit, bool one_by_one,
                           GError **error) {
    if (!begin(session, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!meta_queue_moves(session, parts[i].window, parts[i].window->moves, error))
            return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (!meta_clear_tables(session, parts[i].window, parts[i].window->moves, error) ||
            !write_part(session, &parts[i], one_by_one, error))
            return false;
    }
    return finish(session, parts, count, commit, error);
}

/* A rollback would not undo these rows. So everything that may refuse them is asked first, and from then on
 * locks are waited for. */
static bool write_without_undo(Session *session, const Part *part, bool commit, GError **error) {
    Window *window = part->window;
    if (!begin(session, error) || !batch_finish(session->batch, error) ||
        !meta_lock_progress(session, window, error) ||
        !batch_add(session->batch, "SET lock_wait_timeout=86400, innodb_lock_wait_timeout=86400", error))
        return false;
    session->waits_for_locks = true;
    return meta_clear_tables(session, window, window->moves, error) &&
           write_part(session, part, false, error) &&
           meta_queue_moves(session, window, window->moves, error) && finish(session, part, 1, commit, error);
}

static bool roll_back(Session *session, GError **error) {
    batch_abandon(session->batch);
    session->in_transaction = false;
    session->waits_for_locks = false;
    session->is_strict = -1;
    session->checks_foreign_keys = -1;
    return db_runf(session->db, error, "ROLLBACK; SET timestamp=DEFAULT, " SHORT_LOCK_WAITS);
}

/* A multi-row statement cannot tell which row was in conflict, so the rows are tried again singly. */
static bool write_or_pinpoint(Session *session, const Part *parts, size_t count, bool commit,
                              GError **error) {
    bool can_repeat = !session->in_transaction;
    if (write_together(session, parts, count, commit, false, error))
        return true;
    if (!can_repeat || !error_is(*error, RF_ERROR_CONFLICT))
        return false;
    g_clear_error(error);
    for (size_t i = 0; i < count; i++)
        parts[i].window->has_failed = false;
    return roll_back(session, error) && write_together(session, parts, count, commit, true, error);
}

static bool write_parts(Session *session, Window *const *windows, size_t count, bool commit, GError **error) {
    g_autofree Part *parts = g_new(Part, count);
    size_t together = 0;
    for (size_t i = 0; i < count; i++) {
        Part part;
        if (!plan_window(session, windows[i], &part, error))
            return false;
        if (part.is_transactional)
            parts[together++] = part;
        else if (!write_without_undo(session, &part, commit, error))
            return false;
    }
    return together == 0 || write_or_pinpoint(session, parts, together, commit, error);
}

static void fail_with_hint(GError **error, const char *hint) {
    g_autoptr(GError) cause = g_steal_pointer(error);
    fail(error, "%s\nhint: %s", cause->message, hint);
}

bool write_windows(void *data, Window *const *windows, size_t count, bool commit, GError **error) {
    Session *session = data;
    bool is_written = write_parts(session, windows, count, commit, error);
    buffer_reset(&session->changes, CHANGES_KEEP_BYTES);
    if (is_written)
        return true;
    g_autoptr(GError) lost = NULL;
    if (!roll_back(session, &lost) && error_is(*error, RF_ERROR_LOCKED)) {
        g_clear_error(error);
        g_propagate_error(error, g_steal_pointer(&lost));
    }
    if (error_is(*error, RF_ERROR_CONFLICT))
        fail_with_hint(error,
                       "The target differs from the source. Mend that row there and start again, or add "
                       "safe-mode=true to the sink URI to overwrite it.");
    else if (error_is(*error, RF_ERROR_FATAL) && strstr((*error)->message, "\nhint: ") == NULL)
        fail_with_hint(error, "Make the target's table accept what the source's does, then start again.");
    return false;
}
