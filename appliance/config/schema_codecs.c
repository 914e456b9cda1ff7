/* The keys of the message formats. */
#include "appliance/config/schema_sections.h"

static const char *const protocols[] = {"canal-json", "open-protocol", "default", "avro",
                                        "debezium",   "debezium-avro", "simple",  "csv",
                                        "canal",      "maxwell",       "craft",   NULL};

const ConfigKey codec_keys[] = {
    {"enable-tidb-extension", KEY_BOOL, .sinks = SINK_ENCODING},
    {"max-batch-size", .type = KEY_NUMBER},
    {"avro-enable-watermark", .type = KEY_BOOL},
    {"output-row-key", .type = KEY_BOOL},
    {"avro-decimal-handling-mode", .type = KEY_TEXT},
    {"avro-bigint-unsigned-handling-mode", .type = KEY_TEXT},
    {"encoding-format", .type = KEY_TEXT},
    {0},
};

const ConfigKey glue_keys[] = {
    {"registry-name", .type = KEY_TEXT},     {"region", .type = KEY_TEXT}, {"access-key", .type = KEY_TEXT},
    {"secret-access-key", .type = KEY_TEXT}, {"token", .type = KEY_TEXT},  {0},
};

static const ConfigKey open_keys[] = {
    {"output-old-value", KEY_BOOL, .why_idle = "an update always has its old row"},
    {0},
};

static const ConfigKey debezium_keys[] = {
    {"output-old-value", .type = KEY_BOOL},      {"include-start-ts", .type = KEY_BOOL},
    {"decimal-handling-mode", .type = KEY_TEXT}, {"bigint-unsigned-handling-mode", .type = KEY_TEXT},
    {"binary-handling-mode", .type = KEY_TEXT},  {0},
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
    {"schema-registry", .type = KEY_TEXT},
    {"debezium-disable-schema", .type = KEY_BOOL},
    {"open", KEY_SECTION, .keys = open_keys},
    {"debezium", KEY_SECTION, .keys = debezium_keys},
    {"simple", KEY_SECTION, .keys = simple_keys},
    {0},
};
