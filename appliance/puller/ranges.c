#include "appliance/puller/ranges.h"

#include "appliance/sources/copy.h"

enum {
    IDLE_READER_MS = 3000
};

struct Ranges {
    Process *process;
    GHashTable *open;  /* Each range's inbox, by request. */
    GAsyncQueue *idle; /* IdleReader */
    int64_t last_read_ms;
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
    }
    return true;
}

static void *serve(void *data) {
    g_autofree Range *range = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(Spool) pieces = spool_new(process_settings(range->ranges->process)->data_dir);
    Pb__CopyRange *read = read_range(range->ranges, range->control->copy_read, pieces, &error);
    if (read == NULL || !send_pieces(range, read, pieces, &error)) {
        Pb__Problem problem = problem_of(error);
        Pb__CopyPiece piece = PB__COPY_PIECE__INIT;
        piece.problem = &problem;
        send_piece(range, &piece, slice_of(NULL, 0));
    }
    message_free(read);
    message_free(range->control);
    g_async_queue_unref(range->inbox);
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
                       .idle = g_async_queue_new()};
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
