/* The keys of the message formats. */
#include "appliance/config/schema_sections.h"

static const char *const protocols[] = {"canal-json", "open-protocol", "default", "avro",
                                        "debezium",   "debezium-avro", "simple",  "csv",
                                        "canal",      "maxwell",       "craft",   NULL};

const ConfigKey codec_keys[] = {
    {"enable-tidb-extension", KEY_BOOL, .sinks = SINK_ENCODING},
    {"max-batch-size", KEY_NUMBER, .sinks = SINK_KAFKA},
    {"avro-enable-watermark", KEY_BOOL, .sinks = SINK_MESSAGES},
    {"avro-include-before-value", KEY_BOOL, .sinks = SINK_MESSAGES},
    {"avro-decimal-handling-mode", KEY_TEXT, .sinks = SINK_MESSAGES},
    {"avro-bigint-unsigned-handling-mode", KEY_TEXT, .sinks = SINK_MESSAGES},
    {"output-row-key", KEY_BOOL, .why_idle = "a row of a binlog has no key but its columns"},
    {"encoding-format", .type = KEY_TEXT},
    {0},
};

const ConfigKey glue_keys[] = {
    {"registry-name", .type = KEY_TEXT},     {"region", .type = KEY_TEXT}, {"access-key", .type = KEY_TEXT},
    {"secret-access-key", .type = KEY_TEXT}, {"token", .type = KEY_TEXT},  {0},
};

static const ConfigKey open_keys[] = {
    {"output-old-value", KEY_BOOL, .sinks = SINK_MESSAGES, .parameter = "open-output-old-value"},
    {0},
};

#define DEBEZIUM_KEY(name, type)                                                                             \
    { name, type, .sinks = SINK_MESSAGES, .parameter = "debezium-" name }

static const ConfigKey debezium_keys[] = {
    DEBEZIUM_KEY("output-old-value", KEY_BOOL),
    DEBEZIUM_KEY("include-start-ts", KEY_BOOL),
    DEBEZIUM_KEY("decimal-handling-mode", KEY_TEXT),
    DEBEZIUM_KEY("bigint-unsigned-handling-mode", KEY_TEXT),
    DEBEZIUM_KEY("binary-handling-mode", KEY_TEXT),
    DEBEZIUM_KEY("tombstones-on-delete", KEY_BOOL),
    DEBEZIUM_KEY("server-name", KEY_TEXT),
    DEBEZIUM_KEY("include-schema-changes", KEY_BOOL),
    {0},
};

static const ConfigKey simple_keys[] = {
    {"include-start-ts", .type = KEY_BOOL},
    {0},
};

const ConfigKey sink_codec_keys[] = {
    {"protocol", KEY_TEXT, .sinks = SINK_ENCODING, .choices = protocols},
    {"only-output-updated-columns", KEY_BOOL, .sinks = SINK_ENCODING},
    {"delete-only-output-handle-key-columns", KEY_BOOL, .sinks = SINK_ENCODING},
    {"content-compatible", KEY_BOOL, .sinks = SINK_ENCODING},
    {"schema-registry", KEY_TEXT, .sinks = SINK_MESSAGES, .secrecy = SECRET_IN_URI},
    {"debezium-disable-schema", KEY_BOOL, .sinks = SINK_MESSAGES},
    {"open", KEY_SECTION, .keys = open_keys},
    {"debezium", KEY_SECTION, .keys = debezium_keys},
    {"simple", KEY_SECTION, .keys = simple_keys},
    {0},
};
