#include "appliance/collector/copy.h"

#include "appliance/collector/apply.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/sieve.h"
#include "appliance/collector/window.h"
#include "proto/backoff.h"

enum {
    PARALLEL_COPIES = 4,
    GRANT_PER_COPY = 16 << 20,
    RETRY_WAIT_MAX_MS = 3200,
    QUIET_FAILURES = 3,
};

struct RangeCopy {
    Dispatcher *dispatcher;
    uint64_t request;
    GPtrArray *spans;
    Pb__CopyRange *range; /* NULL until the first piece has come. */
    Block *piece;         /* NULL while the next is awaited. */
    bool is_first_piece;
    bool is_last_piece;
    bool is_writing;
    bool is_orphaned; /* The puller that has its other pieces is gone. */
};

typedef struct {
    Job job;
    RangeCopy *copy;
    Window *window;
} PieceJob;

static void range_copy_free(void *data) {
    RangeCopy *copy = data;
    g_ptr_array_unref(copy->spans);
    message_free(copy->range);
    g_free(copy->piece);
    g_free(copy);
}

void copy_init(Feed *feed) {
    feed->copying = g_hash_table_new_full(NULL, NULL, NULL, message_free);
    feed->range_copies = g_ptr_array_new_with_free_func(range_copy_free);
}

void copy_clear(Feed *feed) {
    g_hash_table_unref(feed->copying);
    g_free(feed->copy_fault);
    g_ptr_array_unref(feed->range_copies);
}

bool copy_is_under_way(const Feed *feed) {
    return feed->planned_count > 0 || g_hash_table_size(feed->copying) > 0;
}

/* Tables that are begun go on first, since they cost the stream more than those that are not. */
static void take_place_in_order(Feed *feed, Span *span, CopyState state) {
    if (span->progress.copy != COPY_DONE)
        g_queue_unlink(&feed->copy_order, &span->copy_link);
    if (state == COPY_RANGES || state == COPY_STAGED)
        g_queue_push_head_link(&feed->copy_order, &span->copy_link);
    else if (state == COPY_FRESH)
        g_queue_push_tail_link(&feed->copy_order, &span->copy_link);
}

void copy_note_state(Feed *feed, Span *span, CopyState state) {
    if (state == span->progress.copy)
        return;
    bool was_copying = span->progress.copy != COPY_DONE;
    bool is_copying = state != COPY_DONE;
    span->table.overwrites = state == COPY_RANGES || span->is_inexact;
    take_place_in_order(feed, span, state);
    if (is_copying == was_copying)
        return;
    if (is_copying) {
        g_hash_table_insert(feed->copying, span, NULL);
        census_add(feed->census, span->table.span, 0);
    } else {
        g_hash_table_remove(feed->copying, span);
    }
    if (span->dispatcher != NULL)
        span->dispatcher->copying_count += is_copying ? 1 : -1;
    feed->copies_changed = true;
}

Position copy_gate(const Dispatcher *dispatcher) {
    const RangeCopy *copy = dispatcher->copy;
    Position gate = copy_stage_gate(dispatcher);
    if (copy == NULL)
        return gate;
    return copy->range == NULL ? (Position){0, 0}
                               : position_min(gate, position_end_of(copy->range->snapshot_ts));
}

static void send_read(const RangeCopy *copy, Pb__CopyRead *read) {
    Feed *feed = copy->dispatcher->feed;
    read->request = copy->request;
    process_send(feed->process, ROLE_PULLER, CONTROL(feed->index, COPY_READ, copy_read, read));
}

static void send_cancel(const RangeCopy *copy) {
    Pb__CopyRead read = PB__COPY_READ__INIT;
    read.cancel = true;
    send_read(copy, &read);
}

void copy_abandon(Feed *feed) {
    for (guint i = 0; i < feed->range_copies->len; i++)
        send_cancel(feed->range_copies->pdata[i]);
}

void copy_cancel(Dispatcher *dispatcher) {
    RangeCopy *copy = dispatcher->copy;
    if (copy == NULL || copy->is_writing)
        return;
    send_cancel(copy);
    dispatcher->copy = NULL;
    dispatcher->feed->copies_changed = true;
    dispatcher_touch(dispatcher);
    g_ptr_array_remove(dispatcher->feed->range_copies, copy);
}

