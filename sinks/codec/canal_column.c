#include "sinks/codec/canal_column.h"

#include "sinks/codec/column_text.h"
#include "sinks/codec/json_field.h"

/* The codes of java.sql.Types. */
typedef enum {
    JDBC_BIT = -7,
    JDBC_TINYINT = -6,
    JDBC_BIGINT = -5,
    JDBC_CHAR = 1,
    JDBC_DECIMAL = 3,
    JDBC_INTEGER = 4,
    JDBC_SMALLINT = 5,
    JDBC_REAL = 7,
    JDBC_DOUBLE = 8,
    JDBC_VARCHAR = 12,
    JDBC_DATE = 91,
    JDBC_TIME = 92,
    JDBC_TIMESTAMP = 93,
    JDBC_BLOB = 2004,
    JDBC_CLOB = 2005,
} JdbcType;

static const struct {
    JdbcType code;
    JdbcType larger_code;
    uint64_t signed_max;
} sql_types[] = {
    [PB__COLUMN__TYPE__TINYINT] = {JDBC_TINYINT, JDBC_SMALLINT, INT8_MAX},
    [PB__COLUMN__TYPE__SMALLINT] = {JDBC_SMALLINT, JDBC_INTEGER, INT16_MAX},
    [PB__COLUMN__TYPE__MEDIUMINT] = {.code = JDBC_INTEGER},
    [PB__COLUMN__TYPE__INT] = {JDBC_INTEGER, JDBC_BIGINT, INT32_MAX},
    [PB__COLUMN__TYPE__BIGINT] = {JDBC_BIGINT, JDBC_DECIMAL, INT64_MAX},
    [PB__COLUMN__TYPE__FLOAT] = {.code = JDBC_REAL},
    [PB__COLUMN__TYPE__DOUBLE] = {.code = JDBC_DOUBLE},
    [PB__COLUMN__TYPE__DECIMAL] = {.code = JDBC_DECIMAL},
    [PB__COLUMN__TYPE__BIT] = {.code = JDBC_BIT},
    [PB__COLUMN__TYPE__YEAR] = {.code = JDBC_VARCHAR},
    [PB__COLUMN__TYPE__DATE] = {.code = JDBC_DATE},
    [PB__COLUMN__TYPE__TIME] = {.code = JDBC_TIME},
    [PB__COLUMN__TYPE__DATETIME] = {.code = JDBC_TIMESTAMP},
    [PB__COLUMN__TYPE__TIMESTAMP] = {.code = JDBC_TIMESTAMP},
    [PB__COLUMN__TYPE__CHAR] = {.code = JDBC_CHAR},
    [PB__COLUMN__TYPE__VARCHAR] = {.code = JDBC_VARCHAR},
    [PB__COLUMN__TYPE__BLOB] = {.code = JDBC_CLOB},
    [PB__COLUMN__TYPE__ENUM] = {.code = JDBC_INTEGER},
    [PB__COLUMN__TYPE__SET] = {.code = JDBC_BIT},
    [PB__COLUMN__TYPE__JSON] = {.code = JDBC_VARCHAR},
    [PB__COLUMN__TYPE__GEOMETRY] = {.code = JDBC_BLOB},
    [PB__COLUMN__TYPE__VECTOR] = {.code = JDBC_VARCHAR},
};

static void set_sql_type(CanalColumn *column, const Pb__Column *definition) {
    Pb__Column__Type type = definition->type;
    bool is_string = type >= PB__COLUMN__TYPE__CHAR && type <= PB__COLUMN__TYPE__BLOB;
    column->sql_type = is_string && !column_is_text(definition) ? JDBC_BLOB : sql_types[type].code;
    column->larger_sql_type = sql_types[type].larger_code;
    column->signed_max = sql_types[type].signed_max != 0 ? sql_types[type].signed_max : UINT64_MAX;
}

void canal_column_init(CanalColumn *column, const Field *field, const Pb__Column *definition,
                       const Codec *codec) {
    *column = (CanalColumn){.field = field};
    set_sql_type(column, definition);
    json_string_add(&column->key, slice_of_text(field->name));
    buffer_add_byte(&column->key, ':');
    g_auto(Buffer) type = {0};
    column_add_type(&type, definition, charset_of_collation(definition->collation),
                    codec->is_content_compatible);
    json_string_add(&column->mysql_type, buffer_slice(&type));
}

void canal_column_clear(CanalColumn *column) {
    buffer_free(&column->key);
    buffer_free(&column->mysql_type);
}

static bool add_bytes(Encoder *encoder, const Field *field, Slice bytes, GError **error) {
    if (field->charset != NULL)
        return json_field_add_text(encoder, field, bytes, &encoder->out, error);
    if (field->type != PB__COLUMN__TYPE__VECTOR) {
        json_string_add_bytes(&encoder->out, bytes);
        return true;
    }
    buffer_add_byte(&encoder->out, '"');
    bool is_vector = column_add_vector(&encoder->out, bytes);
    buffer_add_byte(&encoder->out, '"');
    return is_vector || field_fail_value(field, error);
}

bool canal_add_value(Encoder *encoder, const CanalColumn *column, const Cell *cell, const Cell *old,
                     GError **error) {
    Buffer *out = &encoder->out;
    switch (cell->kind) {
    case CELL_NULL:
        buffer_add_text(out, "null");
        return true;
    case CELL_BYTES:
        return add_bytes(encoder, column->field, cell->bytes, error);
    case CELL_JSON:
    case CELL_JSON_DIFF:
        return json_field_add_document(encoder, column->field, cell, old, out, error);
    default:
        buffer_add_byte(out, '"');
        field_add_scalar(encoder->codec, column->field, cell, out);
        buffer_add_byte(out, '"');
        return true;
    }
}
