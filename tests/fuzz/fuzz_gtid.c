/* Any bytes, as text or as an event, are refused or give a set that survives printing and encoding. */
#include "appliance/sources/mysql/gtid.h"

static void check_same(const GtidSet *set, const GtidSet *copy) {
    g_assert_nonnull(copy);
    g_assert_true(gtid_set_covers(set, copy));
    g_assert_true(gtid_set_covers(copy, set));
}

static void check_round_trips(Flavor flavor, const GtidSet *set) {
    g_autofree char *text = gtid_set_format(set);
    g_autoptr(GtidSet) parsed = gtid_set_parse(flavor, text, NULL);
    check_same(set, parsed);
    if (flavor != FLAVOR_MYSQL)
        return;
    g_auto(Buffer) encoded = {0};
    g_autoptr(GtidSet) decoded = gtid_set_new(flavor);
    gtid_set_encode(set, &encoded);
    g_assert_true(gtid_set_add_logged(decoded, buffer_slice(&encoded)));
    check_same(set, decoded);
}

static void read_as_set(Flavor flavor, Slice input) {
    g_autofree char *text = g_strndup((const char *)input.data, input.size);
    g_autoptr(GtidSet) parsed = gtid_set_parse(flavor, text, NULL);
    if (parsed != NULL)
        check_round_trips(flavor, parsed);
    g_autoptr(GtidSet) logged = gtid_set_new(flavor);
    if (gtid_set_add_logged(logged, input))
        check_round_trips(flavor, logged);
}

static void read_as_event(uint8_t event_type, Slice input) {
    Gtid id;
    int64_t time_us = 0;
    if (!gtid_read_mysql_event(event_type, input, &id, &time_us))
        return;
    g_autoptr(GtidSet) set = gtid_set_new(FLAVOR_MYSQL);
    gtid_set_add(set, &id);
    g_assert_true(gtid_set_contains(set, &id));
    check_round_trips(FLAVOR_MYSQL, set);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Slice input = slice_of(data, size);
    read_as_set(FLAVOR_MYSQL, input);
    read_as_set(FLAVOR_MARIADB, input);
    read_as_event(33, input);
    read_as_event(42, input);
    return 0;
}