void copy_on_new_puller(Feed *feed) {
    for (guint i = feed->range_copies->len; i > 0; i--) {
        RangeCopy *copy = feed->range_copies->pdata[i - 1];
        copy->is_orphaned = true;
        copy_cancel(copy->dispatcher);
    }
}

/* Cascades are not in the binlog, so tables that they join are read whole from one snapshot. */
static GPtrArray *spans_to_read(const Feed *feed, Span *first) {
    GPtrArray *spans = g_ptr_array_new();
    const Component *component =
        first->table.in_order ? topology_component(feed->topology, first->folded) : NULL;
    for (guint i = 0; component != NULL && i < first->dispatcher->spans->len; i++) {
        Span *span = first->dispatcher->spans->pdata[i];
        if (span->progress.copy != COPY_DONE && topology_component(feed->topology, span->folded) == component)
            g_ptr_array_add(spans, span);
    }
    if (component == NULL)
        g_ptr_array_add(spans, first);
    return spans;
}

static void request_range(Feed *feed, Span *first) {
    RangeCopy *copy = g_new(RangeCopy, 1);
    *copy = (RangeCopy){.dispatcher = first->dispatcher,
                        .request = feed_new_id(),
                        .spans = spans_to_read(feed, first),
                        .is_first_piece = true};
    first->dispatcher->copy = copy;
    g_ptr_array_add(feed->range_copies, copy);
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < copy->spans->len; i++) {
        const Span *span = copy->spans->pdata[i];
        Pb__CopyTable *table = g_new(Pb__CopyTable, 1);
        pb__copy_table__init(table);
        table->span = span->table.span;
        if (span->progress.cursor != NULL && !span->table.in_order)
            table->cursor.data = (uint8_t *)g_bytes_get_data(span->progress.cursor, &table->cursor.len);
        g_ptr_array_add(tables, table);
    }
    Pb__CopyRead read = PB__COPY_READ__INIT;
    read.source_uri = feed->definition->source_uri;
    read.checkpoint = feed->checkpoint;
    read.tables = (Pb__CopyTable **)tables->pdata;
    read.n_tables = tables->len;
    read.wants_origins = feed->sink->wants_origins;
    read.whole = first->table.in_order;
    read.row_limit = first->row_limit;
    send_read(copy, &read);
    dispatcher_touch(first->dispatcher);
}

/* A snapshot taken while DDL waits would only be spoiled by it. */
static bool may_request(const Feed *feed, const Span *span) {
    const Dispatcher *dispatcher = span->dispatcher;
    return dispatcher != NULL && dispatcher->copy == NULL && !dispatcher->is_writing &&
           position_equal(copy_stage_gate(dispatcher), POSITION_MAX) && dispatcher->open_worker == NULL &&
           feed_now_ms(feed) >= dispatcher->read_due_ms &&
           position_equal(dispatcher_barrier_gate(dispatcher), POSITION_MAX);
}

/* Pieces do not count as pending, so a changefeed that has to share the memory limit takes fewer at once. */
static guint parallel_copies(const Feed *feed) {
    uint64_t granted = ledger_get(&feed->cells->granted);
    return granted == feed->definition->memory_quota ? PARALLEL_COPIES
                                                     : CLAMP(granted / GRANT_PER_COPY, 1, PARALLEL_COPIES);
}

static void request_ranges(Feed *feed) {
    for (const GList *next = feed->copy_order.head;
         next != NULL && feed->range_copies->len < parallel_copies(feed); next = next->next) {
        if (may_request(feed, next->data))
            request_range(feed, next->data);
        if (feed->sink->atomicity == ATOMICITY_GLOBAL) /* All have the same dispatcher. */
            return;
    }
}

/* MariaDB's snapshots can trail its binlog by a moment. */
static bool is_behind_stream(const RangeCopy *copy, uint64_t snapshot_ts) {
    for (guint i = 0; i < copy->spans->len; i++) {
        const Span *span = copy->spans->pdata[i];
        if (MAX(span->passed_ts, span->progress.position.ts) > snapshot_ts)
            return true;
    }
    return copy->dispatcher->feed->started_ts > snapshot_ts;
}

