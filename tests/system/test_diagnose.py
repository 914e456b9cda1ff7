"""Each cause of lag is staged for real, and must get its verdict."""

import json
import socket

import pytest
from harness import PASSWORD, ringfeed
from narrow_link import NarrowLink
from sight import Metrics, diagnosis, follow, frozen, locked, wait_for_verdict, write

one_flavor = pytest.mark.flavors("mariadb")
KIB = 1 << 10


def lags(service):
    metrics = Metrics(service)
    return metrics.value("ticdc_owner_resolved_ts_lag"), metrics.value("ticdc_owner_checkpoint_ts_lag")


def expect_checkpoint_lag_alone(service):
    service.wait_until("checkpoint lag alone", lambda: (now := lags(service))[0] < 2 and now[1] > 3, 20)


def test_an_idle_source_has_no_lag_and_a_frozen_or_dead_one_has(source, service):
    follow(service, source, "blackhole://", "t")
    written_ms = Metrics(service).value("ticdc_owner_checkpoint_ts")
    service.wait_until("the checkpoint's time to run on without any change",
                       lambda: Metrics(service).value("ticdc_owner_checkpoint_ts") > written_ms + 3500)
    assert wait_for_verdict(service, "healthy")["checkpoint_lag_ms"] <= 3000

    with frozen(source.process.pid):
        assert wait_for_verdict(service, "source", "silent")["stage"] == "source"
        assert min(lags(service)) >= 3
    wait_for_verdict(service, "healthy")

    source.kill()
    assert PASSWORD not in wait_for_verdict(service, "source", f"127.0.0.1:{source.port}")["text"]
    service.wait_until("both lags to grow", lambda: min(lags(service)) > 3)
    assert Metrics(service).value("ticdc_owner_status") == 6
    source.start()
    wait_for_verdict(service, "healthy")


def test_lag_counts_from_the_commit_of_the_oldest_change_that_the_sink_lacks(source, target, service):
    def hours_ago(hours):
        moment = f"(UNIX_TIMESTAMP() - {hours * 3600})"
        is_mariadb = source.flavor == "mariadb"
        return f"SET timestamp = {moment}" if is_mariadb else f"SET original_commit_timestamp = {moment} * 1000000"

    for statement in ("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)"):
        source.sql(hours_ago(5), statement)
        target.sql(statement)
    start = source.position()
    source.sql(hours_ago(1), "INSERT INTO d.t VALUES (1)")
    with locked(target, "t"):
        service.create("test", source, target, start_at=str(start))
        assert 3590e3 < wait_for_verdict(service, "locked_table")["checkpoint_lag_ms"] < 3700e3
    wait_for_verdict(service, "healthy")


@one_flavor
def test_a_narrow_link_to_the_source(source, service):
    with NarrowLink(source, 64 * KIB) as link:
        follow(service, source, "blackhole://", "t", changefeed="near")
        service.create("test", link.uri, "blackhole://")
        write(source, "t", 2000)
        wait_for_verdict(service, "source", "old when they arrive")
        assert diagnosis(service, "near")["verdict"] == "healthy"
        link.widen()
        wait_for_verdict(service, "healthy")


@one_flavor
def test_a_stuck_puller(source, service):
    follow(service, source, "blackhole://", "t")
    with frozen(service.pids()["puller"]):
        assert wait_for_verdict(service, "puller")["resolved_lag_ms"] >= 3000
    wait_for_verdict(service, "healthy")


@one_flavor
def test_lag_grows_while_the_collector_is_stuck(source, service):
    follow(service, source, "blackhole://", "t")
    with frozen(service.pids()["collector"]):
        wait_for_verdict(service, "process", "The collector")
        expect_checkpoint_lag_alone(service)
        assert Metrics(service).value("ringfeed_process_up", role="collector") == 0
    wait_for_verdict(service, "healthy")


@one_flavor
def test_a_copy(source, target, service):
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT AUTO_INCREMENT PRIMARY KEY, body BLOB)")
    write(source, "t", 2000)
    source.sql("FLUSH BINARY LOGS")  # finding the start reads the newest file
    with NarrowLink(source, 128 * KIB) as link:
        service.create("test", link.uri, target, mode="all")
        assert wait_for_verdict(service, "copy", "tables left: 1")["severity"] == "notice"
        metrics = Metrics(service)
        assert metrics.tables() == {"Prepare": 1}
        assert metrics.value("ringfeed_copy_tables_left") == 1
        link.widen()
        wait_for_verdict(service, "healthy")
        assert Metrics(service).tables() == {"Replicating": 1}


