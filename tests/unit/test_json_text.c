/* The documents and their texts are from MySQL 8.4. */
#include "proto/json_text.h"
#include "tests/unit/hex.h"
#include "tests/unit/unit.h"

static void assert_value_prints(JsonValue value, const char *expected) {
    g_auto(Buffer) text = {0};
    json_text_add(&value, &text);
    ck_assert_str_eq(buffer_text(&text), expected);
}

static void assert_prints(const char *hex, const char *expected) {
    g_auto(Buffer) bytes = {0};
    JsonValue root;
    ck_assert(json_binary_open(bytes_of_hex(&bytes, hex), &root));
    assert_value_prints(root, expected);
}

static void assert_double_prints(double real, const char *expected) {
    assert_value_prints((JsonValue){.kind = JSON_DOUBLE, .real = real}, expected);
}

START_TEST(test_documents) {
    assert_prints("", "null");
    assert_prints("000200470012000100130004000217000c4100616974277306002a000501000716000a1a000b22000401000400"
                  "0090eefeff00000000010000003d0ad7a370fd334005220a1fc3a9",
                  "{\"a\": [1, -70000, 4294967296, 19.99, true, null], \"it's\": \"\\\"\\n\\u001fé\"}");
    assert_prints(
        "02040033000f10000f1a000f24000f2e000a080000000000bab2190b08e05ef87c4fffffff0c08780000fb7ebbb2190f0300"
        "ff27",
        "[\"2024-02-29\", \"-11:02:03.500000\", \"2024-02-29 23:59:59.000120\", \"base64:type15:AP8n\"]");
    assert_prints("0f0b080000000591d8ffff", "\"-630:59:59.000000\"");
    assert_prints("0ff6070b028000000132", "1.50");
}
END_TEST

START_TEST(test_doubles) {
    assert_double_prints(-0.0, "-0.0");
    assert_double_prints(1e14, "100000000000000.0");
    assert_double_prints(1e15, "1e15");
    assert_double_prints(1234567890123456.5, "1234567890123456.5");
    assert_double_prints(123456789012345678.0, "1.2345678901234568e17");
    assert_double_prints(1e-15, "0.000000000000001");
    assert_double_prints(1e-16, "1e-16");
    assert_double_prints(0.30000000000000004, "0.30000000000000004");
    assert_double_prints(0x1p-44, "0.00000000000005684341886080802");
    assert_double_prints(0x1p-1074, "5e-324");
}
END_TEST

START_TEST(test_long_base64_is_broken_into_lines) {
    const uint8_t zeros[58] = {0};
    g_autofree char *line = g_strnfill(76, 'A');
    g_autofree char *expected = g_strdup_printf("\"base64:type252:%s\\nAA==\"", line);
    assert_value_prints(
        (JsonValue){.kind = JSON_OPAQUE, .column_type = 252, .bytes = slice_of(zeros, sizeof zeros)},
        expected);
}
END_TEST

UNIT_SUITE(json_text, test_documents, test_doubles, test_long_base64_is_broken_into_lines)
