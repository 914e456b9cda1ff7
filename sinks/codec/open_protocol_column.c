#include "sinks/codec/open_protocol_column.h"

#include "sinks/codec/column_text.h"
#include "sinks/codec/json_base64.h"

typedef enum {
    FLAG_BINARY = 1 << 0,
    FLAG_HANDLE_KEY = 1 << 1,
    FLAG_PRIMARY_KEY = 1 << 3,
    FLAG_MULTIPLE_KEY = 1 << 5,
    FLAG_NULLABLE = 1 << 6,
    FLAG_UNSIGNED = 1 << 7,
} ColumnFlag;

enum {
    CODE_TINY_BLOB = 249,
    CODE_MEDIUM_BLOB = 250,
    CODE_LONG_BLOB = 251,
    CODE_BLOB = 252,
    MEDIUM_BLOB_BYTES_MAX = 0xffffff,
};

/* MySQL's own, but for a vector, which has TiDB's. Consumers know no geometry, so that goes as a blob. */
static const uint8_t type_codes[] = {
    [PB__COLUMN__TYPE__TINYINT] = 1,
    [PB__COLUMN__TYPE__SMALLINT] = 2,
    [PB__COLUMN__TYPE__MEDIUMINT] = 9,
    [PB__COLUMN__TYPE__INT] = 3,
    [PB__COLUMN__TYPE__BIGINT] = 8,
    [PB__COLUMN__TYPE__FLOAT] = 4,
    [PB__COLUMN__TYPE__DOUBLE] = 5,
    [PB__COLUMN__TYPE__DECIMAL] = 246,
    [PB__COLUMN__TYPE__BIT] = 16,
    [PB__COLUMN__TYPE__YEAR] = 13,
    [PB__COLUMN__TYPE__DATE] = 10,
    [PB__COLUMN__TYPE__TIME] = 11,
    [PB__COLUMN__TYPE__DATETIME] = 12,
    [PB__COLUMN__TYPE__TIMESTAMP] = 7,
    [PB__COLUMN__TYPE__CHAR] = 254,
    [PB__COLUMN__TYPE__VARCHAR] = 15,
    [PB__COLUMN__TYPE__BLOB] = CODE_BLOB,
    [PB__COLUMN__TYPE__ENUM] = 247,
    [PB__COLUMN__TYPE__SET] = 248,
    [PB__COLUMN__TYPE__JSON] = 245,
    [PB__COLUMN__TYPE__GEOMETRY] = CODE_LONG_BLOB,
    [PB__COLUMN__TYPE__VECTOR] = 225,
};

static unsigned type_code(const Field *field) {
    if (field->type != PB__COLUMN__TYPE__BLOB)
        return type_codes[field->type];
    if (field->length <= UINT8_MAX)
        return CODE_TINY_BLOB;
    if (field->length <= UINT16_MAX)
        return CODE_BLOB;
    return field->length <= MEDIUM_BLOB_BYTES_MAX ? CODE_MEDIUM_BLOB : CODE_LONG_BLOB;
}

/* To TiDB, numbers and times have the character set "binary" too. */
static unsigned flags_of(const Field *field, size_t key_count) {
    bool has_members = field->type == PB__COLUMN__TYPE__ENUM || field->type == PB__COLUMN__TYPE__SET;
    unsigned flags = field->charset == NULL && !has_members ? FLAG_BINARY : 0;
    if (field->is_key)
        flags |= FLAG_HANDLE_KEY | FLAG_PRIMARY_KEY | (key_count > 1 ? FLAG_MULTIPLE_KEY : 0);
    if (field->is_nullable)
        flags |= FLAG_NULLABLE;
    if (field->is_unsigned || field->type == PB__COLUMN__TYPE__BIT || field->type == PB__COLUMN__TYPE__YEAR)
        flags |= FLAG_UNSIGNED;
    return flags;
}

void open_column_add_head(Buffer *out, const Field *field, size_t key_count) {
    json_string_add_mended(out, field->name);
    buffer_printf(out, ":{\"t\":%u,%s\"f\":%u,\"v\":", type_code(field), field->is_key ? "\"h\":true," : "",
                  flags_of(field, key_count));
}

/* The inside of a Go string literal, which consumers read with strconv.Unquote, as a JSON string. */
static void add_go_escaped(Buffer *out, Slice bytes) {
    static const char letters[] = "abtnvfr"; /* For the bytes from \a to \r. */
    static const char digits[] = "0123456789abcdef";
    buffer_add_byte(out, '"');
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t byte = bytes.data[i];
        if (byte == '"' || byte == '\\') {
            buffer_add(out, (char[]){'\\', '\\', '\\', (char)byte}, 4);
        } else if (g_ascii_isprint(byte)) {
            buffer_add_byte(out, byte);
        } else if (byte >= '\a' && byte <= '\r') {
            buffer_add(out, (char[]){'\\', '\\', letters[byte - '\a']}, 3);
        } else {
            buffer_add(out, (char[]){'\\', '\\', 'x', digits[byte / 16], digits[byte % 16]}, 5);
        }
    }
    buffer_add_byte(out, '"');
}

static bool add_bytes(Encoder *encoder, const Field *field, Slice bytes, GError **error) {
    Buffer *out = &encoder->out;
    if (field->type == PB__COLUMN__TYPE__VECTOR) {
        buffer_add_byte(out, '"');
        bool is_vector = column_add_vector(out, bytes);
        buffer_add_byte(out, '"');
        return is_vector || field_fail_value(field, error);
    }
    if (field->type == PB__COLUMN__TYPE__BLOB || field->type == PB__COLUMN__TYPE__GEOMETRY) {
        if (field->charset != NULL && !field_text(encoder, field, bytes, &bytes, error))
            return false;
        json_add_base64(out, bytes);
        return true;
    }
    if (field->charset != NULL)
        return json_field_add_text(encoder, field, bytes, out, error);
    add_go_escaped(out, bytes);
    return true;
}

bool open_column_add_value(Encoder *encoder, const Field *field, const Cell *cell, const Cell *old,
                           GError **error) {
    Buffer *out = &encoder->out;
    switch (cell->kind) {
    case CELL_NULL:
        buffer_add_text(out, "null");
        return true;
    case CELL_BYTES:
        return add_bytes(encoder, field, cell->bytes, error);
    case CELL_JSON:
    case CELL_JSON_DIFF:
        return json_field_add_document(encoder, field, cell, old, out, error);
    case CELL_DECIMAL:
    case CELL_TEMPORAL:
        buffer_add_byte(out, '"');
        field_add_scalar(encoder->codec, field, cell, out);
        buffer_add_byte(out, '"');
        return true;
    default:
        field_add_scalar(encoder->codec, field, cell, out);
        return true;
    }
}
