/* The known answers are bytes from the tests and documents of TiDB, TiKV and TiFlash, or worked out from
 * their rules. */
#include "tests/unit/hex.h"
#include "tests/unit/image_text.h"
#include "tests/unit/tidb_sample.h"
#include "tests/unit/unit.h"

#define NO_VALUES "800000000000"
#define MIXED_COLUMNS                                                                                        \
    COLUMNS(COLUMN(1, T_INT), COLUMN(3, T_INT UNSIGNED), COLUMN(6, T_DOUBLE), COLUMN(7, T_VARCHAR),          \
            COLUMN(8, T_INT), COLUMN(9, T_DOUBLE), COLUMN(12, T_INT), COLUMN(13, T_DATETIME),                \
            COLUMN(14, T_DECIMAL(10, 0)), COLUMN(15, T_JSON), COLUMN(16, T_TIME),                            \
            {33, T_INT, "'origin_default':'5'"})
#define MIXED_ROW                                                                                            \
    "80000b0001000103060708090c0d0e0f1021020003000b000e001000180019002100240041004500e803034003333333333332" \
    "61"                                                                                                     \
    "6263ff7fbffccccccccccccd020000008733e69e1901008101010000001c0000001300000003000c160000006b65790576616c" \
    "75"                                                                                                     \
    "6500ca9a3b"

static Buffer answer;

/* The image as text, or the error's message. */
static const char *decode(const SampleColumn *columns, const char *more, const char *key, const char *value) {
    g_autoptr(TidbTable) table = sample_tidb_table(columns, more);
    g_autoptr(GError) error = NULL;
    g_autoptr(TidbDecoder) decoder = tidb_table_decoder(table, &error);
    g_auto(Buffer) key_bytes = {0};
    g_auto(Buffer) value_bytes = {0};
    g_auto(Buffer) image = {0};
    answer.size = 0;
    if (decoder != NULL && tidb_decoder_add_image(decoder, bytes_of_hex(&key_bytes, key),
                                                  bytes_of_hex(&value_bytes, value), &image, &error))
        add_image_text(buffer_slice(&image), &answer);
    else
        buffer_add_text(&answer, error->message);
    return buffer_text(&answer);
}

static void assert_row(const SampleColumn *columns, const char *value, const char *expected) {
    ck_assert_str_eq(decode(columns, NULL, SAMPLE_KEY, value), expected);
}

static void assert_refusal(const char *message, const char *cause) {
    assert_contains(message, cause);
    assert_contains(message, "`shop`.`t`");
    assert_contains(message, "\nhint: ");
}

static const char *decode_cell(const char *type, const char *cell) {
    g_autofree char *value = g_strdup_printf("80000100000001%02zx00%s", strlen(cell) / 2, cell);
    return decode(COLUMNS(COLUMN(1, type)), NULL, SAMPLE_KEY, value);
}

static void assert_cell(const char *type, const char *cell, const char *expected) {
    ck_assert_str_eq(decode_cell(type, cell), expected);
}

/* The same bytes, after their tag in a row of format 1. */
static void assert_cell_in_both_formats(const char *type, const char *tag, const char *cell,
                                        const char *expected) {
    assert_cell(type, cell, expected);
    g_autofree char *value = g_strconcat("0802", tag, cell, NULL);
    assert_row(COLUMNS(COLUMN(1, type)), value, expected);
}

START_TEST(test_known_integer_handle) {
    const char *more = "'pk_is_handle':true";
    ck_assert_str_eq(decode(COLUMNS(COLUMN(1, T_INT IN_KEY)), more, SAMPLE_KEY, NO_VALUES), "1");
    ck_assert_str_eq(decode(COLUMNS(COLUMN(1, T_BIGINT ",'Flag':35")), more,
                            "7480000000000000685f727fffffffffffffff", "00"),
                     "18446744073709551615u");
}
END_TEST