static void try_later(Dispatcher *dispatcher) {
    dispatcher->read_failures++;
    dispatcher->read_due_ms =
        feed_now_ms(dispatcher->feed) + MIN(backoff_ms(dispatcher->read_failures), RETRY_WAIT_MAX_MS);
    copy_cancel(dispatcher);
}

static void on_read_failed(RangeCopy *copy, const Pb__Problem *problem) {
    Dispatcher *dispatcher = copy->dispatcher;
    Feed *feed = dispatcher->feed;
    g_autoptr(GError) error = problem_to_error(problem);
    g_prefix_error(&error, "could not copy %s: ", ((const Span *)copy->spans->pdata[0])->table.span);
    if (error_is(error, RF_ERROR_FATAL)) {
        feed_end(feed, g_steal_pointer(&error));
        return;
    }
    /* A lock or a DDL is in the way now and then, so only a series of failures is worth a word. */
    if (dispatcher->read_failures == QUIET_FAILURES)
        g_warning("trying again: %s", error->message);
    if (dispatcher->read_failures >= QUIET_FAILURES) {
        g_free(feed->copy_fault);
        feed->copy_fault = g_strdup(error->message);
    }
    try_later(dispatcher);
}

static void take_piece(Feed *feed, RangeCopy *copy, Slice rows) {
    GError *error = NULL;
    Position failed_at;
    copy->piece =
        sieve_rows(feed, &(Arrival){copy->range->tables, copy->range->n_tables, rows, 0}, &failed_at, &error);
    if (error != NULL)
        feed_end(feed, error);
}

/* Nameless rows in the stream do not tell their key, so the definition is kept. */
static void take_range(Feed *feed, RangeCopy *copy, const Pb__CopyRange *range) {
    copy->range = message_copy(range);
    if (!range->is_keyed || range->n_tables == 0)
        return;
    ProtobufCBinaryData packed = range->tables[0]->definition;
    g_hash_table_insert(feed->copying, copy->spans->pdata[0],
                        pb__table__unpack(NULL, packed.len, packed.data));
}

void copy_on_piece(Feed *feed, const Pb__CopyPiece *piece, Slice rows) {
    RangeCopy *copy = NULL;
    for (guint i = 0; i < feed->range_copies->len; i++) {
        if (((RangeCopy *)feed->range_copies->pdata[i])->request == piece->request)
            copy = feed->range_copies->pdata[i];
    }
    if (copy == NULL)
        return;
    if (piece->problem != NULL) {
        on_read_failed(copy, piece->problem);
    } else if (piece->range != NULL && is_behind_stream(copy, piece->range->snapshot_ts)) {
        try_later(copy->dispatcher);
    } else {
        if (piece->range != NULL)
            take_range(feed, copy, piece->range);
        take_piece(feed, copy, rows);
        copy->is_last_piece = piece->is_last;
        copy->dispatcher->read_failures = 0;
        g_clear_pointer(&feed->copy_fault, g_free);
        dispatcher_touch(copy->dispatcher);
    }
}

static bool exists_on_source(const RangeCopy *copy, const Span *span) {
    for (size_t i = 0; i < copy->range->n_tables; i++) {
        if (g_str_equal(copy->range->tables[i]->span, span->table.span))
            return true;
    }
    return false;
}

/* A shard that is all in one piece needs no stage. */
static CopyState state_at_end(const RangeCopy *copy, const Span *span, bool starts_over) {
    return span->table.is_shared && exists_on_source(copy, span) && !starts_over ? COPY_STAGED : COPY_DONE;
}

