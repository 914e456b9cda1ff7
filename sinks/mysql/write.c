#include "sinks/mysql/write.h"

#include "sinks/mysql/collision.h"
#include "sinks/mysql/meta.h"
#include "sinks/mysql/meta_lanes.h"
#include "sinks/mysql/part.h"
#include "sinks/mysql/shapes/shapes.h"
#include "sinks/mysql/stage.h"
#include "sinks/mysql/write_lanes.h"
#include "sinks/mysql/write_shards.h"

enum {
    CHANGES_KEEP_BYTES = 2 << 20,
    LARGE_WRITE_ROWS = 200,
    ONE_TRIP_ROWS_MAX = 4, /* With more, a statement and a check for each cost more than a round trip. */
};

static bool write_part(Writer writer, const Part *part, GError **error) {
    writer.window = part->window;
    return meta_clear_tables(writer.session, part->window, part->window->moves, error) &&
           (part->has_shards ? write_shards : write_changes)(&writer, changes_of(writer.session, part),
                                                             part->count, error);
}

static bool queue_moves(Session *session, Window *window, GError **error) {
    for (guint i = 0; i < window->moves->len; i++) {
        if (!meta_lanes_queue_close(session, window, &g_array_index(window->moves, ProgressMove, i), error))
            return false;
    }
    return meta_queue_moves(session, window, window->moves, error);
}

static void note_written(Session *session, Window *window, bool is_committed) {
    window->is_written = true;
    for (guint i = 0; is_committed && i < window->moves->len; i++)
        meta_lanes_forget(session->sink, &g_array_index(window->moves, ProgressMove, i));
}

static bool begin(Session *session, GError **error) {
    if (session->in_transaction)
        return true;
    bool was_chained = session->is_chained;
    session->in_transaction = true;
    session->has_written_shard = false;
    session->is_chained = false;
    return was_chained || batch_add(session->batch, "BEGIN", error);
}

static bool end_chain(Session *session, GError **error) {
    bool was_chained = session->is_chained;
    session->is_chained = false;
    return !was_chained || db_run(session->db, slice_of_text("COMMIT"), error);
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
        note_written(session, parts[i].window, commit);
    return true;
}

