"""Changefeeds of one source share a connection and the stored rows, and none holds up another."""

import re
from contextlib import suppress
from pathlib import Path

import pytest
from harness import PASSWORD, STREAM_USER, Load, assert_equal, wait_for

MIB = 1 << 20
ROWS_PER_MIB = 1024
BLACKHOLE = "blackhole://"
one_flavor = pytest.mark.flavors("mariadb")


def create_table(server, database="d"):
    server.sql(f"CREATE DATABASE {database} COLLATE utf8mb4_general_ci",
               f"CREATE TABLE {database}.t (id INT AUTO_INCREMENT PRIMARY KEY, body BLOB)")


def write(source, mib):
    """In transactions of 64 KiB."""
    rows = ", ".join(["(RANDOM_BYTES(1024))"] * 64)
    source.sql(*[f"INSERT INTO d.t (body) VALUES {rows}"] * (16 * mib))


def write_row(source):
    source.sql("INSERT INTO d.t (body) VALUES ('one')")


def purge_older_files(source):
    newest = source.position().file
    wait_for("the purge", lambda: len(source.sql(f"PURGE BINARY LOGS TO '{newest}'", "SHOW BINARY LOGS")) == 1)


def add_reader(source, user):
    source.sql("SET sql_log_bin = 0", f"CREATE USER '{user}'@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'",
               f"GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO '{user}'@'127.0.0.1'")
    return source.uri_for(user)


def dumps(source):
    """The binlog connections, as (id, user)."""
    return source.sql("SELECT id, user FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'")


def wait_for_dumps(source, count):
    wait_for(f"{count} binlog connections", lambda: len(dumps(source)) == count)


def metric(service, name, changefeed=None):
    labels = "" if changefeed is None else rf'\{{[^}}]*changefeed="{changefeed}"[^}}]*\}}'
    found = re.search(rf"^ringfeed_{name}{labels} (\S+)$", service.request("GET", "/metrics").text, re.MULTILINE)
    return float(found[1])


def store_size(service):
    total = 0
    for path in (service.data_dir / "store").iterdir():
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def catch_up(service, source, *changefeeds):
    for changefeed in changefeeds:
        service.catch_up(changefeed, source)


def create_copies(service, source, target, count):
    """Each changefeed writes the database d under its own name."""
    names = [f"copy{n}" for n in range(count)]
    target.sql("SET GLOBAL max_connections = 1000")
    for name in names:
        create_table(target, name)
        service.create(name, source, target, config={"sink": {"dispatchers": [
            {"matcher": ["d.*"], "target_schema": name}]}})
    return names


def assert_copies_equal(source, target, names):
    digest = "SELECT COUNT(*), SUM(CRC32(CONCAT(id, body))) FROM {}.t"
    assert {target.sql(digest.format(name)) for name in names} == {source.sql(digest.format("d"))}


def test_twenty_changefeeds_hold_one_connection_and_store_each_row_once(source, target, service):
    create_table(source)
    create_table(target)
    service.create("table", source, target)
    holes = [f"hole{n}" for n in range(19)]
    for name in holes:
        service.create(name, source, BLACKHOLE)
    catch_up(service, source, "table", *holes)
    wait_for_dumps(source, 1)
    connection = dumps(source)
    write(source, 4)
    catch_up(service, source, "table", *holes)
    assert dumps(source) == connection
    assert 4 * MIB < store_size(service) < 6 * MIB
    assert {service.feed(name)["rows"] for name in holes} == {4 * ROWS_PER_MIB}
    assert_equal(source, target)

    service.kill()
    wait_for_dumps(source, 0)
    write(source, 1)
    service.start()
    catch_up(service, source, "table", *holes)
    assert len(dumps(source)) == 1
    assert_equal(source, target)


@pytest.mark.parametrize("kind", ["position", "gtids"])
def test_an_earlier_start_catches_up_on_a_second_stream_that_closes(source, target, service, kind):
    create_table(source)
    create_table(target)
    source.sql("INSERT INTO d.t VALUES (-1, 'before the start')")
    start = source.position() if kind == "position" else source.gtids()
    write(source, 1)
    source.sql("FLUSH BINARY LOGS")
    write(source, 1)
    service.create("first", source, BLACKHOLE)
    write(source, 1)
    service.catch_up("first")

    service.create("earlier", source, target, start_at=str(start))
    service.catch_up("earlier")
    wait_for_dumps(source, 1)
    write(source, 1)
    catch_up(service, source, "first", "earlier")
    assert service.feed("first")["rows"] == 2 * ROWS_PER_MIB
    target.sql("INSERT INTO d.t VALUES (-1, 'before the start')")
    assert_equal(source, target)