static void add_piece_move(const RangeCopy *copy, Span *span, GArray *moves) {
    const Pb__CopyRange *range = copy->range;
    ProgressMove *move = moves_add(moves, span);
    bool starts_over = copy->is_first_piece && (!range->is_keyed || span->progress.copy == COPY_FRESH);
    move->clears = starts_over && (exists_on_source(copy, span) || span->table.is_shared);
    move->to.position = position_end_of(range->snapshot_ts);
    move->to.copy = range->is_keyed ? COPY_RANGES : COPY_FRESH;
    if (!copy->is_last_piece)
        return;
    g_clear_pointer(&move->to.cursor, g_bytes_unref);
    if (range->cursor.len > 0)
        move->to.cursor = g_bytes_new(range->cursor.data, range->cursor.len);
    else
        move->to.copy = state_at_end(copy, span, starts_over);
}

static bool piece_run(Job *job, const SinkOps *sink, void *session, GError **error) {
    return sink->write(session, &((PieceJob *)job)->window, 1, true, error);
}

static void piece_clear(Job *job) {
    window_free(((PieceJob *)job)->window);
}

static void piece_written(Feed *feed, RangeCopy *copy, const Window *window) {
    moves_apply(feed, window->moves, true);
    uint64_t count = 0;
    for (Row row; row_next(&copy->piece->rows, &row);)
        count++;
    feed->rows_copied += count;
    ledger_add(&feed->cells->rows, count);
    g_clear_pointer(&copy->piece, g_free);
    copy->is_first_piece = false;
    copy->dispatcher->lock_failures = 0;
    ((Span *)copy->spans->pdata[0])->row_limit = copy->range->next_row_limit;
    feed->ahead_ts = MAX(feed->ahead_ts, copy->range->snapshot_ts);
    if (copy->is_last_piece || copy->is_orphaned)
        copy_cancel(copy->dispatcher);
    else
        send_read(copy, &(Pb__CopyRead)PB__COPY_READ__INIT);
}

static void piece_finish(Job *job) {
    RangeCopy *copy = ((PieceJob *)job)->copy;
    const Window *window = ((PieceJob *)job)->window;
    pool_give_back(job->worker);
    copy->is_writing = false;
    copy->dispatcher->is_writing = false;
    dispatcher_touch(copy->dispatcher);
    if (job->error != NULL)
        apply_failed(copy->dispatcher, window, g_steal_pointer(&job->error));
    else
        piece_written(job->owner, copy, window);
}

static bool may_write_piece(const Feed *feed, const RangeCopy *copy) {
    const Dispatcher *dispatcher = copy->dispatcher;
    if (copy->piece == NULL || dispatcher->is_writing || feed_now_ms(feed) < dispatcher->not_before_ms)
        return false;
    Position snapshot = copy_gate(dispatcher);
    return !position_before(dispatcher_applied(dispatcher), snapshot) &&
           !position_before(dispatcher_gate(dispatcher), snapshot);
}

static void write_piece(Feed *feed, RangeCopy *copy) {
    PieceJob *job = g_new(PieceJob, 1);
    *job = (PieceJob){.job = {.run = piece_run, .finish = piece_finish, .clear = piece_clear},
                      .copy = copy,
                      .window = window_new()};
    /* The first run has the rows. A stage is made from its table's definition, so each shard heads one. */
    for (size_t i = 0; i < copy->piece->table_count; i++) {
        RowRun run = {i == 0 ? copy->piece->rows : slice_of(NULL, 0), &copy->piece->tables[i]};
        if (i == 0 || run.tables->table->is_shared)
            g_array_append_val(job->window->runs, run);
    }
    for (guint i = 0; i < copy->spans->len; i++)
        add_piece_move(copy, copy->spans->pdata[i], job->window->moves);
    copy->is_writing = true;
    copy->dispatcher->is_writing = true;
    feed_start_job(feed, pool_take(feed->row_pool), &job->job);
}

void copy_on_turn(Feed *feed) {
    for (guint i = 0; i < feed->range_copies->len && pool_idle_count(feed->row_pool) > 0; i++) {
        if (may_write_piece(feed, feed->range_copies->pdata[i]))
            write_piece(feed, feed->range_copies->pdata[i]);
    }
    copy_merge_stages(feed);
    /* The planned schema comes first, since its foreign keys decide what is read together. */
    if (!feed->copies_changed || feed->planned_count > 0 || !process_link_is_open(feed->process, ROLE_PULLER))
        return;
    feed->copies_changed = false;
    request_ranges(feed);
}
