/* Message formats. A codec turns a row, a DDL or a watermark into the bytes of one message, and knows
 * nothing of where they go. */
#pragma once

#include "proto/message.h"
#include "proto/row.h"
#include "sinks/parameters.h"

typedef struct Codec Codec;

/* What one thread encodes with. Each call appends one message; after a failure, only a part of it.
 * A call that appends a key and no value has made a tombstone, whose value is null. */
typedef struct {
    const Codec *codec;
    Buffer out; /* The value. */
    Buffer key; /* Only if `wants_keys`, and only in a format that has keys. */
    bool wants_keys;
    Buffer scratch;
    int64_t now_ms; /* The sink keeps it fresh, so that no row has to read the clock. */
} Encoder;

void encoder_clear(Encoder *encoder);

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
    /* What a rename takes away; else NULL. */
    const char *old_database;
    const char *old_table;
    const Pb__Ddl *whole; /* The statement that it comes from. NULL if the source never ran it. */
} DdlEvent;

/* A table as the sink names it. The codec keeps none of these pointers. */
typedef struct {
    const char *database;
    const char *name;
    const char *topic; /* NULL in a sink without topics. */
    const Pb__Table *definition;
} CodecTable;

typedef struct {
    const char *protocol;
    bool is_text;             /* A value is one line of UTF-8. */
    bool splits_key_changes;  /* An update of the key must come as a delete and an insert: see row_split.h. */
    bool has_topic_per_table; /* Two tables cannot share a topic. */
    bool is_batched;          /* Kafka frames several keys and values into one message. */
    bool sends_ddl_once;      /* A DDL goes to a topic's first partition, not to all. */
    bool wants_origins;       /* The sink must ask for Row.origin. */

    /* Takes the format's own parameters, and may set Codec.options. It reaches for nothing. May be NULL. */
    bool (*open)(Codec *codec, Parameters *parameters, GError **error);
    /* Fails if the options lack something that the format cannot do without. May be NULL. */
    bool (*check_options)(const Codec *codec, GError **error);
    void (*free_options)(void *options);

    /* Prepares all that the rows of one table have in common. One thread at a time may use the result.
     * It may ask a schema registry, and fails with RF_ERROR_PASSING while that is down. */
    void *(*table_new)(const Codec *codec, const CodecTable *table, GError **error);
    void (*table_free)(void *table);
    bool (*add_row)(Encoder *encoder, void *table, const Row *row, GError **error);
    /* Stands in for an oversized row: only the key's columns, with a mark that says so. `claim_location` is
     * where the whole message is kept, or NULL. Fails for a table without a key, unless it has a location.
     * NULL if the format has no such message. */
    bool (*add_key_only)(Encoder *encoder, void *table, const Row *row, const char *claim_location,
                         GError **error);
    /* These two append nothing if the format has no such message. */
    void (*add_ddl)(Encoder *encoder, const DdlEvent *ddl);
    void (*add_watermark)(Encoder *encoder, const Pb__Mark *mark);
} CodecOps;

struct Codec {
    const CodecOps *ops;
    void *options; /* The format's own. */
    bool has_tidb_extension;
    bool only_updated_columns;
    bool deletes_only_key;
    bool is_content_compatible;
    bool replaces_invalid_text;
    bool adds_tombstones; /* After a delete that has a key, the sink sends that key again, with no value. */
    GTimeZone *time_zone; /* NULL for UTC. */
};

/* Takes `protocol` and the format's options. */
Codec *codec_open(Parameters *parameters, GError **error);
/* The same, for a sink with its own choice of formats. The list ends with NULL. */
Codec *codec_open_among(const CodecOps *const *formats, Parameters *parameters, GError **error);
void codec_free(Codec *codec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Codec, codec_free)

/* Says that `what` holds bytes that are no text in its character set. Returns false. */
bool codec_fail_invalid_text(GError **error, const char *what, const char *charset);
