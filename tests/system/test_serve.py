"""`ringfeed serve`: changefeeds come, change and go while it runs, and outlive its processes."""

import os
import random
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException

import pytest
from harness import PASSWORD, STREAM_USER, ApiError, Load, assert_equal, ringfeed
from harness.messages import assert_refusal

mariadb_only = pytest.mark.flavors("mariadb")
TABLE = ("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)")


def ids(server, table="d.t"):
    return [row[0] for row in server.sql(f"SELECT id FROM {table} ORDER BY id")]


def insert(source, *numbers):
    source.sql(*(f"INSERT INTO d.t VALUES ({number})" for number in numbers))


def ts_now(source):
    file, offset = source.position()
    return (int(file.split(".")[-1]) << 34 | offset) - 1


def refusal(call, *arguments, **fields):
    with pytest.raises(ApiError) as caught:
        call(*arguments, **fields)
    assert caught.value.message.splitlines()[-1].startswith("hint: ")
    assert PASSWORD not in caught.value.message
    return caught.value


@pytest.fixture
def shop(source, target, service):
    """A changefeed that has caught up, with the row 1 in d.t."""
    service.create("shop", source, target)
    source.sql(*TABLE)
    insert(source, 1)
    service.catch_up("shop")


def test_the_life_of_a_changefeed(source, target, service):
    source.sql(*TABLE, "INSERT INTO d.t VALUES (1)")
    assert service.create("shop", source, target, mode="all")["table_count"] == 1
    insert(source, 2)
    service.catch_up("shop")
    assert ids(target) == [1, 2]

    service.pause("shop")
    insert(source, 3)
    assert service.list() == {"shop": "stopped"}
    assert service.update("shop", sink_uri=target.uri + "?worker-count=2")["sink_uri"].endswith("worker-count=2")
    assert ids(target) == [1, 2]
    service.resume("shop")
    service.catch_up("shop")
    assert_equal(source, target)

    assert service.remove("shop") == {}
    assert service.list() == {}
    assert target.count("ringfeed_meta.checkpoint") == target.count("ringfeed_meta.progress") == 0
    assert list((service.data_dir / "changefeeds").iterdir()) == []
    service.stop()


def test_now_is_the_time_of_the_answer_however_late_it_starts(source, target, service):
    source.sql(*TABLE, "INSERT INTO d.t VALUES (1)")
    target.sql(*TABLE)
    os.kill(service.pids()["collector"], signal.SIGSTOP)
    info = service.create("shop", source.uri_for(STREAM_USER), target)
    assert (info["start_at"], info["start_ts"]) == (str(source.position()), ts_now(source))
    insert(source, 2)
    service.kill()
    service.start().catch_up("shop", source)
    assert ids(target) == [2]


@mariadb_only
@pytest.mark.parametrize("victim", ["coordinator", "collector", "everything"])
def test_every_state_outlives(victim, source, target, service):
    source.sql(*TABLE)
    service.create("failed", source, target, config={"filter": {"rules": ["x.*"]}})
    service.create("running", source, target, mode="all", config={"filter": {"rules": ["d.*"]}})
    service.create("finished", source, "blackhole://", mode="full")
    service.create("stopped", source, "blackhole://")
    service.pause("stopped")
    source.sql("SET sql_log_bin = 0", "CREATE DATABASE x", "CREATE TABLE x.t (id INT)")
    source.sql("INSERT INTO x.t VALUES (1)")
    before = {name: service.wait_for_state(name, name) for name in ("failed", "finished", "stopped")}
    service.pause("failed")  # answers once all is stored
    service.pause("finished")

    if victim == "everything":
        service.kill()
        service.start()
    else:
        service.replace_role(victim)
    insert(source, 1)
    service.catch_up("running")
    assert ids(target) == [1]
    for name, info in before.items():
        after = service.query(name)
        for field in "state", "error", "checkpoint_ts", "create_time", "config":
            assert after.get(field) == info.get(field)
    assert service.list("") == {"failed": "failed", "running": "normal", "stopped": "stopped"}


