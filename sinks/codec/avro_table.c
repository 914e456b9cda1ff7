#include "sinks/codec/avro_table.h"

#include "sinks/codec/avro_options.h"
#include "sinks/codec/json_field.h"
#include "sinks/codec/schema_names.h"

static const char *const added_fields[] = {"_ticdc_before", "_tidb_op", "_tidb_commit_ts",
                                           "_tidb_commit_physical_time", NULL};

void avro_table_free(void *data) {
    AvroTable *table = data;
    fields_clear(&table->fields);
    g_strfreev(table->names);
    g_free(table->columns);
    g_free(table);
}

/* Up to its first field. */
static void start_record(Buffer *out, const CodecTable *named, const char *suffix) {
    g_autofree char *database = schema_name_new(named->database, "");
    g_autofree char *name = schema_name_new(named->name, "");
    buffer_printf(out, "{\"type\":\"record\",\"name\":\"%s%s\",\"namespace\":\"default.%s\",\"fields\":[",
                  name, suffix, database);
}

static void end_record(Buffer *out) {
    json_close(out, ']');
    buffer_add_byte(out, '}');
}

static void add_columns(Buffer *out, const AvroTable *table) {
    for (size_t i = 0; i < table->fields.count; i++) {
        avro_add_field_schema(out, &table->columns[i]);
        buffer_add_byte(out, ',');
    }
}

static void add_key_schema(Buffer *out, const AvroTable *table, const CodecTable *named) {
    start_record(out, named, "");
    for (size_t i = 0; i < table->fields.key_count; i++) {
        avro_add_field_schema(out, &table->columns[table->fields.key[i]]);
        buffer_add_byte(out, ',');
    }
    end_record(out);
}

static void add_value_schema(Buffer *out, const AvroTable *table, const Codec *codec,
                             const CodecTable *named) {
    bool includes_before = avro_options(codec)->includes_before;
    start_record(out, named, "");
    add_columns(out, table);
    if (includes_before) {
        buffer_add_text(out, "{\"name\":\"_ticdc_before\",\"type\":[\"null\",");
        start_record(out, named, "_before");
        add_columns(out, table);
        end_record(out);
        buffer_add_text(out, "],\"default\":null},");
    }
    if (includes_before || codec->has_tidb_extension)
        buffer_add_text(out, "{\"name\":\"_tidb_op\",\"type\":\"string\",\"default\":\"\"},");
    if (codec->has_tidb_extension)
        buffer_add_text(out, "{\"name\":\"_tidb_commit_ts\",\"type\":\"long\",\"default\":0},"
                             "{\"name\":\"_tidb_commit_physical_time\",\"type\":\"long\",\"default\":0},");
    end_record(out);
}

static bool add_to_registry(const Codec *codec, const CodecTable *named, const char *suffix,
                            const Buffer *schema, uint32_t *id, GError **error) {
    g_autofree char *subject = named->topic != NULL
                                   ? g_strconcat(named->topic, suffix, NULL)
                                   : g_strconcat(named->database, ".", named->name, suffix, NULL);
    return schema_registry_add(avro_options(codec)->registry, subject, buffer_slice(schema), id, error);
}

static bool register_key(AvroTable *table, const Codec *codec, const CodecTable *named, GError **error) {
    g_auto(Buffer) schema = {0};
    add_key_schema(&schema, table, named);
    return add_to_registry(codec, named, "-key", &schema, &table->key_id, error);
}

static bool register_value(AvroTable *table, const Codec *codec, const CodecTable *named, GError **error) {
    g_auto(Buffer) schema = {0};
    add_value_schema(&schema, table, codec, named);
    return add_to_registry(codec, named, "-value", &schema, &table->value_id, error);
}

/* False if they all were already. */
static bool make_columns_optional(AvroTable *table) {
    bool has_changed = false;
    for (size_t i = 0; i < table->fields.count; i++) {
        AvroColumn *column = &table->columns[i];
        if (column->is_optional || column->field->is_key)
            continue;
        column->is_optional = true;
        has_changed = true;
    }
    return has_changed;
}

/* A registry refuses a new field without a default, and the binlog does not tell a column's. Null is the one
 * default that claims nothing about the older rows. */
static bool register_schemas(AvroTable *table, const Codec *codec, const CodecTable *named, GError **error) {
    if (table->fields.key_count > 0 && !register_key(table, codec, named, error))
        return false;
    if (register_value(table, codec, named, error))
        return true;
    if (!error_is(*error, RF_ERROR_CONFLICT) || !make_columns_optional(table))
        return false;
    g_clear_error(error);
    return register_value(table, codec, named, error);
}

static bool prepare(AvroTable *table, const Codec *codec, const CodecTable *named, GError **error) {
    if (!fields_init(&table->fields, named->definition, error))
        return false;
    table->names = schema_names_of_columns(&table->fields, added_fields);
    table->columns = g_new(AvroColumn, table->fields.count);
    for (size_t i = 0; i < table->fields.count; i++)
        table->columns[i] = avro_column_of(&table->fields.all[i], table->names[i], codec);
    return register_schemas(table, codec, named, error);
}

void *avro_table_new(const Codec *codec, const CodecTable *named, GError **error) {
    AvroTable *table = g_new0(AvroTable, 1);
    GError *failure = NULL;
    if (prepare(table, codec, named, &failure))
        return table;
    if (error_is(failure, RF_ERROR_CONFLICT)) /* To the collector, that code is about a target's rows. */
        failure->code = RF_ERROR_FATAL;
    g_propagate_error(error, failure);
    avro_table_free(table);
    return NULL;
}
