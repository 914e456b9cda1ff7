#include "sinks/message_sink.h"

#include "proto/duty.h"
#include "proto/span.h"
#include "sinks/checkpoint_file.h"
#include "sinks/codec/ddl_events.h"
#include "sinks/codec/row_split.h"

enum {
    WORKERS_DEFAULT = 2,
    WORKERS_MAX = 64,
    KEEP_BYTES = 1 << 20,
    WATERMARK_REPEAT_MS = 1000,
};

static void *connect_session(Sink *base, GError **error) {
    (void)error;
    MessageSink *sink = (MessageSink *)base;
    MessageSession *session = sink->outlet->session_new(sink);
    session->sink = sink;
    session->encoder.codec = sink->codec;
    return session;
}

static void disconnect_session(void *data) {
    MessageSession *session = data;
    encoder_clear(&session->encoder);
    session->sink->outlet->session_free(session);
}

static void begin_messages(MessageSession *session) {
    buffer_reset(&session->encoder.out, KEEP_BYTES);
    buffer_reset(&session->encoder.key, KEEP_BYTES);
    buffer_reset(&session->encoder.scratch, KEEP_BYTES);
    session->encoder.now_ms = g_get_real_time() / 1000;
}

static bool flush(MessageSession *session, GError **error) {
    bool has_arrived = session->sink->outlet->flush(session, error);
    begin_messages(session);
    return has_arrived;
}

static bool load_state(void *session, SinkState *state, GError **error) {
    MessageSink *sink = ((MessageSession *)session)->sink;
    sink->copies = copy_memory_load(sink->checkpoint_path, &sink->sink.keeper);
    /* First, since opening waits for an earlier run, which may still save a checkpoint. */
    if (!sink->outlet->open(session, error) ||
        !checkpoint_file_read(sink->checkpoint_path, &state->checkpoint, error) ||
        !sink_keep_files(&sink->sink.keeper, error))
        return false;
    sink->watermark = message_copy(state->checkpoint);
    sink->least_ts = state->checkpoint == NULL ? 0 : state->checkpoint->ts + 1;
    return true;
}

/* On a quiet source, a table that is added is copied at the ts of the last watermark. Readers would drop its
 * messages as repeats. */
static uint64_t shown_ts(const MessageSink *sink, uint64_t ts) {
    return MAX(ts, sink->least_ts);
}

static bool send_watermark(MessageSession *session, GError **error) {
    MessageSink *sink = session->sink;
    sink->watermark_due_ms = g_get_monotonic_time() / 1000 + WATERMARK_REPEAT_MS;
    begin_messages(session);
    return sink->outlet->add_watermark(session, sink->watermark, error) && flush(session, error);
}

/* It keeps no progress for tables, so a copy that is cut short must find no checkpoint and start over.
 * The watermark follows the checkpoint, so that no row which it covers is ever sent again. */
static bool save_checkpoint(void *session, const SinkCheckpoint *checkpoint, GError **error) {
    MessageSink *sink = ((MessageSession *)session)->sink;
    if (checkpoint->is_copying)
        return true;
    if (!sink->outlet->prepare_checkpoint(session, error) ||
        !checkpoint_file_write(sink->checkpoint_path, checkpoint->mark, error) ||
        !sink_keep_files(&sink->sink.keeper, error))
        return false;
    copy_memory_end(sink->copies);
    message_replace(&sink->watermark, checkpoint->mark);
    return send_watermark(session, error);
}

static bool begin_changefeed(void *session, const SinkState *state, GError **error) {
    SinkCheckpoint first = {.mark = state->checkpoint,
                            .is_copying = state->progress->len + state->ddls->len > 0};
    return save_checkpoint(session, &first, error);
}

/* While the source is quiet, nothing else would show that the reader has gone, or that ringfeed has not. */
static bool ping(void *session, GError **error) {
    MessageSink *sink = ((MessageSession *)session)->sink;
    if (sink->awaits_opening && !sink->outlet->open(session, error))
        return false;
    sink->awaits_opening = false;
    bool is_due = sink->watermark != NULL && g_get_monotonic_time() / 1000 >= sink->watermark_due_ms;
    return sink->outlet->check(session, error) && (!is_due || send_watermark(session, error));
}

/* Hands the events of one statement to the outlet, until one fails. */
typedef struct {
    MessageSession *session;
    const DdlWork *work;    /* NULL for a statement that the source never ran, */
    const SinkTable *table; /* which is about this table. */
    GError **error;
    bool has_failed;
} DdlRelay;

