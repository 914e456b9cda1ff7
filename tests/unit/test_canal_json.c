#include "proto/charset.h"
#include "sinks/codec/ddl_events.h"
#include "tests/unit/hex.h"
#include "tests/unit/unit.h"

#define TYPE(name) PB__COLUMN__TYPE__##name
#define COLUMN(column_name, type_name, ...)                                                                  \
    (&(Pb__Column){.name = (column_name), .type = TYPE(type_name), __VA_ARGS__})

enum {
    LATIN1 = 8,
    SWE7 = 10,
    UJIS = 12,
    SJIS = 13,
    GBK = 28,
    UCS2 = 35,
    UTF8MB4 = 45,
    UTF16 = 54,
    UTF16LE = 56,
    GB18030 = 248,
};

static Codec *codec;
static Encoder encoder;
static Buffer before;
static Buffer after;
static GError *failure;

static void use_options(const char *options) {
    g_autofree char *query = g_strconcat("protocol=canal-json", options, NULL);
    g_autoptr(Parameters) parameters = parameters_parse(query, NULL);
    g_clear_pointer(&codec, codec_free);
    codec = codec_open(parameters, NULL);
    ck_assert(codec != NULL && parameters_check_all_known(parameters, NULL));
    encoder.codec = codec;
    encoder.now_ms = 420;
}

/* Encodes `before` and `after` and empties them. The first column is the key. NULL if it is refused. */
static const char *encode(RowKind kind, Pb__Column **columns, size_t count) {
    Pb__Table definition = {
        .columns = columns, .n_columns = count, .primary_key = &(uint32_t){0}, .n_primary_key = 1};
    Row row = {.header = {.position = {77, 0}, .commit_time_us = 5999, .kind = kind},
               .before = buffer_slice(&before),
               .after = buffer_slice(&after)};
    encoder.out.size = 0;
    g_clear_error(&failure);
    void *table = codec->ops->table_new(codec, &(CodecTable){"shop", "it\"em", NULL, &definition}, &failure);
    bool is_encoded = table != NULL && codec->ops->add_row(&encoder, table, &row, &failure);
    g_clear_pointer(&table, codec->ops->table_free);
    before.size = 0;
    after.size = 0;
    return is_encoded ? buffer_text(&encoder.out) : NULL;
}

static const char *encode_item(RowKind kind) {
    Pb__Column *columns[] = {COLUMN("id", INT, .length = 0),
                             COLUMN("name", VARCHAR, .collation = UTF8MB4, .length = 40)};
    return encode(kind, columns, G_N_ELEMENTS(columns));
}

static void add_item(Buffer *image, const char *name) {
    cell_add_number(image, CELL_INT, 7);
    if (name == NULL)
        buffer_add_byte(image, CELL_ABSENT);
    else
        cell_add_bytes(image, CELL_BYTES, slice_of_text(name));
}

static void expect_part(const char *message, const char *part) {
    ck_assert_msg(message != NULL, "refused: %s", failure == NULL ? "" : failure->message);
    assert_contains(message, part);
}

static void expect_value(Pb__Column *column, const char *value) {
    g_autofree char *data = g_strdup_printf("\"data\":[{\"v\":\"%s\"}]", value);
    expect_part(encode(ROW_INSERT, &column, 1), data);
}

static void add_hex(CellKind kind, const char *hex) {
    g_auto(Buffer) bytes = {0};
    cell_add_bytes(&after, kind, bytes_of_hex(&bytes, hex));
}

static void expect_text(uint32_t collation, const char *hex, const char *value) {
    add_hex(CELL_BYTES, hex);
    expect_value(COLUMN("v", VARCHAR, .collation = collation), value);
}

static void expect_refusal(Pb__Column *column, const char *words) {
    ck_assert_ptr_null(encode(ROW_INSERT, &column, 1));
    assert_contains(failure->message, words);
    assert_contains(failure->message, "\nhint: ");
}

START_TEST(test_an_update_byte_for_byte) {
    use_options("&enable-tidb-extension=true");
    add_item(&before, "cup");
    add_item(&after, "mug");
    ck_assert_str_eq(
        encode_item(ROW_UPDATE),
        "{\"id\":0,\"database\":\"shop\",\"table\":\"it\\\"em\",\"pkNames\":[\"id\"],\"isDdl\":false,"
        "\"type\":\"UPDATE\",\"es\":5,\"ts\":420,\"sql\":\"\",\"sqlType\":{\"id\":4,\"name\":12},"
        "\"mysqlType\":{\"id\":\"int\",\"name\":\"varchar\"},\"old\":[{\"id\":\"7\",\"name\":\"cup\"}],"
        "\"data\":[{\"id\":\"7\",\"name\":\"mug\"}],\"_tidb\":{\"commitTs\":77}}");
}
END_TEST

