#include "sinks/codec/avro_column.h"

#include "sinks/codec/avro_options.h"
#include "sinks/codec/column_text.h"
#include "sinks/codec/decimal_bytes.h"
#include "sinks/codec/json_string.h"
#include "sinks/codec/schema_names.h"

static const struct {
    AvroForm form;
    const char *tidb_type;
} types[] = {
    [PB__COLUMN__TYPE__TINYINT] = {AVRO_INT, "INT"},
    [PB__COLUMN__TYPE__SMALLINT] = {AVRO_INT, "INT"},
    [PB__COLUMN__TYPE__MEDIUMINT] = {AVRO_INT, "INT"},
    [PB__COLUMN__TYPE__INT] = {AVRO_INT, "INT"},
    [PB__COLUMN__TYPE__BIGINT] = {AVRO_LONG, "BIGINT"},
    [PB__COLUMN__TYPE__FLOAT] = {AVRO_FLOAT, "FLOAT"},
    [PB__COLUMN__TYPE__DOUBLE] = {AVRO_DOUBLE, "DOUBLE"},
    [PB__COLUMN__TYPE__DECIMAL] = {AVRO_DECIMAL, "DECIMAL"},
    [PB__COLUMN__TYPE__BIT] = {AVRO_BITS, "BIT"},
    [PB__COLUMN__TYPE__YEAR] = {AVRO_INT, "YEAR"},
    [PB__COLUMN__TYPE__DATE] = {AVRO_SCALAR, "DATE"},
    [PB__COLUMN__TYPE__TIME] = {AVRO_SCALAR, "TIME"},
    [PB__COLUMN__TYPE__DATETIME] = {AVRO_SCALAR, "DATETIME"},
    [PB__COLUMN__TYPE__TIMESTAMP] = {AVRO_SCALAR, "TIMESTAMP"},
    [PB__COLUMN__TYPE__CHAR] = {AVRO_BYTES, "BLOB"},
    [PB__COLUMN__TYPE__VARCHAR] = {AVRO_BYTES, "BLOB"},
    [PB__COLUMN__TYPE__BLOB] = {AVRO_BYTES, "BLOB"},
    [PB__COLUMN__TYPE__ENUM] = {AVRO_MEMBERS, "ENUM"},
    [PB__COLUMN__TYPE__SET] = {AVRO_MEMBERS, "SET"},
    [PB__COLUMN__TYPE__JSON] = {AVRO_JSON, "JSON"},
    [PB__COLUMN__TYPE__GEOMETRY] = {AVRO_BYTES, "BLOB"},
    [PB__COLUMN__TYPE__VECTOR] = {AVRO_VECTOR, "TiDBVECTORFloat32"},
};

static AvroForm form_of(const Field *field, const AvroOptions *options) {
    if (field->charset != NULL)
        return AVRO_TEXT;
    if (field->type == PB__COLUMN__TYPE__INT && field->is_unsigned)
        return AVRO_LONG;
    if (field->type == PB__COLUMN__TYPE__BIGINT && field->is_unsigned && options->has_bigint_unsigned_text)
        return AVRO_SCALAR;
    if (field->type == PB__COLUMN__TYPE__DECIMAL && options->has_decimal_text)
        return AVRO_SCALAR;
    return types[field->type].form;
}

AvroColumn avro_column_of(const Field *field, const char *name, const Codec *codec) {
    return (AvroColumn){field, name, form_of(field, avro_options(codec)), .is_optional = field->is_nullable};
}

static void add_type(Buffer *out, const AvroColumn *column) {
    static const char *const primitives[] = {
        [AVRO_INT] = "int",       [AVRO_LONG] = "long",  [AVRO_FLOAT] = "float", [AVRO_DOUBLE] = "double",
        [AVRO_DECIMAL] = "bytes", [AVRO_BITS] = "bytes", [AVRO_BYTES] = "bytes",
    };
    const Field *field = column->field;
    buffer_printf(out, "{\"type\":\"%s\",\"connect.parameters\":{\"tidb_type\":\"%s%s\"",
                  column->form >= AVRO_SCALAR ? "string" : primitives[column->form],
                  column->form == AVRO_TEXT ? "TEXT" : types[field->type].tidb_type,
                  field->is_unsigned && field->type <= PB__COLUMN__TYPE__BIGINT ? " UNSIGNED" : "");
    if (column->form == AVRO_BITS)
        buffer_printf(out, ",\"length\":\"%u\"", field->length);
    if (column->form == AVRO_MEMBERS) {
        buffer_add_text(out, ",\"allowed\":");
        schema_add_members(out, field);
    }
    buffer_add_byte(out, '}');
    if (column->form == AVRO_DECIMAL)
        buffer_printf(out, ",\"logicalType\":\"decimal\",\"precision\":%u,\"scale\":%u", field->length,
                      field->scale);
    buffer_add_byte(out, '}');
}