static void find_source_name(const DdlWork *work, const char **database, const char **table) {
    if (*table == NULL || work->step != 0 || work->source == NULL ||
        work->source->n_names != work->ddl->n_names)
        return;
    for (size_t i = 0; i < work->ddl->n_names; i++) {
        const Pb__DdlName *name = work->ddl->names[i];
        if (g_str_equal(name->database, *database) && g_str_equal(name->table, *table)) {
            *database = work->source->names[i]->database;
            *table = work->source->names[i]->table;
            return;
        }
    }
}

static void relay_event(const DdlEvent *event, void *data) {
    DdlRelay *relay = data;
    if (relay->has_failed)
        return;
    DdlEvent at_source = *event;
    g_autofree char *database = NULL;
    g_autofree char *table = NULL;
    if (relay->work != NULL) {
        find_source_name(relay->work, &at_source.database, &at_source.table);
        find_source_name(relay->work, &at_source.old_database, &at_source.old_table);
    } else if (span_split(relay->table->span, &database, &table)) {
        at_source.database = database;
        at_source.table = table;
    }
    relay->has_failed =
        !relay->session->sink->outlet->add_ddl(relay->session, event, &at_source, relay->error);
}

/* The TRUNCATE must have arrived before any row, which may take another way. */
static bool clear_table(MessageSession *session, const ProgressMove *move, GError **error) {
    bool is_repeat = false;
    if (!copy_memory_begin(session->sink->copies, move->table->target, &is_repeat, error))
        return false;
    if (!is_repeat)
        return true;
    DdlRelay relay = {.session = session, .table = move->table, .error = error};
    ddl_events_truncate(move->table->target, shown_ts(session->sink, move->to.position.ts), relay_event,
                        &relay);
    return !relay.has_failed && flush(session, error);
}

static void table_free(void *data) {
    MessageTable *table = data;
    if (table->prepared != NULL)
        table->sink->codec->ops->table_free(table->prepared);
    if (table->route != NULL)
        table->sink->outlet->free_route(table->route);
    g_array_unref(table->split_columns);
    message_free(table->definition);
    buffer_free(&table->packed);
    g_free(table);
}

static bool prepare_table(MessageSession *session, const RunTable *given, MessageTable *table,
                          GError **error) {
    const MessageSink *sink = session->sink;
    buffer_add_slice(&table->packed, given->definition);
    table->definition = pb__table__unpack(NULL, given->definition.size, given->definition.data);
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;
    if (table->definition == NULL || !span_split(given->table->target, &database, &name))
        return fail(error, "the table's definition is damaged\nhint: Report this fault.");
    if (sink->splits_key_changes)
        g_array_append_vals(table->split_columns, table->definition->primary_key,
                            (guint)table->definition->n_primary_key);
    if (sink->outlet->route_table != NULL && !sink->outlet->route_table(session, given->table, table, error))
        return false;
    CodecTable named = {
        .database = database, .name = name, .topic = table->topic, .definition = table->definition};
    table->prepared = sink->codec->ops->table_new(sink->codec, &named, error);
    return table->prepared != NULL;
}

static const MessageTable *get_table(MessageSession *session, const RunTable *given, GError **error) {
    MessageTable *table = given->table->cache;
    if (table != NULL && slice_equal(buffer_slice(&table->packed), given->definition))
        return table;
    g_clear_pointer(&given->table->cache, table_free);
    table = g_new(MessageTable, 1);
    *table =
        (MessageTable){.sink = session->sink, .split_columns = g_array_new(false, false, sizeof(uint32_t))};
    if (!prepare_table(session, given, table, error)) {
        table_free(table);
        return NULL;
    }
    given->table->cache = table;
    given->table->free_cache = table_free;
    return table;
}

static bool fail_split(const MessageSink *sink, GError **error) {
    return fail(
        error,
        "an update changes its key, so it goes as a delete and an insert, but the binlog lacks some of "
        "the row's columns\nhint: Set binlog_row_image=FULL on the source, and start a new changefeed "
        "after that.%s",
        sink->codec->ops->splits_key_changes
            ? ""
            : " Or add output-raw-change-event=true to the sink URI, which keeps such updates whole.");
}

static bool add_row(MessageSession *session, const MessageTable *table, const Row *row, GError **error) {
    const Outlet *outlet = session->sink->outlet;
    const GArray *columns = table->split_columns;
    if (row->header.kind != ROW_UPDATE || columns->len == 0 ||
        !row_changes_columns(row, &g_array_index(columns, uint32_t, 0), columns->len))
        return outlet->add_row(session, table, row, error);
    if (!row_has_all_columns(row))
        return fail_split(session->sink, error);
    Row old_half = row_half(row, ROW_DELETE);
    Row new_half = row_half(row, ROW_INSERT);
    return outlet->add_row(session, table, &old_half, error) &&
           outlet->add_row(session, table, &new_half, error);
}

