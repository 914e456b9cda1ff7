#include "appliance/broker/sharing.h"
#include "appliance/coordinator/cluster/log_directory.h"
#include "appliance/store/visit_policy.h"
#include "proto/holding.h"
#include "tests/unit/unit.h"

#define SCOPE(rule)                                                                                          \
    (&(Pb__Scope){PROTOBUF_C_MESSAGE_INIT(&pb__scope__descriptor), 1, (char *[]){rule}, false})

static Pb__Mark checkpoint = PB__MARK__INIT;

/* At ts 100. */
static Pb__Need need_of_orders(void) {
    checkpoint.server = "mariadb-1";
    checkpoint.ts = 100;
    checkpoint.origin = 7;
    Pb__Need need = PB__NEED__INIT;
    need.changefeed_id = "orders";
    need.route = "db 3306";
    need.checkpoint = &checkpoint;
    return need;
}

static Pb__Holding standing(uint64_t floor_ts, uint64_t resolved_ts) {
    Pb__Holding holding = PB__HOLDING__INIT;
    holding.changefeed_id = "other";
    holding.route = "db 3306";
    holding.server = "mariadb-1";
    holding.floor_ts = floor_ts;
    holding.resolved_ts = resolved_ts;
    return holding;
}

static Pb__Holding moving(uint64_t floor_ts, uint64_t resolved_ts) {
    Pb__Holding holding = standing(floor_ts, resolved_ts);
    holding.is_moving = true;
    return holding;
}

static bool fits(Pb__Holding holding, Pb__Need need) {
    return holding_fits(&holding, &need);
}

static void report(LogDirectory *directory, const char *appliance, Pb__Holding holding, int64_t now_ms) {
    g_autofree char *address = g_strconcat(appliance, ":1", NULL);
    Pb__Holdings holdings = PB__HOLDINGS__INIT;
    holdings.peer_address = address;
    holdings.holdings = (Pb__Holding *[]){&holding};
    holdings.n_holdings = 1;
    log_directory_note(directory, appliance, &holdings, now_ms);
}

static const char *choice(const LogDirectory *directory, const char *asker, Pb__Need need) {
    return log_directory_choose(directory, asker, &need).appliance;
}

START_TEST(test_a_holding_must_begin_by_the_checkpoint_and_have_something_after_it) {
    Pb__Need need = need_of_orders();
    ck_assert(fits(standing(100, 101), need));
    ck_assert(!fits(standing(101, 200), need));
    ck_assert(!fits(standing(50, 100), need));
    ck_assert(fits(moving(50, 90), need));
    ck_assert(!fits(moving(101, 200), need));
    need.is_lasting = true;
    ck_assert(!fits(standing(50, 200), need));
    ck_assert(fits(moving(50, 200), need));
    need.checkpoint = NULL;
    ck_assert(!fits(moving(50, 200), need));
}
END_TEST

START_TEST(test_a_holding_must_be_of_the_same_source_and_have_the_tables) {
    Pb__Need need = need_of_orders();
    Pb__Holding holding = moving(50, 200);
    holding.server = "mariadb-2";
    ck_assert(!fits(holding, need));
    holding = moving(50, 200);
    holding.ts_base = 1;
    ck_assert(!fits(holding, need));
    holding = moving(50, 200);
    holding.route = "namesake 3306";
    ck_assert(!fits(holding, need));
    holding = moving(50, 200);
    holding.scope = SCOPE("shop.*");
    ck_assert(!fits(holding, need));
    need.scope = SCOPE("shop.orders");
    ck_assert(fits(holding, need));
}
END_TEST

START_TEST(test_without_a_route_only_the_changefeeds_own_holding_fits) {
    Pb__Need need = need_of_orders();
    Pb__Holding holding = standing(50, 200);
    holding.route = "";
    need.route = "";
    ck_assert(!fits(holding, need));
    holding.changefeed_id = "orders";
    ck_assert(!fits(holding, need));
    holding.origin = checkpoint.origin;
    ck_assert(fits(holding, need));
}
END_TEST

START_TEST(test_rows_come_first_then_a_stream_that_moves_then_the_furthest) {
    g_autoptr(LogDirectory) directory = log_directory_new();
    Pb__Need need = need_of_orders();
    ck_assert_str_eq(choice(directory, "me", need), "");
    report(directory, "behind", moving(50, 90), 0);
    ck_assert_str_eq(choice(directory, "me", need), "behind");
    report(directory, "standing", standing(50, 900), 0);
    ck_assert_str_eq(choice(directory, "me", need), "standing");
    report(directory, "moving", moving(50, 200), 0);
    ck_assert_str_eq(choice(directory, "me", need), "moving");
    report(directory, "furthest", moving(50, 300), 0);
    ck_assert_str_eq(log_directory_choose(directory, "me", &need).peer_address, "furthest:1");
    ck_assert_str_eq(choice(directory, "furthest", need), "moving");
}
END_TEST

START_TEST(test_a_host_that_has_failed_is_the_last_choice) {
    g_autoptr(LogDirectory) directory = log_directory_new();
    Pb__Need need = need_of_orders();
    need.last_host = "failed";
    report(directory, "failed", moving(50, 900), 0);
    ck_assert_str_eq(choice(directory, "me", need), "failed");
    ck_assert_str_eq(choice(directory, "failed", need), "");
    report(directory, "spare", standing(50, 101), 0);
    ck_assert_str_eq(choice(directory, "me", need), "spare");
}
END_TEST

