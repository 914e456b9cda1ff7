"""TiKV's feeds fail, race and stall: each case gets its reaction, its metric and its diagnosis."""

import random
import time

import grpc
import pytest
from sight import frozen, wait_for_verdict
from tikv import Column
from tikv.encoding import row_prefix
from tikv.following import Follower, Printing, key_of, notes
from tikv.kinds import INT, LONGBLOB
from tikv.mvcc import COMMITTED, PREWRITE, PUT
from tikv.transactions import Transaction

pytestmark = pytest.mark.flavors("mariadb")

ERRORS = "ringfeed_region_errors_total"


def follow_table(service, tidb, sink, **arguments):
    """A table of two regions, which meet at the id 100."""
    table = tidb.create("t")
    tidb.write(table, notes(1, 2, 3, 101, 102, 103))
    for number in -1000, 100:
        tidb.split(key_of(table, number))
    return Follower(service, tidb, sink, mode="all", **arguments).catch_up(), table


def resubscribe(follower, table, scans):
    """Ends the table's feeds, and returns once the new ones are in that state of their scan."""
    tidb = follower.tidb
    with tidb.mutex:
        tidb.scans = scans
        for feed in tidb.feeds_of(table):
            feed.fail({"region_not_found": {}})
    follower.wait_until("new feeds", lambda: tidb.is_followed(table))
    tidb.advance_scans()


def test_each_region_error_is_counted_and_loses_nothing(tidb, target, service):
    follower, table = follow_table(service, tidb, target)
    key = key_of(table, 101)

    def failing(error):
        return lambda: tidb.fail_feeds(error, key, key + b"\0")

    def lose_store():
        tidb.stop_store(tidb.regions.at(key).leader)

    faults = [("not_leader", lambda: tidb.move_leader(key)), ("not_leader", lambda: tidb.move_leader(key, tell=False)),
              ("epoch_not_match", lambda: tidb.split(key_of(table, 102))),
              ("epoch_not_match", lambda: tidb.merge(key)),
              ("epoch_not_match", lambda: tidb.merge(key_of(table, 1), leftward=True)),
              ("region_not_found", failing({"region_not_found": {}})), ("congested", failing({"congested": {}})),
              ("server_is_busy", failing({"server_is_busy": {}})), ("other", failing({})),
              ("stream_lost", lambda: tidb.break_streams(status=grpc.StatusCode.OK)), ("stream_lost", lose_store)]
    for number, (kind, strike) in enumerate(faults):
        before = follower.metric(ERRORS, kind=kind)
        tidb.write(table, notes(1, 101, 200 + number, note=f"before {number}"))
        straddling = tidb.begin(table, notes(2, 102, 300 + number, note=f"across {number}")).prewrite()
        strike()
        straddling.commit()
        follower.wait_for_metric(ERRORS, lambda count: count > before, kind=kind)
        follower.assert_equal()


def test_a_named_leader_is_tried_without_pd_and_a_busy_store_is_given_its_time(tidb, service):
    follower, table = follow_table(service, tidb, "blackhole://")
    key = key_of(table, 101)
    tidb.regions.stale_view = tidb.regions.all
    tidb.move_leader(key)
    follower.catch_up()
    tidb.regions.stale_view = None

    failed_at = time.monotonic()
    tidb.fail_feeds({"server_is_busy": {"backoff_ms": 700}}, key, key + b"\0")
    follower.catch_up()
    (feed,) = tidb.feeds(key, key + b"\0")
    assert feed.registered_at >= failed_at + 0.69


def test_pd_may_lose_its_leader_and_lag_behind_a_split(tidb, target, service):
    follower, table = follow_table(service, tidb, target)
    tidb.pd_leader.stop()
    tidb.change_pd_leader()
    with tidb.mutex:
        tidb.split(key_of(table, 102))
        tidb.regions.stale_view = [region for region in tidb.regions.all if not region.holds(key_of(table, 101))]
    hidden_ts = tidb.write(table, notes(101, note="in the hole"))
    follower.wait_for_metric("ringfeed_unresolved_regions", lambda count: count > 0)
    tidb.wait_ticks(10)
    assert follower.checkpoint() < hidden_ts
    tidb.change_pd_leader()
    tidb.regions.stale_view = None
    follower.assert_equal()


@pytest.mark.parametrize("error, words", [({"compatibility": {"required_version": "99.0.0"}}, "99.0.0"),
                                          ({"cluster_id_mismatch": {"current": 4711, "request": 1}}, "4711"),
                                          ({"duplicate_request": {"region_id": 12}}, "region")])
def test_a_fatal_error_stops_the_changefeed(tidb, service, error, words):
    follower, table = follow_table(service, tidb, "blackhole://")
    tidb.fail_feeds(error, key_of(table, 101), key_of(table, 102))
    failure = follower.wait_for_failure()
    assert words in failure and "hint" in failure


def test_a_cluster_that_is_too_old_is_refused(new_tidb, new_appliance):
    tidb = new_tidb(version="7.1.6")
    log = new_appliance(tidb.uri, "blackhole://", mode="all").expect_failure()
    assert "runs TiKV 7.1.6" in log and "hint: Upgrade the cluster to version 7.5" in log