@one_flavor
def test_a_later_start_does_not_wait_for_a_stream_that_stands_at_the_cap(source, target, new_service):
    service = new_service(flags=["--disk-cap", "4MiB"]).start()
    service.create("stuck", source, target)
    create_table(source)
    service.catch_up("stuck")
    with target.connect() as locker:
        locker.query("LOCK TABLES d.t READ")
        write(source, 12)
        service.wait_for_log("the puller waits for the sink")
        service.create("later", source, BLACKHOLE)
        write(source, 1)
        service.catch_up("later")
        assert metric(service, "source_streams") == 2
    service.catch_up("stuck")
    wait_for_dumps(source, 1)
    assert service.feed("later")["rows"] == ROWS_PER_MIB
    assert_equal(source, target)


@one_flavor
def test_a_stuck_changefeed_is_left_behind_at_the_cap_and_outlasts_kills(source, target, new_service):
    cap = 8 * MIB
    service = new_service(flags=["--disk-cap", cap, "--store-buffer-size", "2MiB"]).start()
    service.create("stuck", source, target)
    service.create("healthy", source, BLACKHOLE)
    create_table(source)
    catch_up(service, source, "stuck", "healthy")
    wait_for_dumps(source, 1)
    with target.connect() as locker:
        locker.query("LOCK TABLES d.t READ")
        for _ in range(4):
            write(source, 6)
            service.catch_up("healthy")
            assert metric(service, "store_backlog_bytes") < 2 * cap
        assert metric(service, "store_holds_lost_total", "stuck") == 1
        assert metric(service, "source_streams") == 2
        service.wait_until("the store to shrink", lambda: store_size(service) < 1.5 * cap)
        assert target.count("d.t") == 0
    for role in "store", "puller", "broker":
        count = target.count("d.t")
        service.wait_until("more rows", lambda: target.count("d.t") > count or count == source.count("d.t"))
        service.replace_role(role)
    catch_up(service, source, "stuck", "healthy")
    wait_for_dumps(source, 1)
    assert service.feed("healthy")["rows"] == 24 * ROWS_PER_MIB
    assert_equal(source, target)


@one_flavor
def test_a_failing_sink_holds_up_no_other(source, target, new_service):
    service = new_service(flags=["--disk-cap", "4MiB"]).start()
    service.create("failing", source, target)
    service.create("healthy", source, BLACKHOLE)
    create_table(source)
    catch_up(service, source, "failing", "healthy")
    wait_for_dumps(source, 1)
    target.stop()
    service.wait_for_state("failing", "warning")
    for _ in range(2):
        write(source, 5)
        service.catch_up("healthy")
    service.wait_until("the store to let go", lambda: metric(service, "store_backlog_bytes") == 0)
    target.start()
    service.catch_up("failing")
    wait_for_dumps(source, 1)
    assert_equal(source, target)


@one_flavor
def test_a_changefeed_that_was_left_behind_fails_if_its_binlog_is_gone(source, target, new_service):
    service = new_service(flags=["--disk-cap", "4MiB"]).start()
    create_table(source)
    create_table(target)
    service.create("stuck", source, target, config={"memory_quota": MIB})
    service.create("healthy", source, BLACKHOLE)
    catch_up(service, source, "stuck", "healthy")
    wait_for_dumps(source, 1)
    with target.connect() as locker:
        locker.query("LOCK TABLES d.t READ")
        write(source, 1)
        source.sql("FLUSH BINARY LOGS")
        service.catch_up("healthy")
        purge_older_files(source)
        write(source, 4)
        service.wait_for_log("changefeed stuck holds up others")
    assert "purged" in service.wait_for_state("stuck", "failed")["error"]["message"]
    service.catch_up("healthy")