START_TEST(test_options_choose_columns) {
    use_options("&content-compatible=true&delete-only-output-handle-key-columns=true");
    add_item(&before, "cup");
    add_item(&after, "mug");
    expect_part(encode_item(ROW_UPDATE), "\"name\":\"varchar(10)\"},\"old\":[{\"name\":\"cup\"}],");
    add_item(&before, "cup");
    add_item(&after, "cup");
    expect_part(encode_item(ROW_UPDATE), "\"old\":[{}],");
    add_item(&before, "cup");
    expect_part(encode_item(ROW_DELETE), "{\"id\":\"int\"},\"old\":null,\"data\":[{\"id\":\"7\"}]}");
}
END_TEST

START_TEST(test_a_partial_image_invents_no_value) {
    use_options("");
    add_item(&after, NULL);
    expect_part(encode_item(ROW_INSERT),
                "{\"id\":4},\"mysqlType\":{\"id\":\"int\"},\"old\":null,\"data\":[{\"id\":\"7\"}]}");
    add_item(&before, NULL);
    buffer_add_byte(&after, CELL_ABSENT);
    buffer_add_byte(&after, CELL_NULL);
    expect_part(encode_item(ROW_UPDATE), "\"old\":[{\"id\":\"7\"}],\"data\":[{\"id\":\"7\",\"name\":null}]}");
    add_hex(CELL_JSON_DIFF, "00");
    expect_refusal(COLUMN("v", JSON, .length = 0), "binlog_row_value_options");
}
END_TEST

static void expect_sql_type(Pb__Column__Type type, uint64_t value, const char *part) {
    Pb__Column *column = &(Pb__Column){.name = "v", .type = type, .is_unsigned = true};
    cell_add_number(&after, CELL_UINT, value);
    expect_part(encode(ROW_INSERT, &column, 1), part);
}

START_TEST(test_a_large_unsigned_value_has_a_larger_type) {
    use_options("");
    expect_sql_type(TYPE(TINYINT), 127, "{\"v\":-6},\"mysqlType\":{\"v\":\"tinyint unsigned\"}");
    expect_sql_type(TYPE(TINYINT), 128, "{\"v\":5}");
    expect_sql_type(TYPE(SMALLINT), 32768, "{\"v\":4}");
    expect_sql_type(TYPE(MEDIUMINT), 16777215, "{\"v\":4}");
    expect_sql_type(TYPE(INT), 2147483648, "{\"v\":-5}");
    expect_sql_type(TYPE(BIGINT), INT64_MAX, "{\"v\":-5}");
    expect_sql_type(TYPE(BIGINT), UINT64_MAX, "{\"v\":3}");
    expect_sql_type(TYPE(YEAR), 2024, "{\"v\":12},\"mysqlType\":{\"v\":\"year\"}");
}
END_TEST

static void expect_real(Pb__Column__Type type, double value, const char *text) {
    cell_add_double(&after, value);
    expect_value(&(Pb__Column){.name = "v", .type = type}, text);
}

START_TEST(test_floats_are_shortest_and_have_no_exponent) {
    use_options("");
    expect_real(TYPE(FLOAT), 1.1F, "1.1");
    expect_real(TYPE(DOUBLE), 1.1F, "1.100000023841858");
    expect_real(TYPE(FLOAT), 3.4e38F, "340000000000000000000000000000000000000");
    expect_real(TYPE(DOUBLE), 1e23, "100000000000000000000000");
    expect_real(TYPE(DOUBLE), -1.5e-7, "-0.00000015");
    expect_real(TYPE(DOUBLE), 0, "0");
    expect_real(TYPE(DOUBLE), -0.0, "-0");
    add_hex(CELL_BYTES, "0000803f000020c0");
    expect_value(COLUMN("v", VECTOR, .collation = COLLATION_BINARY), "[1,-2.5]");
    add_hex(CELL_BYTES, "0000807f");
    expect_refusal(COLUMN("v", VECTOR, .collation = COLLATION_BINARY), "does not allow");
}
END_TEST