START_TEST(test_known_common_handle) {
    ck_assert_str_eq(decode(COLUMNS(COLUMN(1, T_VARCHAR IN_KEY), COLUMN(2, T_DATE IN_KEY), COLUMN(3, T_INT)),
                            COMMON_HANDLE(PART(0) "," PART(1)),
                            "7480000000000000365f72016161610000000000fa0419a5420000000000",
                            "80000200000001030300040061616164"),
                     "aaa|2020-01-01|100");
}
END_TEST

START_TEST(test_the_value_wins_over_a_sort_key) {
    const char *key = "7480000000000000365f72010041000000000000f9";
    ck_assert_str_eq(
        decode(COLUMNS(COLUMN(1, T_VARCHAR IN_KEY)), COMMON_HANDLE(PART(0)), key, "80000100000001010061"),
        "a");
}
END_TEST

START_TEST(test_known_row_of_format_1) {
    assert_row(COLUMNS(COLUMN(1, T_INT), COLUMN(2, T_VARCHAR), COLUMN(3, T_INT), COLUMN(4, T_TIMESTAMP),
                       COLUMN(5, T_INT)),
               "0802080208040218e59388e593882068656c6c6f080600080809808080f08d8baed119",
               "1|哈哈 hello|NULL|2019-03-28 05:35:30|NULL");
}
END_TEST

START_TEST(test_known_rows_of_format_2) {
    assert_row(COLUMNS(COLUMN(1, T_BIGINT UNSIGNED), COLUMN(2, T_BIGINT)),
               "800002000000010208000900ffffffffffffffffff", "18446744073709551615u|-1");
    assert_row(MIXED_COLUMNS, MIXED_ROW,
               "1000|3u|-1.8|abc|32767|1.8|2|2018-01-19 03:14:07|1|{\"key\": \"value\"}|00:00:01|NULL");
}
END_TEST

START_TEST(test_known_large_row) {
    assert_row(
        COLUMNS(COLUMN(1, T_INT), COLUMN(3, T_INT), COLUMN(8, T_INT), COLUMN(12, T_INT),
                {335, T_INT, "'origin_default':'5'"}),
        "8001040001000100000003000000080000000c0000004f01000002000000030000000500000006000000e80303ff7f02",
        "1000|3|32767|2|NULL");
}
END_TEST

START_TEST(test_known_row_from_a_cluster) {
    assert_row(COLUMNS(COLUMN(4, T_FLOAT), COLUMN(5, T_DECIMAL(10, 0)), COLUMN(6, T_DECIMAL(10, 0)),
                       COLUMN(7, T_BIGINT)),
               "8000040000000405060708000f0016001a00bfdc4011a00000000a0080000000000a008000003ca3391abc85",
               "0.441410452|0|15523|-2051270087");
}
END_TEST

START_TEST(test_known_row_that_lacks_a_column) {
    const char *value = "80000300000004050608000f001600bf720cdd400000000a0080000000010a00800000393c";
    assert_row(COLUMNS({7, T_BIGINT, "'origin_default':'-56083770','default':'1'"}), value, "-56083770");
    assert_row(COLUMNS({7, T_BIGINT NOT_NULL, "'default':'-56083770'"}), value, "0");
    assert_row(COLUMNS(COLUMN(6, T_DECIMAL(10, 0)), COLUMN(7, T_BIGINT)), value, "14652|NULL");
}
END_TEST

START_TEST(test_known_decimals) {
    assert_cell_in_both_formats(T_DECIMAL(14, 4), "06", "0e04810dfb38d204d2", "1234567890.1234");
    assert_cell_in_both_formats(T_DECIMAL(14, 4), "06", "0e047ef204c72dfb2d", "-1234567890.1234");
}
END_TEST

START_TEST(test_a_decimal_gets_its_columns_scale) {
    assert_cell(T_DECIMAL(16, 6), "0e04810dfb38d204d2", "1234567890.123400");
    assert_cell(T_DECIMAL(14, 2), "0e04810dfb38d204d2", "1234567890.12");
    assert_cell(T_DECIMAL(5, 1), "0402e35f", "100.0"); /* 99.95 */
    assert_cell(T_DECIMAL(5, 0), "04021ca0", "-100");
    assert_cell(T_DECIMAL(5, 1), "04027ffb", "0.0"); /* -0.04 */
}
END_TEST

