#include "appliance/coordinator/sight/diagnosis.h"
#include "tests/unit/unit.h"

/* Each test runs in a process of its own, and starts from a healthy changefeed. */
static ApplianceReading appliance = {.disk_free_bytes = UINT64_MAX};
static Pb__Insight insight = PB__INSIGHT__INIT;
static Pb__SlowestTable slowest = PB__SLOWEST_TABLE__INIT;
static Pb__FirstBarrier barrier = PB__FIRST_BARRIER__INIT;
static FeedReading feed = {.id = "orders", .error = "", .insight = &insight};

static void lag(double resolved_s, double checkpoint_s) {
    feed.resolved_lag_ms = resolved_s * 1000;
    feed.checkpoint_lag_ms = checkpoint_s * 1000;
}

static void table_waits_for(Pb__SlowestTable__Wait wait) {
    slowest.name = "`d`.`t`";
    slowest.wait = wait;
    insight.slowest = &slowest;
    insight.worker_count = 4;
    insight.behind_count = 1;
}

static void expect(const char *verdict, const char *part) {
    g_autoptr(Finding) finding = diagnose(&appliance, &feed);
    g_autoptr(GString) text = g_string_new(finding->summary);
    for (guint i = 0; i < finding->evidence->len; i++)
        g_string_append_printf(text, "\n%s", (const char *)finding->evidence->pdata[i]);
    ck_assert_ptr_nonnull(finding->next_step);
    g_string_append_printf(text, "\nNext: %s", finding->next_step);
    ck_assert_str_eq(finding_verdict(finding), verdict);
    assert_contains(text->str, part);
}

START_TEST(test_a_little_lag_is_healthy_whatever_waits) {
    table_waits_for(PB__SLOWEST_TABLE__WAIT__LOCK);
    lag(0, 3);
    expect("healthy", "keeps up");
    lag(0, 3.001);
    expect("locked_table", "`d`.`t` is locked");
}
END_TEST

START_TEST(test_a_checkpoint_that_only_trails_resolved_lag_does_not_blame_the_sink) {
    feed.stream.silent_ms = 2500;
    lag(2.9, 3.2);
    expect("healthy", "keeps up");
    lag(3.1, 3.4);
    expect("source", "silent");
}
END_TEST

START_TEST(test_a_changefeed_that_stands_still_says_why) {
    lag(100, 100);
    feed.state = FEED_STATE_STOPPED;
    expect("paused", "resume -c orders");
    feed.state = FEED_STATE_FINISHED;
    expect("finished", "remove -c orders");
    feed.state = FEED_STATE_FAILED;
    feed.error = "no such table\nhint: Create it.";
    expect("failed", "no such table\nNext: Create it.");
}
END_TEST

START_TEST(test_without_a_flow_the_error_is_laid_at_the_right_door) {
    feed.insight = NULL;
    expect("starting", "sink has not answered");
    feed.error = "refused";
    expect("sink", "refused");
    feed.ended_at_source = true;
    expect("source", "refused");
}
END_TEST

START_TEST(test_silence_is_not_the_sources_while_ringfeed_does_not_read) {
    lag(10, 10);
    feed.stream.silent_ms = 9000;
    expect("source", "Nothing has come for 9.0 s");
    appliance.puller_pause = PULLER_PAUSED_BY_WRITE_BUFFERS;
    expect("store_disk", "write buffers");
    feed.stream.waits_for_disk = true;
    expect("store_disk", "--disk-cap");
    appliance.roles[ROLE_PULLER].silent_ms = 9000;
    expect("puller", "down or stuck");
    appliance.roles[ROLE_STORE].silent_ms = 9000;
    expect("process", "The store process");
    appliance.disk_free_bytes = 4096;
    expect("store_disk", "disk is full");
}
END_TEST

START_TEST(test_another_streams_wait_for_disk_is_not_this_ones) {
    lag(10, 10);
    feed.stream.silent_ms = 9000;
    appliance.puller_pause = PULLER_PAUSED_BY_DISK_CAP;
    expect("source", "silent");
}
END_TEST

START_TEST(test_a_stream_that_flows_but_lags_points_at_its_slowest_stage) {
    lag(60, 60);
    feed.resolved_pace = 7;
    feed.stream.wait_share = 0.3;
    expect("puller", "catches up in about 10.0 s");
    feed.stream.wait_share = 0.95;
    expect("source", "reads a backlog");
    feed.resolved_pace = 0.5;
    expect("source", "does not gain");
    feed.stream.is_catching_up = true;
    expect("scan", "a stream of its own");
    appliance.store_write_share = 0.9;
    appliance.puller_link_share = 1;
    expect("store_disk", "90% of its time");
}
END_TEST

