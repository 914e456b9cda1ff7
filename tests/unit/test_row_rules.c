#include "appliance/config/config.h"
#include "appliance/rules/row_rules.h"
#include "tests/unit/rows.h"
#include "tests/unit/unit.h"

enum {
    COLUMN_COUNT = 3
};

#define FILTER(keys) "filter: {event-filters: [{matcher: [d.t], " keys "}]}"
#define SELECTOR(columns) "sink: {column-selectors: [{matcher: [d.t], columns: [" columns "]}]}"

static RowRules *rules_of(const char *yaml) {
    g_autoptr(Pb__Config) config = config_read_text("test", slice_of_text(yaml), CONFIG_YAML, NULL, NULL);
    ck_assert_ptr_nonnull(config);
    return row_rules_new(config, NULL);
}

/* For d.t (secret, id, n), whose key is id. */
static RowFilter *filter_of(const RowRules *rules, GError **error) {
    Pb__Column columns[COLUMN_COUNT] = {PB__COLUMN__INIT, PB__COLUMN__INIT, PB__COLUMN__INIT};
    columns[0].name = "Secret";
    columns[1].name = "id";
    columns[2].name = "n";
    Pb__Table table = PB__TABLE__INIT;
    table.database = "d";
    table.name = "t";
    table.columns = (Pb__Column *[]){&columns[0], &columns[1], &columns[2]};
    table.n_columns = COLUMN_COUNT;
    table.primary_key = (uint32_t[]){1};
    table.n_primary_key = 1;
    g_auto(Buffer) packed = {0};
    message_pack(&table, &packed);
    return row_filter_new(rules, buffer_slice(&packed), error);
}

static bool apply(const char *yaml, const Buffer *rows, Buffer *out, GError **error) {
    g_autoptr(RowRules) rules = rules_of(yaml);
    g_autoptr(RowFilter) filter = filter_of(rules, error);
    Row row;
    for (Slice rest = buffer_slice(rows); filter != NULL && row_next(&rest, &row);) {
        if (!row_filter_apply(filter, &row, out, error))
            return false;
    }
    return filter != NULL;
}

/* The rows are an insert at ts 1, an update of n from 1 to 2 at ts 2, a delete at ts 3 and a copied row at 4.
 */
static void assert_keeps(const char *yaml, const char *wanted) {
    const int64_t old[] = {9, 5, 1};
    const int64_t new[] = {9, 5, 2};
    g_auto(Buffer) rows = {0};
    add_row(&rows, (Position){1, 0}, NULL, old, COLUMN_COUNT);
    add_row(&rows, (Position){2, 0}, old, new, COLUMN_COUNT);
    add_row(&rows, (Position){3, 0}, new, NULL, COLUMN_COUNT);
    size_t start = row_start(&rows);
    add_integers(&rows, old, COLUMN_COUNT);
    row_finish(&rows, start, start + sizeof(RowHeader), (RowHeader){.position = {4, 0}, .flags = ROW_COPIED});
    g_auto(Buffer) out = {0};
    ck_assert(apply(yaml, &rows, &out, NULL));
    g_auto(Buffer) kept = {0};
    Row row;
    for (Slice rest = buffer_slice(&out); row_next(&rest, &row);)
        buffer_add_uint(&kept, row.header.position.ts);
    ck_assert_msg(g_str_equal(buffer_text(&kept), wanted), "%s keeps %s", yaml, buffer_text(&kept));
}

START_TEST(test_rows_are_dropped_by_kind_transaction_and_value) {
    assert_keeps("", "1234");
    assert_keeps(FILTER("ignore-event: [all dml]"), "");
    assert_keeps(FILTER("ignore-event: [all ddl]"), "1234");
    assert_keeps(FILTER("ignore-event: [INSERT]"), "23");
    assert_keeps(FILTER("ignore-event: [update, delete]"), "14");
    assert_keeps("filter: {ignore-txn-start-ts: [4, 3, 1]}", "24");
    assert_keeps(FILTER("ignore-insert-value-expr: n = 1"), "23");
    assert_keeps(FILTER("ignore-update-old-value-expr: n = 1"), "134");
    assert_keeps(FILTER("ignore-update-old-value-expr: n = 2, ignore-update-new-value-expr: n = 1"), "1234");
    assert_keeps(FILTER("ignore-update-old-value-expr: n = 2, ignore-update-new-value-expr: n = 2"), "134");
    assert_keeps(FILTER("ignore-delete-value-expr: n = 2"), "124");
    assert_keeps(FILTER("ignore-delete-value-expr: n = NULL"), "1234");
    assert_keeps(FILTER("ignore-event: [delete]}, {matcher: ['*.*'], ignore-event: [update]}, {matcher: "
                        "[d.u], ignore-event: [insert]"),
                 "14");
    assert_keeps(FILTER("ignore-insert-value-expr: secret = 9") "\n" SELECTOR("id"), "23");
}
END_TEST

