/* The parameters of the debezium protocol. */
#pragma once

#include "sinks/codec/codec.h"

typedef enum {
    NUMBER_PLAIN, /* A DECIMAL is a double, and a BIGINT UNSIGNED a signed 64-bit integer. */
    NUMBER_STRING,
    NUMBER_PRECISE,
} NumberMode;

typedef enum {
    BINARY_BASE64,
    BINARY_BYTES,
    BINARY_BASE64_URL_SAFE,
    BINARY_HEX,
} BinaryMode;

typedef struct {
    char *server_name; /* Needs no escapes. */
    bool disables_schema;
    bool outputs_old_value;
    bool includes_start_ts;
    bool includes_schema_changes;
    NumberMode decimal_mode;
    NumberMode bigint_unsigned_mode;
    BinaryMode binary_mode;
} DebeziumOptions;

bool debezium_options_open(Codec *codec, Parameters *parameters, GError **error);
void debezium_options_free(void *options);

static inline const DebeziumOptions *debezium_options(const Codec *codec) {
    return codec->options;
}