static bool write_together(Writer writer, const Part *parts, size_t count, bool commit, GError **error) {
    Session *session = writer.session;
    if (!begin(session, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!queue_moves(session, parts[i].window, error))
            return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (!write_part(writer, &parts[i], error))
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
    Writer writer = {.session = session, .manner = MANNER_WITHOUT_BINLOG, .reads_warnings = true};
    return write_part(writer, part, error) && queue_moves(session, window, error) &&
           finish(session, part, 1, commit, error);
}

static bool prepare_retry(Session *session, const Part *parts, size_t count, GError **error) {
    g_clear_error(error);
    for (size_t i = 0; i < count; i++)
        parts[i].window->has_failed = false;
    return session_roll_back(session, error);
}

/* SQL took what BINLOG did not, so the tables are not as they were read, or the server has a reason of its
 * own. */
static void give_up_binlog(Session *session, const Part *parts, size_t count, const char *reason) {
    for (size_t part = 0; part < count; part++) {
        const Change *changes = changes_of(session, &parts[part]);
        for (size_t i = 0; i < parts[part].count; i++) {
            Plan *plan = changes[i].plan;
            if (plan->binlog != NULL)
                g_message("%s is written without BINLOG statements: %.*s", plan->target,
                          (int)strcspn(reason, "\n"), reason);
            g_clear_pointer(&plan->binlog, binlog_table_free);
        }
    }
}

static bool write_reading_warnings(Writer writer, const Part *parts, size_t count, bool commit,
                                   GError **error) {
    if (write_together(writer, parts, count, commit, error))
        return true;
    writer.reads_warnings = true;
    return batch_has_unread_warning(writer.session->batch) &&
           prepare_retry(writer.session, parts, count, error) &&
           write_together(writer, parts, count, commit, error);
}

static bool write_fast(Session *session, const Part *parts, size_t count, bool commit, GError **error) {
    Writer writer = {.session = session, .manner = MANNER_FASTEST};
    session->used_binlog = false;
    if (write_reading_warnings(writer, parts, count, commit, error))
        return true;
    if (!session->used_binlog || error_is(*error, RF_ERROR_PASSING) || error_is(*error, RF_ERROR_LOCKED))
        return false;
    g_autofree char *reason = g_strdup((*error)->message);
    writer.manner = MANNER_WITHOUT_BINLOG;
    if (!prepare_retry(session, parts, count, error) ||
        !write_reading_warnings(writer, parts, count, commit, error))
        return false;
    give_up_binlog(session, parts, count, reason);
    return true;
}

/* A multi-row statement cannot tell which row was in conflict, so the rows are tried again singly. That
 * cannot be once a transaction holds rows that have left the collector. */
static bool write_or_pinpoint(Session *session, const Part *parts, size_t count, bool commit,
                              GError **error) {
    Writer last_try = {
        .session = session, .manner = MANNER_WITHOUT_BINLOG, .reads_warnings = true, .is_last_try = true};
    if (session->in_transaction)
        return write_together(last_try, parts, count, commit, error);
    if (write_fast(session, parts, count, commit, error))
        return true;
    last_try.manner = MANNER_ONE_BY_ONE;
    return error_is(*error, RF_ERROR_CONFLICT) && prepare_retry(session, parts, count, error) &&
           write_together(last_try, parts, count, commit, error);
}

/* Asks the server for its shapes, and lets lanes commit what they can ahead of the transaction. */
static bool speed_up(Session *session, Part *parts, size_t count, bool commit, GError **error) {
    if (session->in_transaction)
        return true;
    if (!end_chain(session, error) || !shapes_probe(session, error))
        return false;
    if (count > 1 || !commit)
        return true;
    if (!write_lanes(session, parts->window, changes_of(session, parts), parts->count, error))
        return false;
    part_leave_out_applied(session, parts);
    return true;
}

static bool suits_one_trip(Session *session, const Part *part) {
    if (session->in_transaction || part->has_shards || part->count > ONE_TRIP_ROWS_MAX)
        return false;
    for (size_t i = 0; i < part->count; i++) {
        const Change *change = &changes_of(session, part)[i];
        if (!change_can_be_compacted(change) || change->plan->has_warned || change->plan->table->overwrites)
            return false;
    }
    return part->count > 0;
}

/* For a changefeed that has caught up, where each wait for an answer is a good part of the delay. */
static bool write_in_one_trip(Session *session, const Part *part, GError **error) {
    Writer writer = {.session = session, .manner = MANNER_ONE_BY_ONE, .is_strict = true};
    batch_enforce(session->batch, true);
    bool is_written = begin(session, error) && queue_moves(session, part->window, error) &&
                      write_part(writer, part, error) &&
                      batch_add(session->batch, "COMMIT AND CHAIN", error) &&
                      batch_finish(session->batch, error);
    batch_enforce(session->batch, false);
    if (!is_written)
        return false;
    session->in_transaction = false;
    session->is_chained = true;
    note_written(session, part->window, true);
    return true;
}

/* What the server refuses there is left to the usual way, which allows more and explains better. */
static bool write_few(Session *session, const Part *part, GError **error) {
    if (write_in_one_trip(session, part, error))
        return true;
    return !error_is(*error, RF_ERROR_PASSING) && !error_is(*error, RF_ERROR_LOCKED) &&
           prepare_retry(session, part, 1, error) && write_or_pinpoint(session, part, 1, true, error);
}

static bool write_transactional(Session *session, Part *parts, size_t count, bool commit, GError **error) {
    if (count == 1 && commit && suits_one_trip(session, parts))
        return write_few(session, parts, error);
    if (session->changes.size / sizeof(Change) < LARGE_WRITE_ROWS)
        return write_or_pinpoint(session, parts, count, commit, error);
    atomic_fetch_add(&session->sink->large_writes, 1);
    bool is_written = speed_up(session, parts, count, commit, error) &&
                      write_or_pinpoint(session, parts, count, commit, error);
    atomic_fetch_sub(&session->sink->large_writes, 1);
    return is_written;
}

static bool touches_stage(const Window *window) {
    for (guint i = 0; i < window->moves->len; i++) {
        const ProgressMove *move = &g_array_index(window->moves, ProgressMove, i);
        if (move->merges_stage || (move->clears && move->table->is_shared))
            return true;
    }
    return false;
}

/* What this sink remembers of a table is void once another appliance has had it. */
static bool take_over_tables(Session *session, const Window *window, GError **error) {
    for (guint i = 0; i < window->moves->len; i++) {
        SinkTable *table = g_array_index(window->moves, ProgressMove, i).table;
        if (!table->has_changed_hands)
            continue;
        plans_forget(table);
        if (!meta_lanes_reload(session, table, error))
            return false;
        table->has_changed_hands = false;
    }
    return true;
}

static bool write_parts(Session *session, Window *const *windows, size_t count, bool commit, GError **error) {
    for (size_t i = 0; i < count; i++) {
        if (!take_over_tables(session, windows[i], error))
            return false;
    }
    if (touches_stage(windows[0])) { /* Such a window comes alone, and between transactions. */
        ProgressMove *move = &g_array_index(windows[0]->moves, ProgressMove, 0);
        if (!end_chain(session, error) || !stage_renew(session, windows[0], error))
            return false;
        if (move->merges_stage)
            return stage_merge(session, windows[0], move, error);
    }
    g_autofree Part *parts = g_new(Part, count);
    size_t together = 0;
    for (size_t i = 0; i < count; i++) {
        Part part;
        if (!part_plan(session, windows[i], &part, error))
            return false;
        if (part.is_transactional)
            parts[together++] = part;
        else if (!write_without_undo(session, &part, commit, error))
            return false;
    }
    return together == 0 || write_transactional(session, parts, together, commit, error);
}

static void fail_with_hint(GError **error, const char *hint) {
    g_autoptr(GError) cause = g_steal_pointer(error);
    fail(error, "%s\nhint: %s", cause->message, hint);
}

/* Rolls back, and then asks whose a duplicate key in a shared table is. */
static void clean_up_failure(Session *session, GError **error) {
    const Statement *found = batch_duplicate(session->batch);
    Statement duplicate = found != NULL ? *found : (Statement){0};
    g_autoptr(GError) lost = NULL;
    if (!session_roll_back(session, &lost) && error_is(*error, RF_ERROR_LOCKED)) {
        g_clear_error(error);
        g_propagate_error(error, g_steal_pointer(&lost));
    }
    if (duplicate.stores_in == NULL || !duplicate.stores_in->is_shared)
        return;
    if (duplicate.change != NULL)
        collision_explain(session, duplicate.table, duplicate.change, 1, error);
    else
        collision_explain(session, duplicate.table, (const Change *)(void *)session->changes.data,
                          session->changes.size / sizeof(Change), error);
}

/* *may_repeat tells that a plan was stale, and that nothing of the windows is left or lost. */
static bool try_windows(Session *session, Window *const *windows, size_t count, bool commit, bool *may_repeat,
                        GError **error) {
    bool was_in_transaction = session->in_transaction;
    bool is_written = write_parts(session, windows, count, commit, error);
    *may_repeat = !is_written && !was_in_transaction && count == 1 && batch_has_stale_plan(session->batch);
    if (!is_written)
        clean_up_failure(session, error);
    buffer_reset(&session->changes, CHANGES_KEEP_BYTES);
    buffer_reset(&session->images, CHANGES_KEEP_BYTES);
    g_ptr_array_set_size(session->named_rows, 0);
    return is_written;
}

bool write_windows(void *data, Window *const *windows, size_t count, bool commit, GError **error) {
    Session *session = data;
    bool may_repeat = false;
    if (try_windows(session, windows, count, commit, &may_repeat, error))
        return true;
    if (may_repeat && error_is(*error, RF_ERROR_LOCKED)) {
        g_clear_error(error);
        windows[0]->has_failed = false;
        if (try_windows(session, windows, count, commit, &may_repeat, error))
            return true;
    }
    if (error_is(*error, RF_ERROR_CONFLICT))
        fail_with_hint(error,
                       "The target differs from the source. Mend that row there and start again, or add "
                       "safe-mode=true to the sink URI to overwrite it.");
    else if (error_is(*error, RF_ERROR_FATAL) && strstr((*error)->message, "\nhint: ") == NULL)
        fail_with_hint(error, "Make the target's table accept what the source's does, then start again.");
    return false;
}
