"""An appliance that loses its lease stops writing, and the fence in the target stops one that does not."""

from concurrent.futures import ThreadPoolExecutor

import kafka_cluster
import pymysql
import pytest
from harness import PASSWORD, Load, assert_equal, wait_for
from stalling_link import StallingLink
from storage_reader import Folder, data_keys

mariadb_only = pytest.mark.flavors("mariadb")
SHORT_LEASE = 3
WRITER = "writer"  # it may neither see nor end other users' connections


@pytest.fixture
def link(target):
    target.sql(f"CREATE USER {WRITER}@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'",
               "GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER, INDEX, REFERENCES, TRIGGER "
               f"ON *.* TO {WRITER}@'127.0.0.1'")
    with StallingLink(target.port) as made:
        made.uri = target.uri_for(WRITER).replace(f":{target.port}/", f":{made.port}/")
        yield made


def create_tables(source, *names):
    """They have no key, so a row that is written twice shows."""
    source.sql("CREATE DATABASE d", *(f"CREATE TABLE d.{name} (v VARCHAR(20))" for name in names))


def insert(source, table, value, count=1):
    source.sql(f"INSERT INTO d.{table} VALUES " + ",".join([f"('{value}')"] * count))


def connections(target, condition="TRUE"):
    rows = target.sql(f"SELECT id FROM information_schema.processlist WHERE user = '{WRITER}' AND {condition}")
    return {connection for (connection,) in rows}


def fences(target):
    return target.sql("SELECT changefeed, term FROM ringfeed_meta.fence")


def hold_before_commit(link, source, table):
    stall = link.stall_at(b"uncommitted", b"COMMIT")
    insert(source, table, "uncommitted", 10)
    wait_for("a transaction to be open", lambda: stall.is_reached)


def hold_inside_load_data(link, source, table):
    stall = link.stall_at(b"LOAD DATA", f"`{table}`".encode(), b"loaded")
    insert(source, table, "loaded", 500)
    wait_for("a LOAD DATA to wait for its rows", lambda: stall.is_reached)


def hold_before_ddl(link, source, statement):
    stall = link.stall_at(statement.encode())
    source.sql(statement)
    wait_for("a DDL to be on its way", lambda: stall.is_reached)


def test_a_successor_ends_what_a_frozen_appliance_has_open(source, target, link, new_cluster):
    target.sql("SET GLOBAL local_infile = ON")
    cluster = new_cluster(2, lease=SHORT_LEASE)
    cluster.create("feed", source, link.uri)
    create_tables(source, "opened", "bulk", "altered")
    cluster.catch_up("feed")
    frozen = cluster.maintainer("feed")
    hold_before_commit(link, source, "opened")
    hold_inside_load_data(link, source, "bulk")
    hold_before_ddl(link, source, "ALTER TABLE d.altered ADD INDEX (v)")  # a second run would add a second index
    its_connections = connections(target)

    with pymysql.connect(host=target.host, port=target.port, user=WRITER, password=PASSWORD) as stranger:
        frozen.freeze()
        cluster.catch_up("feed")
        assert_equal(source, target)
        assert not its_connections & connections(target)
        stranger.ping(reconnect=False)

    link.release()
    frozen.wake()
    cluster.wait_for_members()
    for table in ("opened", "bulk", "altered"):
        insert(source, table, "later")
    cluster.catch_up("feed")
    assert_equal(source, target)


def test_a_ddl_that_runs_is_left_to_finish(source, target, link, new_cluster):
    cluster = new_cluster(2, lease=SHORT_LEASE)
    cluster.create("feed", source, link.uri)
    create_tables(source, "altered", "other")
    cluster.catch_up("feed")
    with target.connect() as reader:
        reader.begin()
        reader.query("SELECT * FROM d.altered")
        source.sql("ALTER TABLE d.altered ADD INDEX (v)")
        runner = wait_for("the DDL to wait", lambda: connections(target, "info LIKE 'ALTER%'"))
        cluster.maintainer("feed").freeze()
        insert(source, "other", "passes")
        wait_for("the successor to write", lambda: target.count("d.other") == 1)
        assert connections(target, "info LIKE 'ALTER%'") == runner
    insert(source, "altered", "later")
    cluster.catch_up("feed")
    assert_equal(source, target)


@mariadb_only
def test_an_appliance_that_ignores_its_lease_is_fenced(source, target, etcd, new_cluster):
    cluster = new_cluster(0, etcd=etcd, lease=SHORT_LEASE)
    with StallingLink(etcd.port) as way_to_etcd:
        zombie = cluster.new_member("--etcd", f"http://127.0.0.1:{way_to_etcd.port}")
        zombie.env["RINGFEED_IGNORE_LEASE"] = "1"
        zombie.start()
        cluster.wait_for_members()
        cluster.create("feed", source, target)
        with Load(source, ddl=True) as load:
            load.wait_for_flow(target)
            cluster.add()
            assert cluster.maintainer("feed") is zombie
            zombie.is_cut_off = True
            way_to_etcd.cut()
            zombie.wait_for_log("fenced off")
            load.wait_for_flow(target)
            successors_fence = target.sql("SELECT * FROM ringfeed_meta.fence")
            refusals = zombie.log.count("given to another appliance")
            wait_for("it to try again", lambda: zombie.log.count("given to another appliance") > refusals)
            assert target.sql("SELECT * FROM ringfeed_meta.fence") == successors_fence
        cluster.catch_up("feed")
    assert "has no lease" not in zombie.log
    assert_equal(source, target)


