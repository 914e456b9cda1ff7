#include "appliance/migration/row_digest.h"
#include "tests/unit/unit.h"

static uint64_t digest(const char *text) {
    return document_digest(0, text == NULL ? slice_of(NULL, 0) : slice_of_text(text));
}

START_TEST(test_spacing_and_the_order_of_keys_do_not_count) {
    ck_assert_uint_eq(digest("{\"b\":[1,2],\"a\":\"\\u00e9\"}"),
                      digest("{\"a\": \"\xc3\xa9\", \"b\": [1, 2]}"));
}
END_TEST

START_TEST(test_documents_that_are_nearly_alike_differ) {
    static const char *const texts[] = {NULL,
                                        "",
                                        "null",
                                        "1",
                                        "1.0",
                                        "\"1\"",
                                        "[1,2]",
                                        "[2,1]",
                                        "18446744073709551615",
                                        "18446744073709551614"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        for (size_t j = 0; j < i; j++)
            ck_assert_uint_ne(digest(texts[i]), digest(texts[j]));
    }
}
END_TEST

START_TEST(test_the_rest_of_the_row_counts) {
    ck_assert_uint_ne(document_digest(1, slice_of_text("{}")), document_digest(2, slice_of_text("{}")));
}
END_TEST

UNIT_SUITE(row_digest, test_spacing_and_the_order_of_keys_do_not_count,
           test_documents_that_are_nearly_alike_differ, test_the_rest_of_the_row_counts)
