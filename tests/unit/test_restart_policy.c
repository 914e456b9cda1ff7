#include "appliance/supervisor/restart_policy.h"
#include "tests/unit/unit.h"

static int64_t wait_after_living(RoleHistory *history, int64_t lived_ms) {
    const int64_t started_ms = 50000;
    role_started(history, started_ms);
    return role_died(history, started_ms + lived_ms) - started_ms - lived_ms;
}

START_TEST(test_only_deaths_within_a_second_count) {
    RoleHistory history = {0};
    ck_assert_int_eq(wait_after_living(&history, 1000), 0);
    ck_assert_int_eq(wait_after_living(&history, 999), 100);
    ck_assert_int_eq(wait_after_living(&history, 999), 200);
    ck_assert_int_eq(wait_after_living(&history, 1000), 0);
    ck_assert_int_eq(wait_after_living(&history, 0), 100);
}
END_TEST

START_TEST(test_the_wait_has_a_cap) {
    RoleHistory history = {.early_deaths = 5};
    ck_assert_int_eq(wait_after_living(&history, 0), 3200);
    ck_assert_int_eq(wait_after_living(&history, 0), 6400);
    history.early_deaths = 1000;
    ck_assert_int_eq(wait_after_living(&history, 0), 6400);
}
END_TEST

START_TEST(test_a_role_is_hung_after_ten_silent_seconds) {
    RoleHistory history = {0};
    ck_assert(!role_is_hung(&history, 7));
    for (int silent_ms = WATCH_INTERVAL_MS; silent_ms < 10000; silent_ms += WATCH_INTERVAL_MS)
        ck_assert(!role_is_hung(&history, 7));
    ck_assert(role_is_hung(&history, 7));
    ck_assert(!role_is_hung(&history, 8));
}
END_TEST

UNIT_SUITE(restart_policy, test_only_deaths_within_a_second_count, test_the_wait_has_a_cap,
           test_a_role_is_hung_after_ten_silent_seconds)
