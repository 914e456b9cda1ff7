#include "appliance/collector/marks.h"
#include "proto/binlog_ts.h"
#include "tests/unit/unit.h"

static void add(Marks *marks, uint64_t ts, int64_t as_of_us, int64_t now_ms) {
    Pb__Mark mark = PB__MARK__INIT;
    mark.ts = ts;
    mark.as_of_us = as_of_us;
    marks_add(marks, &mark, now_ms);
}

START_TEST(test_the_checkpoint_takes_the_newest_mark_that_is_applied) {
    Marks marks = {0};
    for (int64_t ts = 10; ts <= 30; ts += 10)
        add(&marks, (uint64_t)ts, ts, 100 * ts);
    add(&marks, 30, 99, 9000);
    ck_assert_uint_eq(marks_pass(&marks, 19)->ts, 10);
    ck_assert_uint_eq(marks_pass(&marks, 20)->ts, 20);
    ck_assert_int_eq(marks_pass(&marks, 30)->as_of_us, 99);
    marks_clear(&marks);
}
END_TEST

START_TEST(test_the_trail_is_bounded_and_keeps_both_ends) {
    Marks marks = {0};
    for (int64_t ts = 1; ts <= 20000; ts++)
        add(&marks, (uint64_t)ts, ts, 100 * ts);
    ck_assert_uint_le(marks.trail.length, 4096);
    ck_assert_uint_eq(marks_pass(&marks, 1)->ts, 1);
    ck_assert_uint_eq(marks_newest(&marks)->ts, 20000);
    marks_clear(&marks);
}
END_TEST

static void expect_place(char *file, uint32_t number, uint64_t after_ts, const char *place_in_next_file) {
    uint64_t base = binlog_ts_base(number, after_ts);
    Pb__Mark mark = {.file = file, .ts = binlog_ts(base, number, 4) - 1};
    ck_assert_uint_gt(mark.ts, after_ts);
    ck_assert_uint_lt(mark.ts, INT64_MAX);
    g_autofree char *place = binlog_ts_describe(&mark, binlog_ts(base, number + 1, 5000000000));
    ck_assert_str_eq(place, place_in_next_file);
}

START_TEST(test_a_ts_leads_back_to_its_position_under_any_base) {
    ck_assert_uint_eq(binlog_ts(binlog_ts_base(17, 0), 17, 4711), (UINT64_C(17) << 34) + 4711);
    expect_place("my.bin.000017", 17, 0, "my.bin.000018:5000000000");
    expect_place("binlog.2000000000", 2000000000, 0, "binlog.2000000001:5000000000");
    expect_place("binlog.000001", 1, binlog_ts(0, 900, 77), "binlog.000002:5000000000");
}
END_TEST

static Pb__Mark mark_at(char *file, uint64_t base, uint64_t offset) {
    uint32_t number = 0;
    binlog_file_number(file, &number);
    Pb__Mark mark = PB__MARK__INIT;
    mark.file = file;
    mark.ts_base = base;
    mark.ts = binlog_ts(base, number, offset) - 1;
    return mark;
}

START_TEST(test_a_found_mark_joins_the_trail_under_its_base) {
    const uint64_t base = UINT64_C(5) << BINLOG_OFFSET_BITS;
    Pb__Mark before = mark_at("b.000001", base, 100);
    Pb__Mark found = mark_at("b.000001", 0, 300);
    found.reread_ts = binlog_ts(0, 1, 200);
    Marks marks = {0};
    marks_add(&marks, &before, 0);
    marks_refine(&marks, &found, before.ts + 201);
    ck_assert_uint_eq(marks_newest(&marks)->ts, before.ts);
    marks_refine(&marks, &found, before.ts + 200);
    ck_assert_uint_eq(marks_newest(&marks)->ts, before.ts + 200);
    ck_assert_uint_eq(marks_newest(&marks)->reread_ts, binlog_ts(base, 1, 200));
    marks_clear(&marks);
}
END_TEST

UNIT_SUITE(marks, test_a_found_mark_joins_the_trail_under_its_base,
           test_the_checkpoint_takes_the_newest_mark_that_is_applied,
           test_the_trail_is_bounded_and_keeps_both_ends, test_a_ts_leads_back_to_its_position_under_any_base)
