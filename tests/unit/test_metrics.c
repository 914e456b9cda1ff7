#include "appliance/coordinator/sight/exposition.h"
#include "appliance/coordinator/sight/meter.h"
#include "tests/unit/unit.h"

START_TEST(test_a_metrics_samples_come_together_with_their_labels_escaped) {
    Series all = exposition_new();
    series_gauge(series_with(all, "table", "a\"b\\c\nd\xff"), "one", 1798214400123, "First.");
    series_counter(all, "two_total", 0.25, "Second.");
    series_gauge(series_with(series_with(all, "table", "t"), "more", ""), "one", 2, "First.");
    g_autofree char *text = exposition_finish(all);
    ck_assert_str_eq(text, "# HELP one First.\n# TYPE one gauge\n"
                           "one{table=\"a\\\"b\\\\c\\nd\uFFFD\"} 1798214400123\n"
                           "one{table=\"t\",more=\"\"} 2\n"
                           "# HELP two_total Second.\n# TYPE two_total counter\ntwo_total 0.25\n");
}
END_TEST

START_TEST(test_a_histogram_is_cumulative_and_in_seconds) {
    LedgerHistogram histogram = {0};
    ledger_observe(&histogram, 16);
    ledger_observe(&histogram, 17);
    ledger_observe(&histogram, UINT64_C(5000000000));
    Series all = exposition_new();
    series_histogram(all, "h", &histogram, "Help.");
    g_autofree char *text = exposition_finish(all);
    assert_contains(text, "h_bucket{le=\"1.6e-05\"} 1\nh_bucket{le=\"6.4e-05\"} 2\n");
    assert_contains(text,
                    "h_bucket{le=\"268.435456\"} 2\nh_bucket{le=\"+Inf\"} 3\nh_sum 5000.000033\nh_count 3\n");
}
END_TEST

START_TEST(test_a_meter_forgets_old_samples_and_notes_a_standstill) {
    Meter meter = {0};
    meter_add(&meter, 1000, 10000);
    ck_assert_double_eq(meter_rate(&meter), 0);
    meter_add(&meter, 1050, 10500);
    ck_assert_double_eq(meter_rate(&meter), 100);
    ck_assert_int_eq(meter_still_ms(&meter), 0);
    for (int64_t now_ms = 11000; now_ms <= 15500; now_ms += METER_INTERVAL_MS)
        meter_add(&meter, 1050, now_ms);
    ck_assert_double_eq(meter_rate(&meter), 0);
    ck_assert_int_eq(meter_still_ms(&meter), 5000);
}
END_TEST

START_TEST(test_a_meter_starts_over_with_its_counter) {
    Meter meter = {0};
    meter_add(&meter, 1000, 1000);
    meter_add(&meter, 10, 2000);
    meter_add(&meter, 30, 3000);
    ck_assert_double_eq(meter_rate(&meter), 20);
}
END_TEST

UNIT_SUITE(metrics, test_a_metrics_samples_come_together_with_their_labels_escaped,
           test_a_histogram_is_cumulative_and_in_seconds,
           test_a_meter_forgets_old_samples_and_notes_a_standstill, test_a_meter_starts_over_with_its_counter)
