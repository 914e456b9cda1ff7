#include "sinks/mysql/json_sql.h"

#include "proto/json_text.h"
#include "sinks/mysql/client/sql_text.h"

#include <math.h>

enum {
    OPAQUE_VARBINARY = 15,
    OPAQUE_BIT = 16,
    OPAQUE_TINYBLOB = 249,
    OPAQUE_MEDIUMBLOB = 250,
    OPAQUE_LONGBLOB = 251,
    OPAQUE_BLOB = 252,
    OPAQUE_BINARY = 254,
};

/* The column that gives a value each opaque type. */
typedef struct {
    const char *sql_type;
    size_t max_bytes;
    unsigned length_per_byte; /* Not 0 if the type is declared with the value's length. */
} OpaqueColumn;

static const OpaqueColumn opaque_columns[UINT8_MAX + 1] = {
    [OPAQUE_BIT] = {"BIT", 8, 8},
    [OPAQUE_TINYBLOB] = {"TINYBLOB", UINT8_MAX, 0},
    [OPAQUE_BLOB] = {"BLOB", UINT16_MAX, 0},
    [OPAQUE_MEDIUMBLOB] = {"MEDIUMBLOB", 0xffffff, 0},
    [OPAQUE_LONGBLOB] = {"LONGBLOB", UINT32_MAX, 0},
    [OPAQUE_BINARY] = {"BINARY", UINT8_MAX, 1},
};

/* Some types come only from a column. JSON_TABLE makes one within an expression. */
#define THROUGH_COLUMN_START "(SELECT CAST(c AS JSON) FROM JSON_TABLE(JSON_ARRAY("
#define THROUGH_COLUMN_TYPE "),_utf8mb4'$[0]' COLUMNS(c "
#define THROUGH_COLUMN_END " PATH _utf8mb4'$' ERROR ON ERROR)) AS t)"

static bool add_value(const JsonValue *value, Buffer *out, GError **error);

/* MySQL's parser divides the digits by a power of ten, which is exact while both fit a double.
 * Up to nine digits before the point and six after it do. */
static bool double_survives_text(double value) {
    double magnitude = fabs(value);
    return magnitude < 1e9 && (double)(int64_t)((magnitude * 2e6 + 1) / 2) / 1e6 == magnitude;
}

static bool survives_text(const JsonValue *value) {
    switch (value->kind) {
    case JSON_NULL:
    case JSON_BOOLEAN:
    case JSON_STRING:
        return true;
    case JSON_INTEGER: /* The parser takes a number for unsigned if it needs more than 32 bits. */
        return value->integer <= UINT32_MAX;
    case JSON_UNSIGNED:
        return value->unsigned_integer > UINT32_MAX;
    case JSON_DOUBLE:
        return double_survives_text(value->real);
    case JSON_ARRAY:
    case JSON_OBJECT:
        for (uint32_t i = 0; i < value->container.count; i++) {
            JsonValue member = json_binary_member(value, i);
            if (!survives_text(&member))
                return false;
        }
        return true;
    default:
        return false;
    }
}

static bool needs_backslash(uint8_t byte) {
    return byte == '\'' || byte == '\\';
}

/* Works from the end, so that it needs no second buffer. */
static void escape_in_place(Buffer *out, size_t start) {
    size_t extra = 0;
    for (size_t i = start; i < out->size; i++)
        extra += needs_backslash(out->data[i]);
    buffer_reserve(out, extra);
    size_t end = out->size;
    out->size += extra;
    while (extra > 0) {
        uint8_t byte = out->data[--end];
        out->data[end + extra] = byte;
        if (needs_backslash(byte)) {
            extra--;
            out->data[end + extra] = '\\';
        }
    }
}

static void add_text_literal(const JsonValue *value, Buffer *out) {
    buffer_add_text(out, "_utf8mb4'");
    size_t start = out->size;
    json_text_add(value, out);
    escape_in_place(out, start);
    buffer_add_byte(out, '\'');
}

static void add_parsed_text(const JsonValue *value, Buffer *out) {
    buffer_add_text(out, "CAST(");
    add_text_literal(value, out);
    buffer_add_text(out, " AS JSON)");
}

static void add_utf8_string(Slice text, Buffer *out) {
    buffer_add_text(out, "_utf8mb4");
    sql_add_string(out, text);
}

