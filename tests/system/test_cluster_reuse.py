"""A changefeed reads what another appliance has stored, until its own store has caught up.

A locked table holds its checkpoint back, which keeps it with its host for as long as a test needs.
"""

import os
import shutil
import signal
from contextlib import contextmanager, suppress

import pytest
from harness import PASSWORD, SPREAD, Load, assert_equal, wait_for
from harness.supervised import ringfeed
from sight import Metrics, frozen, locked, write
from slow_link import SlowLink
from tikv.following import Follower, notes
from tikv.judge import assert_rows

pytestmark = pytest.mark.flavors("mariadb")

MIB = 1 << 20
ROWS_PER_MIB = 1024
BLACKHOLE = "blackhole://"
ARRIVED = "reads from the store of appliance"
LEFT = "goes on from this appliance's own store"
BROKEN = "can no longer read from appliance"


def create_tables(*servers, tables=("stuck", "free")):
    for server in servers:
        server.sql("CREATE DATABASE d COLLATE utf8mb4_general_ci",
                   *(f"CREATE TABLE d.{table} (id INT AUTO_INCREMENT PRIMARY KEY, body BLOB)"
                     for table in tables))


def count(server, table):
    return server.value(f"SELECT COUNT(*) FROM d.{table}")


def pass_a_row(source, target):
    """Once the target has it, some store has all before it."""
    write(source, "free")
    wait_for("a row of the free table", lambda: count(target, "free") == count(source, "free"))


def dump_count(source):
    return source.value("SELECT COUNT(*) FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'")


def of_feed(member, name):
    return sum(value for _, value in Metrics(member).find(f"ringfeed_reuse_{name}", changefeed="feed"))


def received_bytes(member):
    return of_feed(member, "received_bytes_total")


def sent_bytes(host):
    return Metrics(host).value("ringfeed_reuse_sent_bytes_total")


def wait_for_guests(host, number):
    host.wait_until(f"{number} guests", lambda: Metrics(host).value("ringfeed_reuse_guests") == number)


def wait_for_remote_rows(guest, after=0):
    guest.wait_until("rows over the link", lambda: of_feed(guest, "remote") and received_bytes(guest) > after)


def wait_for_own_store(guest):
    guest.wait_until("its own store to take over", lambda: LEFT in guest.log and not of_feed(guest, "remote"))


@contextmanager
def backlog(cluster, source, target, **arguments):
    """Gives the appliance whose store has 2 MiB that the target cannot take yet, and an idle one."""
    create_tables(source, target)
    cluster.create("feed", source, target, **arguments)
    cluster.catch_up("feed")
    host = cluster.maintainer("feed")
    guest = cluster.add()
    with locked(target, "stuck"):
        write(source, "stuck", 2 * ROWS_PER_MIB)
        source.sql("FLUSH BINARY LOGS")
        pass_a_row(source, target)
        yield host, guest


def purge(source):
    newest = source.position().file
    wait_for("the purge", lambda: len(source.sql(f"PURGE BINARY LOGS TO '{newest}'", "SHOW BINARY LOGS")) == 1)


def lose_store(member):
    os.kill(member.pids()["store"], signal.SIGSTOP)
    shutil.rmtree(member.data_dir / "store")
    member.replace_role("store")


def keep_all(cluster, source, config=None):
    """Its one appliance follows the source, and drops nothing from now on. Returns it and a new, idle one."""
    host = cluster.any()
    host.create("anchor", source.uri, BLACKHOLE, config=config)
    host.catch_up("anchor", source)
    host.create("live", source.uri, BLACKHOLE, config=config)
    host.catch_up("live", source)
    host.wait_until("one stream", lambda: Metrics(host).value("ringfeed_source_streams") == 1)
    host.pause("anchor")
    return host, cluster.add()


def start_late(cluster, source, target, mib, start=None, **arguments):
    """Makes a changefeed on the idle appliance that starts before some rows which the other has stored."""
    start = start or source.position()
    if mib:
        write(source, "stuck", mib * ROWS_PER_MIB)
    cluster.catch_up("live", source)
    cluster.create("feed", source, target, start_at=str(start), **arguments)


