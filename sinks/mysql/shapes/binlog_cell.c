#include "sinks/mysql/shapes/binlog_cell.h"

#include "sinks/mysql/column_fit.h"
#include "sinks/mysql/shapes/binlog_decimal.h"
#include "sinks/mysql/shapes/binlog_temporal.h"

enum {
    YEAR_BASE = 1900,
    STRING_LENGTH_BITS = 0x30,
    /* The servers' own codes, which not every client library has. */
    TYPE_TIMESTAMP = 17,
    TYPE_DATETIME = 18,
    TYPE_TIME = 19,
    TYPE_JSON = 245,
};

static bool add_integer(const CellFormat *format, const Cell *cell, Buffer *out) {
    buffer_add(out, &cell->as_uint, format->width);
    return cell->kind == CELL_INT || cell->kind == CELL_UINT;
}

static bool add_bits(const CellFormat *format, const Cell *cell, Buffer *out) {
    binlog_add_big_endian(out, cell->as_uint, format->width);
    return cell->kind == CELL_UINT;
}

static bool add_year(const CellFormat *format, const Cell *cell, Buffer *out) {
    (void)format;
    buffer_add_byte(out, cell->as_uint == 0 ? 0 : (uint8_t)(cell->as_uint - YEAR_BASE));
    return cell->kind == CELL_UINT;
}

static bool add_real(const CellFormat *format, const Cell *cell, Buffer *out) {
    if (format->width == sizeof(float))
        buffer_add(out, &(float){(float)cell->as_double}, sizeof(float));
    else
        buffer_add(out, &cell->as_double, sizeof(double));
    return cell->kind == CELL_DOUBLE;
}

static bool add_decimal(const CellFormat *format, const Cell *cell, Buffer *out) {
    return cell->kind == CELL_DECIMAL &&
           binlog_add_decimal(out, cell->bytes, (unsigned)format->length, format->scale);
}

static bool add_date(const CellFormat *format, const Cell *cell, Buffer *out) {
    (void)format;
    return cell->kind == CELL_TEMPORAL && binlog_add_date(out, cell->bytes);
}

static bool add_time(const CellFormat *format, const Cell *cell, Buffer *out) {
    return cell->kind == CELL_TEMPORAL && binlog_add_time(out, cell->bytes, format->scale);
}

static bool add_datetime(const CellFormat *format, const Cell *cell, Buffer *out) {
    return cell->kind == CELL_TEMPORAL && binlog_add_datetime(out, cell->bytes, format->scale);
}

static bool add_timestamp(const CellFormat *format, const Cell *cell, Buffer *out) {
    return cell->kind == CELL_TEMPORAL && binlog_add_timestamp(out, cell->bytes, format->scale);
}

static bool add_counted(const CellFormat *format, const Cell *cell, Buffer *out) {
    if (cell->kind != (format->type == TYPE_JSON ? CELL_JSON : CELL_BYTES) ||
        cell->bytes.size > format->length)
        return false;
    buffer_add(out, &cell->bytes.size, format->width);
    buffer_add_slice(out, cell->bytes);
    return true;
}

static CellFormat plain(bool (*add)(const CellFormat *, const Cell *, Buffer *), uint8_t type, size_t width) {
    return (CellFormat){.add = add, .type = type, .width = (uint8_t)width};
}

static CellFormat with_one(CellFormat format, uint64_t metadata) {
    format.metadata[0] = (uint8_t)metadata;
    format.metadata_size = 1;
    return format;
}

static CellFormat with_two(CellFormat format, uint64_t first, uint64_t second) {
    format.metadata[0] = (uint8_t)first;
    format.metadata[1] = (uint8_t)second;
    format.metadata_size = 2;
    return format;
}

/* A CHAR's type byte lends two bits to its length. */
static CellFormat string_format(const CatalogColumn *column) {
    uint64_t length = column->length;
    size_t width = length > UINT8_MAX ? 2 : 1;
    if (column->type == PB__COLUMN__TYPE__VARCHAR)
        return with_two(plain(add_counted, MYSQL_TYPE_VARCHAR, width), length, length >> 8);
    return with_two(plain(add_counted, MYSQL_TYPE_STRING, width),
                    MYSQL_TYPE_STRING ^ (length >> 4 & STRING_LENGTH_BITS), length);
}

