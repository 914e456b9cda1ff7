#include "appliance/sources/mysql/copy/result_cells.h"

#include "appliance/sources/mysql/copy/json_fetch.h"

#include <inttypes.h>

CellKind result_cell_kind(const CatalogColumn *column) {
    if (column->type <= PB__COLUMN__TYPE__BIGINT)
        return column->is_unsigned ? CELL_UINT : CELL_INT;
    switch (column->type) {
    case PB__COLUMN__TYPE__FLOAT:
    case PB__COLUMN__TYPE__DOUBLE:
        return CELL_DOUBLE;
    case PB__COLUMN__TYPE__DECIMAL:
        return CELL_DECIMAL;
    case PB__COLUMN__TYPE__BIT:
    case PB__COLUMN__TYPE__YEAR:
    case PB__COLUMN__TYPE__ENUM:
    case PB__COLUMN__TYPE__SET:
        return CELL_UINT;
    case PB__COLUMN__TYPE__DATE:
    case PB__COLUMN__TYPE__TIME:
    case PB__COLUMN__TYPE__DATETIME:
    case PB__COLUMN__TYPE__TIMESTAMP:
        return CELL_TEMPORAL;
    case PB__COLUMN__TYPE__JSON:
        return CELL_JSON;
    default:
        return CELL_BYTES;
    }
}

/* MariaDB's UUID, INET4 and INET6. */
static bool prints_bytes_as_text(const CatalogColumn *column) {
    return column->type == PB__COLUMN__TYPE__CHAR && !g_str_equal(column->data_type, "char") &&
           !g_str_equal(column->data_type, "binary");
}

/* A product is printed with every digit. MariaDB prints no zero's sign, though its FLOAT keeps one. */
static void add_double_sql(const char *name, bool is_mariadb, Buffer *sql) {
    if (is_mariadb)
        buffer_printf(sql, "IF(%s=0 AND ATAN2(%s,-1)<0,'-0',%s*1e0)", name, name, name);
    else
        buffer_printf(sql, "%s*1e0", name);
}

static void add_column_sql(const CatalogColumn *column, bool is_mariadb, Buffer *sql) {
    g_autofree char *name = g_strconcat(RESULT_TABLE_ALIAS ".", column->quoted_name, NULL);
    Pb__Column__Type type = column->type;
    if (type == PB__COLUMN__TYPE__JSON)
        json_fetch_add_sql(name, sql);
    else if (result_cell_kind(column) == CELL_DOUBLE)
        add_double_sql(name, is_mariadb, sql);
    else if (type == PB__COLUMN__TYPE__BIT || type == PB__COLUMN__TYPE__ENUM || type == PB__COLUMN__TYPE__SET)
        buffer_printf(sql, "CAST(%s AS UNSIGNED)", name);
    else if (g_str_equal(column->declaration, "year(2)"))
        buffer_printf(sql, "YEAR(%s)", name);
    else if (prints_bytes_as_text(column))
        buffer_printf(sql, "CAST(%s AS BINARY(%" PRIu64 "))", name, column->length);
    else
        buffer_add_text(sql, name);
}

void result_cells_add_sql(const CatalogTable *table, bool is_mariadb, Buffer *sql) {
    for (guint i = 0; i < table->columns->len; i++) {
        buffer_add_text(sql, i == 0 ? "" : ",");
        add_column_sql(catalog_column(table, i), is_mariadb, sql);
    }
}

/* In two's complement. */
static uint64_t integer_bits(Slice text) {
    bool is_negative = text.size > 0 && text.data[0] == '-';
    uint64_t magnitude = 0;
    for (size_t i = is_negative; i < text.size; i++)
        magnitude = magnitude * 10 + (uint64_t)(text.data[i] - '0');
    return is_negative ? -magnitude : magnitude;
}

static Slice without_zerofill(Slice decimal) {
    while (decimal.size > 1 && decimal.data[0] == '0' && decimal.data[1] != '.')
        wire_skip(&decimal, 1);
    return decimal;
}

/* The client libraries end each value with a NUL. */
static void add_cell(CellKind kind, Slice value, Buffer *out) {
    if (kind == CELL_INT || kind == CELL_UINT)
        cell_add_number(out, kind, integer_bits(value));
    else if (kind == CELL_DOUBLE)
        cell_add_double(out, g_ascii_strtod((const char *)value.data, NULL));
    else
        cell_add_bytes(out, kind, kind == CELL_DECIMAL ? without_zerofill(value) : value);
}

static bool add_json_cell(char *const *values, const unsigned long *sizes, JsonTree *tree, Buffer *out) {
    Slice fields[JSON_FIELD_COUNT];
    for (size_t i = 0; i < JSON_FIELD_COUNT; i++)
        fields[i] = slice_of(values[i], sizes[i]);
    size_t start = cell_start(out, CELL_JSON);
    if (!json_fetch_rebuild(fields, tree, out))
        return false;
    cell_finish(out, start);
    return true;
}

bool result_cells_add_image(const CatalogTable *table, char *const *values, const unsigned long *sizes,
                            JsonTree *tree, Buffer *out, GError **error) {
    size_t field = 0;
    for (guint i = 0; i < table->columns->len; i++) {
        const CatalogColumn *column = catalog_column(table, i);
        CellKind kind = result_cell_kind(column);
        if (values[field] == NULL)
            buffer_add_byte(out, CELL_NULL);
        else if (kind != CELL_JSON)
            add_cell(kind, slice_of(values[field], sizes[field]), out);
        else if (!add_json_cell(values + field, sizes + field, tree, out))
            return fail(error,
                        "a document in the column %s holds a value whose stored form its text does not tell\n"
                        "hint: Store that value as a JSON string on the source, or leave the table out.",
                        column->quoted_name);
        field += kind == CELL_JSON ? JSON_FIELD_COUNT : 1;
    }
    return true;
}
