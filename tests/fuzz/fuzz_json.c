/* Any bytes, as a document and as diffs, give an error or output in proportion to their size. */
#include "sinks/mysql/json_sql.h"

enum {
    OUTPUT_BYTES_PER_BYTE = 64,
    OUTPUT_BYTES_FIXED = 256,
};

static void check_outcome(bool succeeded, GError **error, Buffer *out, size_t input_size) {
    g_assert_true(succeeded == (*error == NULL));
    g_assert_cmpuint(out->size, <=, OUTPUT_BYTES_FIXED + OUTPUT_BYTES_PER_BYTE * input_size);
    g_assert_cmpuint(strlen(buffer_text(out)), ==, out->size);
    g_clear_error(error);
    out->size = 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Slice input = slice_of(data, size);
    g_auto(Buffer) out = {0};
    GError *error = NULL;
    check_outcome(json_sql_document(input, &out, &error), &error, &out, size);
    check_outcome(json_sql_text(input, &out, &error), &error, &out, size);
    check_outcome(json_sql_diffs(input, "`c`", &out, &error), &error, &out, size);
    return 0;
}
