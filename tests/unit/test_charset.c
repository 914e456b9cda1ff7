#include "proto/charset.h"
#include "tests/unit/hex.h"
#include "tests/unit/unit.h"

enum {
    BIG5 = 1,
    LATIN1 = 8,
    UJIS = 12,
    SJIS = 13,
    GBK = 28,
    UTF8MB3 = 33,
    KEYBCS2 = 37,
    UTF8MB4 = 45,
    UTF16 = 54,
    GB18030 = 248
};

static void assert_converts(uint32_t collation, const char *hex, const char *expected) {
    g_auto(Buffer) bytes = {0};
    g_autofree char *text = charset_to_utf8(charset_of_collation(collation), bytes_of_hex(&bytes, hex));
    ck_assert_pstr_eq(text, expected);
}

static size_t first_size(uint32_t collation, const char *hex) {
    g_auto(Buffer) bytes = {0};
    return charset_char_size(charset_of_collation(collation), bytes_of_hex(&bytes, hex));
}

START_TEST(test_ids_of_both_servers_are_known) {
    ck_assert_str_eq(charset_name(charset_of_collation(COLLATION_BINARY)), "binary");
    ck_assert_str_eq(charset_name(charset_of_collation(76)), "utf8mb3");
    ck_assert_str_eq(charset_name(charset_of_collation(255)), "utf8mb4");
    ck_assert_str_eq(charset_name(charset_of_collation(323)), "utf8mb4");
    ck_assert_str_eq(charset_name(charset_of_collation(1032)), "latin1");
    ck_assert_str_eq(charset_name(charset_of_collation(2304)), "utf8mb4");
    ck_assert_str_eq(charset_name(charset_of_collation(3271)), "utf32");
    ck_assert_ptr_null(charset_of_collation(0));
    ck_assert_ptr_null(charset_of_collation(3272));
    ck_assert_ptr_null(charset_of_collation(65536 + LATIN1));
}
END_TEST

START_TEST(test_every_charset_has_a_converter) {
    for (uint32_t id = 0; id <= UINT16_MAX; id++) {
        const Charset *charset = charset_of_collation(id);
        if (charset == NULL)
            continue;
        const char *name = charset_name(charset);
        if (strcmp(name, "utf32") == 0)
            assert_converts(id, "00000061", "a");
        else if (strcmp(name, "utf16le") == 0)
            assert_converts(id, "6100", "a");
        else if (strcmp(name, "utf16") == 0 || strcmp(name, "ucs2") == 0)
            assert_converts(id, "0061", "a");
        else
            assert_converts(id, "61", "a");
    }
}
END_TEST

START_TEST(test_text_converts_as_on_the_servers) {
    assert_converts(LATIN1, "", "");
    assert_converts(LATIN1, "63e980", "cé€");
    assert_converts(LATIN1, "81618d8f909de9", "\302\201a\302\215\302\217\302\220\302\235é");
    assert_converts(GBK, "d55c", "誠");
    assert_converts(SJIS, "955c5c7e", "表\\~");
    assert_converts(KEYBCS2, "8081", "Čü");
    assert_converts(UTF16, "d83dde00", "😀");
}
END_TEST

START_TEST(test_invalid_text_and_nul_are_refused) {
    assert_converts(LATIN1, "610062", NULL);
    assert_converts(UTF16, "0000", NULL);
    assert_converts(UTF8MB4, "6100", NULL);
    assert_converts(UTF8MB4, "c3", NULL);
    assert_converts(UTF8MB3, "f09f9880", NULL);
    assert_converts(GBK, "61d5", NULL);
}
END_TEST

START_TEST(test_character_size_needs_a_proper_trail) {
    ck_assert_uint_eq(first_size(GBK, "d55c"), 2);
    ck_assert_uint_eq(first_size(GBK, "d527"), 1);
    ck_assert_uint_eq(first_size(GBK, "d5"), 1);
    ck_assert_uint_eq(first_size(BIG5, "a460"), 2);
    ck_assert_uint_eq(first_size(SJIS, "b15c"), 1);
    ck_assert_uint_eq(first_size(UJIS, "8fb0a1"), 3);
    ck_assert_uint_eq(first_size(GB18030, "81308130"), 4);
    ck_assert_uint_eq(first_size(UTF8MB4, "f09f9880"), 4);
    ck_assert_uint_eq(first_size(UTF8MB4, "e28227"), 1);
    ck_assert_uint_eq(first_size(UTF16, "d83dde"), 3);
    ck_assert_uint_eq(first_size(LATIN1, "e95c"), 1);
}
END_TEST

UNIT_SUITE(charset, test_ids_of_both_servers_are_known, test_every_charset_has_a_converter,
           test_text_converts_as_on_the_servers, test_invalid_text_and_nul_are_refused,
           test_character_size_needs_a_proper_trail)