START_TEST(test_a_filter_can_work_as_dms_do) {
#define BOTH(old, new)                                                                                       \
    FILTER("match-both-values: true, ignore-update-old-value-expr: " old                                     \
           ", ignore-update-new-value-expr: " new)
    assert_keeps(BOTH("n = 1", "n = 2"), "134");
    assert_keeps(BOTH("n = 1", "n = 1"), "1234");
    assert_keeps(BOTH("n = 2", "n = 2"), "1234");
    assert_keeps(BOTH("n = 1", "''"), "134");
    assert_keeps(BOTH("''", "n = 2"), "134");
    assert_keeps(FILTER("keep-event: [update, all ddl]"), "2");
    assert_keeps(FILTER("binlog-only: true, keep-event: [none]"), "4");
    assert_keeps(FILTER("binlog-only: true, ignore-insert-value-expr: n = 1"), "234");
    assert_keeps(FILTER("allow-missing-columns: true, ignore-delete-value-expr: n = 2 OR gone = 1"), "1234");
    assert_keeps(FILTER("stop-event: [insert], ignore-event: [insert], binlog-only: true"), "234");

    g_auto(Buffer) rows = {0};
    g_auto(Buffer) out = {0};
    g_autoptr(GError) error = NULL;
    add_row(&rows, (Position){1, 0}, (int64_t[]){9, 5, 1}, NULL, COLUMN_COUNT);
    ck_assert(!apply(FILTER("stop-event: [delete]"), &rows, &out, &error));
    assert_contains(error->message, "stops the changefeed at a delete");
}
END_TEST

#define EXTRACT(column)                                                                                      \
    "sink: {dispatchers: [{matcher: [d.t], extract-columns: [{from: table, regexp: (.), "                    \
    "target-column: " column "}]}]}"

START_TEST(test_extract_columns_end_each_image_and_join_the_key) {
    g_auto(Buffer) rows = {0};
    g_auto(Buffer) out = {0};
    add_row(&rows, (Position){1, 2}, (int64_t[]){9, 5, 1}, NULL, COLUMN_COUNT);
    ck_assert(apply(EXTRACT("shard"), &rows, &out, NULL));
    Row row;
    Cell cells[COLUMN_COUNT + 1];
    ck_assert(row_next(&(Slice){out.data, out.size}, &row));
    ck_assert(image_read(row.before, cells, G_N_ELEMENTS(cells)) && row.after.size == 0);
    ck_assert(slice_equal(cells[COLUMN_COUNT].bytes, slice_of_text("t")));

    g_autoptr(RowRules) rules = rules_of(EXTRACT("shard"));
    g_autoptr(RowFilter) filter = filter_of(rules, NULL);
    Slice packed = row_filter_definition(filter);
    g_autoptr(Pb__Table) table = pb__table__unpack(NULL, packed.size, packed.data);
    ck_assert_uint_eq(table->n_primary_key, 2);
    ck_assert_str_eq(table->columns[table->primary_key[1]]->name, "shard");

    g_autoptr(GError) error = NULL;
    ck_assert(!apply(EXTRACT("N"), &rows, &out, &error));
    assert_contains(error->message, "which is a column of `d`.`t` already");
}
END_TEST

START_TEST(test_a_selector_cuts_cells_and_definition) {
    const char *yaml = SELECTOR("'*', '!secret']}, {matcher: ['*.*'], columns: [id");
    g_auto(Buffer) rows = {0};
    g_auto(Buffer) wanted = {0};
    g_auto(Buffer) out = {0};
    add_row(&rows, (Position){1, 2}, (int64_t[]){9, 5, 1}, (int64_t[]){8, 5, 2}, COLUMN_COUNT);
    add_row(&wanted, (Position){1, 2}, (int64_t[]){5, 1}, (int64_t[]){5, 2}, 2);
    ck_assert(apply(yaml, &rows, &out, NULL));
    ck_assert(slice_equal(buffer_slice(&out), buffer_slice(&wanted)));

    g_autoptr(RowRules) rules = rules_of(yaml);
    g_autoptr(RowFilter) filter = filter_of(rules, NULL);
    Slice packed = row_filter_definition(filter);
    g_autoptr(Pb__Table) table = pb__table__unpack(NULL, packed.size, packed.data);
    ck_assert_uint_eq(table->n_columns, 2);
    ck_assert_str_eq(table->columns[table->primary_key[0]]->name, "id");
}
END_TEST

START_TEST(test_the_key_must_remain) {
    g_autoptr(RowRules) rules = rules_of(SELECTOR("n"));
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(filter_of(rules, &error));
    assert_contains(error->message, "cuts `id`, which is part of the key of `d`.`t`");
}
END_TEST

START_TEST(test_minimal_images) {
    g_auto(Buffer) rows = {0}; /* UPDATE t SET secret = 1 WHERE id = 5 */
    size_t start = row_start(&rows);
    buffer_add_byte(&rows, CELL_ABSENT);
    cell_add_number(&rows, CELL_INT, 5);
    buffer_add_byte(&rows, CELL_ABSENT);
    size_t after_start = rows.size;
    cell_add_number(&rows, CELL_INT, 1);
    buffer_add(&rows, (uint8_t[]){CELL_ABSENT, CELL_ABSENT}, 2);
    row_finish(&rows, start, after_start, (RowHeader){.position = {77, 0}, .kind = ROW_UPDATE});
    g_auto(Buffer) out = {0};
    ck_assert(apply(FILTER("ignore-update-new-value-expr: id = 5 AND secret = 1"), &rows, &out, NULL));
    ck_assert(apply(SELECTOR("id, n"), &rows, &out, NULL));
    ck_assert_uint_eq(out.size, 0);
    g_autoptr(GError) error = NULL;
    ck_assert(!apply(FILTER("ignore-update-new-value-expr: n = 5"), &rows, &out, &error));
    assert_contains(error->message, "ignore-update-new-value-expr \"n = 5\" has no sure answer at ts 77 for "
                                    "a row of `d`.`t`: the column \"n\" is not in");
}
END_TEST

UNIT_SUITE(row_rules, test_a_filter_can_work_as_dms_do, test_extract_columns_end_each_image_and_join_the_key,
           test_rows_are_dropped_by_kind_transaction_and_value, test_a_selector_cuts_cells_and_definition,
           test_the_key_must_remain, test_minimal_images)
