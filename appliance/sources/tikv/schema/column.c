#include "appliance/sources/tikv/schema/column.h"

#include "proto/charset.h"
#include "proto/span.h"

#include <inttypes.h>

enum {
    COLLATION_UTF8MB4_BIN = 46,
    DECIMAL_DIGITS_DEFAULT = 10,
    DECIMAL_SCALE_MAX = 30,
    SECOND_DIGITS_MAX = 6,
};

typedef struct {
    Pb__Column__Type type;
    const char *name;      /* NULL for a type that TiDB does not store. */
    const char *text_name; /* With a character set, if it can have one. */
    uint32_t length;       /* In bytes, where the type fixes it. */
} TypeFacts;

static const TypeFacts types[UINT8_MAX + 1] = {
    [1] = {PB__COLUMN__TYPE__TINYINT, "tinyint", NULL, 0},
    [2] = {PB__COLUMN__TYPE__SMALLINT, "smallint", NULL, 0},
    [3] = {PB__COLUMN__TYPE__INT, "int", NULL, 0},
    [4] = {PB__COLUMN__TYPE__FLOAT, "float", NULL, 0},
    [5] = {PB__COLUMN__TYPE__DOUBLE, "double", NULL, 0},
    [7] = {PB__COLUMN__TYPE__TIMESTAMP, "timestamp", NULL, 0},
    [8] = {PB__COLUMN__TYPE__BIGINT, "bigint", NULL, 0},
    [9] = {PB__COLUMN__TYPE__MEDIUMINT, "mediumint", NULL, 0},
    [10] = {PB__COLUMN__TYPE__DATE, "date", NULL, 0},
    [11] = {PB__COLUMN__TYPE__TIME, "time", NULL, 0},
    [12] = {PB__COLUMN__TYPE__DATETIME, "datetime", NULL, 0},
    [13] = {PB__COLUMN__TYPE__YEAR, "year", NULL, 0},
    [15] = {PB__COLUMN__TYPE__VARCHAR, "varbinary", "varchar", 0},
    [16] = {PB__COLUMN__TYPE__BIT, "bit", NULL, 0},
    [225] = {PB__COLUMN__TYPE__VECTOR, "vector", NULL, UINT32_MAX},
    [245] = {PB__COLUMN__TYPE__JSON, "json", NULL, UINT32_MAX},
    [246] = {PB__COLUMN__TYPE__DECIMAL, "decimal", NULL, 0},
    [247] = {PB__COLUMN__TYPE__ENUM, "enum", "enum", 0},
    [248] = {PB__COLUMN__TYPE__SET, "set", "set", 0},
    [249] = {PB__COLUMN__TYPE__BLOB, "tinyblob", "tinytext", 0xff},
    [250] = {PB__COLUMN__TYPE__BLOB, "mediumblob", "mediumtext", 0xffffff},
    [251] = {PB__COLUMN__TYPE__BLOB, "longblob", "longtext", UINT32_MAX},
    [252] = {PB__COLUMN__TYPE__BLOB, "blob", "text", 0xffff},
    [253] = {PB__COLUMN__TYPE__VARCHAR, "varbinary", "varchar", 0},
    [254] = {PB__COLUMN__TYPE__CHAR, "binary", "char", 0},
};

/* TiDB keeps gbk and gb18030 as UTF-8, so their rows are described as that. */
static const struct {
    const char *name;
    uint32_t id;
} collations[] = {
    {"ascii_bin", 65},         {"latin1_bin", 47},          {"utf8_bin", 83},
    {"utf8_general_ci", 33},   {"utf8_unicode_ci", 192},    {"utf8mb4_general_ci", 45},
    {"utf8mb4_0900_bin", 309}, {"utf8mb4_unicode_ci", 224}, {"utf8mb4_0900_ai_ci", 255},
    {"gbk_chinese_ci", 45},    {"gb18030_chinese_ci", 45},
};

static const TidbJson *type_of(const TidbJson *column) {
    return tidb_field(column, "type");
}

static const TypeFacts *facts_of(const TidbJson *column) {
    int64_t code = tidb_number(type_of(column), "Tp");
    return &types[code >= 0 && code <= UINT8_MAX ? code : 0];
}