static bool add_run(MessageSession *session, Window *window, RowRun run, GError **error) {
    const RunTable *given = NULL;
    const MessageTable *table = NULL;
    for (Row row; row_next(&run.rows, &row);) {
        if (given != &run.tables[row.header.table]) {
            given = &run.tables[row.header.table];
            table = get_table(session, given, error);
        }
        row.header.position.ts = shown_ts(session->sink, row.header.position.ts);
        if (table == NULL || !add_row(session, table, &row, error)) {
            window_blame(window, given->table, row.header.position.ts);
            return false;
        }
    }
    return true;
}

static bool add_window(MessageSession *session, Window *window, GError **error) {
    for (guint i = 0; i < window->moves->len; i++) {
        const ProgressMove *move = &g_array_index(window->moves, ProgressMove, i);
        if (move->clears && !clear_table(session, move, error))
            return false;
    }
    for (guint i = 0; i < window->runs->len; i++) {
        if (!add_run(session, window, g_array_index(window->runs, RowRun, i), error))
            return false;
    }
    return true;
}

static bool write_windows(void *session, Window *const *windows, size_t count, bool commit, GError **error) {
    (void)commit;
    begin_messages(session);
    for (size_t i = 0; i < count; i++) {
        if (!add_window(session, windows[i], error))
            return false;
    }
    if (!flush(session, error))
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
static bool note_moved_rows(const MessageSink *sink, const DdlWork *work, GError **error) {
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

static bool send_ddl(void *data, DdlWork *work, GError **error) {
    MessageSession *session = data;
    work->has_moved = true;
    begin_messages(session);
    DdlRelay relay = {.session = session, .work = work, .error = error};
    uint64_t ts = shown_ts(session->sink, work->position.ts);
    return note_moved_rows(session->sink, work, error) &&
           ddl_events_each(session->sink->codec, work->ddl, ts, relay_event, &relay, error) &&
           !relay.has_failed && flush(session, error);
}

static bool note_table(Sink *base, const SinkTable *table, GError **error) {
    MessageSink *sink = (MessageSink *)base;
    return sink->outlet->note_table(sink, table, error);
}

static void abandon(Sink *base) {
    MessageSink *sink = (MessageSink *)base;
    if (sink->outlet->abandon != NULL)
        sink->outlet->abandon(sink);
}

static void message_sink_free(Sink *base) {
    MessageSink *sink = (MessageSink *)base;
    if (sink->outlet->clear != NULL)
        sink->outlet->clear(sink);
    g_clear_pointer(&sink->codec, codec_free);
    g_clear_pointer(&sink->copies, copy_memory_free);
    message_free(sink->watermark);
    g_free(sink->changefeed_id);
    g_free(sink->data_dir);
    g_free(sink->checkpoint_path);
    g_free(sink);
}

void message_sink_init(MessageSink *sink, const Outlet *outlet, const Pb__Changefeed *definition,
                       const char *data_dir) {
    static const SinkOps ops = {
        .connect = connect_session,
        .disconnect = disconnect_session,
        .load = load_state,
        .begin = begin_changefeed,
        .save = save_checkpoint,
        .ping = ping,
        .write = write_windows,
        .wants_ddl = wants_ddl,
        .run_ddl = send_ddl,
        .note_table = note_table,
        .abandon = abandon,
        .free = message_sink_free,
    };
    *sink = (MessageSink){
        .sink = {.ops = &ops, .worker_count = WORKERS_DEFAULT},
        .outlet = outlet,
        .changefeed_id = g_strdup(definition->id),
        .data_dir = g_strdup(data_dir),
        .checkpoint_path = checkpoint_file_path(data_dir, definition->id),
        .awaits_opening = duty_is_deputy(definition->duty),
    };
    /* Nothing shuts a writer of messages out, so any word does. */
    if (definition->duty != NULL && outlet->note_table != NULL)
        sink->sink.fence = slice_of_text("none");
}

bool message_sink_read_parameters(MessageSink *sink, Parameters *parameters, GError **error) {
    parameters_translate(parameters, "protocol", "default", "open-protocol");
    parameters_ignore(parameters, "output-row-key"); /* A row of a binlog has no key but its columns. */
    sink->codec = codec_open(parameters, error);
    if (sink->codec == NULL)
        return false;
    sink->splits_key_changes = sink->codec->ops->splits_key_changes;
    sink->sink.wants_origins = sink->codec->ops->wants_origins;
    return parameters_count(parameters, "worker-count", WORKERS_MAX, &sink->sink.worker_count, error);
}
