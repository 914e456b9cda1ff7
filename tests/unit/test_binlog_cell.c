/* What the sink packs, the binlog decoder must read back as the same text. */
#include "appliance/sources/mysql/column.h"
#include "sinks/mysql/shapes/binlog_cell.h"
#include "tests/unit/unit.h"

typedef struct {
    Pb__Column__Type type;
    uint32_t length;
    uint32_t scale;
    const char *text;
    const char *read_back; /* NULL if it must be refused. */
} Example;

static const Example examples[] = {
    {PB__COLUMN__TYPE__DECIMAL, 20, 10, "-1234567890.0123456789", "-1234567890.0123456789"},
    {PB__COLUMN__TYPE__DECIMAL, 20, 10, "1.5", "1.5000000000"},
    {PB__COLUMN__TYPE__DECIMAL, 2, 2, "-0.00", "0.00"},
    {PB__COLUMN__TYPE__DECIMAL, 9, 0, "999999999", "999999999"},
    {PB__COLUMN__TYPE__DECIMAL, 4, 2, "100", NULL},
    {PB__COLUMN__TYPE__DECIMAL, 4, 2, "1.001", NULL},
    {PB__COLUMN__TYPE__DECIMAL, 4, 2, "1e", NULL},
    {PB__COLUMN__TYPE__DATE, 0, 0, "2021-02-31", "2021-02-31"},
    {PB__COLUMN__TYPE__DATE, 0, 0, "2021-02-28 00:00:00", NULL},
    {PB__COLUMN__TYPE__TIME, 0, 3, "-838:59:58.5", "-838:59:58.500"},
    {PB__COLUMN__TYPE__TIME, 0, 1, "00:00:00.55", NULL},
    {PB__COLUMN__TYPE__DATETIME, 0, 6, "9999-12-31 23:59:59.01", "9999-12-31 23:59:59.010000"},
    {PB__COLUMN__TYPE__TIMESTAMP, 0, 0, "0000-00-00 00:00:00", "0000-00-00 00:00:00"},
    {PB__COLUMN__TYPE__TIMESTAMP, 0, 0, "2038-01-19 03:14:07", "2038-01-19 03:14:07"},
    {PB__COLUMN__TYPE__TIMESTAMP, 0, 0, "2038-01-19 03:14:08", NULL},
    {PB__COLUMN__TYPE__TIMESTAMP, 0, 0, "1969-12-31 23:59:59", NULL},
    {PB__COLUMN__TYPE__CHAR, 1020, 0, "long", "long"},
    {PB__COLUMN__TYPE__VARCHAR, 3, 0, "abc", "abc"},
    {PB__COLUMN__TYPE__VARCHAR, 3, 0, "abcd", NULL},
};

static CellKind kind_for(Pb__Column__Type type) {
    if (type == PB__COLUMN__TYPE__DECIMAL)
        return CELL_DECIMAL;
    return type <= PB__COLUMN__TYPE__TIMESTAMP ? CELL_TEMPORAL : CELL_BYTES;
}

static void assert_reads_back(const CellFormat *format, Slice packed, const char *wanted) {
    Slice metadata = slice_of(format->metadata, format->metadata_size);
    BinlogColumn column;
    Pb__Column definition = PB__COLUMN__INIT;
    g_auto(Buffer) out = {0};
    ck_assert(column_describe(format->type, &metadata, &column, &definition, NULL));
    ck_assert(column.read(&column, &packed, &out));
    ck_assert_uint_eq(packed.size + metadata.size, 0);
    Cell cell = {0};
    ck_assert(image_read(buffer_slice(&out), &cell, 1));
    g_autofree char *text = g_strndup((const char *)cell.bytes.data, cell.bytes.size);
    ck_assert_str_eq(text, wanted);
}

START_TEST(test_values_read_back_or_are_refused) {
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        const Example *example = &examples[i];
        CatalogColumn column = {.data_type = "char",
                                .declaration = "",
                                .type = example->type,
                                .length = example->length,
                                .scale = example->scale};
        CellFormat format;
        ck_assert(cell_format_of(&column, &format));
        g_auto(Buffer) packed = {0};
        Cell cell = {.kind = kind_for(example->type), .bytes = slice_of_text(example->text)};
        ck_assert_msg(format.add(&format, &cell, &packed) == (example->read_back != NULL), "%s",
                      example->text);
        if (example->read_back != NULL)
            assert_reads_back(&format, buffer_slice(&packed), example->read_back);
    }
}
END_TEST

START_TEST(test_unusual_forms_are_left_to_sql) {
    const CatalogColumn columns[] = {
        {.type = PB__COLUMN__TYPE__CHAR, .data_type = "uuid", .declaration = "uuid"},
        {.type = PB__COLUMN__TYPE__TIME, .data_type = "time", .declaration = "time /* mariadb-5.3 */"},
        {.type = PB__COLUMN__TYPE__BLOB, .data_type = "text", .declaration = "text /*M!100301 COMPRESSED*/"},
        {.type = PB__COLUMN__TYPE__GEOMETRY, .data_type = "point", .declaration = "point"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        ck_assert(!cell_format_of(&columns[i], &(CellFormat){0}));
}
END_TEST

UNIT_SUITE(binlog_cell, test_values_read_back_or_are_refused, test_unusual_forms_are_left_to_sql)