START_TEST(test_a_report_counts_until_the_next_or_until_it_is_old) {
    g_autoptr(LogDirectory) directory = log_directory_new();
    Pb__Need need = need_of_orders();
    report(directory, "host", moving(50, 200), 0);
    report(directory, "host", moving(150, 200), 500);
    ck_assert_str_eq(choice(directory, "me", need), "");
    report(directory, "host", moving(50, 200), 1000);
    log_directory_expire(directory, 1000 + LOG_REPORT_LIFE_MS);
    ck_assert_str_eq(choice(directory, "me", need), "host");
    log_directory_expire(directory, 1001 + LOG_REPORT_LIFE_MS);
    ck_assert_str_eq(choice(directory, "me", need), "");
}
END_TEST

/* The own stream begins at 100. */
static bool has_caught_up(uint64_t checkpoint_ts, uint64_t relayed_ts, uint64_t resolved_ts,
                          bool has_failed) {
    return visit_has_caught_up((VisitReading){.checkpoint_ts = checkpoint_ts,
                                              .relayed_ts = relayed_ts,
                                              .start_ts = 100,
                                              .resolved_ts = resolved_ts,
                                              .scans_first = true,
                                              .has_failed = has_failed});
}

START_TEST(test_the_own_store_has_caught_up_once_it_has_moved_and_is_level) {
    ck_assert(has_caught_up(50, 200, 200, false));
    ck_assert(!has_caught_up(50, 200, 199, false));
    ck_assert(!has_caught_up(201, 150, 200, false));
    ck_assert(!has_caught_up(100, 100, 100, false));
    ck_assert(has_caught_up(100, 100, 101, false));
    ck_assert(has_caught_up(50, 200, 100, true));
}
END_TEST

START_TEST(test_an_idle_binlog_need_not_move_to_have_caught_up) {
    VisitReading idle = {.checkpoint_ts = 100, .relayed_ts = 100, .start_ts = 100, .resolved_ts = 100};
    ck_assert(visit_has_caught_up(idle));
    idle.relayed_ts = 101;
    ck_assert(!visit_has_caught_up(idle));
}
END_TEST

/* Only a sanitizer sees the fault. */
START_TEST(test_a_reset_may_name_a_span_twice) {
    Feed *feed = feed_new(0);
    feed->resolved = message_copy(&checkpoint);
    g_auto(SpanList) after = {0};
    span_list_add(&after, "`d`.`t`", position_end_of(5));
    span_list_add(&after, "`d`.`t`", position_end_of(5));
    Pb__Request reset = PB__REQUEST__INIT;
    reset.after = span_list_field(&after, &reset.n_after);
    Dispatcher *dispatcher = feed_register(feed, 1);
    feed_open_flow(feed, dispatcher, &reset);
    ck_assert_uint_eq(g_hash_table_size(feed->by_span), 1);
    feed_remove(feed, dispatcher);
    ck_assert_uint_eq(g_hash_table_size(feed->by_span), 0);
    feed_destroy(feed);
}
END_TEST

START_TEST(test_a_host_gets_the_room_that_the_own_dispatchers_leave) {
    Feed *feed = feed_new(0);
    feed->quota.ceiling = 800;
    feed->kept_bytes = 100;
    Dispatcher *own = feed_register(feed, 1);
    Dispatcher *remote = feed_register(feed, 2);
    dispatcher_set_remote(feed, remote, true);
    dispatcher_set_charged(feed, own, 300);
    ck_assert_uint_eq(dispatcher_quotas(feed, own).changefeed.charged, 400);
    dispatcher_set_charged(feed, remote, 600);
    ck_assert_uint_eq(dispatcher_quotas(feed, own).changefeed.charged, 900);
    ck_assert_uint_eq(sharing_host_ceiling(feed), 500);
    dispatcher_set_remote(feed, remote, false);
    ck_assert_uint_eq(sharing_host_ceiling(feed), 0);
    feed_destroy(feed);
}
END_TEST

START_TEST(test_a_guest_without_room_still_gets_its_ddl) {
    Feed *feed = feed_new(0);
    feed->guest = 1;
    feed->path_ceiling = 200;
    Dispatcher *dispatcher = feed_register(feed, 1);
    ck_assert_int_eq(scan_gate(dispatcher_quotas(feed, dispatcher)), GATE_CHANGEFEED_FULL);
    dispatcher->is_outside_quota = true;
    ck_assert_uint_eq(scan_room(dispatcher_quotas(feed, dispatcher)), 200);
    feed_destroy(feed);
}
END_TEST

UNIT_SUITE(remote_reuse, test_a_holding_must_begin_by_the_checkpoint_and_have_something_after_it,
           test_a_holding_must_be_of_the_same_source_and_have_the_tables,
           test_without_a_route_only_the_changefeeds_own_holding_fits,
           test_rows_come_first_then_a_stream_that_moves_then_the_furthest,
           test_a_host_that_has_failed_is_the_last_choice,
           test_a_report_counts_until_the_next_or_until_it_is_old,
           test_the_own_store_has_caught_up_once_it_has_moved_and_is_level,
           test_an_idle_binlog_need_not_move_to_have_caught_up, test_a_reset_may_name_a_span_twice,
           test_a_host_gets_the_room_that_the_own_dispatchers_leave,
           test_a_guest_without_room_still_gets_its_ddl)
