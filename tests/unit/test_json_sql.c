/* The inputs were logged by MySQL 8.4, and it rebuilt the same documents from the expected SQL. */
#include "sinks/mysql/json_sql.h"
#include "tests/unit/hex.h"
#include "tests/unit/unit.h"

typedef bool Converter(Slice input, Buffer *out, GError **error);

static bool diffs_of_v(Slice diffs, Buffer *out, GError **error) {
    return json_sql_diffs(diffs, "`v`", out, error);
}

static void assert_sql(Converter *convert, const char *hex, const char *expected) {
    g_auto(Buffer) bytes = {0};
    g_auto(Buffer) sql = {0};
    buffer_add_text(&sql, "='"); /* What came before must stay as it is. */
    ck_assert(convert(bytes_of_hex(&bytes, hex), &sql, NULL));
    ck_assert_mem_eq(sql.data, "='", 2);
    ck_assert_str_eq(buffer_text(&sql) + 2, expected);
}

static void assert_fails(Converter *convert, const char *hex, const char *cause) {
    g_auto(Buffer) bytes = {0};
    g_auto(Buffer) sql = {0};
    g_autoptr(GError) error = NULL;
    ck_assert(!convert(bytes_of_hex(&bytes, hex), &sql, &error));
    assert_contains(error->message, cause);
    assert_contains(error->message, "\nhint: ");
}

START_TEST(test_plain_documents_go_as_text) {
    assert_sql(json_sql_document, "", "CAST(_utf8mb4'null' AS JSON)");
    assert_sql(json_sql_document,
               "000200470012000100130004000217000c4100616974277306002a000501000716000a1a000b22000401000400009"
               "0eefeff00000000010000003d0ad7a370fd334005220a1fc3a9",
               "CAST(_utf8mb4'{\"a\": [1, -70000, 4294967296, 19.99, true, null], "
               "\"it\\'s\": \"\\\\\"\\\\n\\\\u001fé\"}' AS JSON)");
}
END_TEST

START_TEST(test_only_subtrees_that_need_it_are_typed) {
    assert_sql(
        json_sql_document,
        "0002005e001200050017000500021c00022800706c61696e747970656402000c000501000c0a000178070036000f19000f1f"
        "000605000924000b2c000c3400040000f6040402935af60301008500000000010000009c7500883ce4377e0178",
        "JSON_OBJECT(_utf8mb4'plain',CAST(_utf8mb4'[1, \"x\"]' AS JSON),_utf8mb4'typed',"
        "JSON_ARRAY(19.90,5.,CAST(5 AS UNSIGNED),4294967296,1e300,_utf8mb4'x',null))");
    assert_sql(json_sql_document,
               "02040033000f10000f1a000f24000f2e000a080000000000bab2190b08e05ef87c4fffffff0c08780000fb7ebbb21"
               "90f0300ff27",
               "JSON_ARRAY(DATE'2024-02-29',TIME'-11:02:03.500000',TIMESTAMP'2024-02-29 23:59:59.000120',"
               "_binary'\\0\xff\\'')");
}
END_TEST

START_TEST(test_column_types_go_through_json_table) {
    assert_sql(json_sql_document, "0f10020005",
               "CAST((SELECT CAST(c AS JSON) FROM JSON_TABLE(JSON_ARRAY(CAST(5 AS UNSIGNED)),_utf8mb4'$[0]' "
               "COLUMNS(c BIT(16) PATH _utf8mb4'$' ERROR ON ERROR)) AS t) AS JSON)");
    assert_sql(json_sql_document, "0ffc015c",
               "CAST((SELECT CAST(c AS JSON) FROM JSON_TABLE(JSON_ARRAY(_binary'\\\\'),_utf8mb4'$[0]' "
               "COLUMNS(c BLOB PATH _utf8mb4'$' ERROR ON ERROR)) AS t) AS JSON)");
    assert_sql(
        json_sql_document, "0f0708c02709053144b219",
        "CAST((SELECT CAST(c AS JSON) FROM JSON_TABLE(JSON_ARRAY(TIMESTAMP'2024-01-02 03:04:05.600000'),"
        "_utf8mb4'$[0]' COLUMNS(c TIMESTAMP(6) PATH _utf8mb4'$' ERROR ON ERROR)) AS t) AS JSON)");
}
END_TEST

START_TEST(test_a_long_time_allows_for_the_servers_short_days) {
    assert_sql(json_sql_document, "0f0b0800000000c0040000",
               "CAST(IF(JSON_UNQUOTE(CAST(TIME'32:00:00' AS JSON)) LIKE '32%',TIME'76:00:00.000000',"
               "CAST('92:00:00.000000' AS TIME(6))) AS JSON)");
}
END_TEST

START_TEST(test_diffs_apply_in_order) {
    assert_sql(diffs_of_v, "", "`v`");
    assert_sql(diffs_of_v,
               "0003242e730204000104242ec3a9030c01780106242e6c5b395d0204010206242e6c5b305d0205242e6f2e6e",
               "JSON_REMOVE(JSON_ARRAY_INSERT(JSON_SET(`v`,_utf8mb4'$.s',null,_utf8mb4'$.é',_utf8mb4'x'),"
               "_utf8mb4'$.l[9]',true),_utf8mb4'$.l[0]',_utf8mb4'$.o.n')");
}
END_TEST

START_TEST(test_text_for_other_targets) {
    assert_sql(json_sql_text, "0ff6070b028000000132", "_utf8mb4'1.50'");
}
END_TEST

START_TEST(test_errors_give_cause_and_hint) {
    assert_fails(json_sql_document, "0ffd0161", "type 253");
    assert_fails(json_sql_document, "0f1009000000000000000000", "type 16 and 9 bytes");
    assert_fails(json_sql_document, "0c05", "not valid binary JSON");
    assert_fails(json_sql_text, "0c05", "not valid binary JSON");
    assert_fails(diffs_of_v, "030124", "partial JSON update");
    assert_fails(diffs_of_v, "0003242e730204", "partial JSON update");
}
END_TEST

UNIT_SUITE(json_sql, test_plain_documents_go_as_text, test_only_subtrees_that_need_it_are_typed,
           test_column_types_go_through_json_table, test_a_long_time_allows_for_the_servers_short_days,
           test_diffs_apply_in_order, test_text_for_other_targets, test_errors_give_cause_and_hint)
