#include "appliance/sources/mysql/spool.h"
#include "tests/unit/unit.h"

static char *record_text(uint32_t number) {
    return g_strnfill(number % 50 == 7 ? 5 << 20 : number * 100, (char)('a' + number % 26));
}

static void add_records(Spool *spool, uint32_t from, uint32_t until) {
    for (uint32_t number = from; number < until; number++) {
        g_autofree char *text = record_text(number);
        ck_assert(spool_add(spool, slice_of(&number, sizeof number), slice_of_text(text), NULL));
    }
}

static void expect_records(Spool *spool, uint32_t count) {
    uint64_t offset = 0;
    for (uint32_t number = 0; number < count; number++) {
        g_autofree char *text = record_text(number);
        Slice record;
        ck_assert(spool_read(spool, &offset, &record, NULL));
        ck_assert(wire_skip(&record, sizeof number) && slice_equal(record, slice_of_text(text)));
    }
    ck_assert_uint_eq(offset, spool_size(spool));
}

START_TEST(test_records_survive_spilling_truncation_and_parking) {
    g_autoptr(Spool) spool = spool_new(g_get_tmp_dir());
    add_records(spool, 0, 20);
    uint64_t savepoint = spool_size(spool);
    add_records(spool, 100, 200);
    spool_truncate(spool, savepoint);
    add_records(spool, 20, 120);
    expect_records(spool, 120);
    ck_assert(spool_park(spool, NULL));
    expect_records(spool, 120);
}
END_TEST

START_TEST(test_an_unusable_folder_is_a_passing_fault) {
    g_autoptr(Spool) spool = spool_new("/dev/null/none");
    g_autofree char *large = record_text(7);
    g_autoptr(GError) error = NULL;
    ck_assert(!spool_add(spool, slice_of_text("x"), slice_of_text(large), &error));
    ck_assert(error_is(error, RF_ERROR_PASSING));
}
END_TEST

UNIT_SUITE(spool, test_records_survive_spilling_truncation_and_parking,
           test_an_unusable_folder_is_a_passing_fault)
