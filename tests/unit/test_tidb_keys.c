/* The known answers are bytes from the tests and documents of TiDB, TiKV and TiCDC, or worked out from their
 * rules. */
#include "appliance/sources/tikv/codec/datum.h"
#include "appliance/sources/tikv/codec/keys.h"
#include "appliance/sources/tikv/pd/boundary.h"
#include "tests/unit/hex.h"
#include "tests/unit/unit.h"

static void assert_bytes(Slice bytes, const char *hex) {
    g_auto(Buffer) found = {0};
    for (size_t i = 0; i < bytes.size; i++)
        buffer_printf(&found, "%02x", bytes.data[i]);
    ck_assert_str_eq(buffer_text(&found), hex);
}

START_TEST(test_known_memcomparable_strings) {
    static const char *const cases[][2] = {{"", "0000000000000000f7"},
                                           {"010203", "0102030000000000fa"},
                                           {"0102030405060708", "0102030405060708ff0000000000000000f7"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Buffer) raw = {0};
        g_auto(Buffer) encoded = {0};
        tidb_add_grouped(&encoded, bytes_of_hex(&raw, cases[i][0]));
        assert_bytes(buffer_slice(&encoded), cases[i][1]);
        Slice grouped;
        Slice rest = slice_of(encoded.data, encoded.size - 1);
        ck_assert(!tidb_take_grouped(&rest, &grouped));
        rest = buffer_slice(&encoded);
        ck_assert(tidb_take_grouped(&rest, &grouped));
        ck_assert_uint_eq(rest.size, 0);
        raw.size = 0;
        tidb_add_ungrouped(&raw, grouped);
        assert_bytes(buffer_slice(&raw), cases[i][0]);
    }
}
END_TEST

START_TEST(test_a_group_has_at_most_eight_bytes_of_padding) {
    g_auto(Buffer) bytes = {0};
    Slice rest = bytes_of_hex(&bytes, "0000000000000000f6");
    Slice grouped;
    ck_assert(!tidb_take_grouped(&rest, &grouped));
}
END_TEST

static void assert_span(int64_t physical_id, const char *start, const char *end) {
    g_auto(TidbKeyRange) range = tidb_rows_range(physical_id);
    g_auto(Buffer) encoded = {0};
    assert_bytes(boundary_encode(buffer_slice(&range.start), &encoded), start);
    assert_bytes(boundary_encode(buffer_slice(&range.end), &encoded), end);
}

START_TEST(test_known_spans_of_a_table_and_of_the_ddl_jobs) {
    assert_span(8616, "7480000000000021ffa85f720000000000fa", "7480000000000021ffa85f730000000000fa");
    assert_span((INT64_C(1) << 48) - 2, "748000fffffffffffffe5f720000000000fa",
                "748000fffffffffffffe5f730000000000fa");
}
END_TEST

START_TEST(test_known_row_key) {
    g_auto(Buffer) key = {0};
    int64_t id = 0;
    Slice handle;
    ck_assert(tidb_row_key_read(bytes_of_hex(&key, "7480000000000000685f728000000000000001"), &id, &handle));
    ck_assert_int_eq(id, 104);
    assert_bytes(handle, "8000000000000001");
    ck_assert(!tidb_row_key_read(bytes_of_hex(&key, "7480000000000000685f698000000000000001"), &id, &handle));
    ck_assert(!tidb_row_key_read(bytes_of_hex(&key, "7480000000000000685f"), &id, &handle));
}
END_TEST

START_TEST(test_known_region_boundary_with_a_common_handle) {
    g_auto(Buffer) encoded = {0};
    g_auto(Buffer) key = {0};
    ck_assert(boundary_decode(
        bytes_of_hex(&encoded,
                     "7480000000000000ff3e5f720400000000ff0000000601633430ff3338646232ff2d64ff353163"
                     "2d3131ff65ff622d386337352dffff3830653635303138ffff61396265000000ff00fb00000000"
                     "0000f9"),
        &key));
    int64_t id = 0;
    Slice handle;
    Datum number;
    Datum text;
    ck_assert(tidb_row_key_read(buffer_slice(&key), &id, &handle));
    ck_assert_int_eq(id, 62);
    ck_assert(datum_take(&handle, &number) && datum_take(&handle, &text));
    ck_assert_uint_eq(handle.size, 0);
    ck_assert_int_eq(number.kind, DATUM_INTEGER);
    ck_assert_uint_eq(number.bits, 6);
    ck_assert_int_eq(text.kind, DATUM_GROUPED_BYTES);
    g_auto(Buffer) plain = {0};
    tidb_add_ungrouped(&plain, text.bytes);
    ck_assert_str_eq(buffer_text(&plain), "c4038db2-d51c-11eb-8c75-80e65018a9be");
}
END_TEST

START_TEST(test_known_datums) {
    g_auto(Buffer) bytes = {0};
    Slice rest = bytes_of_hex(&bytes, "021668656c6c6f20776f726c64088010");
    Datum datum;
    ck_assert(datum_take(&rest, &datum));
    ck_assert_int_eq(datum.kind, DATUM_BYTES);
    ck_assert(slice_equal(datum.bytes, slice_of_text("hello world")));
    ck_assert(datum_take(&rest, &datum));
    ck_assert_int_eq(datum.kind, DATUM_INTEGER);
    ck_assert_uint_eq(datum.bits, 1024);
    ck_assert(!datum_take(&rest, &datum));
}
END_TEST

START_TEST(test_known_meta_keys) {
    g_auto(TidbKeyRange) databases = tidb_hash_range("DBs");
    assert_bytes(buffer_slice(&databases.start), "6d4442730000000000fa0000000000000068");
    assert_bytes(buffer_slice(&databases.end), "6d4442730000000000fa0000000000000069");
    g_auto(TidbKeyRange) table = tidb_field_range("DB:2", "Table:104");
    assert_bytes(buffer_slice(&table.start),
                 "6d44423a3200000000fb00000000000000685461626c653a3130ff3400000000000000f8");
    g_auto(Buffer) field = {0};
    ck_assert(tidb_field_key_read(buffer_slice(&table.start), &field));
    ck_assert_str_eq(buffer_text(&field), "Table:104");
    ck_assert(!tidb_field_key_read(buffer_slice(&databases.start), &field));
}
END_TEST

UNIT_SUITE(tidb_keys, test_known_memcomparable_strings, test_a_group_has_at_most_eight_bytes_of_padding,
           test_known_spans_of_a_table_and_of_the_ddl_jobs, test_known_row_key,
           test_known_region_boundary_with_a_common_handle, test_known_datums, test_known_meta_keys)
