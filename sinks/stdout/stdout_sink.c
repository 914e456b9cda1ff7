#include "sinks/stdout/stdout_sink.h"

#include "proto/span.h"
#include "sinks/checkpoint_file.h"
#include "sinks/codec/ddl_events.h"
#include "sinks/codec/table_cache.h"
#include "sinks/copy_memory.h"
#include "sinks/stdout/output.h"

enum {
    WORKERS_DEFAULT = 2,
    WORKERS_MAX = 64,
    FLUSH_BYTES = 256 << 10, /* Still in the processor's cache when the kernel copies it. */
    KEEP_BYTES = 4 * FLUSH_BYTES,
    WATERMARK_REPEAT_MS = 1000,
};

typedef struct {
    Sink sink;
    Codec *codec;
    bool syncs;
    char *changefeed_id;
    char *data_dir;
    char *checkpoint_path;
    /* Set by load */
    OutputTicket ticket;
    CopyMemory *copies;
    /* The first session's */
    Pb__Mark *watermark;
    int64_t watermark_due_ms;
} StdoutSink;

typedef struct {
    StdoutSink *sink;
    Encoder encoder;
} Printer;

static void *printer_new(Sink *sink, GError **error) {
    (void)error;
    Printer *printer = g_new0(Printer, 1);
    printer->sink = (StdoutSink *)sink;
    printer->encoder.codec = printer->sink->codec;
    return printer;
}

static void printer_free(void *session) {
    Printer *printer = session;
    buffer_free(&printer->encoder.out);
    buffer_free(&printer->encoder.scratch);
    g_free(printer);
}

static void begin_lines(Printer *printer) {
    buffer_reset(&printer->encoder.out, KEEP_BYTES);
    buffer_reset(&printer->encoder.scratch, KEEP_BYTES);
    printer->encoder.now_ms = g_get_real_time() / 1000;
}

static void end_line(Printer *printer) {
    Buffer *out = &printer->encoder.out;
    if (out->size > 0 && out->data[out->size - 1] != '\n')
        buffer_add_byte(out, '\n');
}

static bool flush_lines(Printer *printer, GError **error) {
    bool is_written = output_write(&printer->sink->ticket, buffer_slice(&printer->encoder.out), error);
    begin_lines(printer);
    return is_written;
}

static bool load_state(void *session, SinkState *state, GError **error) {
    StdoutSink *sink = ((Printer *)session)->sink;
    sink->copies = copy_memory_load(sink->checkpoint_path);
    if (!checkpoint_file_read(sink->checkpoint_path, &state->checkpoint, error))
        return false;
    sink->watermark = message_copy(state->checkpoint);
    return output_open(sink->data_dir, sink->changefeed_id, &sink->ticket, error);
}

static bool print_watermark(Printer *printer, GError **error) {
    StdoutSink *sink = printer->sink;
    sink->watermark_due_ms = g_get_monotonic_time() / 1000 + WATERMARK_REPEAT_MS;
    begin_lines(printer);
    sink->codec->ops->add_watermark(&printer->encoder, sink->watermark);
    end_line(printer);
    return flush_lines(printer, error);
}

/* It keeps no progress for tables, so a copy that is cut short must find no checkpoint and start over. */
static bool save_checkpoint(void *session, const SinkCheckpoint *checkpoint, GError **error) {
    StdoutSink *sink = ((Printer *)session)->sink;
    if (checkpoint->is_copying)
        return true;
    if ((sink->syncs && !output_sync(error)) ||
        !checkpoint_file_write(sink->checkpoint_path, checkpoint->mark, error))
        return false;
    copy_memory_end(sink->copies);
    message_replace(&sink->watermark, checkpoint->mark);
    return print_watermark(session, error);
}

static bool begin_changefeed(void *session, const SinkState *state, GError **error) {
    SinkCheckpoint first = {.mark = state->checkpoint,
                            .is_copying = state->progress->len + state->ddls->len > 0};
    return save_checkpoint(session, &first, error);
}

/* While the source is quiet, nothing else would show that the reader has gone, or that ringfeed has not. */
static bool ping(void *session, GError **error) {
    const StdoutSink *sink = ((Printer *)session)->sink;
    bool is_due = sink->watermark != NULL && g_get_monotonic_time() / 1000 >= sink->watermark_due_ms;
    return output_check(error) && (!is_due || print_watermark(session, error));
}

static void add_ddl_line(const DdlEvent *event, void *session) {
    Printer *printer = session;
    printer->sink->codec->ops->add_ddl(&printer->encoder, event);
    end_line(printer);
}

static bool clear_tables(Printer *printer, const GArray *moves, GError **error) {
    for (guint i = 0; i < moves->len; i++) {
        const ProgressMove *move = &g_array_index(moves, ProgressMove, i);
        bool is_repeat = false;
        if (move->clears && !copy_memory_begin(printer->sink->copies, move->table->target, &is_repeat, error))
            return false;
        if (is_repeat)
            ddl_events_truncate(move->table->target, move->to.position.ts, add_ddl_line, printer);
    }
    return true;
}

