#include "sinks/blackhole/blackhole.h"

#include "sinks/checkpoint_file.h"

typedef struct {
    Sink sink;
    char *checkpoint_path;
} Blackhole;

static void *blackhole_connect(Sink *sink, GError **error) {
    (void)error;
    return sink;
}

static void blackhole_disconnect(void *session) {
    (void)session;
}

static bool blackhole_load(void *session, SinkState *state, GError **error) {
    const Blackhole *blackhole = session;
    return checkpoint_file_read(blackhole->checkpoint_path, &state->checkpoint, error) &&
           sink_keep_files(&blackhole->sink.keeper, error);
}

/* It keeps no progress for tables, so a copy that is cut short must find no checkpoint and start over. */
static bool blackhole_save(void *session, const SinkCheckpoint *checkpoint, GError **error) {
    const Blackhole *blackhole = session;
    return checkpoint->is_copying ||
           (checkpoint_file_write(blackhole->checkpoint_path, checkpoint->mark, error) &&
            sink_keep_files(&blackhole->sink.keeper, error));
}

static bool blackhole_begin(void *session, const SinkState *state, GError **error) {
    return blackhole_save(
        session, &(SinkCheckpoint){.mark = state->checkpoint, .is_copying = state->progress->len > 0}, error);
}

static bool blackhole_write(void *session, Window *const *windows, size_t count, bool commit,
                            GError **error) {
    (void)session, (void)commit, (void)error;
    for (size_t i = 0; i < count; i++)
        windows[i]->is_written = true;
    return true;
}

static bool blackhole_wants_ddl(const Pb__Ddl *ddl) {
    (void)ddl;
    return true;
}

static bool blackhole_run_ddl(void *session, DdlWork *work, GError **error) {
    (void)session, (void)error;
    work->has_moved = true;
    return true;
}

static void blackhole_free(Sink *sink) {
    g_free(((Blackhole *)sink)->checkpoint_path);
    g_free(sink);
}

Sink *blackhole_open(const char *changefeed_id, const char *data_dir) {
    static const SinkOps ops = {
        .connect = blackhole_connect,
        .disconnect = blackhole_disconnect,
        .load = blackhole_load,
        .begin = blackhole_begin,
        .save = blackhole_save,
        .write = blackhole_write,
        .wants_ddl = blackhole_wants_ddl,
        .run_ddl = blackhole_run_ddl,
        .free = blackhole_free,
    };
    Blackhole *blackhole = g_new(Blackhole, 1);
    blackhole->sink = (Sink){.ops = &ops, .worker_count = 1};
    blackhole->checkpoint_path = checkpoint_file_path(data_dir, changefeed_id);
    return &blackhole->sink;
}