def test_a_backlog_that_the_source_has_purged_follows_its_changefeed(source, target, new_cluster):
    cluster = new_cluster(1)
    with backlog(cluster, source, target) as (host, guest):
        purge(source)
        cluster.drain(host)
        wait_for_remote_rows(guest)
        wait_for_guests(host, 1)
        assert Metrics(host).value("ringfeed_source_streams") == 0
        write(source, "stuck", 10)
        pass_a_row(source, target)  # The stuck table's backlog holds up no other.
        assert of_feed(guest, "remote")
        drain = ("capture", "drain", "--capture-id", host.id, "--data-dir", guest.data_dir, "--timeout")
        assert "others still read a backlog" in ringfeed(*drain, "2500ms").stderr
    assert "can be stopped" in ringfeed(*drain, "1m", seconds=90).stdout
    guest.catch_up("feed", source)
    wait_for_own_store(guest)
    wait_for_guests(host, 0)
    over_the_link = received_bytes(guest)
    assert sent_bytes(host) >= over_the_link >= 2 * MIB
    write(source, "stuck", 10)
    guest.catch_up("feed", source)
    assert_equal(source, target)
    assert received_bytes(guest) == over_the_link
    assert guest.log.count(LEFT) == 1
    wait_for("one binlog connection", lambda: dump_count(source) == 1)
    assert PASSWORD not in host.log + guest.log


def test_a_purged_backlog_outlasts_the_death_of_any_role_on_its_way(source, target, new_cluster):
    cluster = new_cluster(1)
    with backlog(cluster, source, target, config={"memory_quota": MIB}) as (host, guest):
        purge(source)
        with frozen(host.pids()["broker"]):
            cluster.any().api("POST", f"/captures/{host.id}/drain")
            guest.wait_for_log("looking for a store that has what follows")
        wait_for_remote_rows(guest)
        for member, role in (host, "broker"), (host, "store"), (guest, "broker"), (guest, "store"):
            visits = guest.log.count(ARRIVED)
            member.replace_role(role)
            guest.wait_until(f"a visit after the {role}", lambda visits=visits: guest.log.count(ARRIVED) > visits)
        before = received_bytes(guest)
        guest.replace_role("collector")
        wait_for_remote_rows(guest, after=before)
        wait_for_guests(host, 1)
    guest.catch_up("feed", source)
    assert_equal(source, target)


def test_a_host_that_dies_under_load_loses_nothing(source, target, new_cluster):
    create_tables(source, target)
    cluster = new_cluster(1)
    host, guest = keep_all(cluster, source)
    start = source.position()
    with Load(source, ddl=True) as load, locked(target, "stuck"):
        load.wait_for_commits(100)
        start_late(cluster, source, target, 4, start, config={"memory_quota": 4 * MIB})
        load.wait_for_flow(target)
        assert of_feed(guest, "remote") and 0 < received_bytes(guest) < 4 * MIB
        host.kill()
        wait_for_own_store(guest)
        load.wait_for_flow(target)
    guest.catch_up("feed", source)
    assert_equal(source, target)
    assert BROKEN in guest.log


def test_a_silent_log_coordinator_is_not_waited_for(source, target, new_cluster):
    create_tables(source, target)
    cluster = new_cluster(1)
    elected, other = cluster.elected(), cluster.add()
    cluster.drain(elected)
    cluster.create("feed", source, target)
    pass_a_row(source, target)
    with frozen(elected.pids()["coordinator"]):
        lose_store(other)
        pass_a_row(source, target)
    assert not any(elected.restarts().values())


def test_a_guest_gets_no_more_than_its_quota_and_a_frozen_one_is_dropped(source, target, new_cluster):
    create_tables(source, target)
    cluster = new_cluster(1)
    host, guest = keep_all(cluster, source)
    with locked(target, "stuck"):
        start_late(cluster, source, target, 8, config={"memory_quota": 2 * MIB})
        wait_for_remote_rows(guest)
        pass_a_row(source, target)
        with suppress(ProcessLookupError), frozen(guest.pids()["broker"]):  # The supervisor may end it first.
            write(source, "free", 4 * ROWS_PER_MIB)
            host.catch_up("live", source)
            wait_for_guests(host, 0)
            assert sent_bytes(host) < 2 * MIB
    guest.catch_up("feed", source)
    assert_equal(source, target)


