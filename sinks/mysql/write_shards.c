#include "sinks/mysql/write_shards.h"

#include "sinks/mysql/collision.h"

/* The first statement takes the lock that keeps the table as it is until the commit. */
static bool queue_guard(Writer *writer, Plan *plan, uint64_t ts, GError **error) {
    Batch *batch = writer->session->batch;
    Statement statement = writer_statement(writer, plan, ts);
    buffer_printf(batch_sql(batch), "DELETE FROM %s WHERE FALSE", plan->target);
    if (!batch_end_statement(batch, statement, error))
        return false;
    buffer_printf(batch_sql(batch), "SHOW CREATE TABLE %s", plan->target);
    statement.guards = plan;
    return batch_end_statement(batch, statement, error);
}

/* Once the rows are written, all that they replaced is locked, and another connection still sees it. So no
 * other shard's commit can slip between the look and the write. Only this connection sees what another shard
 * has written in the same transaction. */
static bool write_and_look(Writer *writer, const Change *changes, size_t count, GError **error) {
    Session *session = writer->session;
    if (session->has_written_shard &&
        !(batch_finish(session->batch, error) && collision_check(writer, session->db, changes, count, error)))
        return false;
    if (!write_changes(writer, changes, count, error) || !batch_finish(session->batch, error))
        return false;
    Db *onlooker = session_onlooker(session, error);
    return onlooker != NULL && collision_check(writer, onlooker, changes, count, error);
}

/* A shard that does not overwrite can only be misled by another that does, and not in its inserts. */
static bool needs_look(const Writer *writer, const Change *changes, size_t count) {
    const SinkHelp *help = writer->session->sink->sink.help;
    for (size_t i = 0; help != NULL && help->has_filters && i < count; i++) {
        if (change_row(&changes[i]).header.kind != ROW_INSERT)
            return true;
    }
    return writer_overwrites(writer, changes->plan);
}

static bool write_shard(Writer *writer, const Change *changes, size_t count, GError **error) {
    Plan *plan = changes->plan;
    uint64_t ts = change_row(changes).header.position.ts;
    bool is_written =
        queue_guard(writer, plan, ts, error) &&
        (needs_look(writer, changes, count) ? write_and_look : write_changes)(writer, changes, count, error);
    writer->session->has_written_shard = true;
    if (!is_written)
        writer_blame(writer, plan, ts);
    return is_written;
}

bool write_shards(Writer *writer, const Change *changes, size_t count, GError **error) {
    for (size_t first = 0, end = 0; first < count; first = end) {
        const Plan *plan = changes[first].plan;
        end = first + 1;
        while (end < count && (plan->is_shared ? changes[end].plan == plan : !changes[end].plan->is_shared))
            end++;
        if (!(plan->is_shared ? write_shard : write_changes)(writer, changes + first, end - first, error))
            return false;
    }
    return true;
}