@one_flavor
def test_a_paused_changefeed_keeps_its_rows_until_the_cap(source, target, new_service):
    service = new_service(flags=["--disk-cap", "4MiB", "--store-buffer-size", "1MiB"]).start()
    service.create("paused", source, target)
    service.create("running", source, BLACKHOLE)
    create_table(source)
    catch_up(service, source, "paused", "running")
    wait_for_dumps(source, 1)
    service.pause("paused")
    write(source, 2)
    source.sql("FLUSH BINARY LOGS")
    service.catch_up("running")
    purge_older_files(source)
    service.kill()
    service.start().resume("paused")
    service.catch_up("paused")
    assert_equal(source, target)

    service.pause("paused")
    write(source, 10)
    service.catch_up("running")
    assert "changefeed paused is not running, so it will read the source again" in service.log
    service.resume("paused")
    service.catch_up("paused")
    wait_for_dumps(source, 1)
    assert_equal(source, target)


@one_flavor
def test_the_connection_and_the_rows_go_with_the_last_that_needs_them(source, target, service):
    create_table(source)
    create_table(target)
    service.create("one", source, BLACKHOLE)
    service.create("two", source, BLACKHOLE)
    catch_up(service, source, "one", "two")
    wait_for_dumps(source, 1)
    service.pause("one")
    start = source.position()
    write(source, 1)
    service.catch_up("two")
    service.pause("two")
    wait_for_dumps(source, 0)
    assert metric(service, "store_backlog_bytes") >= MIB
    service.remove("one")
    service.wait_until("the hold to go", lambda: metric(service, "store_backlog_bytes") == 0)

    service.create("three", source, target, start_at=str(start))  # in the place that "one" had
    service.catch_up("three")
    assert_equal(source, target)


def test_the_stream_goes_on_under_another_account(source, target, service):
    service.create("first", add_reader(source, "first"), BLACKHOLE)
    wait_for_dumps(source, 1)
    service.create("second", add_reader(source, "second"), BLACKHOLE)
    service.create("third", source.uri_for(STREAM_USER), target)
    create_table(source)
    catch_up(service, source, "first", "second", "third")
    wait_for_dumps(source, 1)

    for _ in range(2):  # whoever reads loses its right to, or is removed
        ((thread, user),) = dumps(source)
        if user == STREAM_USER:
            break
        if "failed" in service.list().values():
            service.remove(user)
        else:
            source.sql("SET sql_log_bin = 0", f"REVOKE REPLICATION SLAVE ON *.* FROM '{user}'@'127.0.0.1'",
                       f"KILL {thread}")
            assert "GRANT" in service.wait_for_state(user, "failed")["error"]["message"]
        write_row(source)
        service.catch_up("third", source)
        wait_for("one new connection", lambda: len(now := dumps(source)) == 1 and now[0][1] != user)
    assert list(service.list().values()).count("failed") == 1
    assert_equal(source, target)


@one_flavor
def test_an_account_without_rights_gets_no_rows_that_others_have_read(source, target, service):
    service.create("owner", source, BLACKHOLE)
    service.create("guest", source, target)
    create_table(source)
    catch_up(service, source, "owner", "guest")
    wait_for_dumps(source, 1)
    service.pause("guest")
    service.update("guest", source_uri=add_reader(source, "guest"))
    source.sql("SET sql_log_bin = 0", "ALTER USER 'guest'@'127.0.0.1' IDENTIFIED BY 'another'")
    write_row(source)
    service.catch_up("owner")
    for _ in range(2):
        service.resume("guest")
        service.wait_for_state("guest", "failed")
        assert target.count("d.t") == 0

    service.update("guest", source_uri=source.uri_for("guest", "another"))
    service.resume("guest")
    catch_up(service, source, "owner", "guest")
    wait_for_dumps(source, 1)
    assert_equal(source, target)


@one_flavor
def test_a_fatal_event_stops_only_those_that_start_before_it(source, target, service):
    create_table(source)
    create_table(target)
    start = source.position()
    source.sql("SET binlog_format = STATEMENT", "DELETE FROM d.t")
    service.create("after", source, target)
    service.create("before", source, BLACKHOLE, start_at=str(start))
    assert "logged as text" in service.wait_for_state("before", "failed")["error"]["message"]
    write_row(source)
    service.catch_up("after")
    assert_equal(source, target)


