#include "appliance/sources/mysql/column.h"

#include "appliance/sources/mysql/compression.h"
#include "appliance/sources/mysql/temporal.h"
#include "proto/decimal.h"
#include "proto/row.h"

#include <math.h>

typedef enum {
    TYPE_TINY = 1,
    TYPE_SHORT = 2,
    TYPE_LONG = 3,
    TYPE_FLOAT = 4,
    TYPE_DOUBLE = 5,
    TYPE_OLD_TIMESTAMP = 7,
    TYPE_LONGLONG = 8,
    TYPE_INT24 = 9,
    TYPE_DATE = 10,
    TYPE_OLD_TIME = 11,
    TYPE_OLD_DATETIME = 12,
    TYPE_YEAR = 13,
    TYPE_VARCHAR = 15,
    TYPE_BIT = 16,
    TYPE_TIMESTAMP = 17,
    TYPE_DATETIME = 18,
    TYPE_TIME = 19,
    TYPE_COMPRESSED_BLOB = 140,
    TYPE_COMPRESSED_VARCHAR = 141,
    TYPE_VECTOR = 242,
    TYPE_JSON = 245,
    TYPE_DECIMAL = 246,
    TYPE_ENUM = 247,
    TYPE_SET = 248,
    TYPE_BLOB = 252,
    TYPE_STRING = 254,
    TYPE_GEOMETRY = 255,
} BinlogType;

enum {
    YEAR_BASE = 1900,
    SECOND_DIGITS_MAX = 6,
    STRING_LENGTH_BITS = 0x30,
};

static bool read_unsigned(const BinlogColumn *column, Slice *row, Buffer *out) {
    uint64_t value = 0;
    if (!wire_uint(row, column->width, &value))
        return false;
    cell_add_number(out, CELL_UINT, value);
    return true;
}

static bool read_integer(const BinlogColumn *column, Slice *row, Buffer *out) {
    if (column->is_unsigned)
        return read_unsigned(column, row, out);
    uint64_t value = 0;
    if (!wire_uint(row, column->width, &value))
        return false;
    uint64_t sign = UINT64_C(1) << (8 * column->width - 1);
    cell_add_number(out, CELL_INT, (value ^ sign) - sign);
    return true;
}

static bool read_bit(const BinlogColumn *column, Slice *row, Buffer *out) {
    uint64_t value = 0;
    if (!wire_uint_big_endian(row, column->width, &value))
        return false;
    cell_add_number(out, CELL_UINT, value);
    return true;
}

static bool read_year(const BinlogColumn *column, Slice *row, Buffer *out) {
    uint64_t value = 0;
    if (!wire_uint(row, column->width, &value))
        return false;
    cell_add_number(out, CELL_UINT, value == 0 ? 0 : YEAR_BASE + value);
    return true;
}

static bool read_real(const BinlogColumn *column, Slice *row, Buffer *out) {
    float narrow = 0;
    double value = 0;
    bool is_float = column->width == sizeof narrow;
    if (!wire_copy(row, is_float ? (void *)&narrow : (void *)&value, column->width))
        return false;
    value = is_float ? narrow : value;
    cell_add_double(out, value);
    return isfinite(value);
}

static bool read_decimal(const BinlogColumn *column, Slice *row, Buffer *out) {
    size_t start = cell_start(out, CELL_DECIMAL);
    bool is_read = decimal_to_text(row, column->length, column->scale, out);
    cell_finish(out, start);
    return is_read;
}

static bool read_counted(const BinlogColumn *column, Slice *row, CellKind kind, Buffer *out) {
    Slice bytes;
    if (!wire_counted(row, column->width, &bytes))
        return false;
    cell_add_bytes(out, kind, bytes);
    return true;
}

static bool read_bytes(const BinlogColumn *column, Slice *row, Buffer *out) {
    return read_counted(column, row, CELL_BYTES, out);
}

static bool read_json(const BinlogColumn *column, Slice *row, Buffer *out) {
    return read_counted(column, row, CELL_JSON, out);
}