def test_a_commit_below_resolved_ts_stops_the_changefeed(tidb, service):
    follower, table = follow_table(service, tidb, "blackhole://")
    passed_ts = tidb.now()
    follower.catch_up()
    with tidb.mutex:
        (feed,) = tidb.feeds(key_of(table, 5), key_of(table, 6))
        feed.send(entries={"rows": [{"type": COMMITTED, "op": PUT, "key": key_of(table, 5), "value": b"\0",
                                     "start_ts": passed_ts - 1, "commit_ts": passed_ts}]})
    failure = follower.wait_for_failure()
    assert str(passed_ts) in failure and "hint" in failure


def test_a_commit_whose_prewrite_never_came_is_fetched_by_a_new_scan(tidb, target, service):
    follower, table = follow_table(service, tidb, target)
    key = key_of(table, 5)
    with tidb.mutex:
        (feed,) = tidb.feeds(key, key + b"\0")
        feed.wants = lambda row: row["type"] != PREWRITE
        tidb.write(table, notes(5))
    follower.assert_equal()
    assert feed not in tidb.feeds()


def test_live_events_that_race_with_the_scan_arrive_once(tidb, new_service):
    table = tidb.create("t")
    tidb.write(table, notes(*range(20), note="old"))
    printing = Printing(new_service(), tidb).catch_up()
    expected = []

    def update(number):
        return tidb.begin(table, notes(number, note="new"))

    def commit(transaction, kind, number):
        expected.append((transaction.commit().commit_ts, kind, str(number), "old" if kind == "DELETE" else "new"))

    # These commits are seen live and by the scan, with and without their prewrite.
    prewritten = update(0).prewrite()
    resubscribe(printing, table, "queued")
    commit(prewritten, "UPDATE", 0)
    commit(update(1).prewrite(), "UPDATE", 1)
    commit(update(2).commit_in_one_phase(), "UPDATE", 2)

    # These overtake the prewrites that the scan has found.
    plain, beating, undone, outlasting = (update(number).prewrite() for number in range(3, 7))
    deleting = tidb.begin(table, delete=notes(7)).prewrite()
    pipelined = tidb.begin(table, notes(8, note="draft")).prewrite(generation=1)
    tidb.scans = "held"
    tidb.advance_scans()
    commit(plain, "UPDATE", 3)
    commit(beating.heartbeat(), "UPDATE", 4)
    undone.roll_back()
    commit(update(5).prewrite(), "UPDATE", 5)
    commit(deleting, "DELETE", 7)
    pipelined.writes = tidb.writes(table, notes(8, note="new"))
    commit(pipelined.prewrite(generation=2), "UPDATE", 8)
    with tidb.mutex:
        for feed in tidb.feeds_of(table):  # a feed has no resolved-ts before its scan has ended
            feed.stream.send(resolved={"regions": [feed.region_id], "request_id": feed.request_id, "ts": tidb.now()})
    tidb.wait_ticks(3)
    tidb.scans = "run"
    tidb.advance_scans()
    commit(outlasting.heartbeat(), "UPDATE", 6)
    update(9).roll_back()

    # An open transaction holds resolved-ts back, so that the next scan repeats all that follows it.
    holding = update(10).prewrite()
    commit(tidb.begin(table, notes(30, note="new")).prewrite(), "INSERT", 30)
    resubscribe(printing, table, "run")
    commit(holding, "UPDATE", 10)

    changes = printing.changes()
    found = [(change["_tidb"]["commitTs"], change["type"], *change["data"][0].values()) for change in changes]
    assert found == expected
    assert {change["old"][0]["note"] for change in changes if change["type"] == "UPDATE"} == {"old"}


def test_a_flush_without_a_generation_may_overtake_the_scan(tidb, target, service):
    follower, table = follow_table(service, tidb, target)
    pipelined = tidb.begin(table, notes(1, note="draft")).prewrite()
    resubscribe(follower, table, "held")
    pipelined.writes = tidb.writes(table, notes(1, note="final"))
    pipelined.prewrite()
    tidb.scans = "run"
    tidb.advance_scans()
    pipelined.commit()
    follower.assert_equal()


def test_scans_are_bounded_and_diagnose_names_scans_and_errors(new_tidb, service):
    tidb = new_tidb(stores=1)
    follower, table = follow_table(service, tidb, "blackhole://")
    with tidb.mutex:
        tidb.scans = "queued"
        for number in range(200, 500):
            tidb.split(key_of(table, number))
    wait_for_verdict(service, "scan", "scans are pending")
    assert follower.metric("ringfeed_pending_region_scans") > 0
    assert follower.metric("ringfeed_unresolved_regions") > 0
    tidb.scans = "run"
    follower.catch_up()
    assert 1 < tidb.most_scans <= 128
    follower.wait_for_metric("ringfeed_regions", lambda count: count == len(tidb.feeds()))
    follower.wait_for_metric("ringfeed_unresolved_regions", lambda count: count == 0)
    follower.wait_for_metric("ringfeed_pending_region_scans", lambda count: count == 0)

    tidb.feed_refusals.extend([{"congested": {}}] * 1000)
    tidb.fail_feeds({"congested": {}}, key_of(table, 200), key_of(table, 210))
    wait_for_verdict(service, "source", "congested")
    tidb.feed_refusals.clear()
    wait_for_verdict(service, "healthy")


