/* The schemas that Debezium's messages carry. Each function appends one. */
#pragma once

#include "sinks/codec/codec.h"

/* The literal text of a struct's member, with any further attributes. */
#define SCHEMA_FIELD(type, optional, name, ...)                                                              \
    "{\"type\":\"" type "\",\"optional\":" #optional "," __VA_ARGS__ "\"field\":\"" name "\"}"

/* `columns` are the schemas of the columns, with commas between. */
void debezium_add_key_schema(Buffer *out, const Codec *codec, const CodecTable *table, Slice columns);
void debezium_add_row_schema(Buffer *out, const Codec *codec, const CodecTable *table, Slice columns);

void debezium_add_ddl_key_schema(Buffer *out, const Codec *codec);
void debezium_add_ddl_schema(Buffer *out, const Codec *codec);
void debezium_add_watermark_key_schema(Buffer *out, const Codec *codec);
void debezium_add_watermark_schema(Buffer *out, const Codec *codec);
