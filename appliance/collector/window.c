#include "appliance/collector/window.h"

#include "appliance/collector/copy.h"
#include "appliance/collector/groups.h"
#include "appliance/collector/online_change.h"

static void move_clear(void *data) {
    g_bytes_unref(((ProgressMove *)data)->to.cursor);
}

GArray *moves_new(void) {
    GArray *moves = g_array_new(false, true, sizeof(ProgressMove));
    g_array_set_clear_func(moves, move_clear);
    return moves;
}

Window *window_new(void) {
    Window *window = g_new0(Window, 1);
    window->runs = g_array_new(false, false, sizeof(RowRun));
    window->moves = moves_new();
    return window;
}

void window_free(Window *window) {
    g_array_unref(window->runs);
    g_array_unref(window->moves);
    g_free(window);
}

ProgressMove *moves_add(GArray *moves, Span *span) {
    g_array_set_size(moves, moves->len + 1);
    ProgressMove *move = &g_array_index(moves, ProgressMove, moves->len - 1);
    move->table = &span->table;
    progress_set(&move->to, &span->progress);
    move->to.version++;
    return move;
}

static ProgressMove *move_of(Window *window, Span *span) {
    if (span->move == 0) {
        moves_add(window->moves, span)->keeps_copy = span->progress.copy == COPY_DONE;
        span->move = window->moves->len;
    }
    return &g_array_index(window->moves, ProgressMove, span->move - 1);
}

static void add_to_runs(Window *window, Slice row, const RunTable *tables) {
    RowRun *last =
        window->runs->len == 0 ? NULL : &g_array_index(window->runs, RowRun, window->runs->len - 1);
    if (last != NULL && last->tables == tables && last->rows.data + last->rows.size == row.data) {
        last->rows.size += row.size;
        return;
    }
    RowRun run = {row, tables};
    g_array_append_val(window->runs, run);
}

/* A snapshot holds, or will hold, the rows that are left out. */
static bool is_wanted(const Span *span, const Row *row) {
    return span->progress.copy != COPY_FRESH &&
           position_before(span->progress.position, row->header.position);
}

static uint64_t add_run(Window *window, Dispatcher *dispatcher, RowRun run) {
    uint64_t count = 0;
    const uint8_t *start = run.rows.data;
    for (Row row; row_next(&run.rows, &row); start = run.rows.data) {
        const RunTable *table = &run.tables[row.header.table];
        Span *span = (Span *)table->table;
        span->passed_ts = row.header.position.ts;
        if (!is_wanted(span, &row) ||
            (span->may_be_helper && !online_change_wants_row(dispatcher->feed, span, row.header.position)))
            continue;
        ProgressMove *move = move_of(window, span);
        move->to.position = row.header.position;
        if (span->progress.copy == COPY_RANGES &&
            copy_may_miss_row(dispatcher->feed, span, &row, table->definition)) {
            g_clear_pointer(&move->to.cursor, g_bytes_unref);
            copy_cancel(dispatcher);
        }
        add_to_runs(window, slice_of(start, (size_t)(run.rows.data - start)), run.tables);
        count++;
    }
    return count;
}

uint64_t window_add_handed(Window *window, Dispatcher *dispatcher) {
    uint64_t count = 0;
    RowRun run;
    for (HandedRuns runs = path_handed(&dispatcher->path); handed_next(&runs, &run);)
        count += add_run(window, dispatcher, run);
    for (guint i = 0; i < window->moves->len; i++)
        ((Span *)g_array_index(window->moves, ProgressMove, i).table)->move = 0;
    return count;
}

void moves_apply(Feed *feed, const GArray *moves, bool is_committed) {
    for (guint i = 0; i < moves->len; i++) {
        const ProgressMove *move = &g_array_index(moves, ProgressMove, i);
        Span *span = (Span *)move->table;
        copy_note_state(feed, span, move->to.copy);
        progress_set(&span->progress, &move->to);
        if (is_committed)
            progress_set(&span->committed, &move->to);
    }
}

void moves_keep_taken_versions(const GArray *moves) {
    for (guint i = 0; i < moves->len; i++) {
        const ProgressMove *move = &g_array_index(moves, ProgressMove, i);
        Span *span = (Span *)move->table;
        span->progress.version += move->took_version;
        span->committed.version += move->took_version;
    }
}

void progress_settle(Dispatcher *dispatcher, bool is_committed) {
    for (guint i = 0; i < dispatcher->spans->len; i++) {
        Span *span = dispatcher->spans->pdata[i];
        if (is_committed)
            progress_set(&span->committed, &span->progress);
        else
            progress_set(&span->progress, &span->committed);
    }
}