static void add_time_string(const char *before, const JsonValue *value, const char *after, Buffer *out) {
    buffer_add_text(out, before);
    buffer_add_byte(out, '\'');
    json_text_add_time(value, out);
    buffer_add_byte(out, '\'');
    buffer_add_text(out, after);
}

/* MySQL 8.4 takes every 32 hours of a TIME for one day as it puts it into JSON, and so stores 100:00:00 as
 * 76:00:00. The SQL asks whether the target does that, and if so gives it the time that it turns into ours.
 */
static void add_time(const JsonValue *value, Buffer *out) {
    if (value->time.hour < 32) {
        add_time_string("TIME", value, "", out);
        return;
    }
    JsonValue stretched = *value;
    unsigned days = (value->time.hour - 8U) / 24;
    stretched.time.hour = (uint16_t)MIN(value->time.hour + 8 * days, 999);
    add_time_string("IF(JSON_UNQUOTE(CAST(TIME'32:00:00' AS JSON)) LIKE '32%',TIME", value, ",", out);
    add_time_string("CAST(", &stretched, " AS TIME(6)))", out);
}

static void add_unsigned(uint64_t value, Buffer *out) {
    buffer_add_text(out, "CAST(");
    buffer_add_uint(out, value);
    buffer_add_text(out, " AS UNSIGNED)");
}

static void add_binary_string(Slice bytes, Buffer *out) {
    buffer_add_text(out, "_binary");
    sql_add_string(out, bytes);
}

static void add_through_column(const JsonValue *value, const OpaqueColumn *column, Buffer *out) {
    Slice bytes = value->bytes;
    uint64_t bits = 0;
    buffer_add_text(out, THROUGH_COLUMN_START);
    if (value->column_type == OPAQUE_BIT && wire_uint_big_endian(&bytes, bytes.size, &bits))
        add_unsigned(bits, out);
    else
        add_binary_string(bytes, out);
    buffer_add_text(out, THROUGH_COLUMN_TYPE);
    buffer_add_text(out, column->sql_type);
    if (column->length_per_byte != 0) {
        buffer_add_byte(out, '(');
        buffer_add_uint(out, value->bytes.size * column->length_per_byte);
        buffer_add_byte(out, ')');
    }
    buffer_add_text(out, THROUGH_COLUMN_END);
}

static bool add_opaque(const JsonValue *value, Buffer *out, GError **error) {
    if (value->column_type == OPAQUE_VARBINARY) {
        add_binary_string(value->bytes, out);
        return true;
    }
    const OpaqueColumn *column = &opaque_columns[value->column_type];
    size_t size = value->bytes.size;
    if (column->sql_type == NULL || size > column->max_bytes ||
        (value->column_type == OPAQUE_BIT && size == 0))
        return fail(
            error,
            "could not rebuild a JSON document: no SQL yields its binary value of type %u and %zu bytes\n"
            "hint: Store that value as text on the source, with TO_BASE64() for one, and copy the table "
            "again; or leave the table out.",
            value->column_type, size);
    add_through_column(value, column, out);
    return true;
}

static bool add_constructor(const JsonValue *container, Buffer *out, GError **error) {
    bool is_object = container->kind == JSON_OBJECT;
    buffer_add_text(out, is_object ? "JSON_OBJECT(" : "JSON_ARRAY(");
    for (uint32_t i = 0; i < container->container.count; i++) {
        if (i > 0)
            buffer_add_byte(out, ',');
        if (is_object) {
            add_utf8_string(json_binary_key(container, i), out);
            buffer_add_byte(out, ',');
        }
        JsonValue member = json_binary_member(container, i);
        if (!add_value(&member, out, error))
            return false;
    }
    buffer_add_byte(out, ')');
    return true;
}

