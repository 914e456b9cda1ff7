#include "sinks/codec/debezium_column.h"

#include "sinks/codec/column_text.h"
#include "sinks/codec/debezium_options.h"
#include "sinks/codec/debezium_schema.h"
#include "sinks/codec/json_string.h"
#include "sinks/codec/schema_names.h"

enum {
    MILLISECOND_DIGITS = 3
};

// clang-format off
static const char geometry_attributes[] =
    "\"doc\":\"Geometry\",\"fields\":["
    SCHEMA_FIELD("bytes", false, "wkb") ","
    SCHEMA_FIELD("int32", true, "srid") "],";

static const char point_attributes[] =
    "\"doc\":\"Geometry (POINT)\",\"fields\":["
    SCHEMA_FIELD("double", false, "x") ","
    SCHEMA_FIELD("double", false, "y") ","
    SCHEMA_FIELD("bytes", true, "wkb") ","
    SCHEMA_FIELD("int32", true, "srid") "],";
// clang-format on

static const struct {
    const char *type;
    const char *name;
    const char *attributes;
} forms[] = {
    [FORM_BOOLEAN] = {.type = "boolean"},
    [FORM_INT16] = {.type = "int16"},
    [FORM_INT32] = {.type = "int32"},
    [FORM_INT64] = {.type = "int64"},
    [FORM_FLOAT] = {.type = "float"},
    [FORM_DOUBLE] = {.type = "double"},
    [FORM_NUMBER_TEXT] = {.type = "string"},
    [FORM_DECIMAL] = {"bytes", .name = "org.apache.kafka.connect.data.Decimal"},
    [FORM_BITS] = {"bytes", .name = "io.debezium.data.Bits"},
    [FORM_YEAR] = {"int32", .name = "io.debezium.time.Year"},
    [FORM_DATE] = {"int32", .name = "io.debezium.time.Date"},
    [FORM_MICRO_TIME] = {"int64", .name = "io.debezium.time.MicroTime"},
    [FORM_TIMESTAMP] = {"int64", .name = "io.debezium.time.Timestamp"},
    [FORM_MICRO_TIMESTAMP] = {"int64", .name = "io.debezium.time.MicroTimestamp"},
    [FORM_ZONED_TIMESTAMP] = {"string", .name = "io.debezium.time.ZonedTimestamp"},
    [FORM_TEXT] = {.type = "string"},
    [FORM_BYTES] = {.type = "bytes"},
    [FORM_BYTES_TEXT] = {.type = "string"},
    [FORM_ENUM] = {"string", .name = "io.debezium.data.Enum"},
    [FORM_SET] = {"string", .name = "io.debezium.data.EnumSet"},
    [FORM_JSON] = {"string", .name = "io.debezium.data.Json"},
    [FORM_GEOMETRY] = {"struct", "io.debezium.data.geometry.Geometry", geometry_attributes},
    [FORM_POINT] = {"struct", "io.debezium.data.geometry.Point", point_attributes},
    [FORM_VECTOR] = {"array", "io.debezium.data.FloatVector",
                     "\"items\":{\"type\":\"float\",\"optional\":false},"},
};

static DebeziumForm form_of_number(NumberMode mode, DebeziumForm plain) {
    if (mode == NUMBER_PLAIN)
        return plain;
    return mode == NUMBER_STRING ? FORM_NUMBER_TEXT : FORM_DECIMAL;
}