START_TEST(test_with_lag_on_both_sides_the_larger_leads_unless_the_source_is_down) {
    table_waits_for(PB__SLOWEST_TABLE__WAIT__LOCK);
    lag(5, 600);
    expect("locked_table", "Besides: The puller");
    lag(500, 600);
    expect("puller", "Besides: `d`.`t` is locked");
    lag(5, 600);
    insight.has_source_fault = true;
    expect("source", "Besides: `d`.`t` is locked");
}
END_TEST

START_TEST(test_a_barrier_is_blamed_only_once_its_tables_have_come_up) {
    lag(0, 60);
    table_waits_for(PB__SLOWEST_TABLE__WAIT__SINK);
    barrier.statement = "ALTER TABLE `d`.`t`";
    insight.barrier = &barrier;
    expect("slow_table", "slow to write `d`.`t`");
    barrier.holds_checkpoint = true;
    barrier.stage = PB__FIRST_BARRIER__STAGE__RUNNING;
    barrier.running_ms = 125000;
    expect("barrier", "running on the target for 2 min 5 s");
}
END_TEST

START_TEST(test_a_slow_table_is_told_from_volume) {
    lag(0, 60);
    table_waits_for(PB__SLOWEST_TABLE__WAIT__SINK);
    insight.behind_count = 3;
    expect("slow_table", "`d`.`t`");
    insight.behind_count = 4;
    expect("volume", "worker-count");
    insight.behind_count = 1;
    feed.rows_rate = 80000;
    expect("volume", "80.0k rows/s");
    insight.longest_write_ms = 30000; /* Those rows are other tables'. */
    expect("slow_table", "under way for 30.0 s");
    insight.sink_silence_ms = 30000;
    expect("sink", "does not answer");
}
END_TEST

START_TEST(test_a_starved_sink_points_at_the_broker_or_its_limit) {
    lag(0, 60);
    table_waits_for(PB__SLOWEST_TABLE__WAIT__ROWS);
    expect("volume", "the broker can deliver");
    appliance.scan_limited_share = 0.9;
    expect("scan", "--scan-rate");
}
END_TEST

START_TEST(test_a_copy_is_reported_without_lag_and_a_hold_with_it) {
    Pb__CopyStatus copy = PB__COPY_STATUS__INIT;
    copy.rows_copied = 5;
    copy.rows_expected = 9;
    feed.copy = &copy;
    expect("copy", "5 of about 9 rows");
    feed.copy = NULL;
    insight.is_held = true;
    lag(0, 10);
    expect("sync_point", "holds it");
}
END_TEST

START_TEST(test_a_cluster_is_judged_by_its_regions) {
    static RegionLedger regions = {.count = 9, .lock_key_size = 2, .lock_key = {0x74, 0x80}};
    feed.stream = (StreamReading){.regions = &regions, .silent_ms = 9000};
    appliance.now_us = 100 * G_TIME_SPAN_SECOND;
    lag(9, 9);
    expect("source", "resolved-ts is old");
    ledger_set(&regions.lock_ts, UINT64_C(88000) << 18);
    expect("source", "The key 7480 has been locked for 12");
    ledger_set(&regions.unresolved, 3);
    expect("source", "Of 9 regions, 3 are unresolved");
    ledger_set(&regions.pending_scans, 2);
    expect("scan", "2 scans are pending");
    ledger_set(&regions.errors[REGION_ERROR_CONGESTED], 7);
    feed.stream.region_error_rate = 2;
    expect("source", "congested: 7");
}
END_TEST

UNIT_SUITE(diagnosis, test_a_little_lag_is_healthy_whatever_waits,
           test_a_checkpoint_that_only_trails_resolved_lag_does_not_blame_the_sink,
           test_a_changefeed_that_stands_still_says_why, test_a_cluster_is_judged_by_its_regions,
           test_without_a_flow_the_error_is_laid_at_the_right_door,
           test_silence_is_not_the_sources_while_ringfeed_does_not_read,
           test_another_streams_wait_for_disk_is_not_this_ones,
           test_a_stream_that_flows_but_lags_points_at_its_slowest_stage,
           test_with_lag_on_both_sides_the_larger_leads_unless_the_source_is_down,
           test_a_barrier_is_blamed_only_once_its_tables_have_come_up, test_a_slow_table_is_told_from_volume,
           test_a_starved_sink_points_at_the_broker_or_its_limit,
           test_a_copy_is_reported_without_lag_and_a_hold_with_it)