START_TEST(test_known_vectors) {
    assert_cell_in_both_formats(T_VECTOR, "14", "02000000cdcc8c3fcdcc0c40", "0xcdcc8c3fcdcc0c40");
    assert_cell_in_both_formats(T_VECTOR, "14", "00000000", "");
}
END_TEST

START_TEST(test_known_json) {
    static const char *const cases[][2] = {
        {"0302000000160000000c120000000c1400000001610162", "[\"a\", \"b\"]"},
        {"03010000000d0000000401000000", "[true]"},
        {"09fdffffffffffffff", "-3"},
        {"0b0000000000000840", "3.0"},
        {"0e00000000007e981f", "\"2022-01-31\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_cell_in_both_formats(T_JSON, "0a", cases[i][0], cases[i][1]);
}
END_TEST

START_TEST(test_json_keys_get_mysqls_order) {
    assert_cell(T_JSON,
                "0102000000210000001e0000000200200000000100"
                "04010000000402000000"
                "616162",
                "{\"b\": false, \"aa\": true}");
}
END_TEST

START_TEST(test_known_time_enum_set_and_bit) {
    assert_cell(T_TIME, "003665c4", "-00:00:01");
    assert_cell(T_ENUM, "02", "2u");
    assert_cell(T_SET, "05", "5u");
    assert_cell(T_BIT, "0102", "513u");
}
END_TEST

START_TEST(test_values_at_the_edges) {
    assert_cell(T_ENUM, "04", "0u");
    assert_cell(T_VARCHAR, "", "");
    assert_cell(T_TINYINT UNSIGNED, "ff", "255u");
    assert_cell(T_YEAR, "6b08", "2155u");
    assert_cell(T_TIMESTAMP ",'Decimal':2", "00", "0000-00-00 00:00:00.00");
    assert_row(COLUMNS(COLUMN(1, T_INT)), "800201000000010100070211223344", "7"); /* With a checksum. */
}
END_TEST

START_TEST(test_an_added_column_has_its_first_default) {
    static const char *const cases[][3] = {
        {T_BIGINT UNSIGNED, "'origin_default':'18446744073709551615'", "18446744073709551615u"},
        {T_INT, "'origin_default':0", "0"},
        {T_INT, "'origin_default':'1.5'", "2"},
        {T_FLOAT, "'origin_default':'0.1'", "0.100000001"},
        {T_DECIMAL(8, 2), "'origin_default':'-.5'", "-0.50"},
        {T_DATETIME ",'Decimal':3", "'origin_default':'2020-02-29 01:02:03.4'", "2020-02-29 01:02:03.400"},
        {T_TIMESTAMP, "'origin_default':'2020-02-29 01:02:03'", "2020-02-29 01:02:03"},
        {T_TIME, "'origin_default':'-838:59:59'", "-838:59:59"},
        {T_YEAR, "'origin_default':'69'", "2069u"},
        {T_YEAR, "'origin_default':'70'", "1970u"},
        {T_YEAR, "'origin_default':'0000'", "0u"},
        {"'Tp':254,'Flen':5" UTF8, "'origin_default':' a  '", " a"},
        {T_VARCHAR, "'origin_default':'a '", "a "},
        {T_ENUM, "'origin_default':'c'", "3u"},
        {T_SET, "'origin_default':'a,c'", "5u"},
        {T_BIT, "'origin_default':'\\u0002\\ufffd','origin_default_bit':'AoE='", "641u"},
        {T_BINARY, "'origin_default':'a'", "0x610000"},
        {T_JSON, "'origin_default':'[1]'", "[1]"},
        {T_ENUM NOT_NULL, NULL, "1u"},
        {T_DECIMAL(8, 2) NOT_NULL, NULL, "0.00"},
        {T_DATE NOT_NULL, NULL, "0000-00-00"},
        {T_JSON NOT_NULL, NULL, "null"},
        {T_TEXT NOT_NULL, NULL, ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_row(COLUMNS({1, cases[i][0], cases[i][1]}), NO_VALUES, cases[i][2]);
}
END_TEST

START_TEST(test_a_default_that_cannot_be_read_stops_only_rows_that_need_it) {
    const SampleColumn *columns =
        COLUMNS({1, T_TIMESTAMP, "'origin_default':'2020-02-29 01:02:03','version':0"});
    assert_refusal(decode(columns, NULL, SAMPLE_KEY, NO_VALUES), "older than its column `c1`");
    assert_row(columns, "80000000010001", "NULL");
}
END_TEST

START_TEST(test_only_stored_columns_that_users_see_are_mounted) {
    assert_row(COLUMNS({1, T_INT, "'state':2"}, {3, T_INT, "'generated_expr_string':'1'"},
                       {8, T_INT, "'generated_expr_string':'1','generated_stored':true"},
                       {12, T_INT, "'hidden':true"}),
               MIXED_ROW, "32767");
}
END_TEST

START_TEST(test_every_cut_of_a_row_is_refused) {
    for (size_t digits = 0; digits < strlen(MIXED_ROW); digits += 2) {
        g_autofree char *cut = g_strndup(MIXED_ROW, digits);
        assert_refusal(decode(MIXED_COLUMNS, NULL, SAMPLE_KEY, cut), SAMPLE_KEY);
    }
}
END_TEST

START_TEST(test_a_value_that_its_column_cannot_have_is_refused) {
    static const char *const cases[][2] = {
        {T_INT, "010203"},
        {T_DOUBLE, "fff8000000000000"},
        {T_FLOAT, "ffefffffffffffff"},
        {T_DECIMAL(5, 1), "0102e35f"},
        {T_TIME, "ffffffffffffff7f"},
        {T_DATETIME, "0000003c"},
        {T_VECTOR, "ffffffff"},
        {T_JSON, "03010000000d0000000300000000"}, /* An array that holds itself. */
        {T_JSON, "03ffffffff08000000"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refusal(decode_cell(cases[i][0], cases[i][1]), SAMPLE_KEY);
    assert_refusal(decode(COLUMNS(COLUMN(1, T_INT)), NULL, SAMPLE_KEY, "0802020261"), "`c1`");
}
END_TEST

START_TEST(test_a_definition_that_cannot_be_read_is_refused) {
    assert_refusal(decode(COLUMNS(COLUMN(1, "'Tp':255")), NULL, SAMPLE_KEY, NO_VALUES), "unknown type 255");
    assert_refusal(decode(COLUMNS(COLUMN(1, T_INT)), COMMON_HANDLE(PART(1)), SAMPLE_KEY, NO_VALUES),
                   "primary key");
    assert_row(COLUMNS(COLUMN(TIDB_COLUMN_ID_MAX, T_INT)), NO_VALUES, "NULL");
    assert_refusal(decode(COLUMNS(COLUMN(TIDB_COLUMN_ID_MAX + 1, T_INT)), NULL, SAMPLE_KEY, NO_VALUES), "id");
}
END_TEST

UNIT_SUITE(tidb_rows, test_known_integer_handle, test_known_common_handle,
           test_the_value_wins_over_a_sort_key, test_known_row_of_format_1, test_known_rows_of_format_2,
           test_known_large_row, test_known_row_from_a_cluster, test_known_row_that_lacks_a_column,
           test_known_decimals, test_a_decimal_gets_its_columns_scale, test_known_vectors, test_known_json,
           test_json_keys_get_mysqls_order, test_known_time_enum_set_and_bit, test_values_at_the_edges,
           test_an_added_column_has_its_first_default,
           test_a_default_that_cannot_be_read_stops_only_rows_that_need_it,
           test_only_stored_columns_that_users_see_are_mounted, test_every_cut_of_a_row_is_refused,
           test_a_value_that_its_column_cannot_have_is_refused,
           test_a_definition_that_cannot_be_read_is_refused)
