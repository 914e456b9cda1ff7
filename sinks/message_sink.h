/* What the sinks share that pass each change on as a message. The checkpoint is in the data folder, and moves
 * only after the messages have arrived, so each change is delivered at least once. An outlet says where they
 * go: its sink and its session begin with the structures here. */
#pragma once

#include "sinks/codec/codec.h"
#include "sinks/copy_memory.h"
#include "sinks/sink.h"

typedef struct MessageSink MessageSink;

typedef struct {
    MessageSink *sink;
    Encoder encoder;
} MessageSession;

/* One definition of one table. */
typedef struct {
    const MessageSink *sink;
    Buffer packed;
    Pb__Table *definition;
    void *prepared; /* The codec's. */
    /* An outlet may set these. */
    void *route;
    const char *topic;
    GArray *split_columns; /* uint32_t. An update that changes one goes as a delete and an insert. */
} MessageTable;

/* A message may wait in the session until `flush`. Those that say so may be NULL. */
typedef struct {
    MessageSession *(*session_new)(MessageSink *sink);
    void (*session_free)(MessageSession *session);
    /* The first call of a run. */
    bool (*open)(MessageSession *session, GError **error);
    /* Both may be NULL. */
    bool (*route_table)(MessageSession *session, const SinkTable *names, MessageTable *table, GError **error);
    void (*free_route)(void *route);
    bool (*add_row)(MessageSession *session, const MessageTable *table, const Row *row, GError **error);
    /* `at_source` is the same event under the source's names. */
    bool (*add_ddl)(MessageSession *session, const DdlEvent *event, const DdlEvent *at_source,
                    GError **error);
    bool (*add_watermark)(MessageSession *session, const Pb__Mark *mark, GError **error);
    /* Returns once the session's messages have arrived. */
    bool (*flush)(MessageSession *session, GError **error);
    bool (*prepare_checkpoint)(MessageSession *session, GError **error);
    /* Fails if messages could not be sent now. */
    bool (*check)(MessageSession *session, GError **error);
    /* As in SinkOps. Only an outlet that has it can have deputies. */
    bool (*note_table)(MessageSink *sink, const SinkTable *names, GError **error);
    /* As in SinkOps. May be NULL. */
    void (*abandon)(MessageSink *sink);
    /* Frees the outlet's part of the sink. May be NULL. */
    void (*clear)(MessageSink *sink);
} Outlet;

struct MessageSink {
    Sink sink;
    const Outlet *outlet;
    Codec *codec;
    bool splits_key_changes;
    char *changefeed_id;
    char *data_dir;
    char *checkpoint_path;
    /* Set by load */
    CopyMemory *copies;
    uint64_t least_ts; /* No earlier run's watermark covers it. */
    /* The first session's */
    bool awaits_opening; /* It is a deputy's, which never loads. */
    Pb__Mark *watermark;
    int64_t watermark_due_ms;
};

/* From here on, sink.ops->free frees it. */
void message_sink_init(MessageSink *sink, const Outlet *outlet, const Pb__Changefeed *definition,
                       const char *data_dir);
/* Takes the protocol with its options, and `worker-count`. */
bool message_sink_read_parameters(MessageSink *sink, Parameters *parameters, GError **error);
