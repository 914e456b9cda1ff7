#include "sinks/mysql/client/table_key.h"

#include "proto/span.h"
#include "sinks/mysql/client/members.h"

/* The columns of SHOW INDEX. */
enum {
    NON_UNIQUE = 1,
    KEY_NAME = 2,
    PLACE_IN_KEY = 3,
    COLUMN_NAME = 4,
    DIRECTION = 5,
    PREFIX_LENGTH = 7,
    INDEX_TYPE = 10,
};

enum {
    LISTED_SET_MEMBERS_MAX = 10 /* A SET is paged by listing every mask that may follow. */
};

static TableKey *key_new(const char *name) {
    TableKey *key = g_new0(TableKey, 1);
    key->quoted_name = quote_name(name);
    key->parts = g_array_new(false, false, sizeof(KeyPart));
    return key;
}

void table_key_free(TableKey *key) {
    g_free(key->quoted_name);
    g_array_unref(key->parts);
    g_free(key);
}

/* False if there are too many values to list. */
static bool count_values(KeyPart *part) {
    const CatalogColumn *column = part->column;
    if (column->type != PB__COLUMN__TYPE__ENUM && column->type != PB__COLUMN__TYPE__SET)
        return true;
    bool are_exact = false;
    g_autoptr(GPtrArray) members = members_parse(column->declaration, column->charset == NULL, &are_exact);
    part->last_value = members->len;
    if (column->type == PB__COLUMN__TYPE__ENUM)
        return true;
    if (members->len > LISTED_SET_MEMBERS_MAX)
        return false;
    part->last_value = (UINT64_C(1) << members->len) - 1;
    return true;
}

/* MariaDB's index sorts a CHAR with its padding, but under a NO PAD collation ">" compares it without.
 * A YEAR(2) is sorted as the whole year and compared by its two digits. */
static bool sorts_as_compared(const CatalogColumn *column) {
    if (g_str_equal(column->declaration, "year(2)"))
        return false;
    if (column->type != PB__COLUMN__TYPE__CHAR || column->collation == NULL)
        return true;
    return strstr(column->collation, "nopad") == NULL;
}

/* False if a key with this part cannot stand in for a primary key. */
static bool add_part(TableKey *key, MYSQL_ROW row, const CatalogTable *table) {
    int index = row[COLUMN_NAME] == NULL ? -1 : catalog_find_column(table, row[COLUMN_NAME]);
    if (db_number(row[NON_UNIQUE]) != 0 || index < 0)
        return false;
    KeyPart part = {
        .column_index = (uint32_t)index,
        .column = catalog_column(table, (size_t)index),
        .is_descending = g_strcmp0(row[DIRECTION], "D") == 0,
    };
    bool is_whole = row[PREFIX_LENGTH] == NULL;
    bool is_sorted = !g_str_equal(row[INDEX_TYPE], "HASH");
    key->can_page &= count_values(&part) && is_whole && is_sorted && sorts_as_compared(part.column);
    g_array_append_val(key->parts, part);
    return g_str_equal(row[KEY_NAME], "PRIMARY") || (is_whole && is_sorted && !part.column->nullable);
}

/* MariaDB ends each unique key of a versioned table with row_end, and does not show it if it is hidden. */
static void add_row_end(TableKey *key, const CatalogTable *table) {
    for (guint i = 0; i < key->parts->len; i++) {
        if (table_key_part(key, i)->column->is_row_end)
            return;
    }
    for (uint32_t i = 0; i < table->columns->len; i++) {
        KeyPart part = {.column_index = i, .column = catalog_column(table, i)};
        if (part.column->is_row_end)
            g_array_append_val(key->parts, part);
    }
}

/* The server sorts a table's keys so that only the first can be the one. */
TableKey *table_key_read(Db *db, const char *span, const CatalogTable *table, GError **error) {
    g_autoptr(DbRows) rows = db_query(db, error, "SHOW INDEX FROM %s", span);
    if (rows == NULL)
        return NULL;
    MYSQL_ROW row = mysql_fetch_row(rows);
    if (row == NULL)
        return key_new("");
    TableKey *key = key_new(row[KEY_NAME]);
    key->can_page = !table->is_versioned;
    do {
        if (!add_part(key, row, table)) {
            table_key_free(key);
            return key_new("");
        }
        row = mysql_fetch_row(rows);
    } while (row != NULL && db_number(row[PLACE_IN_KEY]) > 1);
    add_row_end(key, table);
    return key;
}
