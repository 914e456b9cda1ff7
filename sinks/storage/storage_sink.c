#include "sinks/storage/storage_sink.h"

#include "sinks/checkpoint_file.h"
#include "sinks/storage/expiry.h"
#include "sinks/storage/metadata.h"
#include "sinks/storage/session.h"
#include "sinks/storage/tenancy.h"
#include "sinks/storage/versions.h"

#include <inttypes.h>

enum {
    SPARE_VERSIONS = 1 << 16 /* Between the initial schema and the start, for copies that start over. */
};

typedef struct {
    Sink sink;
    StorageSettings settings;
    char *changefeed_id;
    char *checkpoint_path;
    Journal *journal;
    Outbox *outbox;
    /* The first session's */
    bool is_tenant;
    uint64_t saved_ts;
    uint64_t published_ts; /* What `metadata` says; 0 if there is none. */
    Expiry expiry;
} StorageSink;

static StorageSink *sink_of(void *session) {
    return (StorageSink *)((StorageSession *)session)->sink;
}

static void *session_new(Sink *base, GError **error) {
    (void)error;
    StorageSink *sink = (StorageSink *)base;
    StorageSession *session = g_new(StorageSession, 1);
    *session = (StorageSession){.sink = base,
                                .settings = &sink->settings,
                                .journal = sink->journal,
                                .outbox = sink->outbox,
                                .store = object_store_clone(sink->settings.store),
                                .encoder = {.codec = sink->settings.codec}};
    return session;
}

static void session_free(void *data) {
    StorageSession *session = data;
    object_store_free(session->store);
    encoder_clear(&session->encoder);
    g_free(session);
}

static bool publish(StorageSession *session, uint64_t ts, GError **error) {
    StorageSink *sink = sink_of(session);
    if (ts != sink->published_ts && !metadata_write(session->store, ts, error))
        return false;
    sink->published_ts = ts;
    return true;
}

/* While a table is being copied, the files are complete up to no point. */
static bool publish_checkpoint(StorageSession *session, GError **error) {
    StorageSink *sink = sink_of(session);
    return journal_is_copying(sink->journal) || publish(session, sink->saved_ts, error);
}

static bool load_state(void *data, SinkState *state, GError **error) {
    StorageSession *session = data;
    StorageSink *sink = sink_of(session);
    sink->is_tenant = tenancy_take(object_store_location(session->store), sink->changefeed_id, error);
    if (!sink->is_tenant || !metadata_read(session->store, &sink->published_ts, error) ||
        !checkpoint_file_read(sink->checkpoint_path, &state->checkpoint, error) ||
        !sink_keep_files(&sink->sink.keeper, error))
        return false;
    if (state->checkpoint == NULL)
        return true;
    sink->saved_ts = state->checkpoint->ts;
    return journal_load(sink->journal, state, error) && publish_checkpoint(session, error);
}

static bool keep_checkpoint(StorageSession *session, const Pb__Mark *mark, GError **error) {
    StorageSink *sink = sink_of(session);
    if (!journal_save(sink->journal, sink->saved_ts, error) ||
        !checkpoint_file_write(sink->checkpoint_path, mark, error))
        return false;
    sink->saved_ts = mark->ts;
    return sink_keep_files(&sink->sink.keeper, error);
}

static uint64_t ts_before(uint64_t ts, uint64_t distance) {
    return ts > distance ? ts - distance : 1;
}

/* The initial schema sorts before the start, so that it is read even if the source stays quiet, and after
 * all that an earlier changefeed has left here. */
static bool choose_first_version(StorageSession *session, const SinkState *state, uint64_t *version,
                                 GError **error) {
    uint64_t start_ts = state->checkpoint->ts;
    uint64_t published_ts = sink_of(session)->published_ts;
    uint64_t newest = 0;
    if (published_ts != 0 && !versions_find_newest(session->store, &newest, error))
        return false;
    *version = MAX(ts_before(start_ts, SPARE_VERSIONS + journal_versions_needed(state->ddls)), newest + 1);
    return MAX(newest, published_ts) <= start_ts ||
           fail(error,
                "%s has changes up to the ts %" PRIu64 ", and this source is only at %" PRIu64
                "\nhint: They are another source's. Give an empty folder or prefix.",
                object_store_location(session->store), MAX(newest, published_ts), start_ts);
}

