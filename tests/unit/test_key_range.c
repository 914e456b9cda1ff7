#include "appliance/sources/mysql/copy/key_range.h"
#include "tests/unit/unit.h"

static const CatalogColumn size = {.quoted_name = "`size`", .type = PB__COLUMN__TYPE__ENUM};
static const CatalogColumn code = {
    .quoted_name = "`code`", .type = PB__COLUMN__TYPE__VARCHAR, .charset = "latin1"};

/* (size, code DESC), in a table whose columns are code and size. */
static TableKey *new_key(void) {
    const KeyPart parts[] = {
        {.column_index = 1, .column = &size, .last_value = 4},
        {.column_index = 0, .column = &code, .is_descending = true},
    };
    TableKey *key = g_new0(TableKey, 1);
    key->quoted_name = g_strdup("`PRIMARY`");
    key->parts = g_array_new(false, false, sizeof(KeyPart));
    g_array_append_vals(key->parts, parts, G_N_ELEMENTS(parts));
    return key;
}

static void add_sql_after(uint64_t size_index, Buffer *sql) {
    TableKey *key = new_key();
    g_auto(Buffer) image = {0};
    cell_add_bytes(&image, CELL_BYTES, slice_of_text("it's"));
    cell_add_number(&image, CELL_UINT, size_index);
    g_auto(Buffer) cursor = {0};
    key_range_add_cursor(key, buffer_slice(&image), &cursor);
    key_range_add_sql(key, buffer_slice(&cursor), 10, sql);
    table_key_free(key);
}

START_TEST(test_reads_on_in_the_order_of_the_index) {
    g_auto(Buffer) sql = {0};
    add_sql_after(2, &sql);
    ck_assert_str_eq(buffer_text(&sql),
                     " FORCE INDEX (`PRIMARY`) WHERE `size` IN (3,4) OR `size`=2 AND `code`<_latin1'it\\'s'"
                     " ORDER BY copied.`size`,copied.`code` DESC LIMIT 10");
}
END_TEST

START_TEST(test_no_member_follows_the_last) {
    g_auto(Buffer) sql = {0};
    add_sql_after(4, &sql);
    assert_contains(buffer_text(&sql), "WHERE FALSE OR `size`=4 AND");
}
END_TEST

START_TEST(test_a_cursor_of_another_key_means_the_start) {
    TableKey *key = new_key();
    g_auto(Buffer) cursor = {0};
    cell_add_number(&cursor, CELL_UINT, 1);
    cell_add_number(&cursor, CELL_INT, 1);
    g_auto(Buffer) sql = {0};
    key_range_add_sql(key, buffer_slice(&cursor), 10, &sql);
    table_key_free(key);
    ck_assert_ptr_null(strstr(buffer_text(&sql), "WHERE"));
}
END_TEST

UNIT_SUITE(key_range, test_reads_on_in_the_order_of_the_index, test_no_member_follows_the_last,
           test_a_cursor_of_another_key_means_the_start)