@one_flavor
def test_a_scan_of_older_binlog(source, service):
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT AUTO_INCREMENT PRIMARY KEY, body BLOB)")
    start = source.position()
    write(source, "t", 2000)
    source.sql("FLUSH BINARY LOGS")  # finding the start reads the newest file
    with NarrowLink(source, 64 * KIB) as link:
        service.create("first", link.uri, "blackhole://")
        service.catch_up("first", source)
        service.create("test", link.uri, "blackhole://", start_at=str(start))
        wait_for_verdict(service, "scan", "a stream of its own")
        assert diagnosis(service, "first")["verdict"] == "healthy"
        assert Metrics(service).value("ringfeed_source_streams") == 2
        link.widen()
        wait_for_verdict(service, "healthy")


@one_flavor
def test_a_scan_that_its_limit_holds_back(source, new_service):
    service = new_service(flags=["--scan-rate", "64KiB"]).start()
    follow(service, source, "blackhole://", "t")
    write(source, "t", 4000)
    wait_for_verdict(service, "scan", "--scan-rate")
    expect_checkpoint_lag_alone(service)


@one_flavor
def test_the_stores_disk_cap_and_what_is_behind_it(source, target, new_service):
    service = new_service(flags=["--disk-cap", "4MiB"]).start()
    follow(service, source, target, "t")
    with locked(target, "t"):
        write(source, "t")
        wait_for_verdict(service, "locked_table")
        write(source, "t", 6000)
        found = wait_for_verdict(service, "store_disk", "--disk-cap")
        assert "Besides: `d`.`t` is locked" in found["text"]
        assert Metrics(service).value("ringfeed_puller_paused", reason="disk_cap") == 1
    wait_for_verdict(service, "healthy")


def test_a_barrier(source, target, service):
    follow(service, source, target, "t", "old")
    with target.connect() as reader:
        reader.begin()
        reader.query("SELECT * FROM d.t, d.old")
        source.sql("ALTER TABLE d.t ADD COLUMN c INT", "DROP TABLE d.old")
        wait_for_verdict(service, "barrier", "ALTER TABLE `d`.`t`")
        expect_checkpoint_lag_alone(service)
        metrics = Metrics(service)
        assert metrics.value("ringfeed_ddl_pending") == 2
        assert metrics.value("ringfeed_ddl_running_seconds") > 0
        assert metrics.tables() == {"Replicating": 1, "Removing": 1}
    wait_for_verdict(service, "healthy")
    service.catch_up("test")
    assert Metrics(service).tables() == {"Replicating": 1}


def test_a_locked_table_and_not_the_ddl_that_waits_for_it(source, target, service):
    follow(service, source, target, "free", "t")
    with locked(target, "t"):
        write(source, "t")
        write(source, "free")
        source.sql("ALTER TABLE d.t ADD COLUMN c INT")
        wait_for_verdict(service, "locked_table", "`d`.`t` is locked")
        expect_checkpoint_lag_alone(service)
    wait_for_verdict(service, "healthy")


@one_flavor
def test_a_slow_table(source, target, service):
    with NarrowLink(target, 32 * KIB) as link:
        follow(service, source, link.uri, "quick", "t")
        write(source, "t", 1000)
        write(source, "quick")
        wait_for_verdict(service, "slow_table", "slow to write `d`.`t`")
        metrics = Metrics(service)
        assert metrics.value("ringfeed_slowest_table_info", table="`d`.`t`") == 1
        assert metrics.value("ringfeed_sink_worker_busy_ratio") > 0


@one_flavor
def test_sheer_volume(source, target, service):
    tables = [f"t{n}" for n in range(6)]
    with NarrowLink(target, 64 * KIB) as link:
        follow(service, source, link.uri + "?worker-count=2", *tables)
        for table in tables:
            write(source, table, 500)
        assert wait_for_verdict(service, "volume", "2 of its 2 workers are busy")["stage"] == "sink"
        link.widen()
        wait_for_verdict(service, "healthy")