bool column_read_json_diff(const BinlogColumn *column, Slice *row, Buffer *out) {
    return read_counted(column, row, CELL_JSON_DIFF, out);
}

/* The binlog drops the padding. A CHAR's is no part of the value, but a BINARY's is. */
static bool read_char(const BinlogColumn *column, Slice *row, Buffer *out) {
    Slice bytes;
    if (!wire_counted(row, column->width, &bytes))
        return false;
    size_t padding = column->is_binary && bytes.size < column->length ? column->length - bytes.size : 0;
    size_t start = cell_start(out, CELL_BYTES);
    buffer_add_slice(out, bytes);
    memset(buffer_reserve(out, padding), 0, padding);
    out->size += padding;
    cell_finish(out, start);
    return true;
}

static bool read_compressed(const BinlogColumn *column, Slice *row, Buffer *out) {
    Slice packed;
    size_t start = cell_start(out, CELL_BYTES);
    bool is_read = wire_counted(row, column->width, &packed) && inflate_column_value(packed, out);
    cell_finish(out, start);
    return is_read;
}

/* What a type's metadata bytes mean. Each returns false for a value that no server writes. */
typedef bool (*MetadataReader)(const uint8_t *metadata, BinlogColumn *column, Pb__Column *definition);

static bool take_second_digits(const uint8_t *metadata, BinlogColumn *column, Pb__Column *definition) {
    column->scale = metadata[0];
    definition->scale = metadata[0];
    return metadata[0] <= SECOND_DIGITS_MAX;
}

static bool take_length_width(const uint8_t *metadata, BinlogColumn *column, Pb__Column *definition) {
    if (metadata[0] < 1 || metadata[0] > 4)
        return false;
    column->width = metadata[0];
    definition->length = (uint32_t)((UINT64_C(1) << (8 * metadata[0])) - 1);
    return true;
}

static bool take_max_length(const uint8_t *metadata, BinlogColumn *column, Pb__Column *definition) {
    definition->length = metadata[0] | (uint32_t)metadata[1] << 8;
    column->width = definition->length > UINT8_MAX ? 2 : 1;
    return true;
}

static bool take_bits(const uint8_t *metadata, BinlogColumn *column, Pb__Column *definition) {
    definition->length = 8U * metadata[1] + metadata[0];
    column->width = (uint8_t)((definition->length + 7) / 8);
    return definition->length >= 1 && definition->length <= 64;
}

static bool take_digits(const uint8_t *metadata, BinlogColumn *column, Pb__Column *definition) {
    column->length = metadata[0];
    column->scale = metadata[1];
    definition->length = metadata[0];
    definition->scale = metadata[1];
    return true;
}

/* CHAR, ENUM and SET share a type. The first byte tells which, and lends two bits to a long CHAR's length. */
static bool take_string(const uint8_t *metadata, BinlogColumn *column, Pb__Column *definition) {
    if (metadata[0] == TYPE_ENUM || metadata[0] == TYPE_SET) {
        definition->type = metadata[0] == TYPE_ENUM ? PB__COLUMN__TYPE__ENUM : PB__COLUMN__TYPE__SET;
        column->read = read_unsigned;
        column->width = metadata[1];
        return metadata[1] >= 1 && metadata[1] <= 8;
    }
    column->length = (uint16_t)(metadata[1] | (~metadata[0] & STRING_LENGTH_BITS) << 4);
    column->width = column->length > UINT8_MAX ? 2 : 1;
    definition->length = column->length;
    return (metadata[0] | STRING_LENGTH_BITS) == TYPE_STRING;
}

typedef struct {
    ColumnReader read;
    Pb__Column__Type type;
    uint8_t width;
    uint8_t metadata_size;
    MetadataReader take_metadata;
} ColumnCodec;