@mariadb_only
def test_an_outage_at_the_start_is_waited_out(source, target, service, shop):
    service.stop()
    target.stop()
    service.start()
    warning = service.wait_for_state("shop", "warning")["error"]
    assert f"127.0.0.1:{target.port}" in warning["message"]
    service.wait_for_log("starts again in 400 ms")
    target.start()
    insert(source, 2)
    service.catch_up("shop")
    assert ids(target) == [1, 2]
    assert "error" not in service.wait_for_state("shop", "normal")


@mariadb_only
def test_retries_end_after_the_stuck_duration(source, target, service):
    service.create("shop", source, target, config={"changefeed_error_stuck_duration": "1s"})
    service.catch_up("shop")
    target.stop()
    assert "stuck" in service.wait_for_state("shop", "failed")["error"]["message"]
    target.start()
    service.resume("shop")
    source.sql(*TABLE)
    service.catch_up("shop")
    assert_equal(source, target)


@mariadb_only
def test_a_fault_that_returns_is_one_long_warning(source, target, service, shop):
    states = set()

    def has_retried(wait):
        states.add(service.query("shop")["state"])
        for (write,) in target.sql("SELECT id FROM information_schema.processlist "
                                   "WHERE info LIKE 'INSERT INTO `d`%' AND time_ms > 400"):
            target.sql(f"KILL {write}")
        return f"starts again in {wait}" in service.log

    with target.connect() as rival:
        rival.query("BEGIN")
        rival.query("INSERT INTO d.t VALUES (2)")
        insert(source, 2)
        service.wait_until("a retry", lambda: has_retried("100 ms"))
        service.wait_for_state("shop", "warning")
        states.clear()
        service.wait_until("more retries", lambda: has_retried("400 ms"))
    assert states == {"warning"}
    service.catch_up("shop")
    service.wait_for_state("shop", "normal")


def test_nothing_is_written_after_a_pause_has_answered(source, target, service):
    service.create("shop", source, target)
    progress = "SELECT SUM(version), (SELECT ts FROM ringfeed_meta.checkpoint) FROM ringfeed_meta.progress"
    with Load(source) as load:
        for _ in range(3):
            load.wait_for_flow(target)
            service.pause("shop")
            at_answer = target.sql(progress)
            assert service.query("shop")["checkpoint_ts"] == at_answer[0][1]
            load.wait_for_commits(30)
            assert target.sql(progress) == at_answer
            service.resume("shop")
    service.catch_up("shop")
    assert_equal(source, target)


@mariadb_only
def test_orders_that_race_with_each_other_and_with_kills_lose_nothing(source, target, service):
    orders = [
        lambda: service.pause("shop"),
        lambda: service.resume("shop"),
        lambda: service.resume("shop"),
        lambda: service.update("shop", config={"memory_quota": 8 << 20}),
        lambda: service.create("passing", source, "blackhole://"),
        lambda: service.remove("passing"),
    ]

    def give_orders(seed):
        dice = random.Random(seed)
        while kills:
            with suppress(ApiError, HTTPException, OSError):
                dice.choice(orders)()
            load.wait_for_commits(2)

    service.create("shop", source, target)
    kills = ["coordinator", "collector"] * 3
    with Load(source, ddl=True) as load, ThreadPoolExecutor() as pool:
        operators = [pool.submit(give_orders, seed) for seed in range(3)]
        try:
            while kills:
                load.wait_for_commits(60)
                service.replace_role(kills.pop())
        finally:
            kills.clear()
    assert [operator.exception() for operator in operators] == [None] * 3
    service.pause("shop")
    service.resume("shop")
    service.catch_up("shop")
    assert_equal(source, target)
    assert sum(service.restarts().values()) == 6


@mariadb_only
def test_a_pause_waits_for_the_write_under_way_and_holds_up_nothing_else(source, target, service, shop):
    target.sql("CREATE TRIGGER d.slow BEFORE INSERT ON d.t FOR EACH ROW DO GET_LOCK('gate', 60)")
    with target.connect() as gate, ThreadPoolExecutor() as pool:
        gate.query("DO GET_LOCK('gate', 0)")
        insert(source, 2)
        service.wait_until("the write to wait", lambda: target.sql(
            "SELECT 1 FROM information_schema.processlist WHERE state = 'User lock'"))
        pause = pool.submit(service.pause, "shop")
        service.wait_for_state("shop", "stopped")
        service.create("other", source, "blackhole://")
        service.catch_up("other")
        assert not pause.done()
        gate.query("DO RELEASE_LOCK('gate')")
        assert pause.result() == {}
    assert ids(target) == [1, 2]