@one_flavor
def test_a_prepared_transaction_reaches_the_changefeed_that_saw_it_prepared(source, target, service):
    start = source.position()
    create_table(source)
    source.sql("XA START 'x'", "INSERT INTO d.t VALUES (1, 'prepared')", "XA END 'x'", "XA PREPARE 'x'")
    source.sql("FLUSH BINARY LOGS")
    service.create("unaware", source, BLACKHOLE)
    service.catch_up("unaware")
    service.create("aware", source, target, start_at=str(start))
    write_row(source)
    catch_up(service, source, "unaware", "aware")
    source.sql("XA COMMIT 'x'")
    service.catch_up("aware")
    assert_equal(source, target)


@one_flavor
def test_a_reset_binlog_serves_no_stale_rows(source, target, service):
    create_table(source)
    create_table(target)
    source.sql("RESET MASTER")
    start = source.position()
    service.create("holder", source, BLACKHOLE)
    service.create("reader", source, BLACKHOLE)
    catch_up(service, source, "holder", "reader")
    wait_for_dumps(source, 1)
    service.pause("holder")
    write(source, 1)
    service.catch_up("reader")

    source.sql("DO SLEEP(1)", "TRUNCATE d.t", "RESET MASTER")  # a file's age is known to the second
    write(source, 1)
    service.create("anew", source, target, start_at=str(start))
    service.catch_up("anew")
    assert_equal(source, target)


@one_flavor
def test_streams_join_under_load_and_kills(source, target, service):
    start = source.position()
    with Load(source, ddl=True) as load:
        load.wait_for_commits(100)
        service.create("first", source, BLACKHOLE)
        service.create("table", source.uri_for(STREAM_USER), target, start_at=str(start))
        for role in "store", "puller", "store", "coordinator", "collector":
            service.replace_role(role)
            load.wait_for_flow(target)
        wait_for_dumps(source, 1)
    catch_up(service, source, "first", "table")
    assert_equal(source, target)


@one_flavor
def test_the_store_has_all_that_a_sink_has_seen_when_it_is_killed(source, target, service):
    """Without that, a table that lags could not join the others before a move to another server."""
    for server in source, target:
        create_table(server, "slow")
        create_table(server)
    service.create("feed", add_reader(source, "reader"), target)
    source.sql("INSERT INTO slow.t (body) VALUES ('opens')", "INSERT INTO d.t (body) VALUES ('the flows')")
    service.catch_up("feed", source)
    with target.connect() as locker, target.connect() as watcher:
        locker.query("LOCK TABLES slow.t READ")
        source.sql("SET sql_log_bin = 0", "ALTER USER 'reader'@'127.0.0.1' ACCOUNT LOCK")
        source.sql("INSERT INTO slow.t (body) VALUES ('earlier')", "INSERT INTO d.t (body) VALUES ('later')")
        wait_for("the later row", lambda: watcher.cursor().execute("SELECT 1 FROM d.t") == 2)
        service.kill()
    service.start()
    service.wait_until("the earlier row", lambda: target.count("slow.t") == 2, seconds=10)


def peak_memory(service):
    """Each role's own high-water mark, which counts shared pages once for every role."""
    pids = [service.process.pid, *service.pids().values()]
    return sum(int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10 for pid in pids)


@one_flavor
def test_a_hundred_changefeeds_with_backlogs_stay_within_a_gibibyte(source, target, service):
    create_table(source)
    names = create_copies(service, source, target, 100)
    write_row(source)
    catch_up(service, source, *names)
    wait_for_dumps(source, 1)

    with target.connect() as locker:
        locker.query("LOCK TABLES " + ", ".join(f"{name}.t READ" for name in names))
        write_row(source)
        # 12 MiB for each changefeed to queue, of which the target has to write next to nothing.
        source.sql(*["INSERT INTO d.t VALUES (-1, REPEAT('x', 16384))", "DELETE FROM d.t WHERE id = -1"] * 384)
        write_row(source)

        def every_queue_is_full():
            feeds = service.api("GET", "/appliance")["changefeeds"]
            return all(feed["memory"]["pending"] > MIB for feed in feeds)

        service.wait_until("every queue to fill", every_queue_is_full)
        grants = re.findall(r"^ringfeed_memory_granted_bytes\S* (\S+)$", service.request("GET", "/metrics").text, re.M)
        assert len(grants) == 100 and sum(map(float, grants)) <= 512 * MIB
    catch_up(service, source, *names)
    assert_copies_equal(source, target, names)
    assert len(dumps(source)) == 1
    assert set(service.restarts().values()) == {0}
    assert peak_memory(service) < 1024 * MIB
