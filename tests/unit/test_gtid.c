#include "appliance/sources/mysql/gtid.h"
#include "tests/unit/hex.h"
#include "tests/unit/unit.h"

#define UUID "3e11fa47-71ca-11e1-9e33-c80aa9429562"
#define OTHER_UUID "e8cb27db-0062-11f2-9d4e-02fc00000001"

/* Event bodies from the binlogs of MySQL 8.4 and MariaDB 10.11. */
static const char plain_set[] = "02000000000000003e11fa4771ca11e19e33c80aa94295620200000000000000010000000000"
                                "0000030000000000000007000000000000000800000000000000e8cb27db006211f29d4e02fc"
                                "00000001010000000000000001000000000000000200000000000000";
static const char tagged_set[] =
    "01040000000000013e11fa4771ca11e19e33c80aa942956200020000000000000001000000000000000300000000000000070000"
    "000000000009000000000000003e11fa4771ca11e19e33c80aa942956202610100000000000000feffffffffffff7fffffffffff"
    "ffff7f3e11fa4771ca11e19e33c80aa94295620a7461675f3101000000000000002c010000000000002d01000000000000e8cb27"
    "db006211f29d4e02fc0000000100010000000000000001000000000000000200000000000000";
static const char mariadb_list[] = "0400000007000000030000000100000000000000000000000900000002000000000000000"
                                   "0000000a7cf0000010000000000000000000000030000000300000000000000";
static const char plain_event[] = "013e11fa4771ca11e19e33c80aa94295620700000000000000020100000000000000040000"
                                  "0000000000a45e40e4746306de123a0100";
static const char relayed_event[] = "013e11fa4771ca11e19e33c80aa942956208000000000000000201000000000000000300"
                                    "0000000000004c7740e474638640222018240a06e5123a0100";
static const char tagged_event[] = "0276000002027c22e9038ee22903228503790266210314a502845502c4046109060a74616"
                                   "75f3108000a040c7f0c7440e4746306108d031293d009";
static const char relayed_tagged_event[] =
    "028e000002027c22e9038ee22903228503790266210314a502845502c404fffcffffffffffffff06026108040a080c7f277640e4"
    "7463060e7f40222018240a0610bd031293d009";

static void assert_set_is(const GtidSet *set, const char *expected) {
    ck_assert_ptr_nonnull(set);
    g_autofree char *text = gtid_set_format(set);
    ck_assert_str_eq(text, expected);
}

static void assert_normalizes(Flavor flavor, const char *text, const char *expected) {
    g_autoptr(GtidSet) set = gtid_set_parse(flavor, text, NULL);
    assert_set_is(set, expected);
}

static void assert_refuses(Flavor flavor, const char *text) {
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(gtid_set_parse(flavor, text, &error));
    assert_contains(error->message, "\nhint: ");
}

static bool covers(Flavor flavor, const char *text, const char *other_text) {
    g_autoptr(GtidSet) set = gtid_set_parse(flavor, text, NULL);
    g_autoptr(GtidSet) other = gtid_set_parse(flavor, other_text, NULL);
    return gtid_set_covers(set, other);
}

static void assert_round_trip(const char *hex, const char *expected) {
    g_auto(Buffer) body = {0};
    g_auto(Buffer) encoded = {0};
    g_autoptr(GtidSet) set = gtid_set_new(FLAVOR_MYSQL);
    bytes_of_hex(&body, hex);
    for (size_t size = 0; size < body.size; size++)
        ck_assert(!gtid_set_add_logged(set, slice_of(body.data, size)));
    assert_set_is(set, "");
    ck_assert(gtid_set_add_logged(set, buffer_slice(&body)));
    assert_set_is(set, expected);
    gtid_set_encode(set, &encoded);
    ck_assert(slice_equal(buffer_slice(&encoded), buffer_slice(&body)));
}

static void assert_event(uint8_t type, const char *hex, const char *expected, int64_t expected_time_us) {
    g_auto(Buffer) body = {0};
    g_autoptr(GtidSet) set = gtid_set_new(FLAVOR_MYSQL);
    Gtid id;
    int64_t time_us = 0;
    ck_assert(gtid_read_mysql_event(type, bytes_of_hex(&body, hex), &id, &time_us));
    gtid_set_add(set, &id);
    assert_set_is(set, expected);
    ck_assert_int_eq(time_us, expected_time_us);
    ck_assert(!gtid_read_mysql_event(type, slice_of(body.data, 45), &id, &time_us));
}

