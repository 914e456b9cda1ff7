#include "sinks/codec/debezium_schema.h"

#include "sinks/codec/debezium_options.h"
#include "sinks/codec/schema_names.h"

#define STRUCT_START(optional, name)                                                                         \
    "{\"type\":\"struct\",\"optional\":" #optional ",\"name\":\"" name "\",\"version\":1,\"fields\":["
#define ARRAY_START(optional, name)                                                                          \
    "{\"type\":\"array\",\"optional\":" #optional ",\"field\":\"" name "\",\"items\":"
#define TEXTS_FIELD(name) ARRAY_START(true, name) "{\"type\":\"string\",\"optional\":false}}"

// clang-format off
static const char source_fields[] =
    SCHEMA_FIELD("string", false, "version") ","
    SCHEMA_FIELD("string", false, "connector") ","
    SCHEMA_FIELD("string", false, "name") ","
    SCHEMA_FIELD("int64", false, "ts_ms") ","
    SCHEMA_FIELD("string", true, "snapshot",
                 "\"name\":\"io.debezium.data.Enum\",\"version\":1,"
                 "\"parameters\":{\"allowed\":\"true,last,false,incremental\"},\"default\":\"false\",") ","
    SCHEMA_FIELD("string", false, "db") ","
    SCHEMA_FIELD("string", true, "sequence") ","
    SCHEMA_FIELD("string", true, "table") ","
    SCHEMA_FIELD("int64", false, "server_id") ","
    SCHEMA_FIELD("string", true, "gtid") ","
    SCHEMA_FIELD("string", false, "file") ","
    SCHEMA_FIELD("int64", false, "pos") ","
    SCHEMA_FIELD("int32", false, "row") ","
    SCHEMA_FIELD("int64", true, "thread") ","
    SCHEMA_FIELD("string", true, "query");

static const char operation_fields[] =
    SCHEMA_FIELD("string", false, "op") ","
    SCHEMA_FIELD("int64", true, "ts_ms") ","
    STRUCT_START(true, "event.block")
        SCHEMA_FIELD("string", false, "id") ","
        SCHEMA_FIELD("int64", false, "total_order") ","
        SCHEMA_FIELD("int64", false, "data_collection_order")
    "],\"field\":\"transaction\"}";

static const char ddl_fields[] =
    SCHEMA_FIELD("int64", false, "ts_ms") ","
    SCHEMA_FIELD("string", true, "databaseName") ","
    SCHEMA_FIELD("string", true, "schemaName") ","
    SCHEMA_FIELD("string", true, "ddl") ","
    ARRAY_START(false, "tableChanges") STRUCT_START(false, "io.debezium.connector.schema.Change")
        SCHEMA_FIELD("string", false, "type") ","
        SCHEMA_FIELD("string", false, "id") ","
        STRUCT_START(true, "io.debezium.connector.schema.Table")
            SCHEMA_FIELD("string", true, "defaultCharsetName") ","
            TEXTS_FIELD("primaryKeyColumnNames") ","
            ARRAY_START(false, "columns") STRUCT_START(false, "io.debezium.connector.schema.Column")
                SCHEMA_FIELD("string", false, "name") ","
                SCHEMA_FIELD("int32", false, "jdbcType") ","
                SCHEMA_FIELD("int32", true, "nativeType") ","
                SCHEMA_FIELD("string", false, "typeName") ","
                SCHEMA_FIELD("string", true, "typeExpression") ","
                SCHEMA_FIELD("string", true, "charsetName") ","
                SCHEMA_FIELD("int32", true, "length") ","
                SCHEMA_FIELD("int32", true, "scale") ","
                SCHEMA_FIELD("int32", false, "position") ","
                SCHEMA_FIELD("boolean", true, "optional") ","
                SCHEMA_FIELD("boolean", true, "autoIncremented") ","
                SCHEMA_FIELD("boolean", true, "generated") ","
                SCHEMA_FIELD("string", true, "comment") ","
                SCHEMA_FIELD("string", true, "defaultValueExpression") ","
                TEXTS_FIELD("enumValues")
            "]}},"
            SCHEMA_FIELD("string", true, "comment")
        "],\"field\":\"table\"}"
    "]}}";
// clang-format on

/* Up to its first field. The table is NULL for a watermark. */
static void start_struct(Buffer *out, const Codec *codec, const CodecTable *table, const char *suffix,
                         bool is_optional) {
    g_autofree char *server = schema_name_new(debezium_options(codec)->server_name, "");
    buffer_printf(out, "{\"type\":\"struct\",\"optional\":%s,\"name\":\"%s.", is_optional ? "true" : "false",
                  server);
    if (table == NULL) {
        buffer_add_text(out, "watermark");
    } else {
        g_autofree char *database = schema_name_new(table->database, "");
        g_autofree char *name = schema_name_new(table->name, "0123456789.-");
        buffer_printf(out, "%s.%s", database, name);
    }
    buffer_printf(out, ".%s\",\"fields\":[", suffix);
}

static void add_source_field(Buffer *out, const Codec *codec) {
    buffer_add_text(out, "{\"type\":\"struct\",\"optional\":false,"
                         "\"name\":\"io.debezium.connector.mysql.Source\",\"fields\":[");
    buffer_add_text(out, source_fields);
    if (codec->has_tidb_extension) {
        buffer_add_text(out, "," SCHEMA_FIELD("int64", true, "commit_ts"));
        buffer_add_text(out, "," SCHEMA_FIELD("string", true, "cluster_id"));
    }
    if (debezium_options(codec)->includes_start_ts)
        buffer_add_text(out, "," SCHEMA_FIELD("int64", true, "start_ts"));
    buffer_add_text(out, "],\"field\":\"source\"},");
}

static void end_envelope(Buffer *out, const Codec *codec) {
    add_source_field(out, codec);
    buffer_add_text(out, operation_fields);
    buffer_add_text(out, "],\"version\":1}");
}

void debezium_add_key_schema(Buffer *out, const Codec *codec, const CodecTable *table, Slice columns) {
    start_struct(out, codec, table, "Key", false);
    buffer_add_slice(out, columns);
    buffer_add_text(out, "]}");
}

void debezium_add_row_schema(Buffer *out, const Codec *codec, const CodecTable *table, Slice columns) {
    static const char *const images[] = {"before", "after"};
    start_struct(out, codec, table, "Envelope", false);
    for (size_t i = 0; i < G_N_ELEMENTS(images); i++) {
        start_struct(out, codec, table, "Value", true);
        buffer_add_slice(out, columns);
        buffer_printf(out, "],\"field\":\"%s\"},", images[i]);
    }
    end_envelope(out, codec);
}

void debezium_add_ddl_key_schema(Buffer *out, const Codec *codec) {
    (void)codec;
    buffer_add_text(out, STRUCT_START(false, "io.debezium.connector.mysql.SchemaChangeKey"));
    buffer_add_text(out, SCHEMA_FIELD("string", false, "databaseName") "]}");
}

void debezium_add_ddl_schema(Buffer *out, const Codec *codec) {
    buffer_add_text(out, STRUCT_START(false, "io.debezium.connector.mysql.SchemaChangeValue"));
    add_source_field(out, codec);
    buffer_add_text(out, ddl_fields);
    buffer_add_text(out, "]}");
}

void debezium_add_watermark_key_schema(Buffer *out, const Codec *codec) {
    debezium_add_key_schema(out, codec, NULL, slice_of(NULL, 0));
}

void debezium_add_watermark_schema(Buffer *out, const Codec *codec) {
    start_struct(out, codec, NULL, "Envelope", false);
    end_envelope(out, codec);
}
