#include "sinks/mysql/value_sql.h"

#include "sinks/mysql/client/sql_text.h"
#include "sinks/mysql/json_sql.h"

#include <math.h>

ValueFormat value_format(const CatalogColumn *column, const char *cell_charset) {
    bool is_text = cell_charset != NULL && !g_str_equal(cell_charset, "binary");
    return (ValueFormat){
        .column = column,
        .charset = is_text ? cell_charset : NULL,
        .converts = is_text && g_strcmp0(cell_charset, column->charset) != 0,
    };
}

static void add_text(Buffer *out, const char *charset, Slice bytes) {
    if (charset != NULL) {
        buffer_add_byte(out, '_');
        buffer_add_text(out, charset);
    }
    sql_add_string(out, bytes);
}

static void add_bytes(Buffer *out, const ValueFormat *format, Slice bytes) {
    /* MariaDB fills a NOT NULL geometry with no bytes at all. It refuses that literal, but turns NULL into
     * it. */
    if (bytes.size == 0 && format->column->type == PB__COLUMN__TYPE__GEOMETRY && !format->column->nullable)
        buffer_add_text(out, "NULL");
    else
        add_text(out, format->converts ? format->charset : NULL, bytes);
}

/* The largest value of a FLOAT(M,D) may round up to a float that is out of its range, as 99999999.99 does.
 * The server takes that only with a warning, so it is given the value that it made the float from. */
static double within_range(const CatalogColumn *column, double value) {
    if (column->type != PB__COLUMN__TYPE__FLOAT || strchr(column->declaration, '(') == NULL)
        return value;
    double largest = pow(10, (double)(column->length - column->scale)) - 1 / pow(10, column->scale);
    return fabs(value) > largest && fabs(value) == (float)largest ? copysign(largest, value) : value;
}

static void add_double(Buffer *out, const CatalogColumn *column, double value) {
    /* MariaDB reads -0e0 as plain zero, but a FLOAT keeps the sign of what underflows it. */
    if (value == 0 && signbit(value) && column->type == PB__COLUMN__TYPE__FLOAT)
        buffer_add_text(out, "-1e-60");
    else
        sql_add_double(out, within_range(column, value));
}

static bool add_json(Buffer *out, const CatalogColumn *column, const Cell *cell, GError **error) {
    bool is_native = column->type == PB__COLUMN__TYPE__JSON;
    if (cell->kind == CELL_JSON)
        return is_native ? json_sql_document(cell->bytes, out, error)
                         : json_sql_text(cell->bytes, out, error);
    if (is_native)
        return json_sql_diffs(cell->bytes, column->quoted_name, out, error);
    return fail(error, "a JSON update was logged as a diff, and the target keeps JSON as text\n"
                       "hint: Set binlog_row_value_options='' on the source, then copy the data again.");
}

bool value_sql_add(Buffer *out, const ValueFormat *format, const Cell *cell, GError **error) {
    switch (cell->kind) {
    case CELL_ABSENT:
        buffer_add_text(out, "DEFAULT");
        return true;
    case CELL_NULL:
        buffer_add_text(out, "NULL");
        return true;
    case CELL_INT:
        buffer_add_int(out, cell->as_int);
        return true;
    case CELL_UINT:
        buffer_add_uint(out, cell->as_uint);
        return true;
    case CELL_DOUBLE:
        add_double(out, format->column, cell->as_double);
        return true;
    case CELL_DECIMAL:
        buffer_add_slice(out, cell->bytes);
        return true;
    case CELL_TEMPORAL:
    case CELL_BYTES:
        add_bytes(out, format, cell->bytes);
        return true;
    default:
        return add_json(out, format->column, cell, error);
    }
}

bool value_sql_add_comparable(Buffer *out, const ValueFormat *format, const Cell *cell, GError **error) {
    if (cell->kind == CELL_DOUBLE)
        sql_add_double(out, cell->as_double);
    else if (cell->kind == CELL_UINT && format->column->type == PB__COLUMN__TYPE__SET)
        buffer_add_int(out, cell->as_int); /* The servers compare a SET's top bit as a sign. */
    else if (cell->kind == CELL_BYTES)
        add_text(out, format->charset, cell->bytes);
    else
        return value_sql_add(out, format, cell, error);
    return true;
}

static bool add_json_match(Buffer *out, const ValueFormat *format, const Cell *cell, GError **error) {
    buffer_add_text(out, "CAST(");
    buffer_add_text(out, format->column->quoted_name);
    buffer_add_text(out, " AS BINARY)=CAST(CAST(");
    if (!value_sql_add(out, format, cell, error))
        return false;
    buffer_add_text(out, format->column->type == PB__COLUMN__TYPE__JSON ? " AS JSON) AS BINARY)"
                                                                        : " AS BINARY) AS BINARY)");
    return true;
}

static void add_bytes_match(Buffer *out, const ValueFormat *format, const Cell *cell) {
    buffer_add_text(out, format->converts ? "CAST(CONVERT(" : "CAST(");
    buffer_add_text(out, format->column->quoted_name);
    if (format->converts) {
        buffer_add_text(out, " USING ");
        buffer_add_text(out, format->charset);
        buffer_add_byte(out, ')');
    }
    buffer_add_text(out, " AS BINARY)=");
    sql_add_string(out, cell->bytes);
}

/* Only an angle tells the two zeros apart. After a plain "=0", MySQL would take the angle of that constant.
 */
static void add_zero_match(Buffer *out, const CatalogColumn *column, double zero) {
    const char *name = column->quoted_name;
    buffer_printf(out, "ABS(%s)=0 AND ATAN2(%s,-1)%c0", name, name, signbit(zero) ? '<' : '>');
}

bool value_sql_add_exact_match(Buffer *out, const ValueFormat *format, const Cell *cell, GError **error) {
    const CatalogColumn *column = format->column;
    if (cell->kind == CELL_JSON || (cell->kind == CELL_BYTES && column->type == PB__COLUMN__TYPE__JSON))
        return add_json_match(out, format, cell, error);
    if (cell->kind == CELL_DOUBLE && cell->as_double == 0) {
        add_zero_match(out, column, cell->as_double);
        return true;
    }
    bool has_plain_index =
        column->type == PB__COLUMN__TYPE__CHAR || column->type == PB__COLUMN__TYPE__VARCHAR;
    if (cell->kind == CELL_BYTES && !has_plain_index) {
        add_bytes_match(out, format, cell);
        return true;
    }
    buffer_add_text(out, column->quoted_name);
    if (cell->kind == CELL_NULL) {
        buffer_add_text(out, " IS NULL");
        return true;
    }
    buffer_add_byte(out, '=');
    if (!value_sql_add_comparable(out, format, cell, error))
        return false;
    if (cell->kind == CELL_BYTES && format->charset != NULL) {
        buffer_add_text(out, " AND ");
        add_bytes_match(out, format, cell);
    }
    return true;
}