static bool print_run(Printer *printer, Window *window, RowRun run, GError **error) {
    const Codec *codec = printer->sink->codec;
    const RunTable *table = NULL;
    void *prepared = NULL;
    for (Row row; row_next(&run.rows, &row);) {
        if (table != &run.tables[row.header.table]) {
            table = &run.tables[row.header.table];
            prepared = table_cache_get(codec, table, error);
        }
        if (prepared == NULL || !codec->ops->add_row(&printer->encoder, prepared, &row, error)) {
            window_blame(window, table->table, row.header.position.ts);
            return false;
        }
        end_line(printer);
        if (printer->encoder.out.size >= FLUSH_BYTES && !flush_lines(printer, error))
            return false;
    }
    return true;
}

static bool print_window(Printer *printer, Window *window, GError **error) {
    bool is_printed = clear_tables(printer, window->moves, error);
    for (guint i = 0; is_printed && i < window->runs->len; i++)
        is_printed = print_run(printer, window, g_array_index(window->runs, RowRun, i), error);
    return is_printed;
}

static bool print_windows(void *session, Window *const *windows, size_t count, bool commit, GError **error) {
    (void)commit;
    begin_lines(session);
    for (size_t i = 0; i < count; i++) {
        if (!print_window(session, windows[i], error))
            return false;
    }
    if (!flush_lines(session, error))
        return false;
    for (size_t i = 0; i < count; i++)
        windows[i]->is_written = true;
    return true;
}

static bool wants_ddl(const Pb__Ddl *ddl) {
    (void)ddl;
    return true;
}

/* Such a statement can bring the rows of a half-copied table under a name whose own copy has not begun. */
static bool note_moved_rows(StdoutSink *sink, const DdlWork *work, GError **error) {
    const Pb__Ddl *ddl = work->ddl;
    bool moves_rows = ddl->kind == PB__DDL__KIND__RENAME_TABLE || ddl->kind == PB__DDL__KIND__ALTER_TABLE;
    for (size_t i = 0; work->meets_copy && moves_rows && i < ddl->n_names; i++) {
        g_autofree char *table = span_name(ddl->names[i]->database, ddl->names[i]->table);
        bool is_repeat = false;
        if (!copy_memory_begin(sink->copies, table, &is_repeat, error))
            return false;
    }
    return true;
}

static bool print_ddl(void *session, DdlWork *work, GError **error) {
    Printer *printer = session;
    work->has_moved = true;
    begin_lines(printer);
    return note_moved_rows(printer->sink, work, error) &&
           ddl_events_each(printer->sink->codec, work->ddl, work->position.ts, add_ddl_line, printer,
                           error) &&
           flush_lines(printer, error);
}

static void stdout_sink_free(Sink *base) {
    StdoutSink *sink = (StdoutSink *)base;
    g_clear_pointer(&sink->codec, codec_free);
    g_clear_pointer(&sink->copies, copy_memory_free);
    message_free(sink->watermark);
    g_free(sink->changefeed_id);
    g_free(sink->data_dir);
    g_free(sink->checkpoint_path);
    g_free(sink);
}

static bool read_uri(StdoutSink *sink, const char *uri, GError **error) {
    static const char *const atomicities[] = {"none", "table", "global", NULL};
    const char *rest = uri + strlen("stdout:");
    rest += strspn(rest, "/");
    if (*rest != '\0' && *rest != '?')
        return fail(error, "--sink-uri gives standard output a host or a path\n"
                           "hint: Give stdout://?protocol=canal-json, and let the shell redirect it.");
    g_autoptr(Parameters) parameters = parameters_parse(*rest == '?' ? rest + 1 : NULL, error);
    unsigned atomicity = ATOMICITY_NONE;
    if (parameters == NULL || (sink->codec = codec_open(parameters, error)) == NULL ||
        !parameters_choice(parameters, "transaction-atomicity", atomicities, &atomicity, error) ||
        !parameters_count(parameters, "worker-count", WORKERS_MAX, &sink->sink.worker_count, error) ||
        !parameters_flag(parameters, "fsync", &sink->syncs, error))
        return false;
    sink->sink.atomicity = atomicity;
    return parameters_check_all_known(parameters, error);
}

Sink *stdout_sink_open(const char *uri, const char *changefeed_id, const char *data_dir, GError **error) {
    static const SinkOps ops = {
        .connect = printer_new,
        .disconnect = printer_free,
        .load = load_state,
        .begin = begin_changefeed,
        .save = save_checkpoint,
        .ping = ping,
        .write = print_windows,
        .wants_ddl = wants_ddl,
        .run_ddl = print_ddl,
        .free = stdout_sink_free,
    };
    StdoutSink *sink = g_new(StdoutSink, 1);
    *sink = (StdoutSink){
        .sink = {.ops = &ops, .worker_count = WORKERS_DEFAULT},
        .changefeed_id = g_strdup(changefeed_id),
        .data_dir = g_strdup(data_dir),
        .checkpoint_path = checkpoint_file_path(data_dir, changefeed_id),
    };
    if (read_uri(sink, uri, error))
        return &sink->sink;
    stdout_sink_free(&sink->sink);
    return NULL;
}