static bool begin_changefeed(void *data, const SinkState *state, GError **error) {
    StorageSession *session = data;
    StorageSink *sink = sink_of(session);
    bool copies = state->progress->len + state->ddls->len > 0;
    uint64_t first_version = 0;
    if (copies && !choose_first_version(session, state, &first_version, error))
        return false;
    if (sink->published_ts > state->checkpoint->ts)
        g_warning("%s has later changes than the start, so readers will meet those twice",
                  object_store_location(session->store));
    SinkAddition all = {.coverage = state->coverage,
                        .rows_expected = state->rows_expected,
                        .progress = state->progress,
                        .ddls = state->ddls};
    journal_add(sink->journal, &all, first_version);
    /* Without `metadata`, a reader would take every version for complete. */
    if (copies && sink->published_ts == 0 && !publish(session, first_version, error))
        return false;
    return keep_checkpoint(session, state->checkpoint, error) && publish_checkpoint(session, error);
}

/* The added schema sorts inside the last transaction before it, behind that one's own versions. */
static bool adopt(void *session, const SinkAddition *addition, GError **error) {
    StorageSink *sink = sink_of(session);
    uint64_t ts = addition->ddls->len == 0 ? 0 : g_array_index(addition->ddls, SavedDdl, 0).position.ts;
    journal_add(sink->journal, addition, ts_before(ts, 2 * (uint64_t)VERSION_ROOM));
    return journal_save(sink->journal, sink->saved_ts, error) && sink_keep_files(&sink->sink.keeper, error);
}

static bool save_checkpoint(void *session, const SinkCheckpoint *checkpoint, GError **error) {
    StorageSink *sink = sink_of(session);
    if (!outbox_flush(sink->outbox, NULL, error))
        return false;
    journal_note_checkpoint(sink->journal, checkpoint);
    if (!keep_checkpoint(session, checkpoint->mark, error))
        return false;
    expiry_tend(&sink->expiry, &sink->settings);
    return checkpoint->is_copying || publish_checkpoint(session, error);
}

/* A copy or one large transaction brings rows while the checkpoint stands still. */
static bool ping(void *session, GError **error) {
    StorageSink *sink = sink_of(session);
    expiry_tend(&sink->expiry, &sink->settings);
    if (!outbox_flush(sink->outbox, NULL, error) || !journal_save(sink->journal, sink->saved_ts, error))
        return false;
    sink_keep_files_soon(&sink->sink.keeper);
    return true;
}

static void abandon(Sink *base) {
    StorageSink *sink = (StorageSink *)base;
    outbox_abandon(sink->outbox);
    object_store_abandon(sink->settings.store);
}

static void *dismantle(void *data) {
    StorageSink *sink = data;
    g_clear_pointer(&sink->outbox, outbox_free);
    expiry_clear(&sink->expiry);
    if (sink->is_tenant)
        tenancy_leave(object_store_location(sink->settings.store));
    journal_free(sink->journal);
    storage_settings_clear(&sink->settings);
    g_free(sink->changefeed_id);
    g_free(sink->checkpoint_path);
    g_free(sink);
    return NULL;
}

/* A write to a store that hangs must not hold up the collector's own thread. */
static void storage_sink_free(Sink *sink) {
    if (((StorageSink *)sink)->is_tenant)
        g_thread_unref(g_thread_new("sink", dismantle, sink));
    else
        dismantle(sink);
}

Sink *storage_sink_open(const Pb__Changefeed *definition, const char *data_dir, GError **error) {
    static const SinkOps ops = {
        .connect = session_new,
        .disconnect = session_free,
        .load = load_state,
        .begin = begin_changefeed,
        .save = save_checkpoint,
        .ping = ping,
        .write = storage_write,
        .wants_ddl = storage_wants_ddl,
        .run_ddl = storage_run_ddl,
        .adopt = adopt,
        .abandon = abandon,
        .free = storage_sink_free,
    };
    StorageSink *sink = g_new0(StorageSink, 1);
    sink->changefeed_id = g_strdup(definition->id);
    sink->checkpoint_path = checkpoint_file_path(data_dir, definition->id);
    sink->journal = journal_new(sink->checkpoint_path);
    if (!storage_settings_read(&sink->settings, definition, error)) {
        dismantle(sink);
        return NULL;
    }
    object_store_obey_lease(sink->settings.store, &sink->sink.lease);
    sink->outbox = outbox_new(&sink->settings, sink->journal);
    sink->sink = (Sink){.ops = &ops,
                        .worker_count = sink->settings.worker_count,
                        .save_interval_ms = sink->settings.flush_interval_ms};
    return &sink->sink;
}
