/* Message formats. A codec turns a row, a DDL or a watermark into the bytes of one message, and knows
 * nothing of where they go. */
#pragma once

#include "proto/message.h"
#include "proto/row.h"
#include "sinks/parameters.h"

typedef struct Codec Codec;

/* What one thread encodes with. */
typedef struct {
    const Codec *codec;
    Buffer out; /* Each call appends to it; after a failure, only a part of the message. */
    Buffer scratch;
    int64_t now_ms; /* The sink keeps it fresh, so that no row has to read the clock. */
} Encoder;

typedef enum {
    DDL_OTHER,
    DDL_CREATE_TABLE,
    DDL_DROP_TABLE,
    DDL_TRUNCATE_TABLE,
    DDL_RENAME_TABLE,
    DDL_ALTER_TABLE,
    DDL_ADD_KEY,
    DDL_DROP_KEY,
} DdlAction;

/* A statement about one object. The texts are UTF-8. */
typedef struct {
    DdlAction action;
    const char *database;
    const char *table; /* Empty for a database. */
    Slice sql;
    uint64_t ts;
    int64_t time_us;
} DdlEvent;

typedef struct {
    const char *protocol;
    /* Prepares all that the rows of one table have in common. One thread at a time may use the result. */
    void *(*table_new)(const Codec *codec, const char *database, const char *name,
                       const Pb__Table *definition, GError **error);
    void (*table_free)(void *table);
    bool (*add_row)(Encoder *encoder, void *table, const Row *row, GError **error);
    /* These two append nothing if the format has no such message. */
    void (*add_ddl)(Encoder *encoder, const DdlEvent *ddl);
    void (*add_watermark)(Encoder *encoder, const Pb__Mark *mark);
} CodecOps;

struct Codec {
    const CodecOps *ops;
    bool has_tidb_extension;
    bool only_updated_columns;
    bool deletes_only_key;
    bool is_content_compatible;
    bool replaces_invalid_text;
    GTimeZone *time_zone; /* NULL for UTC. */
};

/* Takes `protocol` and the format's options. */
Codec *codec_open(Parameters *parameters, GError **error);
void codec_free(Codec *codec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Codec, codec_free)

/* Says that `what` holds bytes that are no text in its character set. Returns false. */
bool codec_fail_invalid_text(GError **error, const char *what, const char *charset);