@one_flavor
def test_a_frozen_or_dead_sink(source, target, service):
    follow(service, source, target, "t")
    with frozen(target.process.pid):
        write(source, "t")
        wait_for_verdict(service, "sink", "does not answer")
    wait_for_verdict(service, "healthy")

    target.kill()
    write(source, "t")
    wait_for_verdict(service, "sink", f"127.0.0.1:{target.port}")
    expect_checkpoint_lag_alone(service)
    before = lags(service)[1]
    service.replace_role("collector")
    wait_for_verdict(service, "sink")
    assert before < lags(service)[1] < before + 60
    target.start()
    wait_for_verdict(service, "healthy")


@one_flavor
def test_a_sink_that_connects_but_fails_each_write_gets_no_other_verdict(source, target, service):
    with NarrowLink(target, float("inf")) as link:
        follow(service, source, link.uri, "t")
        link.fatal_bytes = b"INTO `d`.`t`"
        write(source, "t")
        expect_checkpoint_lag_alone(service)
        wait_for_verdict(service, "sink", "could not apply a change to `d`.`t`")
        seen = []
        for event in "goes on from", "starts again":  # one whole run
            before = service.log.count(event)
            service.wait_until(event, lambda: seen.append(diagnosis(service)) or service.log.count(event) > before)
        assert {(found["state"], found["verdict"]) for found in seen} == {("warning", "sink")}


@one_flavor
def test_a_sync_point(source, target, service):
    follow(service, source, target, "t")
    with socket.socket(socket.AF_UNIX) as local:  # as `ringfeed verify` does
        local.connect(str(next(path for path in service.data_dir.iterdir() if path.is_socket())))
        local.sendall(b"POST /local/sync_point?step=hold HTTP/1.0\r\nContent-Length: 0\r\n\r\n")
        assert b" 200 " in local.recv(100)
    write(source, "t")
    wait_for_verdict(service, "sync_point")


@one_flavor
def test_paused_and_failed_changefeeds_say_so_and_their_lag_outlives_a_restart(source, target, service):
    follow(service, source, target, "t")
    service.create("idle", source, "blackhole://")
    service.catch_up("idle")
    service.pause("idle")
    target.sql("DROP TABLE d.t")
    write(source, "t")
    wait_for_verdict(service, "failed", "`d`.`t`")
    wait_for_verdict(service, "paused", "ringfeed changefeed resume -c idle", changefeed="idle")
    before = Metrics(service)
    service.stop()
    after = Metrics(service.start())
    for changefeed, status in (("idle", 3), ("test", 2)):
        assert after.value("ticdc_owner_status", changefeed=changefeed) == status
        assert (after.value("ticdc_owner_checkpoint_ts", changefeed=changefeed) ==
                before.value("ticdc_owner_checkpoint_ts", changefeed=changefeed))
        assert (after.value("ticdc_owner_checkpoint_ts_lag", changefeed=changefeed) >
                before.value("ticdc_owner_checkpoint_ts_lag", changefeed=changefeed))


@one_flavor
def test_the_command(source, service):
    assert "There is no changefeed" in service.command("diagnose").stdout
    follow(service, source, "blackhole://", "t", changefeed="a")
    service.create("b", source, "blackhole://")
    service.pause("b")
    wait_for_verdict(service, "healthy", changefeed="a")

    lines = service.command("diagnose").stdout.splitlines()
    assert lines[0].startswith("b: paused (checkpoint lag ")
    assert lines[2].startswith("  Next: Resume it")
    assert lines[-1].startswith("a: healthy (")
    (only,) = json.loads(ringfeed("diagnose", "--server", service.url, "-c", "b", "--json").stdout)["items"]
    assert (only["id"], only["verdict"], only["state"]) == ("b", "paused", "stopped")
    unknown = service.command("diagnose", "-c", "no such&one")
    assert unknown.returncode == 1 and "hint: " in unknown.stderr


@one_flavor
def test_it_answers_under_run_too(source, new_appliance):
    appliance = new_appliance(source, "blackhole://").start()
    appliance.wait_until("a healthy verdict", lambda: "test: healthy" in appliance.command("diagnose").stdout)
