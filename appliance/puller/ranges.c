#include "appliance/puller/ranges.h"

#include "appliance/puller/turns.h"
#include "appliance/sources/copy.h"

enum {
    IDLE_READER_MS = 3000,
    READS_PER_SOURCE = 8, /* Each takes a connection and several megabytes. */
};

struct Ranges {
    Process *process;
    GHashTable *open;  /* Each range's inbox, by request. */
    GAsyncQueue *idle; /* IdleReader */
    int64_t last_read_ms;
    Turns *turns;
    atomic_uint thread_count;
};

typedef struct {
    char *uri;
    RangeReader *reader;
} IdleReader;

/* The thread's own, once it has started. Its inbox has NEXT for each piece that is wanted, and STOP last. */
typedef struct {
    Ranges *ranges;
    Pb__Control *control;
    GAsyncQueue *inbox;
} Range;

#define NEXT GINT_TO_POINTER(1)
#define STOP GINT_TO_POINTER(2)

static void idle_reader_free(IdleReader *idle) {
    g_clear_pointer(&idle->reader, range_reader_free);
    g_free(idle->uri);
    g_free(idle);
}

static RangeReader *take_reader(Ranges *ranges, const char *uri, GError **error) {
    IdleReader *idle = g_async_queue_try_pop(ranges->idle);
    RangeReader *reader = idle != NULL && g_str_equal(idle->uri, uri) ? g_steal_pointer(&idle->reader) : NULL;
    g_clear_pointer(&idle, idle_reader_free);
    return reader != NULL ? reader : range_reader_new(uri, error);
}

static Pb__CopyRange *read_range(Ranges *ranges, const Pb__CopyRead *request, Spool *pieces, GError **error) {
    g_autoptr(RangeReader) reader = take_reader(ranges, request->source_uri, error);
    Pb__CopyRange *range = reader == NULL ? NULL : range_reader_read(reader, request, pieces, error);
    if (range != NULL) {
        IdleReader idle = {g_strdup(request->source_uri), g_steal_pointer(&reader)};
        g_async_queue_push(ranges->idle, g_memdup2(&idle, sizeof idle));
    }
    return range;
}

static bool is_stopped(const Range *range) {
    void *next = g_async_queue_pop(range->inbox);
    g_async_queue_push_front(range->inbox, next);
    return next == STOP;
}

/* NULL without an error if the range was given up while it waited. */
static Pb__CopyRange *read_in_turn(const Range *range, Spool *pieces, GError **error) {
    const Pb__CopyRead *request = range->control->copy_read;
    TurnLine *line = turn_await(range->ranges->turns, request->source_uri);
    Pb__CopyRange *read = is_stopped(range) ? NULL : read_range(range->ranges, request, pieces, error);
    turn_end(line);
    return read;
}

static bool is_crowded(const Ranges *ranges) {
    return atomic_load(&ranges->thread_count) > READS_PER_SOURCE;
}

static void send_piece(const Range *range, Pb__CopyPiece *piece, Slice rows) {
    piece->request = range->control->copy_read->request;
    process_send_with_body(range->ranges->process, ROLE_COLLECTOR,
                           CONTROL(range->control->feed, COPY_PIECE, copy_piece, piece), rows);
}

static bool send_pieces(const Range *range, Pb__CopyRange *read, Spool *pieces, GError **error) {
    Pb__CopyPiece piece = PB__COPY_PIECE__INIT;
    piece.range = read;
    uint64_t offset = 0;
    while (!piece.is_last && g_async_queue_pop(range->inbox) == NEXT) {
        Slice rows = {0};
        if (offset < spool_size(pieces) && !spool_read(pieces, &offset, &rows, error))
            return false;
        piece.is_last = offset == spool_size(pieces);
        send_piece(range, &piece, rows);
        piece.range = NULL;
        if (!piece.is_last && is_crowded(range->ranges) && !spool_park(pieces, error))
            return false;
    }
    return true;
}

static void *serve(void *data) {
    g_autofree Range *range = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(Spool) pieces = spool_new(process_settings(range->ranges->process)->data_dir);
    Pb__CopyRange *read = read_in_turn(range, pieces, &error);
    if (read != NULL)
        send_pieces(range, read, pieces, &error);
    if (error != NULL) {
        Pb__Problem problem = problem_of(error);
        Pb__CopyPiece piece = PB__COPY_PIECE__INIT;
        piece.problem = &problem;
        send_piece(range, &piece, slice_of(NULL, 0));
    }
    message_free(read);
    message_free(range->control);
    g_async_queue_unref(range->inbox);
    atomic_fetch_sub(&range->ranges->thread_count, 1);
    return NULL;
}

static void stop(void *inbox) {
    g_async_queue_push_front(inbox, STOP);
    g_async_queue_unref(inbox);
}

Ranges *ranges_new(Process *process) {
    Ranges *ranges = g_new(Ranges, 1);
    *ranges = (Ranges){.process = process,
                       .open = g_hash_table_new_full(NULL, NULL, NULL, stop),
                       .idle = g_async_queue_new(),
                       .turns = turns_new(READS_PER_SOURCE)};
    return ranges;
}

void ranges_on_read(Ranges *ranges, const Pb__Control *control) {
    const Pb__CopyRead *read = control->copy_read;
    void *key = GSIZE_TO_POINTER(read->request);
    ranges->last_read_ms = process_now_ms(ranges->process);
    if (read->cancel) {
        g_hash_table_remove(ranges->open, key);
        return;
    }
    if (read->n_tables > 0) {
        Range range = {ranges, message_copy(control), g_async_queue_new()};
        g_hash_table_insert(ranges->open, key, g_async_queue_ref(range.inbox));
        atomic_fetch_add(&ranges->thread_count, 1);
        g_thread_unref(g_thread_new("copy", serve, g_memdup2(&range, sizeof range)));
    }
    GAsyncQueue *inbox = g_hash_table_lookup(ranges->open, key);
    if (inbox != NULL)
        g_async_queue_push(inbox, NEXT);
}

void ranges_cancel_all(Ranges *ranges) {
    g_hash_table_remove_all(ranges->open);
}

void ranges_on_tick(Ranges *ranges) {
    IdleReader *idle = process_now_ms(ranges->process) - ranges->last_read_ms > IDLE_READER_MS
                           ? g_async_queue_try_pop(ranges->idle)
                           : NULL;
    g_clear_pointer(&idle, idle_reader_free);
}