static const ColumnCodec codecs[UINT8_MAX + 1] = {
    [TYPE_TINY] = {read_integer, PB__COLUMN__TYPE__TINYINT, 1, 0, NULL},
    [TYPE_SHORT] = {read_integer, PB__COLUMN__TYPE__SMALLINT, 2, 0, NULL},
    [TYPE_INT24] = {read_integer, PB__COLUMN__TYPE__MEDIUMINT, 3, 0, NULL},
    [TYPE_LONG] = {read_integer, PB__COLUMN__TYPE__INT, 4, 0, NULL},
    [TYPE_LONGLONG] = {read_integer, PB__COLUMN__TYPE__BIGINT, 8, 0, NULL},
    [TYPE_FLOAT] = {read_real, PB__COLUMN__TYPE__FLOAT, 4, 1, NULL},
    [TYPE_DOUBLE] = {read_real, PB__COLUMN__TYPE__DOUBLE, 8, 1, NULL},
    [TYPE_DECIMAL] = {read_decimal, PB__COLUMN__TYPE__DECIMAL, 0, 2, take_digits},
    [TYPE_BIT] = {read_bit, PB__COLUMN__TYPE__BIT, 0, 2, take_bits},
    [TYPE_YEAR] = {read_year, PB__COLUMN__TYPE__YEAR, 1, 0, NULL},
    [TYPE_DATE] = {temporal_read_date, PB__COLUMN__TYPE__DATE, 3, 0, NULL},
    [TYPE_TIME] = {temporal_read_time, PB__COLUMN__TYPE__TIME, 3, 1, take_second_digits},
    [TYPE_DATETIME] = {temporal_read_datetime, PB__COLUMN__TYPE__DATETIME, 5, 1, take_second_digits},
    [TYPE_TIMESTAMP] = {temporal_read_timestamp, PB__COLUMN__TYPE__TIMESTAMP, 4, 1, take_second_digits},
    [TYPE_STRING] = {read_char, PB__COLUMN__TYPE__CHAR, 0, 2, take_string},
    [TYPE_VARCHAR] = {read_bytes, PB__COLUMN__TYPE__VARCHAR, 0, 2, take_max_length},
    [TYPE_COMPRESSED_VARCHAR] = {read_compressed, PB__COLUMN__TYPE__VARCHAR, 0, 2, take_max_length},
    [TYPE_BLOB] = {read_bytes, PB__COLUMN__TYPE__BLOB, 0, 1, take_length_width},
    [TYPE_COMPRESSED_BLOB] = {read_compressed, PB__COLUMN__TYPE__BLOB, 0, 1, take_length_width},
    [TYPE_GEOMETRY] = {read_bytes, PB__COLUMN__TYPE__GEOMETRY, 0, 1, take_length_width},
    [TYPE_VECTOR] = {read_bytes, PB__COLUMN__TYPE__VECTOR, 0, 1, take_length_width},
    [TYPE_JSON] = {read_json, PB__COLUMN__TYPE__JSON, 0, 1, take_length_width},
};

bool column_describe(uint8_t type, Slice *metadata, BinlogColumn *column, Pb__Column *definition,
                     GError **error) {
    if (type == TYPE_OLD_TIMESTAMP || type == TYPE_OLD_TIME || type == TYPE_OLD_DATETIME)
        return fail(error, "it has the old temporal format, whose width the binlog does not give\n"
                           "hint: On the source, SET GLOBAL mysql56_temporal_format = ON and ALTER TABLE ... "
                           "FORCE, then copy the data again.");
    const ColumnCodec *codec = &codecs[type];
    if (codec->read == NULL) /* A guessed width would corrupt every later column. */
        return fail(error,
                    "it has the unknown type %u\nhint: Upgrade ringfeed to a version that knows this server.",
                    type);
    *column = (BinlogColumn){.read = codec->read, .width = codec->width, .is_json = type == TYPE_JSON};
    definition->type = codec->type;
    Slice own;
    if (!wire_take(metadata, codec->metadata_size, &own) ||
        (codec->take_metadata != NULL && !codec->take_metadata(own.data, column, definition)))
        return fail_damaged(error, "its entry in the table map");
    return true;
}