START_TEST(test_text_is_normalized) {
    assert_normalizes(FLAVOR_MYSQL, " ", "");
    assert_normalizes(FLAVOR_MYSQL, OTHER_UUID ":1,\n3E11FA47-71CA-11E1-9E33-C80AA9429562 : 7 : 1 - 3,",
                      UUID ":1-3:7," OTHER_UUID ":1");
    assert_normalizes(FLAVOR_MYSQL, UUID ":1:B:2:a:3:_:4," UUID ":2", UUID ":1-2:_:4:a:3:b:2");
    assert_normalizes(FLAVOR_MYSQL, UUID ":1:3:5:9-12:20:2-10", UUID ":1-12:20");
    assert_normalizes(FLAVOR_MARIADB, "7-3-1, 0-1-18446744073709551615", "0-1-18446744073709551615,7-3-1");
}
END_TEST

START_TEST(test_bad_text_is_refused) {
    assert_refuses(FLAVOR_MYSQL, "0-1-100");
    assert_refuses(FLAVOR_MYSQL, UUID);
    assert_refuses(FLAVOR_MYSQL, UUID ":0");
    assert_refuses(FLAVOR_MYSQL, UUID ":5-3");
    assert_refuses(FLAVOR_MYSQL, UUID "::1");
    assert_refuses(FLAVOR_MYSQL, UUID ":9223372036854775807");
    assert_refuses(FLAVOR_MYSQL, UUID ":a23456789012345678901234567890123:1");
    assert_refuses(FLAVOR_MARIADB, UUID ":1");
    assert_refuses(FLAVOR_MARIADB, "0-1");
    assert_refuses(FLAVOR_MARIADB, "4294967296-1-1");
}
END_TEST

START_TEST(test_membership_follows_additions_in_any_order) {
    g_autoptr(GtidSet) set = gtid_set_new(FLAVOR_MYSQL);
    bool added[101] = {false};
    for (uint64_t step = 0; step < G_N_ELEMENTS(added); step++) {
        uint64_t number = step * 37 % G_N_ELEMENTS(added);
        gtid_set_add(set, &(Gtid){.number = number});
        added[number] = number != 0;
        for (uint64_t i = 0; i < G_N_ELEMENTS(added); i++)
            ck_assert(gtid_set_contains(set, &(Gtid){.number = i}) == added[i]);
    }
    assert_set_is(set, "00000000-0000-0000-0000-000000000000:1-100");
}
END_TEST

START_TEST(test_covering) {
    ck_assert(covers(FLAVOR_MYSQL, UUID ":1-9", UUID ":1:3-9"));
    ck_assert(covers(FLAVOR_MYSQL, "", ""));
    ck_assert(!covers(FLAVOR_MYSQL, UUID ":1:3-9", UUID ":1-9"));
    ck_assert(!covers(FLAVOR_MYSQL, UUID ":1-9", UUID ":tag:1"));
    ck_assert(covers(FLAVOR_MARIADB, "0-1-5,1-1-1", "0-2-5"));
    ck_assert(!covers(FLAVOR_MARIADB, "0-1-5", "0-1-6"));
    ck_assert(!covers(FLAVOR_MARIADB, "0-1-5", "1-1-1"));
}
END_TEST

START_TEST(test_logged_mysql_sets_round_trip) {
    assert_round_trip("0000000000000000", "");
    assert_round_trip(plain_set, UUID ":1-2:7," OTHER_UUID ":1");
    assert_round_trip(tagged_set, UUID ":1-2:7-8:a:9223372036854775806:tag_1:300," OTHER_UUID ":1");
}
END_TEST

START_TEST(test_only_a_transaction_moves_a_domain_back) {
    g_auto(Buffer) body = {0};
    g_autoptr(GtidSet) set = gtid_set_parse(FLAVOR_MARIADB, "7-1-50", NULL);
    ck_assert(gtid_set_add_logged(set, bytes_of_hex(&body, "000000000000")));
    ck_assert(gtid_set_add_logged(set, bytes_of_hex(&body, mariadb_list)));
    assert_set_is(set, "0-3-3,7-1-50");
    ck_assert(!gtid_set_add_logged(set, slice_of(body.data, body.size - 1)));
    gtid_set_add(set, &(Gtid){.domain = 7, .server_id = 2, .number = 4});
    assert_set_is(set, "0-3-3,7-2-4");
}
END_TEST

START_TEST(test_mysql_events) {
    assert_event(33, plain_event, UUID ":7", 0x066374e4405ea4);
    assert_event(33, relayed_event, UUID ":8", 1700000000123456);
    assert_event(34, plain_event, "", 0x066374e4405ea4);
    assert_event(42, tagged_event, UUID ":tag_1:300", 0x066374e440740c);
    assert_event(42, relayed_tagged_event, UUID ":a:9223372036854775806", 1700000000123456);
}
END_TEST

UNIT_SUITE(gtid, test_text_is_normalized, test_bad_text_is_refused,
           test_membership_follows_additions_in_any_order, test_covering, test_logged_mysql_sets_round_trip,
           test_only_a_transaction_moves_a_domain_back, test_mysql_events)