@mariadb_only
def test_nothing_is_written_without_the_lease(source, target, link, new_cluster, tmp_path):
    cluster = new_cluster(1, lease=SHORT_LEASE)
    member = cluster.any()
    member.is_trusted = True
    folder = Folder(tmp_path / "files")
    with kafka_cluster.Cluster(1) as kafka:
        def count_rows():
            messages = [message for message in kafka.read("topic") if b"waits" in message.value]
            files = [key for key in data_keys(folder) if b"waits" in folder.read(key)]
            return target.count("d.t"), len(messages), len(files)

        def have_all_stopped():
            return all("has no lease" in (feed["error"] or "") for feed in member.status()["changefeeds"])

        kafka.create_topic("topic", 1)
        sinks = {"sql": link.uri, "kafka": kafka.uri("topic", "canal-json"),
                 "files": folder.uri(protocol="csv", flush_interval="2s")}
        for changefeed, sink in sinks.items():
            cluster.create(changefeed, source, sink)
        create_tables(source, "t")
        cluster.catch_up("sql")
        cluster.etcd.freeze()
        wait_for("the changefeeds to stop", have_all_stopped)
        insert(source, "t", "waits")
        wait_for("its connections to close", lambda: not connections(target))
        assert count_rows() == (0, 0, 0)

        cluster.etcd.wake()
        wait_for("the row to arrive everywhere", lambda: all(count_rows()))
    assert_equal(source, target)


@mariadb_only
def test_a_pause_and_a_removal_do_not_wait_for_a_frozen_appliances_locks(source, target, link, new_cluster):
    cluster = new_cluster(2, lease=SHORT_LEASE)
    cluster.create("feed", source, link.uri)
    create_tables(source, "t")
    cluster.catch_up("feed")
    hold_before_commit(link, source, "t")
    frozen = cluster.maintainer("feed")
    (other,) = cluster.others(frozen)
    assert connections(target)
    with ThreadPoolExecutor() as pool:  # the order is stored before the freeze, so no successor raises a fence
        pause = pool.submit(other.pause, "feed")
        other.wait_for_state("feed", "stopped")
        frozen.freeze()
        assert pause.result() == {}  # from the successor
    assert not connections(target)
    link.release()
    assert target.count("d.t") == 0

    cluster.any().resume("feed")
    cluster.catch_up("feed")
    assert_equal(source, target)
    assert cluster.any().remove("feed") == {}
    assert fences(target) == ()


@mariadb_only
def test_a_drain_does_not_wait_for_a_write_that_gets_no_answer(source, target, link, new_cluster):
    cluster = new_cluster(2)
    cluster.create("feed", source, link.uri)
    create_tables(source, "t")
    cluster.catch_up("feed")
    hold_before_commit(link, source, "t")
    cluster.drain(cluster.maintainer("feed"))
    cluster.catch_up("feed")
    link.release()
    insert(source, "t", "later")
    cluster.catch_up("feed")
    assert_equal(source, target)


@mariadb_only
def test_removing_what_a_single_appliance_has_left_spares_the_clusters_checkpoint(source, target, service,
                                                                                  new_cluster):
    service.create("feed", source, target)
    create_tables(source, "t")
    service.catch_up("feed")
    service.pause("feed")
    cluster = new_cluster(1)
    cluster.create("feed", source, target)
    insert(source, "t", "once")
    cluster.catch_up("feed")
    answer = service.remove("feed")
    insert(source, "t", "later")
    cluster.catch_up("feed")
    assert_equal(source, target)
    assert "has since run elsewhere" in answer["warnings"][0]
    assert not service.list()


@mariadb_only
def test_a_changefeed_goes_from_one_appliance_into_a_cluster_and_back(source, target, service, new_cluster):
    service.create("feed", source, target)
    create_tables(source, "t")
    insert(source, "t", "alone")
    service.catch_up("feed")
    service.pause("feed")
    assert not target.sql("SHOW TABLES FROM ringfeed_meta LIKE 'fence'")

    insert(source, "t", "between")
    cluster = new_cluster(1)
    cluster.create("feed", source, target)
    cluster.catch_up("feed")
    assert_equal(source, target)
    assert len(fences(target)) == 1
    assert target.sql("SELECT * FROM ringfeed_meta.format") == ((1,),)
    cluster.any().pause("feed")

    insert(source, "t", "back")
    service.resume("feed")
    service.catch_up("feed")
    assert_equal(source, target)
    service.remove("feed")
    assert fences(target) == ()