def test_a_stale_lock_is_reported_and_resolved_only_when_asked(tidb, target, service):
    follower, table = follow_table(service, tidb, target)

    def abandoned(number, **arguments):
        return tidb.begin(table, notes(number, number + 100, note="left behind"), ttl_ms=1, **arguments)

    oldest = tidb.begin(table, notes(10), ttl_ms=1).prewrite()
    abandoned(11).prewrite()
    abandoned(12).prewrite().commit(key_of(table, 12))
    abandoned(13).prewrite(key_of(table, 113))
    abandoned(14, is_async=True).prewrite()
    abandoned(15, is_async=True).prewrite(key_of(table, 15))
    abandoned(16).lock_pessimistically()
    alive = tidb.begin(table, notes(17, 117)).prewrite()

    found = wait_for_verdict(service, "source", oldest.primary.hex().upper(), seconds=40)
    assert str(oldest.start_ts) in found["text"] and "resolve-locks" in found["text"]
    assert follower.metric("ringfeed_oldest_lock_age_seconds") > 1
    assert follower.checkpoint() <= oldest.start_ts
    assert tidb.calls["KvCheckTxnStatus"] == tidb.calls["KvResolveLock"] == tidb.calls["write"] == 0

    service.remove("test")
    Follower(service, tidb, "blackhole://", "resolver", query="?resolve-locks=true", start_at=str(oldest.start_ts))
    follower.wait_until("only the live locks to be left", lambda: {
        lock.start_ts for lock in tidb.mvcc.locks.copy().values() if not lock.pessimistic} == {alive.start_ts})
    alive.commit()
    service.catch_up("resolver", tidb)
    assert {row["id"] for row in tidb.rows(table)} == {1, 2, 3, 101, 102, 103, 12, 112, 14, 114, 17, 117}


def test_an_older_tikv_is_held_back_by_a_lock_anywhere_in_the_region(new_tidb, service):
    tidb = new_tidb(version="7.5.1")
    table = tidb.create("t")
    follower = Follower(service, tidb, "blackhole://", query="?resolve-locks=true").catch_up()
    index_key = row_prefix(table.id)[:-1] + b"i1"
    alive = Transaction(tidb, {index_key: b"0"}).prewrite()
    Transaction(tidb, {index_key + b"2": b"0"}, ttl_ms=1).prewrite()
    wait_for_verdict(service, "source", index_key.hex().upper(), seconds=30)
    alive.commit()
    follower.catch_up()
    assert not tidb.mvcc.locks


def test_a_prewrite_on_its_way_is_no_failure_of_the_search_for_locks(tidb, service):
    _, table = follow_table(service, tidb, "blackhole://")
    tidb.memory_locks = 1
    holding = tidb.begin(table, notes(10)).prewrite()
    wait_for_verdict(service, "source", holding.primary.hex().upper(), seconds=30)
    assert tidb.memory_locks == 0
    assert "could not look into the locks" not in service.log


def test_a_new_uri_takes_the_safepoint_over_without_a_gap(tidb, service):
    follower, _ = follow_table(service, tidb, "blackhole://")
    service.pause("test")
    (name,) = follower.wait_until("the safepoint", lambda: tidb.safe_points.holds)

    def renewal(since):
        hold = tidb.safe_points.holds.get(name)
        return hold and hold.ttl == 3600 and hold.since > since and hold.since

    service.update("test", source_uri=tidb.uri + "?gc-ttl=1h")
    first = follower.wait_until("the new TTL", lambda: renewal(0))
    follower.wait_until("a renewal", lambda: renewal(first))
    assert name not in tidb.safe_points.dropped
    service.remove("test")
    follower.wait_until("the safepoint to go", lambda: name in tidb.safe_points.dropped)


def test_back_pressure_reaches_tikv_while_pings_are_answered(new_tidb, new_service):
    tidb = new_tidb(ping_interval_ms=100)
    service = new_service(flags=["--store-buffer-size", "1M"]).start()
    table = tidb.create("t", [Column("id", INT), Column("body", LONGBLOB)])
    follower = Follower(service, tidb, "blackhole://", mode="all").catch_up()
    (feed,) = tidb.feeds_of(table)
    rows = [{"id": 1, "body": random.Random(1).randbytes(1 << 20)}]
    streams, written = tidb.calls["stream"], 0
    with frozen(service.pids()["store"]):
        while feed.stream.unsent_bytes < 16 << 20:
            assert written < 200, "the puller takes all that it is sent"
            tidb.write(table, rows)
            tidb.wait_ticks(written % 2)
            written += 1
        tidb.wait_ticks(90)  # longer than TiKV waits for the answer to a ping
        assert feed.stream.unsent_bytes > 0
        assert tidb.feeds_of(table) == [feed]
    follower.catch_up()
    assert tidb.calls["stream"] == streams
    assert service.feed("test")["rows"] == written