def rename_all(source, tables):
    """Returns their new names. The rows that follow wait for all earlier ones."""
    source.sql("RENAME TABLE " + ", ".join(f"d.{table} TO d.new_{table}" for table in tables))
    return [f"new_{table}" for table in tables]


def test_tables_that_wait_for_a_ddl_do_not_starve_the_one_that_it_waits_for(source, target, new_cluster):
    tables = [f"t{number}" for number in range(12)]
    create_tables(source, target, tables=tables)
    cluster = new_cluster(1)
    _, guest = keep_all(cluster, source)
    start = source.position()
    write(source, tables[0], ROWS_PER_MIB)
    for table in rename_all(source, tables):
        write(source, table, ROWS_PER_MIB // 4)
    start_late(cluster, source, target, 0, start, config={"memory_quota": MIB})
    guest.catch_up("feed", source)
    assert received_bytes(guest) >= 4 * MIB
    assert_equal(source, target)


def test_a_slow_link_carries_a_backlog_of_many_tables_once(source, target, new_cluster):
    tables = [f"t{number}" for number in range(32)]
    create_tables(source, target, tables=tables)
    cluster = new_cluster(0)
    with SlowLink(bytes_per_second=MIB // 2) as link:
        cluster.add(*link.flags)
        host, guest = keep_all(cluster, source)
        start = source.position()
        for table in tables:
            write(source, table, 2 * ROWS_PER_MIB // len(tables))
        start_late(cluster, source, target, 0, start)
        guest.catch_up("feed", source)
        assert MIB < sent_bytes(host) < 3 * MIB
    assert_equal(source, target)


@pytest.mark.flavors("mariadb", "mysql")
def test_ddl_prepared_xa_and_a_redo_log_cross_the_floor_once(source, target, new_cluster, tmp_path):
    create_tables(source, target)
    cluster = new_cluster(1)
    host, guest = keep_all(cluster, source)
    host.is_trusted = True
    start = source.position()
    with locked(target, "stuck"):
        write(source, "stuck", 10)
        source.sql("XA START 'x'", "INSERT INTO d.free (body) VALUES ('prepared')", "XA END 'x'", "XA PREPARE 'x'")
        source.sql("CREATE TABLE d.early (id INT PRIMARY KEY)", "INSERT INTO d.early VALUES (1)",
                   "ALTER TABLE d.stuck ADD below INT")
        start_late(cluster, source, target, 0, start,
                   config={"consistent": {"level": "eventual", "storage": f"file://{tmp_path}/redo"}})
        wait_for_remote_rows(guest)
        source.sql("ALTER TABLE d.stuck ADD above INT", "XA COMMIT 'x'", "RENAME TABLE d.early TO d.late",
                   "INSERT INTO d.late VALUES (2)", "UPDATE d.stuck SET below = 1, above = 2")
        pass_a_row(source, target)
        assert of_feed(guest, "remote")
    guest.catch_up("feed", source)
    wait_for_guests(host, 0)
    assert_equal(source, target)


def test_a_guest_gives_way_at_the_hosts_disk_cap(source, target, new_cluster):
    create_tables(source, target)
    cluster = new_cluster(0)
    cluster.add("--disk-cap", "4MiB")
    host, guest = keep_all(cluster, source)
    with locked(target, "stuck"):
        start_late(cluster, source, target, 1)
        wait_for_remote_rows(guest)
        host.remove("anchor")
        write(source, "free", 5 * ROWS_PER_MIB)
        host.catch_up("live", source)
        guest.wait_for_log("its store has reached --disk-cap")
    guest.catch_up("feed", source)
    assert_equal(source, target)


def test_an_account_that_the_source_refuses_gets_no_rows_from_another_store(source, target, new_cluster):
    create_tables(source, target)
    rights, account = "REPLICATION SLAVE, REPLICATION CLIENT ON *.*", "'reader'@'127.0.0.1'"
    source.sql("SET sql_log_bin = 0", f"CREATE USER {account} IDENTIFIED BY '{PASSWORD}'",
               f"GRANT {rights} TO {account}")
    cluster = new_cluster(1)
    host, guest = keep_all(cluster, source)
    cluster.create("feed", source.uri_for("reader"), target)
    cluster.catch_up("feed", source)
    guest.pause("feed")
    lose_store(guest)
    source.sql("SET sql_log_bin = 0", f"REVOKE {rights} FROM {account}")
    write(source, "free", 10)
    host.catch_up("live", source)

    guest.resume("feed")
    assert "may not read the binlog" in guest.wait_for_state("feed", "failed")["error"]["message"]
    assert (count(target, "free"), sent_bytes(host)) == (0, 0)

    source.sql("SET sql_log_bin = 0", f"GRANT {rights} TO {account}")
    guest.resume("feed")
    pass_a_row(source, target)
    assert received_bytes(guest) >= 10 * 1024


def test_a_deputy_reads_beside_its_maintainer_in_the_same_place(source, target, new_cluster):
    cluster = new_cluster(1)
    create_tables(source, target)
    cluster.create("feed", source, target, config=SPREAD)
    cluster.catch_up("feed")
    host = cluster.maintainer("feed")
    with Load(source) as load:
        with locked(target, "stuck"):
            write(source, "stuck", 10)
            load.wait_for_flow(target)
            guest = cluster.add()
            guest.wait_for_log(ARRIVED)
            cluster.move_table("feed", "d.stuck", guest)
            host.wait_until("rows over the link", lambda: sent_bytes(host) >= 10 * 1024)
        guest.wait_for_log(LEFT)
        wait_for_guests(host, 0)
        load.wait_for_flow(target)
    cluster.catch_up("feed")
    assert_equal(source, target)


def taking(rule, **scheduler):
    return {"filter": {"rules": [rule]}, "scheduler": scheduler}


def test_a_wider_tidb_subscription_serves_until_the_guests_own_has_caught_up(tidb, target, new_cluster):
    table = tidb.create("t", key=())
    target.sql("CREATE DATABASE shop", "USE shop", table.sql())
    cluster = new_cluster(1)
    host, guest = keep_all(cluster, tidb, taking("shop.*"))
    start_at = str(tidb.now())
    tidb.write(table, notes(1))
    host.catch_up("live", tidb)
    tidb.scans = "queued"
    cluster.create("feed", tidb.uri, target, start_at=start_at, config=taking("shop.t"))
    wait_for_remote_rows(guest)
    tidb.write(table, notes(2))
    guest.catch_up("feed", tidb)
    assert of_feed(guest, "remote")

    tidb.scans = "slow"
    for number in range(3, 12):
        tidb.write(table, notes(number))
        tidb.wait_ticks(1)
    wait_for_own_store(guest)
    tidb.write(table, notes(12))
    guest.catch_up("feed", tidb)
    assert_rows(target, table, notes(*range(1, 13)))
    assert guest.log.count(ARRIVED) == 1


def test_only_reuse_stays_with_its_host_and_never_reads_the_source(tidb, new_cluster):
    table = tidb.create("t")
    cluster = new_cluster(1)
    host, guest = keep_all(cluster, tidb, taking("shop.*"))
    registrations = len(tidb.registrations)
    Follower(host, tidb, BLACKHOLE, "feed", config=taking("shop.t", only_reuse=True))
    for number in range(3):
        tidb.write(table, notes(number))
        cluster.catch_up("feed", tidb)
    assert guest.feed("feed")["rows"] == 3
    assert of_feed(guest, "remote")
    assert len(tidb.registrations) == registrations

    host.pause("live")
    assert "only-reuse" in guest.wait_for_state("feed", "warning")["error"]["message"]
    wait_for("the subscription to end", lambda: not tidb.feeds_of(table))
