/* Every key of a configuration, with its type and its place in the Config message. */
#pragma once

#include "proto/message.h"

typedef enum {
    KEY_BOOL,
    KEY_NUMBER,
    KEY_SIZE,     /* Bytes. */
    KEY_DURATION, /* Kept as milliseconds. */
    KEY_FRACTION, /* Any number, negative ones too. */
    KEY_TEXT,
    KEY_TEXTS,
    KEY_NUMBERS,
    KEY_SECTION,  /* Its keys go into the same message, or into the one that its field names. */
    KEY_SECTIONS, /* A list of sections, each a message of its own. */
    KEY_GROUP,    /* No key: its `keys` stand in its place. Its name is empty. */
} KeyType;

/* The sinks whose URIs take an option. */
typedef enum {
    SINK_MYSQL = 1 << 0,
    SINK_STDOUT = 1 << 1,
    SINK_KAFKA = 1 << 2,
    SINK_STORAGE = 1 << 3,
    SINK_MESSAGES = SINK_STDOUT | SINK_KAFKA,
    SINK_ENCODING = SINK_MESSAGES | SINK_STORAGE,
} SinkKinds;

typedef enum {
    SECRET_NONE,
    SECRET_WHOLE,
    SECRET_IN_URI,
} Secrecy;

typedef struct ConfigKey ConfigKey;

/* A key with neither a field nor sinks is TiCDC's, and has no effect here. */
struct ConfigKey {
    const char *name;
    KeyType type;
    const char *field;     /* In the message. */
    unsigned sinks;        /* Not 0 for a SinkOption, which is named by the key's path. */
    const char *parameter; /* Its name in the sink's URI, where that is not the key's. */
    const char *json_name; /* Where that is not the name with _ for each -. */
    const ConfigKey *keys; /* Of a section; the last has no name. */

    bool is_required;
    bool is_alias;    /* Another key has the same field, and is the one that is written. */
    bool keeps_empty; /* An empty text or a 0 is a SinkOption too, and does not mean the default. */
    Secrecy secrecy;
    uint64_t least; /* For a number that is not 0. */
    uint64_t most;  /* 0 for no limit. */
    const char *const *choices;
    bool (*check)(const char *text, GError **error);
    const char *why_idle; /* May be NULL. */
};

extern const ConfigKey config_schema[];

/* A new string. */
char *config_key_json_name(const ConfigKey *key);
/* Each key of a section, with those of its groups. The caller frees the array. */
GPtrArray *config_keys_of(const ConfigKey *section);
/* The key of a SinkOption, or NULL. */
const ConfigKey *config_key_of_option(const Pb__SinkOption *option);
/* A new string: the path that names a key's SinkOption, such as "sink.csv.quote". */
char *config_key_option_name(const ConfigKey *key);

/* Where a message keeps a key's value, or for a list the pointer to its items. */
void *config_key_value(const ConfigKey *key, const ProtobufCMessage *message);
size_t *config_key_count(const ConfigKey *key, const ProtobufCMessage *message);
const ProtobufCMessageDescriptor *config_key_item_type(const ConfigKey *key, const ProtobufCMessage *message);