/* An expression that becomes `value` as an argument of a JSON function. */
static bool add_value(const JsonValue *value, Buffer *out, GError **error) {
    switch (value->kind) {
    case JSON_NULL:
    case JSON_BOOLEAN:
    case JSON_INTEGER:
        json_text_add(value, out);
        break;
    case JSON_UNSIGNED:
        add_unsigned(value->unsigned_integer, out);
        break;
    case JSON_DOUBLE:
        sql_add_double(out, value->real);
        break;
    case JSON_STRING:
        add_utf8_string(value->bytes, out);
        break;
    case JSON_DECIMAL:
        json_text_add(value, out);
        if (value->decimal.scale == 0)
            buffer_add_byte(out, '.'); /* Or it would be an integer. */
        break;
    case JSON_DATE:
        add_time_string("DATE", value, "", out);
        break;
    case JSON_TIME:
        add_time(value, out);
        break;
    case JSON_DATETIME:
        add_time_string("TIMESTAMP", value, "", out);
        break;
    case JSON_TIMESTAMP:
        add_time_string(THROUGH_COLUMN_START "TIMESTAMP", value,
                        THROUGH_COLUMN_TYPE "TIMESTAMP(6)" THROUGH_COLUMN_END, out);
        break;
    case JSON_OPAQUE:
        return add_opaque(value, out, error);
    case JSON_ARRAY:
    case JSON_OBJECT:
        if (!survives_text(value))
            return add_constructor(value, out, error);
        add_parsed_text(value, out);
        break;
    }
    return true;
}

static bool fail_damaged(GError **error, const char *what) {
    return fail(error,
                "could not read %s: its bytes are not valid binary JSON\n"
                "hint: Run CHECK TABLE on the source, and copy the table again.",
                what);
}

bool json_sql_document(Slice document, Buffer *out, GError **error) {
    JsonValue root;
    if (!json_binary_open(document, &root))
        return fail_damaged(error, "a JSON document");
    if (survives_text(&root)) {
        add_parsed_text(&root, out);
        return true;
    }
    if (root.kind == JSON_ARRAY || root.kind == JSON_OBJECT)
        return add_constructor(&root, out, error);
    buffer_add_text(out, "CAST(");
    if (!add_value(&root, out, error))
        return false;
    buffer_add_text(out, " AS JSON)");
    return true;
}

bool json_sql_text(Slice document, Buffer *out, GError **error) {
    JsonValue root;
    if (!json_binary_open(document, &root))
        return fail_damaged(error, "a JSON document");
    add_text_literal(&root, out);
    return true;
}

/* JSON_SET serves both for replacing and for a new key, so that more diffs share a call. */
static Slice call_for(const JsonDiff *diff) {
    if (diff->operation == JSON_DIFF_REMOVE)
        return slice_of_text("JSON_REMOVE(");
    bool inserts_element = diff->operation == JSON_DIFF_INSERT && diff->path.data[diff->path.size - 1] == ']';
    return slice_of_text(inserts_element ? "JSON_ARRAY_INSERT(" : "JSON_SET(");
}

/* Neighbours that use one function share a call, since the server's stack limits how deep calls may nest. */
static bool starts_call(const JsonDiff *diff, Slice *call) {
    Slice previous = *call;
    *call = call_for(diff);
    return !slice_equal(previous, *call);
}

static bool measure_calls(Slice diffs, size_t *size) {
    Slice call = {0};
    JsonDiff diff;
    while (json_binary_next_diff(&diffs, &diff))
        *size += starts_call(&diff, &call) ? call.size : 0;
    return diffs.size == 0;
}

static bool add_arguments(const JsonDiff *diff, Buffer *out, GError **error) {
    buffer_add_byte(out, ',');
    add_utf8_string(diff->path, out);
    if (diff->operation == JSON_DIFF_REMOVE)
        return true;
    buffer_add_byte(out, ',');
    return add_value(&diff->value, out, error);
}

/* The first diff is the innermost call, so room is left before the column and filled from right to left. */
bool json_sql_diffs(Slice diffs, const char *column, Buffer *out, GError **error) {
    size_t calls_size = 0;
    if (!measure_calls(diffs, &calls_size))
        return fail_damaged(error, "a partial JSON update");
    memset(buffer_reserve(out, calls_size), ' ', calls_size);
    out->size += calls_size;
    size_t call_offset = out->size;
    buffer_add_text(out, column);

    Slice call = {0};
    JsonDiff diff;
    while (json_binary_next_diff(&diffs, &diff)) {
        bool is_first = call.size == 0;
        if (starts_call(&diff, &call)) {
            if (!is_first)
                buffer_add_byte(out, ')');
            call_offset -= call.size;
            memcpy(out->data + call_offset, call.data, call.size);
        }
        if (!add_arguments(&diff, out, error))
            return false;
    }
    if (call.size > 0)
        buffer_add_byte(out, ')');
    return true;
}