static DebeziumForm form_of(const Pb__Column *column, const DebeziumOptions *options) {
    static const DebeziumForm fixed_forms[] = {
        [PB__COLUMN__TYPE__TINYINT] = FORM_INT16,   [PB__COLUMN__TYPE__MEDIUMINT] = FORM_INT32,
        [PB__COLUMN__TYPE__FLOAT] = FORM_FLOAT,     [PB__COLUMN__TYPE__DOUBLE] = FORM_DOUBLE,
        [PB__COLUMN__TYPE__YEAR] = FORM_YEAR,       [PB__COLUMN__TYPE__DATE] = FORM_DATE,
        [PB__COLUMN__TYPE__TIME] = FORM_MICRO_TIME, [PB__COLUMN__TYPE__TIMESTAMP] = FORM_ZONED_TIMESTAMP,
        [PB__COLUMN__TYPE__ENUM] = FORM_ENUM,       [PB__COLUMN__TYPE__SET] = FORM_SET,
        [PB__COLUMN__TYPE__JSON] = FORM_JSON,       [PB__COLUMN__TYPE__VECTOR] = FORM_VECTOR,
    };
    switch (column->type) {
    case PB__COLUMN__TYPE__SMALLINT:
        return column->is_unsigned ? FORM_INT32 : FORM_INT16;
    case PB__COLUMN__TYPE__INT:
        return column->is_unsigned ? FORM_INT64 : FORM_INT32;
    case PB__COLUMN__TYPE__BIGINT:
        return column->is_unsigned ? form_of_number(options->bigint_unsigned_mode, FORM_INT64) : FORM_INT64;
    case PB__COLUMN__TYPE__DECIMAL:
        return form_of_number(options->decimal_mode, FORM_DOUBLE);
    case PB__COLUMN__TYPE__BIT:
        return column->length == 1 ? FORM_BOOLEAN : FORM_BITS;
    case PB__COLUMN__TYPE__DATETIME:
        return column->scale <= MILLISECOND_DIGITS ? FORM_TIMESTAMP : FORM_MICRO_TIMESTAMP;
    case PB__COLUMN__TYPE__CHAR:
    case PB__COLUMN__TYPE__VARCHAR:
    case PB__COLUMN__TYPE__BLOB:
        if (column_is_text(column))
            return FORM_TEXT;
        return options->binary_mode == BINARY_BYTES ? FORM_BYTES : FORM_BYTES_TEXT;
    case PB__COLUMN__TYPE__GEOMETRY:
        return column->is_point ? FORM_POINT : FORM_GEOMETRY;
    default:
        return fixed_forms[column->type];
    }
}

static void add_parameters(Buffer *out, const DebeziumColumn *column) {
    const Field *field = column->field;
    if (column->form == FORM_BITS) {
        buffer_printf(out, "\"parameters\":{\"length\":\"%u\"},", field->length);
    } else if (column->form == FORM_DECIMAL && field->type == PB__COLUMN__TYPE__BIGINT) {
        buffer_add_text(out, "\"parameters\":{\"scale\":\"0\"},");
    } else if (column->form == FORM_DECIMAL) {
        buffer_printf(out, "\"parameters\":{\"scale\":\"%u\",\"connect.decimal.precision\":\"%u\"},",
                      field->scale, field->length);
    } else if (column->form == FORM_ENUM || column->form == FORM_SET) {
        buffer_add_text(out, "\"parameters\":{\"allowed\":");
        schema_add_members(out, field);
        buffer_add_text(out, "},");
    }
}

static void add_tidb_type(Buffer *out, const Pb__Column *definition) {
    Pb__Column named = *definition;
    named.is_unsigned &= definition->type != PB__COLUMN__TYPE__DECIMAL;
    buffer_add_text(out, "\"tidb_type\":\"");
    column_add_type(out, &named, NULL, false);
    buffer_add_text(out, "\",");
}

void debezium_column_init(DebeziumColumn *column, const Field *field, const Pb__Column *definition,
                          const Codec *codec) {
    *column = (DebeziumColumn){.field = field, .form = form_of(definition, debezium_options(codec))};
    json_string_add(&column->key, slice_of_text(field->name));
    buffer_add_byte(&column->key, ':');

    Buffer *schema = &column->schema;
    buffer_printf(schema, "{\"type\":\"%s\",\"optional\":%s,", forms[column->form].type,
                  field->is_nullable ? "true" : "false");
    if (forms[column->form].name != NULL)
        buffer_printf(schema, "\"name\":\"%s\",\"version\":1,", forms[column->form].name);
    if (forms[column->form].attributes != NULL)
        buffer_add_text(schema, forms[column->form].attributes);
    add_parameters(schema, column);
    if (codec->has_tidb_extension)
        add_tidb_type(schema, definition);
    buffer_add_text(schema, "\"field\":");
    json_string_add(schema, slice_of_text(field->name));
    buffer_add_byte(schema, '}');
}

void debezium_column_clear(DebeziumColumn *column) {
    buffer_free(&column->key);
    buffer_free(&column->schema);
}
