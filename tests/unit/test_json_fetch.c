#include "appliance/sources/mysql/copy/json_fetch.h"
#include "proto/json_text.h"
#include "tests/unit/hex.h"
#include "tests/unit/unit.h"

static bool rebuild(const char *text, const char *root_type, const char *member_notes,
                    const char *element_notes, Buffer *out) {
    g_auto(JsonTree) tree = {0};
    const Slice fields[] = {slice_of_text(text), slice_of_text(root_type), slice_of_text(member_notes),
                            slice_of_text(element_notes)};
    return json_fetch_rebuild(fields, &tree, out);
}

/* The document must print as the text that it was made from. */
static JsonValue open_checked(const Buffer *document, const char *text) {
    JsonValue root;
    ck_assert(json_binary_open(buffer_slice(document), &root));
    g_auto(Buffer) printed = {0};
    json_text_add(&root, &printed);
    ck_assert(g_str_equal(buffer_text(&printed), text));
    return root;
}

static void assert_scalar(const char *text, const char *type_name, JsonKind kind) {
    g_auto(Buffer) document = {0};
    ck_assert(rebuild(text, type_name, "", "", &document));
    ck_assert_int_eq(open_checked(&document, text).kind, kind);
}

START_TEST(test_text_alone_tells_ordinary_scalars) {
    assert_scalar("null", "", JSON_NULL);
    assert_scalar("false", "", JSON_BOOLEAN);
    assert_scalar("-9223372036854775808", "", JSON_INTEGER);
    assert_scalar("-0.0", "", JSON_DOUBLE);
    assert_scalar("5e-324", "", JSON_DOUBLE);
    assert_scalar("\"a\\\\\\\"\\u0000\\n]\"", "", JSON_STRING);
    assert_scalar("\"base64:type15:AA==\"", "", JSON_STRING);
}
END_TEST

START_TEST(test_a_type_name_tells_the_others) {
    assert_scalar("5", "UNSIGNED INTEGER", JSON_UNSIGNED);
    assert_scalar("-12345678901234567890.123456789012345670", "DECIMAL", JSON_DECIMAL);
    assert_scalar("7", "DECIMAL", JSON_DECIMAL);
    assert_scalar("\"2024-02-29\"", "DATE", JSON_DATE);
    assert_scalar("\"-838:59:58.500000\"", "TIME", JSON_TIME);
    assert_scalar("\"2024-02-29 23:59:59.000120\"", "DATETIME", JSON_DATETIME);
    assert_scalar("\"2024-02-29 23:59:59.000120\"", "TIMESTAMP", JSON_TIMESTAMP);
    assert_scalar("\"base64:type15:AP8n\"", "BLOB", JSON_OPAQUE);
    assert_scalar("\"base64:type252:\"", "BLOB", JSON_OPAQUE);
}
END_TEST

START_TEST(test_notes_count_container_by_container) {
    const char *text = "{\"a\": [[1], {\"k\": 2}, 3], \"b\": 4}";
    g_auto(Buffer) document = {0};
    ck_assert(rebuild(text, "", "2=DECIMAL,", "3=UNSIGNED INTEGER,", &document));
    JsonValue root = open_checked(&document, text);
    JsonValue array = json_binary_member(&root, 0);
    JsonValue inner_array = json_binary_member(&array, 0);
    JsonValue inner_object = json_binary_member(&array, 1);
    ck_assert_int_eq(json_binary_member(&root, 1).kind, JSON_DECIMAL);
    ck_assert_int_eq(json_binary_member(&array, 2).kind, JSON_UNSIGNED);
    ck_assert_int_eq(json_binary_member(&inner_array, 0).kind, JSON_INTEGER);
    ck_assert_int_eq(json_binary_member(&inner_object, 0).kind, JSON_INTEGER);
}
END_TEST

START_TEST(test_layout_is_mysqls) {
    g_auto(Buffer) document = {0};
    g_auto(Buffer) expected = {0};
    ck_assert(rebuild("{\"v\": 7.000}", "", "1=DECIMAL,", "", &document));
    ck_assert(slice_equal(buffer_slice(&document),
                          bytes_of_hex(&expected, "00010013000b0001000f0c0076f6050403870000")));
}
END_TEST

START_TEST(test_only_what_passes_64_kib_is_large) {
    g_autofree char *padding = g_strnfill(UINT16_MAX, 'x');
    g_autofree char *text = g_strdup_printf("[\"%s\", -5, -70000, [-70000]]", padding);
    g_auto(Buffer) document = {0};
    ck_assert(rebuild(text, "", "", "", &document));
    JsonValue root = open_checked(&document, text);
    ck_assert_uint_eq(root.container.offset_bytes, 4);
    ck_assert_uint_eq(json_binary_member(&root, 3).container.offset_bytes, 2);
}
END_TEST

START_TEST(test_what_does_not_fit_is_refused) {
    g_auto(Buffer) out = {0};
    ck_assert(!rebuild("[1]", "", "", "2=DECIMAL,", &out));
    ck_assert(!rebuild("[1]", "", "", "1=DECI", &out));
    ck_assert(!rebuild("[[]]", "", "", "1=DECIMAL,", &out));
    ck_assert(!rebuild("\"abc\"", "BLOB", "", "", &out));
    ck_assert(!rebuild("18446744073709551615", "", "", "", &out));
    ck_assert(!rebuild("[1, \"a", "", "", "", &out));
    ck_assert(!rebuild("", "", "", "", &out));
}
END_TEST

UNIT_SUITE(json_fetch, test_text_alone_tells_ordinary_scalars, test_a_type_name_tells_the_others,
           test_notes_count_container_by_container, test_layout_is_mysqls,
           test_only_what_passes_64_kib_is_large, test_what_does_not_fit_is_refused)
