#include "sinks/stdout/stdout_sink.h"

#include "sinks/codec/json_base64.h"
#include "sinks/message_sink.h"
#include "sinks/stdout/output.h"

enum {
    FLUSH_BYTES = 256 << 10, /* Still in the processor's cache when the kernel copies it. */
    KEEP_BYTES = 4 * FLUSH_BYTES,
};

typedef struct {
    MessageSink base;
    bool syncs;
    OutputTicket ticket;
} StdoutSink;

/* Where a value says all, the encoder's own buffer gathers the lines. Otherwise `pairs` does. */
typedef struct {
    MessageSession base;
    Buffer pairs;
} Printer;

static StdoutSink *sink_of(const MessageSession *session) {
    return (StdoutSink *)session->sink;
}

static MessageSession *printer_new(MessageSink *sink) {
    Printer *printer = g_new0(Printer, 1);
    printer->base.encoder.wants_keys = !sink->codec->ops->is_text || sink->codec->ops->is_batched;
    return &printer->base;
}

static void printer_free(MessageSession *session) {
    buffer_free(&((Printer *)session)->pairs);
    g_free(session);
}

static Buffer *lines_of(MessageSession *session) {
    return session->encoder.wants_keys ? &((Printer *)session)->pairs : &session->encoder.out;
}

static bool open_output(MessageSession *session, GError **error) {
    return output_open(session->sink->data_dir, session->sink->changefeed_id, &sink_of(session)->ticket,
                       error);
}

static bool flush_lines(MessageSession *session, GError **error) {
    bool is_written = output_write(&sink_of(session)->ticket, buffer_slice(lines_of(session)), error);
    buffer_reset(lines_of(session), KEEP_BYTES);
    session->encoder.now_ms = g_get_real_time() / 1000;
    return is_written;
}

static void move_part(Buffer *lines, Buffer *part, bool is_json) {
    if (part->size == 0)
        buffer_add_text(lines, "null");
    else if (is_json)
        buffer_add_slice(lines, buffer_slice(part));
    else
        json_add_base64(lines, buffer_slice(part));
    part->size = 0;
}

static void add_pair(Encoder *encoder, Buffer *lines) {
    buffer_add_text(lines, "{\"key\":");
    move_part(lines, &encoder->key, encoder->codec->ops->is_text);
    buffer_add_text(lines, ",\"value\":");
    move_part(lines, &encoder->out, encoder->codec->ops->is_text);
    buffer_add_byte(lines, '}');
}

static bool end_line(MessageSession *session, GError **error) {
    Encoder *encoder = &session->encoder;
    Buffer *lines = lines_of(session);
    if (encoder->wants_keys && encoder->key.size + encoder->out.size > 0)
        add_pair(encoder, lines);
    if (lines->size > 0 && lines->data[lines->size - 1] != '\n')
        buffer_add_byte(lines, '\n');
    return lines->size < FLUSH_BYTES || flush_lines(session, error);
}

static bool print_row(MessageSession *session, const MessageTable *table, const Row *row, GError **error) {
    return session->sink->codec->ops->add_row(&session->encoder, table->prepared, row, error) &&
           end_line(session, error);
}

static bool print_ddl(MessageSession *session, const DdlEvent *event, const DdlEvent *at_source,
                      GError **error) {
    (void)at_source;
    session->sink->codec->ops->add_ddl(&session->encoder, event);
    return end_line(session, error);
}

static bool print_watermark(MessageSession *session, const Pb__Mark *mark, GError **error) {
    session->sink->codec->ops->add_watermark(&session->encoder, mark);
    return end_line(session, error);
}

static bool sync_output(MessageSession *session, GError **error) {
    return !sink_of(session)->syncs || output_sync(error);
}

static bool check_reader(MessageSession *session, GError **error) {
    (void)session;
    return output_check(error);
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
    if (parameters == NULL || !message_sink_read_parameters(&sink->base, parameters, error) ||
        !parameters_choice(parameters, "transaction-atomicity", atomicities, &atomicity, error) ||
        !parameters_flag(parameters, "fsync", &sink->syncs, error))
        return false;
    sink->base.sink.atomicity = atomicity;
    return parameters_check_all_known(parameters, error);
}

Sink *stdout_sink_open(const Pb__Changefeed *definition, const char *data_dir, GError **error) {
    static const Outlet outlet = {
        .session_new = printer_new,
        .session_free = printer_free,
        .open = open_output,
        .add_row = print_row,
        .add_ddl = print_ddl,
        .add_watermark = print_watermark,
        .flush = flush_lines,
        .prepare_checkpoint = sync_output,
        .check = check_reader,
    };
    StdoutSink *sink = g_new0(StdoutSink, 1);
    message_sink_init(&sink->base, &outlet, definition, data_dir);
    if (read_uri(sink, definition->sink_uri, error))
        return &sink->base.sink;
    sink->base.sink.ops->free(&sink->base.sink);
    return NULL;
}
