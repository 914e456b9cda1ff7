#include "appliance/sources/mysql/copy/key_range.h"

#include "appliance/sources/mysql/copy/result_cells.h"
#include "sinks/mysql/value_sql.h"

#include <inttypes.h>

static bool read_cursor(const TableKey *key, Slice cursor, Cell *cells) {
    if (!image_read(cursor, cells, key->parts->len))
        return false;
    for (guint i = 0; i < key->parts->len; i++) {
        if (cells[i].kind != result_cell_kind(table_key_part(key, i)->column))
            return false;
    }
    return true;
}

static void add_comparison(const KeyPart *part, const char *relation, const Cell *cell, Buffer *sql) {
    ValueFormat format = value_format(part->column, part->column->charset);
    buffer_add_text(sql, part->column->quoted_name);
    buffer_add_text(sql, relation);
    value_sql_add_comparable(sql, &format, cell, NULL); /* Only JSON can fail, and it cannot be in a key. */
}

/* An index serves an ENUM or a SET only for equality. */
static void add_later_values(const KeyPart *part, uint64_t value, Buffer *sql) {
    uint64_t first = part->is_descending ? 0 : value + 1;
    uint64_t end = part->is_descending ? MIN(value, part->last_value + 1) : part->last_value + 1;
    if (first >= end) {
        buffer_add_text(sql, "FALSE");
        return;
    }
    buffer_printf(sql, "%s IN (%" PRIu64, part->column->quoted_name, first);
    for (uint64_t later = first + 1; later < end; later++)
        buffer_printf(sql, ",%" PRIu64, later);
    buffer_add_byte(sql, ')');
}

static void add_later(const KeyPart *part, const Cell *cell, Buffer *sql) {
    if (part->column->type == PB__COLUMN__TYPE__ENUM || part->column->type == PB__COLUMN__TYPE__SET)
        add_later_values(part, cell->as_uint, sql);
    else
        add_comparison(part, part->is_descending ? "<" : ">", cell, sql);
}

/* Spelled out, because neither server uses an index for (a, b) > (1, 2). */
static void add_condition(const TableKey *key, const Cell *cells, Buffer *sql) {
    for (guint last = 0; last < key->parts->len; last++) {
        buffer_add_text(sql, last == 0 ? "" : " OR ");
        for (guint i = 0; i < last; i++) {
            add_comparison(table_key_part(key, i), "=", &cells[i], sql);
            buffer_add_text(sql, " AND ");
        }
        add_later(table_key_part(key, last), &cells[last], sql);
    }
}

void key_range_add_sql(const TableKey *key, Slice cursor, uint64_t row_limit, Buffer *sql) {
    buffer_printf(sql, " FORCE INDEX (%s)", key->quoted_name);
    Cell *cells = g_new0(Cell, key->parts->len);
    if (read_cursor(key, cursor, cells)) {
        buffer_add_text(sql, " WHERE ");
        add_condition(key, cells, sql);
    }
    g_free(cells);
    for (guint i = 0; i < key->parts->len; i++) {
        const KeyPart *part = table_key_part(key, i);
        buffer_printf(sql, "%s" RESULT_TABLE_ALIAS ".%s%s", i == 0 ? " ORDER BY " : ",",
                      part->column->quoted_name, part->is_descending ? " DESC" : "");
    }
    buffer_printf(sql, " LIMIT %" PRIu64, row_limit);
}

void key_range_add_after(const TableKey *key, Slice cursor, Buffer *sql) {
    Cell *cells = g_new0(Cell, key->parts->len);
    buffer_add_byte(sql, '(');
    if (read_cursor(key, cursor, cells))
        add_condition(key, cells, sql);
    else
        buffer_add_text(sql, "TRUE");
    g_free(cells);
    buffer_add_byte(sql, ')');
}

void key_range_add_cursor(const TableKey *key, Slice image, Buffer *cursor) {
    for (guint i = 0; i < key->parts->len; i++) {
        Slice rest = image;
        Cell cell = {0};
        for (uint32_t column = 0; column <= table_key_part(key, i)->column_index; column++)
            cell_next(&rest, &cell);
        buffer_add_slice(cursor, cell.whole);
    }
}
