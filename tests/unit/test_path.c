#include "appliance/collector/path.h"
#include "tests/unit/rows.h"
#include "tests/unit/unit.h"

#define ROW_BYTES (sizeof(RowHeader) + 9)

/* Two blocks: the transactions 10 (two rows), 20 (three rows, across both) and 30 (one row). */
static Path six_rows(void) {
    static const Position positions[2][3] = {{{10, 1}, {10, 2}, {20, 1}}, {{20, 2}, {20, 3}, {30, 1}}};
    Path path = {0};
    for (int block = 0; block < 2; block++) {
        g_auto(Buffer) rows = {0};
        for (int i = 0; i < 3; i++)
            add_row(&rows, positions[block][i], NULL, (int64_t[]){i}, 1);
        path_append(&path, block_new(buffer_slice(&rows), &(RunTable){0}, 1, rows.size));
    }
    return path;
}

static size_t cut(Path *path, CutLimits limits, bool should_end_transaction) {
    bool ends_transaction = false;
    path_cut(path, limits, &ends_transaction);
    ck_assert_int_eq(ends_transaction, should_end_transaction);
    return path->handed_bytes / ROW_BYTES;
}

START_TEST(test_a_cut_stops_at_the_gate_or_the_size) {
    Path path = six_rows();
    ck_assert_uint_eq(cut(&path, (CutLimits){.gate = {20, 2}, .bytes = SIZE_MAX}, true), 4);
    ck_assert_uint_eq(cut(&path, (CutLimits){.gate = POSITION_MAX, .bytes = 1}, true), 1);
    ck_assert_uint_eq(cut(&path, (CutLimits){.gate = POSITION_MAX, .bytes = 4 * ROW_BYTES}, true), 4);
    path_consume(&path);
    assert_position(path_head(&path), 20, 3);
    ck_assert_uint_eq(path.bytes, 3 * ROW_BYTES);
    path_clear(&path);
}
END_TEST

START_TEST(test_a_cut_keeps_transactions_whole_if_it_can) {
    Path path = six_rows();
    CutLimits limits = {
        .gate = POSITION_MAX, .bytes = 4 * ROW_BYTES, .keeps_transactions = true, .received = {30, 1}};
    ck_assert_uint_eq(cut(&path, limits, true), 2);
    limits.bytes = ROW_BYTES;
    ck_assert_uint_eq(cut(&path, limits, false), 1);
    limits.bytes = SIZE_MAX;
    ck_assert_uint_eq(cut(&path, limits, true), 5);
    limits.received = position_end_of(30);
    ck_assert_uint_eq(cut(&path, limits, true), 6);
    path_clear(&path);
}
END_TEST

START_TEST(test_dropping_spares_the_handed_rows) {
    Path path = six_rows();
    cut(&path, (CutLimits){.gate = {10, 2}, .bytes = SIZE_MAX}, true);
    Position first_dropped = path_drop_waiting(&path);
    assert_position(first_dropped, 20, 1);
    assert_position(path_head(&path), 10, 1);
    path_consume(&path);
    ck_assert_uint_eq(path.bytes, 0);
}
END_TEST

START_TEST(test_a_probe_is_the_first_row_alone) {
    Path path = six_rows();
    Position first_dropped = path_keep_probe(&path);
    assert_position(first_dropped, 10, 2);
    assert_position(path_head(&path), 10, 1);
    ck_assert_uint_eq(path.bytes, ROW_BYTES);
    path_clear(&path);
}
END_TEST

UNIT_SUITE(path, test_a_cut_stops_at_the_gate_or_the_size, test_a_cut_keeps_transactions_whole_if_it_can,
           test_dropping_spares_the_handed_rows, test_a_probe_is_the_first_row_alone)