@pytest.mark.parametrize("work", ["rows", "ddl"])
def test_a_pause_waits_for_what_a_dead_collector_has_sent(work, source, target, service, shop):
    target.sql("CREATE FUNCTION d.gate() RETURNS INT NO SQL "
               "BEGIN WHILE IS_USED_LOCK('gate') DO DO SLEEP(0.05); END WHILE; RETURN 1; END")
    with target.connect() as gate, ThreadPoolExecutor() as pool:
        gate.query("DO GET_LOCK('gate', 0)")
        if work == "rows":
            target.sql("CREATE TRIGGER d.slow BEFORE INSERT ON d.t FOR EACH ROW DO d.gate()")
            insert(source, 2)
        else:
            target.sql("CREATE TABLE d.u (a INT)")
            source.sql("CREATE TABLE d.u (a INT)")
            service.wait_for_state("shop", "failed")
            service.replace("shop", "CREATE TABLE d.v AS SELECT d.gate() AS a")
        service.wait_until("the work to wait", lambda: target.sql(
            "SELECT 1 FROM information_schema.processlist WHERE state = 'User sleep'"))
        service.replace_role("collector")
        pause = pool.submit(service.pause, "shop")
        service.wait_until("the pause to wait", lambda: pause.done() or target.sql(
            "SELECT 1 FROM information_schema.processlist "
            "WHERE info RLIKE '^SELECT (COUNT.*progress.*SHARE MODE|GET_LOCK.*RELEASE)'"))
        assert not pause.done()
        gate.query("DO RELEASE_LOCK('gate')")
        assert pause.result() == {}
    assert not target.sql("SELECT 1 FROM information_schema.processlist WHERE state = 'User sleep'")


@mariadb_only
def test_a_pause_does_not_need_the_target(target, service, shop):
    target.stop()
    assert "may yet finish a write" in service.pause("shop")["warnings"][0]
    assert service.list() == {"shop": "stopped"}


@mariadb_only
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount a small disk")
def test_orders_are_taken_on_a_full_disk(source, target, new_service):
    service = new_service()
    disk = service.data_dir
    disk.mkdir()

    def fill():
        subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler", "bs=4k", "oflag=append", "conv=notrunc"],
                       capture_output=True)

    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], check=True)
    try:
        service.start()
        for name in "kept", "removed":
            service.create(name, source, target)
            service.catch_up(name)
        fill()
        service.pause("kept")
        fill()
        assert service.remove("removed") == {}

        (disk / "reserve").unlink()
        fill()
        error = refusal(service.resume, "kept")
        assert error.status == 500 and "No space left" in error.message
        assert service.list() == {"kept": "stopped"}
        (disk / "filler").unlink()
        service.kill()
        assert service.start().list() == {"kept": "stopped"}
    finally:
        service.kill()
        subprocess.run(["umount", "--lazy", disk], check=True)


