#include "appliance/migration/row_names.h"

#include "appliance/sources/mysql/copy/result_cells.h"

#include <inttypes.h>

enum {
    KEY_CHARACTERS_MAX = 255,
    VALUE_CHARACTERS_MAX = 40,
};

static void add_value_sql(const CatalogColumn *column, int limit, Buffer *sql) {
    const char *name = column->quoted_name;
    CellKind kind = result_cell_kind(column);
    bool is_printed = column->type == PB__COLUMN__TYPE__CHAR && !g_str_equal(column->data_type, "binary");
    if (column->charset != NULL || is_printed || kind == CELL_TEMPORAL || kind == CELL_JSON)
        buffer_printf(sql, ",QUOTE(LEFT(CONVERT(%s USING utf8mb4),%d))", name, limit);
    else if (kind == CELL_BYTES)
        buffer_printf(sql, ",CONCAT('0x',HEX(LEFT(CAST(%s AS BINARY),%d)))", name, limit);
    else
        buffer_printf(sql, ",%s+0", name);
}

static void add_printable(GString *line, const char *value) {
    g_autofree char *valid = g_utf8_make_valid(value == NULL ? "NULL" : value, -1);
    for (const char *next = valid; *next != '\0'; next++) {
        if (g_ascii_iscntrl(*next))
            g_string_append_printf(line, "\\x%02x", *next);
        else
            g_string_append_c(line, *next);
    }
}

static char *describe(const TablePair *pair, const Difference *difference, MYSQL_ROW values) {
    uint64_t on_source = difference->counts[DB_SOURCE];
    uint64_t on_target = difference->counts[DB_TARGET];
    GString *line = g_string_new(NULL);
    if (on_source == on_target)
        g_string_append(line, "changed on the target:");
    else if (on_source + on_target == 1)
        g_string_append(line, on_source == 1 ? "missing on the target:" : "extra on the target:");
    else
        g_string_append_printf(line, "%" PRIu64 " on the source, %" PRIu64 " on the target:", on_source,
                               on_target);
    for (guint i = 0; i < pair->shown_columns->len; i++) {
        const CatalogColumn *column = pair->shown_columns->pdata[i];
        g_string_append_printf(line, "%s %s=", i == 0 ? "" : ",", column->name);
        add_printable(line, values[i]);
    }
    return g_string_free(line, false);
}

/* Takes the difference out of `unnamed`, since its row may come again. */
static void name_row(const TablePair *pair, MYSQL_ROW row, GArray *unnamed, GPtrArray *lines) {
    for (guint i = 0; i < unnamed->len; i++) {
        if (g_array_index(unnamed, Difference, i).identity == db_number(row[0])) {
            g_ptr_array_add(lines, describe(pair, &g_array_index(unnamed, Difference, i), row + 1));
            g_array_remove_index_fast(unnamed, i);
            return;
        }
    }
}

static bool name_from(TablePair *pair, TableSide *side, Slice where, GArray *unnamed, GPtrArray *lines,
                      GError **error) {
    if (unnamed->len == 0)
        return true;
    g_auto(Buffer) sql = {0};
    buffer_printf(&sql, "%s%s", side->select, buffer_text(&side->identity));
    for (guint i = 0; i < pair->shown_columns->len; i++)
        add_value_sql(pair->shown_columns->pdata[i],
                      pair->has_key ? KEY_CHARACTERS_MAX : VALUE_CHARACTERS_MAX, &sql);
    buffer_printf(&sql, " FROM %s", side->from);
    differences_add_sql(side, where, &g_array_index(unnamed, Difference, 0), unnamed->len, &sql);
    g_autoptr(DbRows) rows = table_side_stream(side, buffer_slice(&sql), error);
    if (rows == NULL)
        return false;
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;)
        name_row(pair, row, unnamed, lines);
    return db_errno(side->db) == 0 || db_fail(side->db, error);
}

bool row_names_add(TablePair *pair, Slice where, const Difference *differences, size_t count,
                   GPtrArray *lines, GError **error) {
    g_autoptr(GArray) unnamed = g_array_new(false, false, sizeof(Difference));
    g_array_append_vals(unnamed, differences, (guint)count);
    for (size_t i = 0; i < table_pair_side_count(pair, DB_SOURCE); i++) {
        if (!name_from(pair, table_pair_side(pair, DB_SOURCE, i), where, unnamed, lines, error))
            return false;
    }
    return name_from(pair, &pair->sides[DB_TARGET], where, unnamed, lines, error);
}
