#include "sinks/codec/canal_column.h"

#include "proto/float_text.h"
#include "proto/json_patch.h"
#include "proto/json_text.h"
#include "proto/utf8.h"
#include "sinks/codec/column_text.h"
#include "sinks/codec/json_string.h"

#define DIFF_HINT                                                                                            \
    "hint: Set binlog_row_value_options='' on the source, and start a new changefeed after that."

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

bool canal_column_init(CanalColumn *column, const Pb__Column *definition, const Codec *codec,
                       GError **error) {
    *column = (CanalColumn){.name = g_strdup(definition->name), .type = definition->type};
    const Charset *charset = charset_of_collation(definition->collation);
    if ((size_t)definition->type >= G_N_ELEMENTS(sql_types) ||
        (column_is_text(definition) && charset == NULL))
        return fail(error,
                    "column %s has a type or collation (%u) that is not known\n"
                    "hint: Upgrade ringfeed to a version that knows this server.",
                    definition->name, definition->collation);
    if (column_is_text(definition)) {
        column->charset = charset;
        column->decoder = charset_decoder(charset);
        column->keeps_ascii = charset_keeps_ascii(charset);
    }
    set_sql_type(column, definition);
    json_string_add_mended(&column->key, definition->name);
    buffer_add_byte(&column->key, ':');
    g_auto(Buffer) type = {0};
    column_add_type(&type, definition, charset, codec->is_content_compatible);
    json_string_add(&column->mysql_type, buffer_slice(&type));
    return true;
}

void canal_column_clear(CanalColumn *column) {
    g_free(column->name);
    buffer_free(&column->key);
    buffer_free(&column->mysql_type);
}

static bool fail_value(const CanalColumn *column, GError **error) {
    return fail(error,
                "column %s holds a value that its type does not allow\n"
                "hint: Mend the row on the source, and start a new changefeed after that.",
                column->name);
}

static bool fail_text(const CanalColumn *column, const char *charset, GError **error) {
    g_autofree char *what = g_strconcat("column ", column->name, NULL);
    return codec_fail_invalid_text(error, what, charset);
}

static bool add_text(Encoder *encoder, const CanalColumn *column, Slice text, GError **error) {
    if (column->keeps_ascii && json_string_add_if_plain(&encoder->out, text))
        return true;
    if (!charset_is_utf8(column->charset) || !utf8_is_valid(text)) {
        encoder->scratch.size = 0;
        if (!charset_decode(column->decoder, text, &encoder->scratch) &&
            !encoder->codec->replaces_invalid_text)
            return fail_text(column, charset_name(column->charset), error);
        text = buffer_slice(&encoder->scratch);
    }
    json_string_add(&encoder->out, text);
    return true;
}

static bool add_bytes(Encoder *encoder, const CanalColumn *column, Slice bytes, GError **error) {
    if (column->charset != NULL)
        return add_text(encoder, column, bytes, error);
    if (column->type != PB__COLUMN__TYPE__VECTOR) {
        json_string_add_bytes(&encoder->out, bytes);
        return true;
    }
    buffer_add_byte(&encoder->out, '"');
    bool is_vector = column_add_vector(&encoder->out, bytes);
    buffer_add_byte(&encoder->out, '"');
    return is_vector || fail_value(column, error);
}

static bool add_document(Encoder *encoder, const CanalColumn *column, Slice document, Slice diffs,
                         GError **error) {
    JsonValue root;
    if (!json_binary_open(document, &root))
        return fail_value(column, error);
    encoder->scratch.size = 0;
    if (diffs.size == 0)
        json_text_add(&root, &encoder->scratch);
    else if (!json_patch_add_text(&root, diffs, &encoder->scratch))
        return fail(error, "a JSON diff of column %s does not fit the old document\n" DIFF_HINT,
                    column->name);
    Slice text = buffer_slice(&encoder->scratch);
    if (utf8_is_valid(text)) {
        json_string_add(&encoder->out, text);
        return true;
    }
    if (!encoder->codec->replaces_invalid_text)
        return fail_text(column, "utf8mb4", error);
    json_string_add_mended(&encoder->out, buffer_text(&encoder->scratch));
    return true;
}

/* Numbers and times, which need no escapes. */
static void add_scalar(Encoder *encoder, const CanalColumn *column, const Cell *cell) {
    Buffer *out = &encoder->out;
    buffer_add_byte(out, '"');
    if (cell->kind == CELL_INT)
        buffer_add_int(out, cell->as_int);
    else if (cell->kind == CELL_UINT)
        buffer_add_uint(out, cell->as_uint);
    else if (cell->kind == CELL_DOUBLE && column->type == PB__COLUMN__TYPE__FLOAT)
        float_text_add_plain(float_digits_of_float((float)cell->as_double), out);
    else if (cell->kind == CELL_DOUBLE)
        float_text_add_plain(float_digits_of_double(cell->as_double), out);
    else if (column->type == PB__COLUMN__TYPE__TIMESTAMP && encoder->codec->time_zone != NULL)
        column_add_local_time(out, cell->bytes, encoder->codec->time_zone);
    else
        buffer_add_slice(out, cell->bytes);
    buffer_add_byte(out, '"');
}

bool canal_add_value(Encoder *encoder, const CanalColumn *column, const Cell *cell, const Cell *old,
                     GError **error) {
    switch (cell->kind) {
    case CELL_NULL:
        buffer_add_text(&encoder->out, "null");
        return true;
    case CELL_BYTES:
        return add_bytes(encoder, column, cell->bytes, error);
    case CELL_JSON:
        return add_document(encoder, column, cell->bytes, slice_of(NULL, 0), error);
    case CELL_JSON_DIFF:
        if (old->kind == CELL_JSON)
            return add_document(encoder, column, old->bytes, cell->bytes, error);
        return fail(error, "column %s was logged as a JSON diff, without the old document\n" DIFF_HINT,
                    column->name);
    default:
        add_scalar(encoder, column, cell);
        return true;
    }
}