@mariadb_only
def test_there_is_a_last_place(source, service):
    # The source notices only at its next heartbeat that a new changefeed's connection has closed.
    source.sql("SET GLOBAL max_connections = 1000")

    def create(number):
        service.create(f"feed-{number}", source, "blackhole://")
        service.pause(f"feed-{number}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create, range(256)))
    assert "has its 256 changefeeds" in refusal(service.create, "last", source, "blackhole://").message
    service.remove("feed-255")
    service.create("last", source, "blackhole://")
    source.sql(*TABLE, "INSERT INTO d.t VALUES (1)")
    service.catch_up("last")
    assert service.feed("last")["rows"] == 1
    assert service.request("GET", "/metrics").text.count("ticdc_owner_status{") == 256
    assert set(service.restarts().values()) == {0}


@mariadb_only
def test_a_create_that_waits_for_a_server_holds_up_nothing_else(source, target, service):
    with ThreadPoolExecutor() as pool:
        target.process.send_signal(signal.SIGSTOP)
        try:
            waiting = [pool.submit(service.create, "shop", source, target) for _ in range(2)]
            service.create("other", source, "blackhole://")
            service.catch_up("other")
            assert not any(future.done() for future in waiting)
        finally:
            target.process.send_signal(signal.SIGCONT)
    refusals = [future.exception().code for future in waiting if future.exception()]
    assert refusals == ["CDC:ErrChangeFeedAlreadyExists"]
    assert set(service.list()) == {"other", "shop"}


def test_it_finishes_exactly_at_its_target(source, target, service, shop):
    service.pause("shop")
    insert(source, 2)
    first = ts_now(source), {**source.position()._asdict(), "gtids": source.gtids()}
    source.sql("FLUSH BINARY LOGS")
    source.sql("ALTER TABLE d.t ADD a INT", "INSERT INTO d.t (id) VALUES (3)")
    second = ts_now(source), {**source.position()._asdict(), "gtids": source.gtids()}
    source.sql("DROP TABLE d.t")

    for (target_ts, checkpoint), expected, columns in (first, [1, 2], 1), (second, [1, 2, 3], 2):
        service.update("shop", target_ts=target_ts)
        service.resume("shop")
        info = service.wait_for_state("shop", "finished")
        assert (info["checkpoint_ts"], info["checkpoint"]) == (target_ts, checkpoint)
        assert ids(target) == expected
        assert len(target.sql("SHOW COLUMNS FROM d.t")) == columns
    assert refusal(service.update, "shop", target_ts=first[0]).code == "CDC:ErrTargetTsBeforeStartTs"
    service.update("shop", target_ts=0)
    service.resume("shop")
    service.catch_up("shop")
    assert_equal(source, target)


@pytest.mark.parametrize("between", ["DO 0", "FLUSH BINARY LOGS"])
def test_a_prepared_transaction_outlasts_a_finish(between, source, target, service, shop):
    service.pause("shop")
    service.stop()
    with source.connect() as session:
        for statement in "XA START 'x'", "INSERT INTO d.t VALUES (2)", "XA END 'x'", "XA PREPARE 'x'":
            session.query(statement)
        source.sql(between)
        insert(source, 3)
        stop = ts_now(source)
        session.query("XA COMMIT 'x'")
    service.start().update("shop", target_ts=stop)
    service.resume("shop")
    service.wait_for_state("shop", "finished")
    assert ids(target) == [1, 3]
    service.update("shop", target_ts=0)
    service.stop()
    shutil.rmtree(service.data_dir / "store")
    service.start().resume("shop")
    service.catch_up("shop")
    assert ids(target) == [1, 2, 3]


@mariadb_only
def test_a_target_inside_a_transaction_takes_it_whole(source, target, service, shop):
    service.pause("shop")
    service.update("shop", target_ts=ts_now(source) + 1)
    source.sql("INSERT INTO d.t VALUES (2), (3)", "INSERT INTO d.t VALUES (4)")
    service.resume("shop")
    service.wait_for_state("shop", "finished")
    assert ids(target) == [1, 2, 3]


@mariadb_only
def test_run_exits_at_its_target(source, target, appliance):
    source.sql(*TABLE)
    early = source.position()
    insert(source, 1)
    stop = source.position()
    insert(source, 2)
    for _ in range(2):
        assert appliance.start("--target-ts", stop).wait() == 0
        assert f"reached its target, at {stop}" in appliance.last_log
        assert ids(target) == [1]
    appliance.start("--target-ts", early)
    assert "past the target ts" in appliance.expect_failure()


def test_a_start_ts_is_a_checkpoint_ts(source, target, service):
    source.sql(*TABLE, "INSERT INTO d.t VALUES (1)")
    target.sql(*TABLE)
    start = ts_now(source)
    insert(source, 2)
    for wrong, words in (start + 1, "no transaction starts there"), (461234567890123456, "ends at the ts"):
        error = refusal(service.create, "shop", source, target, start_ts=wrong)
        assert error.code == "CDC:ErrStartTsBeforeGC" and words in error.message
    error = refusal(service.create, "shop", source, target, start_ts=start, target_ts=start)
    assert error.code == "CDC:ErrTargetTsBeforeStartTs"
    assert service.create("shop", source, target, mode=None, start_ts=start)["mode"] == "incremental"
    service.catch_up("shop")
    assert ids(target) == [2]


def test_the_checkpoint_can_be_overwritten_both_ways(source, target, service, shop):
    service.pause("shop")
    earlier = service.query("shop")["checkpoint_ts"]
    insert(source, 2)
    assert refusal(service.resume, "shop", overwrite_checkpoint_ts=earlier + 1).code == "CDC:ErrStartTsBeforeGC"
    service.resume("shop", start_at="now")
    insert(source, 3)
    service.catch_up("shop")
    assert ids(target) == [1, 3]

    service.pause("shop")
    target.sql("DELETE FROM d.t WHERE id = 3")
    service.resume("shop", overwrite_checkpoint_ts=earlier)
    service.catch_up("shop")
    assert ids(target) == [1, 2, 3]


@mariadb_only
@pytest.mark.parametrize("target_is_down", [False, True])
def test_an_id_that_was_removed_begins_afresh(target_is_down, source, target, service, shop):
    if target_is_down:
        target.stop()
        assert "stays in the sink" in service.remove("shop")["warnings"][0]
        assert PASSWORD.encode() not in (service.data_dir / "changefeeds/shop").read_bytes()
        service.stop()
        target.start()
        assert service.start().list() == {}
    else:
        service.remove("shop")
    insert(source, 2)
    assert "warnings" not in service.create("shop", source, target)
    insert(source, 3)
    service.catch_up("shop")
    assert ids(target) == [1, 3]
    assert (service.feed("shop")["rows"], service.feed("shop")["ddls"]) == (1, 0)


@mariadb_only
def test_a_checkpoint_in_the_data_folder_goes_with_its_changefeed(source, service):
    source.sql(*TABLE)
    start = str(source.position())
    insert(source, 1, 2)
    for _ in range(2):
        service.create("hole", source, "blackhole://", start_at=start)
        service.catch_up("hole")
        assert service.feed("hole")["rows"] == 2
        service.remove("hole")
        assert list((service.data_dir / "checkpoints").iterdir()) == []


@mariadb_only
def test_a_checkpoint_in_the_target_is_taken_over_only_from_the_same_source(source, target, appliance, service,
                                                                            new_server):
    source.sql(*TABLE, "INSERT INTO d.t VALUES (1)")
    appliance.catch_up()
    insert(source, 2)
    stranger = new_server("mariadb", source=True)
    assert "another server" in refusal(service.create, appliance.changefeed, stranger, target).message
    info = service.create(appliance.changefeed, source, target, mode="all")
    assert any("has a checkpoint under this id" in warning for warning in info["warnings"])
    service.catch_up(appliance.changefeed)
    assert ids(target) == [1, 2]
    assert service.feed(appliance.changefeed)["rows"] == 1

    service.remove(appliance.changefeed)
    service.create(appliance.changefeed, stranger, target)
    stranger.sql("CREATE DATABASE e", "CREATE TABLE e.t (id INT PRIMARY KEY)", "INSERT INTO e.t VALUES (7)")
    service.catch_up(appliance.changefeed)
    assert ids(target, "e.t") == [7]


@mariadb_only
def test_a_new_sink_goes_on_from_the_checkpoint(source, target, service):
    source.sql(*TABLE, "INSERT INTO d.t VALUES (1)")
    target.sql(*TABLE)
    service.create("shop", source, "blackhole://", mode="all")
    service.catch_up("shop")
    service.pause("shop")
    insert(source, 2)
    assert any("no copy" in warning for warning in service.update("shop", sink_uri=target.uri)["warnings"])
    service.resume("shop")
    service.catch_up("shop")
    assert ids(target) == [2]


@mariadb_only
def test_a_skipped_ddl_stays_on_record(source, target, service, shop):
    assert "has not failed at a DDL" in refusal(service.skip, "shop").message
    target.sql("ALTER TABLE d.t ADD a INT")
    position = source.position()
    source.sql("ALTER TABLE d.t ADD a INT", "INSERT INTO d.t VALUES (2, 2)")
    failed = service.wait_for_state("shop", "failed")["failed_ddl"]
    assert (failed["position"], failed["statement"]) == (str(position), "ALTER TABLE d.t ADD a INT")
    service.pause("shop")
    service.kill()
    service.start()
    assert "has the ts" in refusal(service.skip, "shop", ddl_ts=failed["ts"] + 1).message
    service.skip("shop", ddl_ts=failed["ts"])
    service.catch_up("shop")
    assert_equal(source, target)
    assert f"skips the DDL at {position}: ALTER TABLE d.t ADD a INT" in service.log
    service.stop()
    (record,) = service.start().query("shop")["ddl_overrides"]
    assert record == {**failed, "action": "skip", "replacements": [], "time": record["time"]}


@mariadb_only
def test_synced_needs_a_quiet_time_and_a_fresh_checkpoint(source, target, service):
    service.create("patient", source, "blackhole://")
    service.create("shop", source, target,
                   config={"synced_status": {"synced_check_interval": 1, "checkpoint_interval": 2}})
    source.sql(*TABLE)
    service.catch_up("shop")
    service.wait_until("it to be synced", lambda: service.api("GET", "/changefeeds/shop/synced")["synced"])
    assert not service.api("GET", "/changefeeds/patient/synced")["synced"]
    service.pause("shop")
    service.wait_until("it to lag", lambda: "lags" in service.api("GET", "/changefeeds/shop/synced")["info"])


@mariadb_only
def test_bad_requests_change_nothing(source, target, service, shop):
    good = {"changefeed_id": "new", "source_uri": source.uri, "sink_uri": target.uri, "mode": "incremental"}
    for change, code in [
        ({"changefeed_id": "../x"}, "APIInvalidParam"),
        ({"changefeed_id": "shop"}, "ChangeFeedAlreadyExists"),
        ({"source_uri": None}, "APIInvalidParam"),
        ({"source_uri": f"postgres://u:{PASSWORD}@127.0.0.1/"}, "SourceURIInvalid"),
        ({"sink_uri": target.uri + "?colour=red"}, "SinkURIInvalid"),
        ({"sink_uri": target.uri_for("nobody")}, "MySQLInvalidConfig"),
        ({"sink_url": target.uri}, "APIInvalidParam"),
        ({"mode": "sideways"}, "APIInvalidParam"),
        ({"mode": "all", "start_at": str(source.position())}, "APIInvalidParam"),
        ({"start_at": "binlog.000099:4"}, "StartTsBeforeGC"),
        ({"start_ts": -1}, "APIInvalidParam"),
        ({"target_ts": "soon"}, "APIInvalidParam"),
        ({"replica_config": {"fliter": {}}}, "APIInvalidParam"),
    ]:
        error = refusal(service.api, "POST", "/changefeeds", {**good, **change})
        assert (error.status, error.code) == (400, "CDC:Err" + code), change
    for call in service.update, service.resume:
        assert refusal(call, "shop").code == "CDC:ErrChangefeedUpdateRefused"
    for call in service.query, service.update, service.pause, service.resume, service.skip:
        assert refusal(call, "new").code == "CDC:ErrChangeFeedNotExists"
    target.stop()
    assert refusal(service.api, "POST", "/changefeeds", good).code == "CDC:ErrMySQLConnectionError"
    assert set(service.list()) == {"shop"}
    assert set(service.restarts().values()) == {0}


@mariadb_only
@pytest.mark.parametrize("spoil, words", [
    (lambda stored: b"\x02" + stored[1:], "has format 2"),
    (lambda stored: stored[:-1] + bytes([stored[-1] ^ 1]), "is damaged"),
])
def test_a_record_that_cannot_be_read_is_refused(spoil, words, source, service):
    service.create("hole", source, "blackhole://")
    service.stop()
    path = service.data_dir / "changefeeds/hole"
    path.write_bytes(spoil(path.read_bytes()))
    done = ringfeed("serve", "--data-dir", service.data_dir, "--addr", service.address)
    assert done.returncode > 0
    assert_refusal(done.stderr, str(path), words)