void avro_add_field_schema(Buffer *out, const AvroColumn *column) {
    buffer_printf(out, "{\"name\":\"%s\",", column->name);
    if (!g_str_equal(column->name, column->field->name)) {
        buffer_add_text(out, "\"doc\":");
        json_string_add(out, slice_of_text(column->field->name));
        buffer_add_byte(out, ',');
    }
    buffer_add_text(out, column->is_optional ? "\"type\":[\"null\"," : "\"type\":");
    add_type(out, column);
    buffer_add_text(out, column->is_optional ? "],\"default\":null}" : "}");
}

static bool read_string(Encoder *encoder, const AvroColumn *column, const Cell *cell, const Cell *old,
                        Slice *text, GError **error) {
    const Field *field = column->field;
    if (column->form == AVRO_TEXT)
        return field_text(encoder, field, cell->bytes, text, error);
    if (column->form == AVRO_MEMBERS)
        return field_members(encoder, field, cell->as_uint, text, error);
    if (column->form == AVRO_JSON)
        return field_document(encoder, field, cell, old, text, error);
    encoder->scratch.size = 0;
    if (column->form == AVRO_SCALAR)
        field_add_scalar(encoder->codec, field, cell, &encoder->scratch);
    else if (!column_add_vector(&encoder->scratch, cell->bytes))
        return field_fail_value(field, error);
    *text = buffer_slice(&encoder->scratch);
    return true;
}

static void add_bits(Buffer *out, const Field *field, uint64_t bits) {
    uint64_t big_endian = GUINT64_TO_BE(bits);
    size_t size = MIN((field->length + 7) / 8, sizeof bits);
    avro_add_bytes(out, slice_of((const uint8_t *)&big_endian + sizeof bits - size, size));
}

static bool add_present(Encoder *encoder, const AvroColumn *column, const Cell *cell, const Cell *old,
                        Buffer *out, GError **error) {
    DecimalRoom room;
    Slice bytes = cell->bytes;
    switch (column->form) {
    case AVRO_INT:
    case AVRO_LONG:
        avro_add_long(out, cell->as_int);
        return true;
    case AVRO_FLOAT:
        buffer_add(out, &(float){(float)cell->as_double}, sizeof(float));
        return true;
    case AVRO_DOUBLE:
        buffer_add(out, &cell->as_double, sizeof(double));
        return true;
    case AVRO_BITS:
        add_bits(out, column->field, cell->as_uint);
        return true;
    case AVRO_BYTES:
        break;
    case AVRO_DECIMAL:
        if (!decimal_bytes_of_text(cell->bytes, column->field->scale, &room, &bytes))
            return field_fail_value(column->field, error);
        break;
    default:
        if (!read_string(encoder, column, cell, old, &bytes, error))
            return false;
    }
    avro_add_bytes(out, bytes);
    return true;
}

bool avro_add_value(Encoder *encoder, const AvroColumn *column, const Cell *cell, const Cell *old,
                    Buffer *out, GError **error) {
    if (cell->kind == CELL_ABSENT)
        return fail(error,
                    "column %s was not logged, and an Avro record cannot leave it out\n"
                    "hint: Set binlog_row_image=FULL on the source, and start a new changefeed after that.",
                    column->field->name);
    if (column->is_optional)
        avro_add_long(out, cell->kind != CELL_NULL);
    if (cell->kind == CELL_NULL)
        return column->is_optional || field_fail_value(column->field, error);
    return add_present(encoder, column, cell, old, out, error);
}
