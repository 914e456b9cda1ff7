#include "appliance/broker/gates.h"
#include "tests/unit/unit.h"

enum {
    CEILING = 40000000,
    PATH_CEILING = CEILING / 4,
    WORTHWHILE = 64 << 10,
};

static ScanQuotas quotas(uint64_t changefeed_bytes, uint64_t path_bytes) {
    return (ScanQuotas){{CEILING, changefeed_bytes}, {PATH_CEILING, path_bytes}, false};
}

START_TEST(test_nothing_is_scanned_before_the_first_grant) {
    ck_assert_int_eq(scan_gate((ScanQuotas){0}), GATE_CHANGEFEED_FULL);
    ck_assert_int_eq(scan_gate((ScanQuotas){.is_privileged = true}), GATE_CHANGEFEED_FULL);
}
END_TEST

START_TEST(test_an_empty_path_may_overdraw_until_the_quota_is_full) {
    ck_assert_int_eq(scan_gate(quotas(CEILING - 1, 0)), GATE_OPEN);
    ck_assert_uint_eq(scan_room(quotas(CEILING - 1, 0)), 1);
    ck_assert(scan_may_overdraw(quotas(CEILING - 1, 0)));
    ck_assert_int_eq(scan_gate(quotas(CEILING, 0)), GATE_CHANGEFEED_FULL);
    ck_assert(!scan_may_overdraw(quotas(CEILING, 0)));
    ck_assert(!scan_may_overdraw(quotas(1, 1)));
}
END_TEST

START_TEST(test_a_path_stops_at_its_own_ceiling) {
    const uint64_t full = PATH_CEILING - WORTHWHILE;
    ck_assert_int_eq(scan_gate(quotas(full - 1, full - 1)), GATE_OPEN);
    ck_assert_uint_eq(scan_room(quotas(full - 1, full - 1)), WORTHWHILE + 1);
    ck_assert_int_eq(scan_gate(quotas(full, full)), GATE_PATH_FULL);
}
END_TEST

START_TEST(test_the_last_quarter_is_kept_for_empty_paths) {
    const uint64_t full = CEILING / 4 * 3 - WORTHWHILE;
    ck_assert_int_eq(scan_gate(quotas(full - 1, 1)), GATE_OPEN);
    ck_assert_int_eq(scan_gate(quotas(full, 1)), GATE_CHANGEFEED_FULL);
    ck_assert_uint_eq(scan_room(quotas(full, 0)), SCAN_BYTES_MAX);
}
END_TEST

START_TEST(test_ddl_passes_a_full_changefeed) {
    ScanQuotas full = quotas(2ULL * CEILING, 100);
    full.is_privileged = true;
    ck_assert_int_eq(scan_gate(full), GATE_OPEN);
    full.path.charged = PATH_CEILING;
    ck_assert_int_eq(scan_gate(full), GATE_PATH_FULL);
}
END_TEST

START_TEST(test_the_rate_limit_pays_off_its_debt_and_saves_one_second_at_most) {
    RateLimit limit = {0};
    ck_assert(rate_allows(&limit, 1000, 60000));
    rate_charge(&limit, 1500);
    ck_assert(!rate_allows(&limit, 1000, 60500));
    ck_assert(rate_allows(&limit, 1000, 60501));
}
END_TEST

UNIT_SUITE(gates, test_nothing_is_scanned_before_the_first_grant,
           test_an_empty_path_may_overdraw_until_the_quota_is_full, test_a_path_stops_at_its_own_ceiling,
           test_the_last_quarter_is_kept_for_empty_paths, test_ddl_passes_a_full_changefeed,
           test_the_rate_limit_pays_off_its_debt_and_saves_one_second_at_most)
