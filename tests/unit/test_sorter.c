#include "appliance/sources/sorter.h"
#include "tests/unit/unit.h"

#include <inttypes.h>

enum {
    TINY_MEMORY_BYTES = 300, /* A few rows, so that runs are merged at three levels. */
    ROW_COUNT = 3000,
};

typedef struct {
    GString *rows;
    GArray *positions;
} Taken;

/* The first letter of a value stands for its unique column. */
static bool changes_unique_key(void *context, const TikvRow *update) {
    (void)context;
    return update->value.data[0] != update->old_value.data[0];
}

static bool take(void *context, const TikvRow *row, Position position, GError **error) {
    (void)error;
    Taken *taken = context;
    GArray *positions = taken->positions;
    ck_assert(positions->len == 0 ||
              position_before(g_array_index(positions, Position, positions->len - 1), position));
    ck_assert_uint_eq(position.ts, row->commit_ts);
    ck_assert(position_before(position, sorter_ddl_position(position.ts, 0)));
    ck_assert(row->is_delete == (row->value.size == 0));
    g_array_append_val(positions, position);
    g_string_append_printf(taken->rows, "%" PRIu64 ":", row->commit_ts);
    g_string_append_len(taken->rows, (const char *)row->old_value.data, (gssize)row->old_value.size);
    g_string_append_c(taken->rows, '>');
    g_string_append_len(taken->rows, (const char *)row->value.data, (gssize)row->value.size);
    g_string_append_c(taken->rows, ' ');
    return true;
}

static Taken taken_new(void) {
    return (Taken){g_string_new(NULL), g_array_new(false, false, sizeof(Position))};
}

static void taken_clear(Taken *taken) {
    g_string_free(taken->rows, true);
    g_array_unref(taken->positions);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Taken, taken_clear)

static bool add(Sorter *sorter, uint64_t ts, uint8_t table, uint8_t handle, const char *old,
                const char *value) {
    uint8_t key[] = {'t', 0x80, 0, 0, 0, 0, 0, 0, table, '_', 'r', handle};
    TikvRow row = {
        ts, ts - 1, value[0] == '\0', slice_of(key, sizeof key), slice_of_text(value), slice_of_text(old)};
    return sorter_add(sorter, &row, NULL);
}

static void release(Sorter *sorter, uint64_t ts, Taken *taken) {
    ck_assert(sorter_release(sorter, ts, &(SorterOutput){changes_unique_key, take, taken}, NULL));
}

START_TEST(test_unique_values_are_freed_before_they_are_taken) {
    g_autoptr(Sorter) sorter = sorter_new(g_get_tmp_dir(), SORTER_MEMORY_BYTES, 1);
    g_auto(Taken) taken = taken_new();
    add(sorter, 9, 1, 9, "", "z");
    add(sorter, 5, 1, 1, "", "c1");
    add(sorter, 5, 1, 2, "a2", "b2");
    add(sorter, 5, 1, 3, "b3", "a3");
    add(sorter, 5, 1, 4, "d4", "dd");
    add(sorter, 5, 1, 5, "c5", "");
    add(sorter, 5, 1, 3, "b3", "a3");
    add(sorter, 6, 1, 1, "c1", "e1");
    release(sorter, 8, &taken);
    ck_assert_str_eq(taken.rows->str, "5:c5> 5:a2> 5:b3> 5:d4>dd 5:>c1 5:>b2 5:>a3 6:c1> 6:>e1 ");
    release(sorter, 9, &taken);
    ck_assert(g_str_has_suffix(taken.rows->str, " 6:>e1 9:>z "));
}
END_TEST

START_TEST(test_a_row_at_a_released_ts_is_refused) {
    g_autoptr(Sorter) sorter = sorter_new(g_get_tmp_dir(), SORTER_MEMORY_BYTES, 4);
    g_auto(Taken) taken = taken_new();
    ck_assert(!add(sorter, 4, 1, 1, "", "a"));
    release(sorter, 7, &taken);
    ck_assert(!add(sorter, 7, 1, 1, "", "a"));
    ck_assert(add(sorter, 8, 1, 1, "", "a"));
    ck_assert(!sorter_add(sorter, &(TikvRow){.commit_ts = 9, .key = slice_of_text("m")}, NULL));
}
END_TEST

START_TEST(test_positions_do_not_depend_on_other_tables) {
    g_autoptr(Sorter) alone = sorter_new(g_get_tmp_dir(), SORTER_MEMORY_BYTES, 1);
    g_autoptr(Sorter) among = sorter_new(g_get_tmp_dir(), SORTER_MEMORY_BYTES, 1);
    g_auto(Taken) one = taken_new();
    g_auto(Taken) two = taken_new();
    add(alone, 5, 2, 1, "", "a");
    add(among, 5, 2, 1, "", "a");
    add(among, 5, 1, 1, "", "b");
    release(alone, 5, &one);
    release(among, 5, &two);
    ck_assert(
        position_equal(g_array_index(one.positions, Position, 0), g_array_index(two.positions, Position, 1)));
}
END_TEST

static void add_numbered(Sorter *sorter, unsigned number) {
    static const char *const changes[][2] = {{"", "a"}, {"a", "b"}, {"a", "aa"}, {"a", ""}};
    const char *const *change = changes[number % 7 % G_N_ELEMENTS(changes)];
    ck_assert(add(sorter, 2 + number / 200, number % 3, number % 200, change[0], change[1]));
}

START_TEST(test_spilled_and_repeated_rows_come_out_the_same) {
    g_autoptr(Sorter) plain = sorter_new(g_get_tmp_dir(), SORTER_MEMORY_BYTES, 1);
    g_autoptr(Sorter) tiny = sorter_new(g_get_tmp_dir(), TINY_MEMORY_BYTES, 1);
    g_auto(Taken) wanted = taken_new();
    g_auto(Taken) got = taken_new();
    for (unsigned i = 0; i < ROW_COUNT; i++) {
        add_numbered(plain, i);
        add_numbered(tiny, i * 1237 % ROW_COUNT);
    }
    release(plain, 100, &wanted);
    release(tiny, 4, &got);
    for (unsigned i = ROW_COUNT - 1; i >= 600; i -= 3)
        add_numbered(tiny, i);
    release(tiny, 9, &got);
    release(tiny, 100, &got);
    ck_assert_uint_gt(wanted.positions->len, ROW_COUNT);
    ck_assert(g_string_equal(got.rows, wanted.rows));
    ck_assert_mem_eq(got.positions->data, wanted.positions->data, wanted.positions->len * sizeof(Position));
}
END_TEST

UNIT_SUITE(sorter, test_unique_values_are_freed_before_they_are_taken, test_a_row_at_a_released_ts_is_refused,
           test_positions_do_not_depend_on_other_tables, test_spilled_and_repeated_rows_come_out_the_same)
