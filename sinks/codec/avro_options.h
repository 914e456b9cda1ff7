/* The parameters of the avro protocol. */
#pragma once

#include "sinks/codec/codec.h"
#include "sinks/codec/schema_registry.h"

typedef struct {
    SchemaRegistry *registry;
    bool has_decimal_text;
    bool has_bigint_unsigned_text;
    bool includes_before;
    bool sends_events; /* DDL, watermarks and deletes come in frames of TiCDC's own. */
} AvroOptions;

bool avro_options_open(Codec *codec, Parameters *parameters, GError **error);
bool avro_options_check(const Codec *codec, GError **error);
void avro_options_free(void *options);

static inline const AvroOptions *avro_options(const Codec *codec) {
    return codec->options;
}
