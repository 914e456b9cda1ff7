#include "sinks/mysql/key_values.h"

#include "sinks/mysql/client/sql_text.h"

enum {
    SHOWN_BYTES_MAX = 100
};

static void key_value_clear(void *data) {
    KeyValue *value = data;
    g_free(value->condition);
    g_free(value->shown);
}

GArray *key_values_new(void) {
    GArray *values = g_array_new(false, false, sizeof(KeyValue));
    g_array_set_clear_func(values, key_value_clear);
    return values;
}

void key_part_add_equality(Buffer *sql, const CatalogTable *table, const CatalogKey *key, guint part,
                           const char *alias, Slice value) {
    const char *name = key_part_column(table, key, part)->quoted_name;
    guint prefix = g_array_index(key->prefixes, guint, part);
    if (prefix == 0)
        buffer_printf(sql, "%s%s=", alias, name);
    else
        buffer_printf(sql, "LEFT(%s%s,%u)=LEFT(", alias, name, prefix);
    buffer_add_slice(sql, value);
    if (prefix != 0)
        buffer_printf(sql, ",%u)", prefix);
}

static bool is_number(const CatalogColumn *column) {
    return column->type <= PB__COLUMN__TYPE__YEAR || column->type == PB__COLUMN__TYPE__ENUM ||
           column->type == PB__COLUMN__TYPE__SET;
}

/* Not so a time, or MariaDB's UUID and INET6, which are read as they print. */
static bool is_bytes(const CatalogColumn *column) {
    return column->charset == NULL &&
           (strstr(column->data_type, "binary") != NULL || column->type >= PB__COLUMN__TYPE__BLOB);
}

static void add_hexadecimal(Buffer *out, Slice bytes) {
    buffer_add_text(out, "x'");
    for (size_t i = 0; i < bytes.size; i++)
        buffer_printf(out, "%02x", bytes.data[i]);
    buffer_add_byte(out, '\'');
}

static void add_literal(Buffer *out, const CatalogColumn *column, Slice value) {
    if (is_number(column)) {
        buffer_add_slice(out, value);
        return;
    }
    if (!is_bytes(column))
        buffer_printf(out, "_%s ", column->charset != NULL ? column->charset : "ascii");
    add_hexadecimal(out, value);
}

static bool is_printable(Slice text) {
    for (size_t i = 0; i < text.size; i++) {
        if (g_ascii_iscntrl(text.data[i]))
            return false;
    }
    return g_utf8_validate_len((const char *)text.data, text.size, NULL);
}

void key_part_add_shown(Buffer *out, const CatalogColumn *column, Slice value) {
    Slice start = slice_of(value.data, MIN(value.size, SHOWN_BYTES_MAX));
    buffer_printf(out, "%s%s=", out->size == 0 ? "" : ", ", column->quoted_name);
    if (is_number(column))
        buffer_add_slice(out, start);
    else if (is_printable(start))
        sql_add_string(out, start);
    else
        add_hexadecimal(out, start);
    buffer_add_text(out, start.size < value.size ? "..." : "");
}

static void add_value(const CatalogTable *table, const CatalogKey *key, MYSQL_ROW row,
                      const unsigned long *sizes, GArray *values) {
    g_auto(Buffer) condition = {0};
    g_auto(Buffer) shown = {0};
    g_auto(Buffer) literal = {0};
    for (guint part = 0; part < key->columns->len; part++) {
        const CatalogColumn *column = key_part_column(table, key, part);
        if (row[part] == NULL)
            return;
        literal.size = 0;
        add_literal(&literal, column, slice_of(row[part], sizes[part]));
        buffer_add_text(&condition, part == 0 ? "" : " AND ");
        key_part_add_equality(&condition, table, key, part, "", buffer_slice(&literal));
        key_part_add_shown(&shown, column, slice_of(row[part], sizes[part]));
    }
    KeyValue value = {g_strdup(buffer_text(&condition)), g_strdup(buffer_text(&shown))};
    g_array_append_val(values, value);
}

bool key_values_read(Db *db, const CatalogTable *table, const CatalogKey *key, Slice rows, GArray *values,
                     GError **error) {
    g_auto(Buffer) sql = {0};
    for (guint part = 0; part < key->columns->len; part++) {
        const CatalogColumn *column = key_part_column(table, key, part);
        const char *conversion = column->type == PB__COLUMN__TYPE__FLOAT ? "+0e0"
                                 : is_number(column)                     ? "+0"
                                                                         : "";
        buffer_printf(&sql, "%st.%s%s", part == 0 ? "SELECT " : ",", column->quoted_name, conversion);
    }
    buffer_add_text(&sql, " FROM ");
    buffer_add_slice(&sql, rows);
    bool is_sent = mysql_real_query(db->mysql, (const char *)sql.data, sql.size) == 0;
    g_autoptr(DbRows) found = is_sent ? mysql_store_result(db->mysql) : NULL;
    if (found == NULL)
        return db_fail(db, error);
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(found)) != NULL;)
        add_value(table, key, row, mysql_fetch_lengths(found), values);
    return true;
}
