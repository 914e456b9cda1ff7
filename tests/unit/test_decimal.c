#include "proto/decimal.h"
#include "tests/unit/hex.h"
#include "tests/unit/unit.h"

static void assert_reads(const char *hex, unsigned precision, unsigned scale, const char *expected) {
    g_auto(Buffer) bytes = {0};
    g_auto(Buffer) text = {0};
    Slice from = bytes_of_hex(&bytes, hex);
    ck_assert(decimal_to_text(&from, precision, scale, &text));
    ck_assert_str_eq(buffer_text(&text), expected);
    ck_assert_uint_eq(from.size, 0);
}

static void assert_refuses(const char *hex, unsigned precision, unsigned scale) {
    g_auto(Buffer) bytes = {0};
    g_auto(Buffer) text = {0};
    Slice from = bytes_of_hex(&bytes, hex);
    ck_assert(!decimal_to_text(&from, precision, scale, &text));
    ck_assert_uint_eq(from.size, bytes.size);
    ck_assert_uint_eq(text.size, 0);
}

START_TEST(test_values_from_a_binlog) {
    assert_reads("810dfb38d204d2", 14, 4, "1234567890.1234");
    assert_reads("7ef204c72dfb2d", 14, 4, "-1234567890.1234");
    assert_reads("800000", 5, 2, "0.00");
    assert_reads("7ffffe", 5, 5, "-0.00001");
    assert_reads("800000000100000000", 20, 0, "1000000000");
    assert_reads("8000000700000001", 18, 9, "7.000000001");
    assert_reads("7a0a1f00c4653600c4653600c4653600c4653600c4653600c4653600fc18", 65, 30,
                 "-99999999999999999999999999999999999.999999999999999999999999999999");
}
END_TEST

START_TEST(test_zero_has_no_sign) {
    assert_reads("7fffff", 5, 2, "0.00");
}
END_TEST

START_TEST(test_damage_changes_nothing) {
    assert_refuses("80", 0, 0);
    assert_refuses("8000", 2, 3);
    assert_refuses("8000", 5, 2);
    assert_refuses("8a", 1, 0);
    assert_refuses("bb9aca00", 9, 0);
    assert_refuses("8164", 3, 2);
    assert_refuses("80000000000000000000000000000000000000000000000000000000000000000000000000", 82, 0);
}
END_TEST

UNIT_SUITE(decimal, test_values_from_a_binlog, test_zero_has_no_sign, test_damage_changes_nothing)