START_TEST(test_text_becomes_utf8) {
    use_options("");
    expect_text(COLLATION_BINARY, "610022857fff", "a\\u0000\\\"\\u0085\x7f\xc3\xbf");
    expect_text(UTF8MB4, "0a5ce280a8e282acc2a0f09f9880", "\\n\\\\\\u2028€\xc2\xa0😀");
    expect_text(LATIN1, "80e900", "€é\\u0000");
    expect_text(SWE7, "40", "É");
    expect_text(SJIS, "955c5c", "表\\\\");
    expect_text(UJIS, "8fb0a1", "丂");
    expect_text(GB18030, "9439fc36", "😀");
    expect_text(UCS2, "61620022", "慢\\\"");
    expect_text(UTF16, "d83dde00", "😀");
    expect_text(UTF16LE, "3dd800de6100", "😀a");
}
END_TEST

START_TEST(test_invalid_text_is_refused_or_replaced) {
    const struct {
        uint32_t collation;
        const char *hex;
    } cases[] = {{UTF8MB4, "eda08061"}, {GBK, "ff61"}, {UCS2, "d8000061"}, {UTF16, "d83d0061"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Pb__Column *column = COLUMN("v", VARCHAR, .collation = cases[i].collation);
        use_options("");
        add_hex(CELL_BYTES, cases[i].hex);
        expect_refusal(column, "column v holds bytes that are no ");
        use_options("&replace-invalid-text=true");
        add_hex(CELL_BYTES, cases[i].hex);
        expect_part(encode(ROW_INSERT, &column, 1), "[{\"v\":\"\xef\xbf\xbd");
    }
    expect_refusal(COLUMN("v", VARCHAR, .collation = 60000), "collation (60000)");
}
END_TEST

static void expect_time(Pb__Column__Type type, const char *utc, const char *text) {
    cell_add_bytes(&after, CELL_TEMPORAL, slice_of_text(utc));
    expect_value(&(Pb__Column){.name = "v", .type = type}, text);
}

START_TEST(test_timestamps_follow_the_zone) {
    use_options("&time-zone=EST5EDT,M3.2.0,M11.1.0");
    expect_time(TYPE(TIMESTAMP), "1970-01-01 00:00:01.50", "1969-12-31 19:00:01.50");
    expect_time(TYPE(TIMESTAMP), "2024-07-01 03:59:59", "2024-06-30 23:59:59");
    expect_time(TYPE(TIMESTAMP), "0000-00-00 00:00:00", "0000-00-00 00:00:00");
    expect_time(TYPE(DATETIME), "2024-07-01 03:59:59", "2024-07-01 03:59:59");
}
END_TEST

static void add_event(const DdlEvent *event, void *unused) {
    (void)unused;
    codec->ops->add_ddl(&encoder, event);
}

static const char *encode_ddl(Pb__Ddl ddl) {
    encoder.out.size = 0;
    ck_assert(ddl_events_each(codec, &ddl, 77, add_event, NULL, NULL));
    return buffer_text(&encoder.out);
}

START_TEST(test_ddl_and_watermark_byte_for_byte) {
    use_options("&enable-tidb-extension=true");
    Pb__DdlName *name = &(Pb__DdlName){.database = "shop", .table = "é"};
    Pb__Ddl ddl = {.kind = PB__DDL__KIND__DROP_TABLE,
                   .text = field_of_slice(slice_of_text("DROP TABLE \xe9")),
                   .names = &name,
                   .n_names = 1,
                   .database = "shop",
                   .client_collation = LATIN1,
                   .time_us = 5000};
    ck_assert_str_eq(
        encode_ddl(ddl),
        "{\"id\":0,\"database\":\"shop\",\"table\":\"é\",\"pkNames\":null,\"isDdl\":true,\"type\":\"ERASE\","
        "\"es\":5,\"ts\":420,\"sql\":\"DROP TABLE é\",\"sqlType\":null,\"mysqlType\":null,\"data\":null,"
        "\"old\":null,\"_tidb\":{\"commitTs\":77}}");
    encoder.out.size = 0;
    codec->ops->add_watermark(&encoder, &(Pb__Mark){.ts = 78, .as_of_us = 6000});
    ck_assert_str_eq(
        buffer_text(&encoder.out),
        "{\"id\":0,\"database\":\"\",\"table\":\"\",\"pkNames\":null,\"isDdl\":false,"
        "\"type\":\"TIDB_WATERMARK\",\"es\":6,\"ts\":420,\"sql\":\"\",\"sqlType\":null,\"mysqlType\":null,"
        "\"data\":null,\"old\":null,\"_tidb\":{\"watermarkTs\":78}}");
}
END_TEST

START_TEST(test_a_name_from_the_sessions_database_is_qualified) {
    use_options("");
    Pb__DdlName *names[] = {
        &(Pb__DdlName){.database = "shop", .table = "é", .offset = 12, .size = 1},
        &(Pb__DdlName){
            .role = PB__DDL_NAME__ROLE__NEW, .database = "old", .table = "u", .offset = 21, .size = 5},
    };
    Pb__Ddl ddl = {.kind = PB__DDL__KIND__ALTER_TABLE,
                   .text = field_of_slice(slice_of_text("ALTER TABLE \xe9 RENAME old.u, COMMENT '\xe9'")),
                   .names = names,
                   .n_names = 2,
                   .database = "shop",
                   .client_collation = LATIN1};
    expect_part(encode_ddl(ddl), "\"database\":\"old\",\"table\":\"u\"");
    expect_part(encode_ddl(ddl), "\"ALTER TABLE `shop`.`é` RENAME old.u, COMMENT 'é'\"");

    ddl.kind = PB__DDL__KIND__CREATE_TABLE;
    ddl.text = field_of_slice(slice_of_text("CREATE TABLE old.u LIKE t"));
    *names[0] = (Pb__DdlName){.database = "old", .table = "u", .offset = 13, .size = 5};
    *names[1] = (Pb__DdlName){
        .role = PB__DDL_NAME__ROLE__MENTIONED, .database = "shop", .table = "t", .offset = 24, .size = 1};
    expect_part(encode_ddl(ddl), "\"CREATE TABLE old.u LIKE `shop`.`t`\"");
}
END_TEST

START_TEST(test_an_oversized_row_is_cut_to_its_key) {
    use_options("");
    Pb__Column *columns[] = {COLUMN("id", INT, .length = 0), COLUMN("name", VARCHAR, .collation = UTF8MB4)};
    Pb__Table definition = {
        .columns = columns, .n_columns = 2, .primary_key = &(uint32_t){0}, .n_primary_key = 1};
    CodecTable named = {"shop", "item", NULL, &definition};
    add_item(&before, "cup");
    add_item(&after, "mug");
    Row row = {.header = {.position = {77, 0}, .kind = ROW_UPDATE},
               .before = buffer_slice(&before),
               .after = buffer_slice(&after)};
    void *table = codec->ops->table_new(codec, &named, NULL);
    ck_assert(codec->ops->add_key_only(&encoder, table, &row, NULL, NULL));
    assert_contains(buffer_text(&encoder.out),
                    "\"mysqlType\":{\"id\":\"int\"},\"old\":[{\"id\":\"7\"}],\"data\":[{\"id\":\"7\"}],"
                    "\"_tidb\":{\"commitTs\":77,\"onlyHandleKey\":true}}");
    codec->ops->table_free(table);

    definition.n_primary_key = 0;
    table = codec->ops->table_new(codec, &named, NULL);
    ck_assert(!codec->ops->add_key_only(&encoder, table, &row, NULL, &failure));
    assert_contains(failure->message, "has no key");
    ck_assert(codec->ops->add_key_only(&encoder, table, &row, "file:///a\"b", NULL));
    assert_contains(buffer_text(&encoder.out),
                    "\"data\":[{}],\"_tidb\":{\"commitTs\":77,\"claimCheckLocation\":\"file:///a\\\"b\"}}");
    codec->ops->table_free(table);
}
END_TEST

UNIT_SUITE(canal_json, test_an_oversized_row_is_cut_to_its_key, test_an_update_byte_for_byte,
           test_options_choose_columns, test_a_partial_image_invents_no_value,
           test_a_large_unsigned_value_has_a_larger_type, test_floats_are_shortest_and_have_no_exponent,
           test_text_becomes_utf8, test_invalid_text_is_refused_or_replaced, test_timestamps_follow_the_zone,
           test_ddl_and_watermark_byte_for_byte, test_a_name_from_the_sessions_database_is_qualified)