const TidbJson *tidb_column_of_part(const TidbJson *definition, const TidbJson *part) {
    return json_array_get(tidb_field(definition, "cols"), (size_t)tidb_number(part, "offset"));
}

bool tidb_column_has(const TidbJson *column, TidbColumnFlag flag) {
    return (tidb_number(type_of(column), "Flag") & flag) != 0;
}

bool tidb_column_is_visible(const TidbJson *column) {
    return tidb_is_public(column) && !tidb_flag(column, "hidden");
}

bool tidb_column_is_virtual(const TidbJson *column) {
    return tidb_text(column, "generated_expr_string")[0] != '\0' && !tidb_flag(column, "generated_stored");
}

bool tidb_column_is_text(const TidbJson *column) {
    return facts_of(column)->text_name != NULL &&
           !g_str_equal(tidb_text(type_of(column), "Charset"), "binary");
}

const char *tidb_column_type_name(const TidbJson *column) {
    return tidb_column_is_text(column) ? facts_of(column)->text_name : facts_of(column)->name;
}

static uint32_t collation_of(const TidbJson *column) {
    if (!tidb_column_is_text(column))
        return COLLATION_BINARY;
    for (size_t i = 0; i < G_N_ELEMENTS(collations); i++) {
        if (g_str_equal(collations[i].name, tidb_text(type_of(column), "Collate")))
            return collations[i].id;
    }
    return COLLATION_UTF8MB4_BIN;
}

/* A length or a scale that was left out is -1. */
static void set_sizes(const TidbJson *column, Pb__Column *out) {
    int64_t length = MIN(tidb_number(type_of(column), "Flen"), UINT16_MAX);
    int64_t scale = MAX(tidb_number(type_of(column), "Decimal"), 0);
    switch (out->type) {
    case PB__COLUMN__TYPE__DECIMAL:
        out->length = length > 0 ? (uint32_t)length : DECIMAL_DIGITS_DEFAULT;
        out->scale = (uint32_t)MIN(scale, DECIMAL_SCALE_MAX);
        break;
    case PB__COLUMN__TYPE__BIT:
        out->length = (uint32_t)MAX(length, 1);
        break;
    case PB__COLUMN__TYPE__TIME:
    case PB__COLUMN__TYPE__DATETIME:
    case PB__COLUMN__TYPE__TIMESTAMP:
        out->scale = (uint32_t)MIN(scale, SECOND_DIGITS_MAX);
        break;
    case PB__COLUMN__TYPE__CHAR:
    case PB__COLUMN__TYPE__VARCHAR:
        out->length = (uint32_t)(length < 0 ? 1 : length) *
                      (uint32_t)charset_longest_char(charset_of_collation(out->collation));
        break;
    default:
        out->length = facts_of(column)->length;
    }
}

Pb__Column *tidb_column_describe(const TidbJson *column, GError **error) {
    const TypeFacts *facts = facts_of(column);
    if (facts->name == NULL) {
        g_autofree char *name = quote_name(tidb_name(column, "name"));
        fail(error,
             "the column %s has the unknown type %" PRId64 "\n"
             "hint: Upgrade ringfeed to a version that knows this cluster, or leave the table out.",
             name, tidb_number(type_of(column), "Tp"));
        return NULL;
    }
    Pb__Column out = PB__COLUMN__INIT;
    out.name = (char *)tidb_name(column, "name");
    out.type = facts->type;
    out.nullable = !tidb_column_has(column, TIDB_NOT_NULL);
    out.is_unsigned = out.type == PB__COLUMN__TYPE__YEAR ||
                      (out.type <= PB__COLUMN__TYPE__DECIMAL && tidb_column_has(column, TIDB_UNSIGNED));
    if (facts->text_name != NULL || out.type == PB__COLUMN__TYPE__VECTOR)
        out.collation = collation_of(column);
    set_sizes(column, &out);
    const TidbJson *elements = tidb_field(type_of(column), "Elems");
    g_autofree ProtobufCBinaryData *members = g_new(ProtobufCBinaryData, json_array_size(elements));
    for (size_t i = 0; i < json_array_size(elements); i++)
        members[i] = field_of_slice(tidb_bytes_of(json_array_get(elements, i)));
    out.members = members;
    out.n_members = json_array_size(elements);
    return message_copy(&out);
}