static CellFormat blob_format(const CatalogColumn *column, uint8_t type) {
    size_t width = column->type == PB__COLUMN__TYPE__BLOB ? (g_bit_storage(column->length) + 7) / 8 : 4;
    return with_one(plain(add_counted, type, width), width);
}

static CellFormat member_format(const CatalogColumn *column) {
    size_t count = column_member_count(column);
    bool is_enum = column->type == PB__COLUMN__TYPE__ENUM;
    size_t set_width = count > 32 ? 8 : (count + 7) / 8;
    size_t enum_width = count > UINT8_MAX ? 2 : 1;
    size_t width = is_enum ? enum_width : set_width;
    return with_two(plain(add_integer, MYSQL_TYPE_STRING, width), is_enum ? MYSQL_TYPE_ENUM : MYSQL_TYPE_SET,
                    width);
}

static CellFormat format_for_type(const CatalogColumn *column) {
    switch (column->type) {
    case PB__COLUMN__TYPE__TINYINT:
        return plain(add_integer, MYSQL_TYPE_TINY, 1);
    case PB__COLUMN__TYPE__SMALLINT:
        return plain(add_integer, MYSQL_TYPE_SHORT, 2);
    case PB__COLUMN__TYPE__MEDIUMINT:
        return plain(add_integer, MYSQL_TYPE_INT24, 3);
    case PB__COLUMN__TYPE__INT:
        return plain(add_integer, MYSQL_TYPE_LONG, 4);
    case PB__COLUMN__TYPE__BIGINT:
        return plain(add_integer, MYSQL_TYPE_LONGLONG, 8);
    case PB__COLUMN__TYPE__FLOAT:
        return with_one(plain(add_real, MYSQL_TYPE_FLOAT, sizeof(float)), sizeof(float));
    case PB__COLUMN__TYPE__DOUBLE:
        return with_one(plain(add_real, MYSQL_TYPE_DOUBLE, sizeof(double)), sizeof(double));
    case PB__COLUMN__TYPE__DECIMAL:
        return with_two(plain(add_decimal, MYSQL_TYPE_NEWDECIMAL, 0), column->length, column->scale);
    case PB__COLUMN__TYPE__BIT:
        return with_two(plain(add_bits, MYSQL_TYPE_BIT, (column->length + 7) / 8), column->length % 8,
                        column->length / 8);
    case PB__COLUMN__TYPE__YEAR:
        return plain(add_year, MYSQL_TYPE_YEAR, 1);
    case PB__COLUMN__TYPE__DATE:
        return plain(add_date, MYSQL_TYPE_DATE, 0);
    case PB__COLUMN__TYPE__TIME:
        return with_one(plain(add_time, TYPE_TIME, 0), column->scale);
    case PB__COLUMN__TYPE__DATETIME:
        return with_one(plain(add_datetime, TYPE_DATETIME, 0), column->scale);
    case PB__COLUMN__TYPE__TIMESTAMP:
        return with_one(plain(add_timestamp, TYPE_TIMESTAMP, 0), column->scale);
    case PB__COLUMN__TYPE__CHAR:
    case PB__COLUMN__TYPE__VARCHAR:
        return string_format(column);
    case PB__COLUMN__TYPE__BLOB:
        return blob_format(column, MYSQL_TYPE_BLOB);
    case PB__COLUMN__TYPE__JSON:
        return blob_format(column, TYPE_JSON);
    case PB__COLUMN__TYPE__ENUM:
    case PB__COLUMN__TYPE__SET:
        return member_format(column);
    default: /* A geometry's column may ask for an SRID, which a rows event would not be held to. */
        return (CellFormat){0};
    }
}

bool cell_format_of(const CatalogColumn *column, CellFormat *format) {
    *format = format_for_type(column);
    format->length = column->type == PB__COLUMN__TYPE__JSON ? UINT32_MAX : column->length;
    format->scale = (uint8_t)column->scale;
    return format->add != NULL && column_is_stored_plainly(column);
}
