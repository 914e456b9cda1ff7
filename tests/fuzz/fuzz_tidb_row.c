/* Any bytes, as a row of a TiDB table, give an error or a well-formed image in proportion to their size.
 * The input is the length of the handle, the handle and the value. One that begins with a brace is instead a
 * table's definition, and then after a NUL such a row. */
#include "appliance/sources/tikv/codec/keys.h"
#include "appliance/sources/tikv/schema/create_text.h"
#include "proto/row.h"
#include "sinks/mysql/json_sql.h"
#include "tests/unit/tidb_sample.h"

enum {
    OUTPUT_BYTES_PER_BYTE = 16,
    OUTPUT_BYTES_FIXED = 1024,
};

static void check_image(const TidbDecoder *decoder, Slice image) {
    g_auto(Buffer) text = {0};
    for (size_t i = 0; i < tidb_decoder_table(decoder)->n_columns; i++) {
        Cell cell = {0};
        g_assert_true(cell_next(&image, &cell));
        g_assert_true(cell.kind != CELL_JSON || json_sql_text(cell.bytes, &text, NULL));
    }
    g_assert_cmpuint(image.size, ==, 0);
}

static void try_row(TidbDecoder *decoder, Slice input) {
    Slice handle;
    if (!wire_counted(&input, 1, &handle))
        return;
    g_auto(TidbKeyRange) keys = tidb_rows_range(1);
    buffer_add_slice(&keys.start, handle);
    /* Of the exact size, so that a read past its end is seen. */
    g_autofree uint8_t *key_bytes = g_memdup2(keys.start.data, keys.start.size);
    Slice key = slice_of(key_bytes, keys.start.size);
    g_auto(Buffer) image = {0};
    g_autoptr(GError) error = NULL;
    bool is_read = tidb_decoder_add_image(decoder, key, input, &image, &error);
    g_assert_true(is_read == (error == NULL));
    size_t given = input.size + key.size + tidb_decoder_layout(decoder).size;
    g_assert_cmpuint(image.size, <=, OUTPUT_BYTES_FIXED + OUTPUT_BYTES_PER_BYTE * given);
    if (is_read)
        check_image(decoder, buffer_slice(&image));
    g_assert_false(tidb_decoder_unique_differs(decoder, key, input, input));
}

static void try_definition(Slice input) {
    Slice json;
    wire_take(&input, strnlen((const char *)input.data, input.size), &json);
    g_autoptr(TidbTable) table = sample_table_of_json(json);
    if (table == NULL)
        return;
    g_auto(Buffer) statement = {0};
    tidb_create_table_text(table, &statement, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(TidbDecoder) decoder = tidb_table_decoder(table, &error);
    g_assert_true((decoder != NULL) == (error == NULL));
    if (decoder != NULL && wire_skip(&input, 1))
        try_row(decoder, input);
}

/* Every type, under the ids that the seeds have for it. */
static TidbDecoder *new_decoder(const char *key) {
    g_autoptr(TidbTable) table = sample_tidb_table(
        COLUMNS(COLUMN(1, T_BIGINT IN_KEY), COLUMN(2, T_VARCHAR), COLUMN(3, T_INT UNSIGNED),
                COLUMN(4, T_TIMESTAMP), COLUMN(5, T_DECIMAL(65, 30)), COLUMN(6, T_FLOAT), COLUMN(7, T_BINARY),
                COLUMN(8, T_YEAR), COLUMN(9, T_DOUBLE), COLUMN(10, T_VECTOR), COLUMN(11, T_SET),
                COLUMN(12, T_ENUM), COLUMN(13, T_DATETIME ",'Decimal':4"), COLUMN(14, T_DECIMAL(10, 0)),
                COLUMN(15, T_JSON), COLUMN(16, T_TIME), COLUMN(17, T_DATE), COLUMN(18, T_BIT),
                COLUMN(335, T_TEXT NOT_NULL)),
        key);
    return tidb_table_decoder(table, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static TidbDecoder *by_integer;
    static TidbDecoder *by_columns;
    if (by_integer == NULL) {
        by_integer = new_decoder("'pk_is_handle':true");
        by_columns = new_decoder(COMMON_HANDLE(PART(1) "," PART(16)));
    }
    if (size > 0 && data[0] == '{') {
        try_definition(slice_of(data, size));
    } else {
        try_row(by_integer, slice_of(data, size));
        try_row(by_columns, slice_of(data, size));
    }
    return 0;
}
