#include "appliance/sources/mysql/copy/sql_mode.h"
#include "tests/unit/unit.h"

START_TEST(test_names_become_a_binlogs_bits) {
    uint64_t bits = 1;
    ck_assert(sql_mode_parse("", &bits, NULL));
    ck_assert_uint_eq(bits, 0);
    ck_assert(sql_mode_parse("STRICT_TRANS_TABLES,ERROR_FOR_DIVISION_BY_ZERO,NO_AUTO_CREATE_USER,"
                             "NO_ENGINE_SUBSTITUTION",
                             &bits, NULL));
    ck_assert_uint_eq(bits, 1411383296);
}
END_TEST

START_TEST(test_an_unknown_name_is_refused) {
    uint64_t bits = 0;
    g_autoptr(GError) error = NULL;
    ck_assert(!sql_mode_parse("ANSI,NOVEL", &bits, &error));
    assert_contains(error->message, "NOVEL");
}
END_TEST

UNIT_SUITE(sql_mode, test_names_become_a_binlogs_bits, test_an_unknown_name_is_refused)
