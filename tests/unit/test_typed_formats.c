/* What debezium and avro have that a rebuilt table does not show. */
#include "proto/charset.h"
#include "sinks/codec/decimal_bytes.h"
#include "sinks/codec/epoch_time.h"
#include "sinks/codec/row_split.h"
#include "sinks/codec/schema_names.h"
#include "tests/unit/hex.h"
#include "tests/unit/rows.h"
#include "tests/unit/unit.h"

#define COLUMN(column_name, type_name, ...)                                                                  \
    (&(Pb__Column){.name = (column_name), .type = PB__COLUMN__TYPE__##type_name, __VA_ARGS__})

static Encoder encoder;
static Buffer image;

static Codec *open_codec(const char *query, GError **error) {
    g_autoptr(Parameters) parameters = parameters_parse(query, NULL);
    g_autoptr(Codec) codec = codec_open(parameters, error);
    return codec != NULL && parameters_check_all_known(parameters, error) ? g_steal_pointer(&codec) : NULL;
}

/* Encodes `image` as a new row of a table whose one column is its key, and empties it. */
static void encode(const char *options, Pb__Column *column) {
    g_autofree char *query = g_strconcat("protocol=debezium", options, NULL);
    g_autoptr(Codec) codec = open_codec(query, NULL);
    Pb__Table definition = {
        .columns = &column, .n_columns = 1, .primary_key = &(uint32_t){0}, .n_primary_key = 1};
    void *table = codec->ops->table_new(codec, &(CodecTable){"1 shop", "it\"em-2", NULL, &definition}, NULL);
    encoder_clear(&encoder);
    encoder = (Encoder){.codec = codec, .wants_keys = true};
    ck_assert(codec->ops->add_row(&encoder, table, &(Row){.after = buffer_slice(&image)}, NULL));
    codec->ops->table_free(table);
    image.size = 0;
}

static void expect_value(const char *options, Pb__Column *column, const char *value) {
    encode(options, column);
    g_autofree char *after = g_strdup_printf("\"after\":{\"v\":%s}", value);
    assert_contains(buffer_text(&encoder.out), after);
}

static void add_text(CellKind kind, const char *text) {
    cell_add_bytes(&image, kind, slice_of_text(text));
}

START_TEST(test_a_debezium_key_byte_for_byte) {
    cell_add_number(&image, CELL_INT, 7);
    encode("", COLUMN("id", INT, .nullable = false));
    ck_assert_str_eq(
        buffer_text(&encoder.key),
        "{\"schema\":{\"type\":\"struct\",\"optional\":false,\"name\":\"default._1_shop.it_em-2.Key\","
        "\"fields\":[{\"type\":\"int32\",\"optional\":false,\"field\":\"id\"}]},"
        "\"payload\":{\"id\":7}}");
    cell_add_number(&image, CELL_INT, 7);
    encode("&debezium-disable-schema=true", COLUMN("id", INT, .nullable = false));
    ck_assert_str_eq(buffer_text(&encoder.key), "{\"payload\":{\"id\":7}}");
}
END_TEST

START_TEST(test_debezium_modes) {
    static const char *const binaries[][2] = {
        {"&debezium-binary-handling-mode=base64", "\"+/8=\""},
        {"&debezium-binary-handling-mode=base64-url-safe", "\"-_8=\""},
        {"&debezium-binary-handling-mode=hex", "\"fbff\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(binaries); i++) {
        add_text(CELL_BYTES, "\xfb\xff");
        expect_value(binaries[i][0], COLUMN("v", VARCHAR, .collation = COLLATION_BINARY), binaries[i][1]);
    }
    static const char *const bigints[][2] = {
        {"", "-1"},
        {"&debezium-bigint-unsigned-handling-mode=string", "\"18446744073709551615\""},
        {"&debezium-bigint-unsigned-handling-mode=precise", "\"AP//////////\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(bigints); i++) {
        cell_add_number(&image, CELL_UINT, UINT64_MAX);
        expect_value(bigints[i][0], COLUMN("v", BIGINT, .is_unsigned = true), bigints[i][1]);
    }
}
END_TEST

START_TEST(test_debezium_values_that_few_tables_have) {
    add_text(CELL_TEMPORAL, "0000-00-00");
    expect_value("", COLUMN("v", DATE, .nullable = false), "0");
    cell_add_double(&image, 100);
    expect_value("", COLUMN("v", DOUBLE, .length = 0), "100.0");
    cell_add_double(&image, -1e300);
    expect_value("", COLUMN("v", DOUBLE, .length = 0), "-1e300");
    cell_add_bytes(&image, CELL_BYTES, slice_of((float[]){1, 2.5F}, 2 * sizeof(float)));
    expect_value("", COLUMN("v", VECTOR, .length = 0), "[1,2.5]");
    add_text(CELL_BYTES, "");
    expect_value("", COLUMN("v", GEOMETRY, .is_point = true),
                 "{\"x\":0.0,\"y\":0.0,\"wkb\":\"\",\"srid\":null}");
}
END_TEST

START_TEST(test_a_decimal_takes_as_few_bytes_as_hold_its_sign) {
    static const char *const cases[][2] = {{"0.00", "00"},   {"-0.00", "00"}, {"1.27", "7f"},
                                           {"1.28", "0080"}, {"-1.28", "80"}, {"-1.29", "ff7f"},
                                           {"-0.01", "ff"},  {"3", "012c"},   {"42949672.96", "0100000000"}};
    DecimalRoom room;
    Slice bytes;
    g_auto(Buffer) wanted = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ck_assert(decimal_bytes_of_text(slice_of_text(cases[i][0]), 2, &room, &bytes));
        ck_assert_msg(slice_equal(bytes, bytes_of_hex(&wanted, cases[i][1])), "%s", cases[i][0]);
    }
    ck_assert(!decimal_bytes_of_text(slice_of_text("1.234"), 2, &room, &bytes));
    ck_assert(!decimal_bytes_of_text(slice_of_text("1e3"), 2, &room, &bytes));
    ck_assert(!decimal_bytes_of_text(slice_of_text("1"), 76, &room, &bytes));
}
END_TEST

START_TEST(test_the_calendar_reaches_back_to_the_year_0) {
    int64_t time_us = 0;
    ck_assert(epoch_time_of_date(slice_of_text("0000-01-01"), &time_us));
    ck_assert_int_eq(time_us, -719528 * MICROSECONDS_PER_DAY);
    ck_assert(epoch_time_of_date(slice_of_text("2000-02-29 00:00:00.5"), &time_us));
    ck_assert_int_eq(time_us, 11016 * MICROSECONDS_PER_DAY + 500000);
    ck_assert(!epoch_time_of_date(slice_of_text("1900-02-29"), &time_us));
    ck_assert(!epoch_time_of_date(slice_of_text(""), &time_us));
}
END_TEST

START_TEST(test_no_two_columns_get_one_name) {
    Field all[] = {
        {.name = "a b"}, {.name = "a_b"}, {.name = "a_b_806c5cd3"}, {.name = "_tidb_op"}, {.name = "é"}};
    g_auto(GStrv) names = schema_names_of_columns(&(Fields){.count = G_N_ELEMENTS(all), .all = all},
                                                  (const char *[]){"_tidb_op", NULL});
    g_autofree char *joined = g_strjoinv(" ", names);
    ck_assert_str_eq(joined, "a_b_806c5cd3_806c5cd3 a_b a_b_806c5cd3 _tidb_op_f6e51575 _");
}
END_TEST

START_TEST(test_a_member_that_is_no_text_is_refused_where_it_is_used) {
    ProtobufCBinaryData members[] = {{1, (uint8_t *)"a"}, {1, (uint8_t *)"\xff"}};
    Pb__Column *column = COLUMN("v", ENUM, .collation = COLLATION_BINARY, .members = members, .n_members = 2);
    Fields fields;
    ck_assert(fields_init(&fields, &(Pb__Table){.columns = &column, .n_columns = 1}, NULL));
    Codec codec = {0};
    encoder.codec = &codec;
    Slice text;
    ck_assert(field_members(&encoder, fields.all, 1, &text, NULL));
    ck_assert(!field_members(&encoder, fields.all, 2, &text, NULL));
    codec.replaces_invalid_text = true;
    ck_assert(field_members(&encoder, fields.all, 2, &text, NULL));
    ck_assert(slice_equal(text, slice_of_text("\xef\xbf\xbd")));
    ck_assert(!field_members(&encoder, fields.all, 3, &text, NULL));
    fields_clear(&fields);
}
END_TEST

START_TEST(test_only_a_new_key_splits_an_update) {
    g_auto(Buffer) rows = {0};
    add_row(&rows, (Position){1, 0}, (int64_t[]){1, 2, 3}, (int64_t[]){1, 9, 3}, 3);
    Slice rest = buffer_slice(&rows);
    Row row;
    ck_assert(row_next(&rest, &row));
    ck_assert(!row_changes_columns(&row, (uint32_t[]){2, 0}, 2));
    ck_assert(row_changes_columns(&row, (uint32_t[]){2, 1}, 2));
    row.after = slice_of((uint8_t[]){CELL_ABSENT, CELL_ABSENT, CELL_ABSENT}, 3);
    ck_assert(!row_changes_columns(&row, (uint32_t[]){1}, 1));
}
END_TEST

START_TEST(test_bad_options_are_refused) {
    static const char *const cases[][2] = {
        {"protocol=avro", "needs a schema registry"},
        {"protocol=avro&schema-registry=ftp://a:secret@127.0.0.1", "not the URL of a registry"},
        {"protocol=avro&schema-registry=http://a:1/secret@127.0.0.1", "not the URL of a registry"},
        {"protocol=avro&schema-registry=http://127.0.0.1&schema-registry-ca=x", "https://"},
        {"protocol=avro&schema-registry=http://127.0.0.1&avro-enable-watermark=true", "TiDB extension"},
        {"protocol=debezium&debezium-server-name=a%22", "debezium-server-name"},
        {"protocol=canal-json&avro-decimal-handling-mode=double", "precise, string"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        ck_assert_ptr_null(open_codec(cases[i][0], &error));
        assert_contains(error->message, cases[i][1]);
        assert_contains(error->message, "\nhint: ");
        ck_assert_ptr_null(strstr(error->message, "secret"));
    }
    g_autoptr(Codec) other = open_codec("protocol=canal-json&debezium-tombstones-on-delete=true", NULL);
    ck_assert(other != NULL && !other->adds_tombstones);
}
END_TEST

UNIT_SUITE(typed_formats, test_a_debezium_key_byte_for_byte, test_debezium_modes,
           test_debezium_values_that_few_tables_have, test_a_decimal_takes_as_few_bytes_as_hold_its_sign,
           test_the_calendar_reaches_back_to_the_year_0, test_no_two_columns_get_one_name,
           test_only_a_new_key_splits_an_update, test_bad_options_are_refused,
           test_a_member_that_is_no_text_is_refused_where_it_is_used)
