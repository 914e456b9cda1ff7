#include "proto/json_patch.h"
#include "tests/unit/hex.h"
#include "tests/unit/unit.h"

/* What one diff, whose value is `true`, makes of {"b": [1, 2]}. NULL if it is refused. */
static void expect_patch(JsonDiffOperation operation, const char *path, const char *expected) {
    g_auto(Buffer) bytes = {0};
    JsonValue document;
    ck_assert(
        json_binary_open(bytes_of_hex(&bytes, "00010016000b000100020c006202000a00050100050200"), &document));
    g_auto(Buffer) diff = {0};
    buffer_add_byte(&diff, operation);
    buffer_add_byte(&diff, (uint8_t)strlen(path));
    buffer_add_text(&diff, path);
    buffer_add_text(&diff, operation == JSON_DIFF_REMOVE ? "" : "\x02\x04\x01");
    g_auto(Buffer) text = {0};
    bool fits = json_patch_add_text(&document, buffer_slice(&diff), &text);
    ck_assert_pstr_eq(fits ? buffer_text(&text) : NULL, expected);
}

START_TEST(test_each_operation) {
    expect_patch(JSON_DIFF_REPLACE, "$", "true");
    expect_patch(JSON_DIFF_REPLACE, "$.b[last-1]", "{\"b\": [true, 2]}");
    expect_patch(JSON_DIFF_INSERT, "$.b[1]", "{\"b\": [1, true, 2]}");
    expect_patch(JSON_DIFF_INSERT, "$.b[9]", "{\"b\": [1, 2, true]}");
    expect_patch(JSON_DIFF_INSERT, "$.aa", "{\"b\": [1, 2], \"aa\": true}");
    expect_patch(JSON_DIFF_INSERT, "$.\"\\\"\"", "{\"\\\"\": true, \"b\": [1, 2]}");
    expect_patch(JSON_DIFF_REMOVE, "$.b[last]", "{\"b\": [1]}");
}
END_TEST

START_TEST(test_what_does_not_fit_is_refused) {
    const char *paths[] = {"$.c",  "$.b[2]", "$.b[last-2]", "$[0]",   "$.b.c", "$.b[0][0]",
                           "$.b[", "$.b[]",  "$.\"b",       "$.\"\\", "$.",    "$.b[99999999999999999999]",
                           "b"};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        expect_patch(JSON_DIFF_REPLACE, paths[i], NULL);
    expect_patch(JSON_DIFF_INSERT, "$.b", NULL);
    expect_patch(JSON_DIFF_REMOVE, "$", NULL);
}
END_TEST

UNIT_SUITE(json_patch, test_each_operation, test_what_does_not_fit_is_refused)
