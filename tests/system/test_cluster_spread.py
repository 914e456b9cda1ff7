"""A changefeed with enable-table-across-nodes has its groups applied by several appliances.

RINGFEED_SEEDS=100-199 runs the random test with those seeds.
"""

import os
import random
import signal
import time
from collections import Counter
from contextlib import ExitStack
from urllib.parse import urlencode

import open_protocol
import pytest
from harness import PASSWORD, SPREAD, ApiError, Load, assert_equal, rows_differ, wait_for
from kafka_cluster import Cluster as Kafka
from random_workload import Workload
from registry import Registry
from sight import Metrics, frozen, wait_for_verdict
from test_failover import promote, replica  # noqa: F401
from test_kafka import assert_watermarks_hold
from test_lanes import FILL, ROWS, TABLE, committed_lanes, locked
from test_online_ddl import columns, create_orders, gh_ost_begins, gh_ost_cuts_over
from test_serve import ts_now
from tikv import Column, run
from tikv.following import key_of, notes
from tikv.judge import assert_copied
from tikv.kinds import INT

pytestmark = pytest.mark.flavors("mariadb")

FEED = "shop"
FIRST_SEED, _, LAST_SEED = os.environ.get("RINGFEED_SEEDS", "1").partition("-")


class Spread:
    """A cluster with one changefeed. The maintainer is asked directly, so that no error is waited out."""

    def __init__(self, cluster, source, sink, config=None, **fields):
        self.cluster = cluster
        cluster.create(FEED, source, sink, config={**SPREAD, **(config or {})}, **fields)
        self.maintainer = cluster.maintainer(FEED)
        self.deputies = cluster.others(self.maintainer)

    def catch_up(self):
        self.cluster.catch_up(FEED)
        return self

    def places(self):
        path = f"/changefeeds/{FEED}/tables"
        answer = self.cluster.wait_until("the tables", lambda: self.maintainer.api("GET", path))
        return {item["table"].replace("`", ""): item for item in answer["items"]}

    def order_move(self, table, appliance_id):
        query = urlencode({"table": table, "targetNodeID": appliance_id})
        return self.maintainer.api("POST", f"/changefeeds/{FEED}/move_table?{query}")

    def move(self, table, member):
        self.cluster.move_table(FEED, table, member)

    def wait_for_home(self, table, member):
        wait_for(f"{table} to be on {member}", lambda: self.cluster.tables(FEED).get(table) is member)

    def wait_for_homes(self, *members):
        wait_for(f"tables on just {members}", lambda: set(self.cluster.tables(FEED).values()) == set(members))

    @property
    def runs(self):
        return self.maintainer.log.count(f"changefeed {FEED} goes on from")


def refusal(call, *arguments):
    with pytest.raises(ApiError) as caught:
        call(*arguments)
    return caught.value.message


def create_tables(source, *names):
    """Without keys, so that a row which is applied twice shows."""
    source.sql("CREATE DATABASE d", *(f"CREATE TABLE d.{name} (n INT)" for name in names),
               *(f"INSERT INTO d.{name} VALUES (0)" for name in names))


@pytest.mark.flavors("mariadb", "mysql")
def test_groups_spread_and_move_under_load_and_ddl(source, target, new_cluster):
    load = Load(source, ddl=True)
    spread = Spread(new_cluster(3), source, target, mode="all")
    members = spread.cluster.members
    with load:
        spread.wait_for_homes(*members)
        load.wait_for_commits(100)
        for number, table in enumerate(["journal", "account", "blue", "child", "seat"] * 3):
            spread.move(f"shop.{table}", members[number % 3])
            load.wait_for_commits(15)
    spread.catch_up()
    assert_equal(source, target)
    spread.wait_for_home("shop.parent", members[13 % 3])
    places = spread.places()
    assert places["shop.parent"]["group"] == places["shop.child"]["group"] == "`shop`.`child`"
    assert places["shop.parent"]["is_pinned"] and not places.get("shop.mark", {}).get("is_pinned")
    assert spread.runs == 1


@pytest.mark.parametrize("seed", range(int(FIRST_SEED), int(LAST_SEED or FIRST_SEED) + 1))
def test_random_schemas_end_equal_under_moves(source, target, new_cluster, seed):
    dice = random.Random(seed)
    spread = Spread(new_cluster(3), source, target.uri + dice.choice(["", "?transaction-atomicity=table"]))
    with Workload(source, seed) as workload:
        spread.catch_up()
        for _ in range(30):
            for _ in range(10):
                workload.step()
            names = list(spread.places())
            try:
                if names:
                    spread.order_move(dice.choice(names), dice.choice(spread.cluster.members).id)
            except ApiError as error:
                assert "has no table" in error.message or "is gone meanwhile" in error.message
    spread.catch_up()
    assert_equal(source, target)
    assert spread.runs == 1
    assert [member.restarts()["collector"] for member in spread.deputies] == [0, 0]


def test_deputies_may_die_leave_and_drain(source, target, new_cluster):
    load = Load(source, ddl=True)
    spread = Spread(new_cluster(3), source, target, mode="all")
    first, second = spread.deputies
    with load:
        spread.catch_up().move("shop.journal", first)
        for role in "collector", "broker", "store", "collector":
            load.wait_for_commits(30)
            runs = spread.runs
            first.replace_role(role)
            if role == "collector":
                wait_for("another run", lambda runs=runs: spread.runs > runs)
            load.wait_for_flow(target)
            spread.wait_for_home("shop.journal", first)

        runs = spread.runs
        spread.move("shop.seat", second)
        spread.cluster.drain(second)
        spread.wait_for_homes(spread.maintainer, first)
        assert "is draining" in refusal(spread.order_move, "shop.seat", second.id)
        second.kill()
        first.replace_role("collector", signal.SIGTERM)
        spread.wait_for_home("shop.journal", first)
        load.wait_for_commits(30)
        first.stop()
        spread.wait_for_homes(spread.maintainer)
        load.wait_for_flow(target)
    spread.catch_up()
    assert_equal(source, target)
    assert spread.runs == runs


def test_a_deputy_that_keeps_dying_gets_no_more_tables(source, target, new_cluster):
    load = Load(source)
    spread = Spread(new_cluster(2), source, target.uri + "?transaction-atomicity=table", mode="all").catch_up()
    (deputy,) = spread.deputies
    spread.move("shop.journal", deputy)
    with load:
        for runs in 1, 2, 3:
            spread.wait_for_home("shop.journal", deputy)
            load.wait_for_commits(20)
            killed_at = time.monotonic()
            deputy.replace_role("collector")
            wait_for("another run", lambda runs=runs: spread.runs > runs)
    assert f"gives no tables to the appliance {deputy.id} for 10 s" in spread.maintainer.log
    wait_for("it to offer itself", lambda: deputy.log.count("is a deputy of") > 3)
    source.sql("INSERT INTO shop.journal VALUES (0, 0)")
    homes = {place["node_id"] for place in spread.catch_up().places().values()}
    assert homes == {spread.maintainer.id} or time.monotonic() > killed_at + 10
    spread.move("shop.seat", deputy)
    assert_equal(source, target)


def test_deputies_that_lack_a_password_are_done_without(source, target, new_cluster):
    def by_variable(server, name):
        return server.uri.replace(f":{PASSWORD}@", "@") + f"?password-env={name}"

    create_tables(source, "a", "b", "c")
    cluster = new_cluster(1, env={"SOURCE_SECRET": PASSWORD, "SINK_SECRET": PASSWORD})
    cluster.any().is_trusted = True
    spread = Spread(cluster, by_variable(source, "SOURCE_SECRET"), by_variable(target, "SINK_SECRET"), mode="all")
    for known in "SOURCE_SECRET", "SINK_SECRET":
        deputy = cluster.new_member()
        deputy.env = {known: PASSWORD}
        deputy.start()
    for deputy in cluster.others(spread.maintainer):
        wait_for("it to try again", lambda deputy=deputy: deputy.log.count("starts again") > 2)
    source.sql(*(f"INSERT INTO d.{name} VALUES (1)" for name in "abc"))
    cluster.catch_up(FEED, source)
    assert_equal(source, target)
    assert spread.runs == 1
    assert spread.maintainer.log.count("does without the appliance") == 1


def test_a_pin_outlasts_the_maintainer_but_not_the_changefeed(source, target, new_cluster):
    def pinned():
        return {name for name, place in spread.places().items() if place["is_pinned"]}

    create_tables(source, "a", "b")
    spread = Spread(new_cluster(2), source, target, mode="all").catch_up()
    (heir,) = spread.deputies
    spread.move("d.a", heir)
    spread.move("d.b", heir)
    assert not spread.order_move("d.b", "any")["items"][0]["is_pinned"]
    spread.cluster.drain(spread.maintainer)
    spread.maintainer = heir
    source.sql("INSERT INTO d.a VALUES (1)", "INSERT INTO d.b VALUES (1)")
    spread.catch_up()
    assert pinned() == {"d.a"}

    heir.remove(FEED)
    spread = Spread(spread.cluster, source, target).catch_up()
    source.sql("INSERT INTO d.a VALUES (2)")
    spread.catch_up()
    assert pinned() == set()


def test_a_pause_a_target_and_a_redo_log_hold_for_deputies(source, target, new_cluster, tmp_path):
    create_tables(source, "a", "b")
    redo = {"consistent": {"level": "eventual", "storage": f"file://{tmp_path}/redo", "flush_interval": 50}}
    cluster = new_cluster(2)
    for member in cluster.members:
        member.is_trusted = True
    spread = Spread(cluster, source, target, mode="all", config=redo).catch_up()
    (deputy,) = spread.deputies
    spread.move("d.a", deputy)
    spread.move("d.b", spread.maintainer)
    source.sql("INSERT INTO d.a VALUES (1)")
    assert spread.catch_up().maintainer.feed(FEED)["rows"] == 3
    spread.maintainer.pause(FEED)
    assert spread.maintainer.query(FEED)["checkpoint_ts"] == ts_now(source)

    source.sql("INSERT INTO d.a VALUES (2)")
    spread.maintainer.resume(FEED)
    spread.wait_for_home("d.a", deputy)
    spread.catch_up().maintainer.pause(FEED)
    stop = ts_now(source)
    spread.maintainer.update(FEED, target_ts=stop + 10_000)
    spread.maintainer.resume(FEED)
    source.sql("INSERT INTO d.a VALUES (3)")
    spread.wait_for_home("d.a", deputy)
    spread.catch_up()
    wanted = 4
    while ts_now(source) < stop + 20_000:
        wanted += ts_now(source) < stop + 10_000
        source.sql("INSERT INTO d.a VALUES (4)")
    spread.maintainer.wait_for_state(FEED, "finished")
    assert target.count("d.a") == wanted


def test_a_sync_point_holds_for_deputies(source, target, new_cluster):
    load = Load(source)
    spread = Spread(new_cluster(2), source, target, mode="all").catch_up()
    with load:
        spread.move("shop.journal", spread.deputies[0])
        load.wait_for_commits(20)
        done = spread.maintainer.command("verify", "-c", FEED)
    assert done.returncode == 0, done.stdout + done.stderr
    assert target.count("ringfeed_meta.sync_point") > 0


@pytest.mark.flavors("mariadb", "mysql")
def test_a_locked_table_moves_with_the_lanes_that_have_committed(source, target, new_cluster):
    """Every row gets another key, so a second try would not find it."""
    source.sql("CREATE DATABASE d", "USE d", TABLE, FILL)
    spread = Spread(new_cluster(2), source, target, mode="all").catch_up()
    (deputy,) = spread.deputies
    spread.move("d.t", deputy)
    with locked(target, "SELECT * FROM d.t WHERE id = 1 FOR UPDATE"):
        source.sql(f"UPDATE d.t SET id = id + {ROWS}")
        wait_for("the other lanes to commit", lambda: committed_lanes(target) > 0)
        wait_for_verdict(spread.maintainer, "locked_table", "`d`.`t` is locked", FEED)
        spread.move("d.t", spread.maintainer)
    spread.catch_up()
    assert_equal(source, target)
    assert spread.runs == 1


def test_a_deputys_store_lets_go_of_what_the_checkpoint_has_passed(source, target, new_cluster):
    create_tables(source, "a")
    source.sql("ALTER TABLE d.a ADD body BLOB")
    spread = Spread(new_cluster(2), source, target, mode="all").catch_up()
    (deputy,) = spread.deputies
    spread.move("d.a", deputy)

    def backlog_bytes():
        return Metrics(deputy).value("ringfeed_store_backlog_bytes")

    with locked(target, "SELECT * FROM ringfeed_meta.checkpoint FOR UPDATE"):
        source.sql("USE d", "INSERT INTO a SELECT seq, RANDOM_BYTES(1024) FROM seq_1_to_2000")
        wait_for("the deputy to keep the rows", lambda: backlog_bytes() > 1 << 20)
    wait_for("the deputy to let them go", lambda: backlog_bytes() < 1 << 20)


def test_a_deputys_fault_fails_the_changefeed(source, target, new_cluster):
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)", "CREATE TABLE d.idle (id INT)")
    spread = Spread(new_cluster(2), source, target, mode="all").catch_up()
    (deputy,) = spread.deputies
    assert "has no table `d`.`absent`" in refusal(spread.order_move, "d.absent", deputy.id)
    assert 'has no appliance "nobody"' in refusal(spread.order_move, "d.t", "nobody")
    spread.move("d.t", deputy)
    target.sql("INSERT INTO d.t VALUES (1)")
    source.sql("INSERT INTO d.t VALUES (1)")
    error = spread.maintainer.wait_for_state(FEED, "failed")["error"]["message"]
    assert f"on the appliance {deputy.id}: could not apply a change to `d`.`t`" in error
    assert "safe-mode=true" in error
    target.sql("DELETE FROM d.t")
    spread.maintainer.resume(FEED)
    spread.catch_up()
    assert_equal(source, target)


def test_a_deputy_that_reads_no_more_gets_no_table_and_gives_back_its_own(source, target, new_cluster):
    create_tables(source, "a", "b")
    spread = Spread(new_cluster(2), source, target, mode="all").catch_up()
    (deputy,) = spread.deputies
    spread.move("d.a", deputy)
    with frozen(deputy.pids()["broker"]):
        source.sql("INSERT INTO d.a VALUES (1)", "INSERT INTO d.b VALUES (1)")
        wait_for("the maintainer to apply the row", lambda: target.count("d.a") == 2)
    spread.catch_up()
    assert_equal(source, target)
    assert "its reading of the source has stalled" in spread.maintainer.log
    spread.wait_for_home("d.a", deputy)
    assert spread.runs == 1


def test_a_deputy_that_cannot_finish_a_transaction_does_not_keep_its_table(source, target, new_cluster):
    """The transaction is larger than the quota, so the deputy has only a part of it when its broker stops."""
    create_tables(source, "a")
    source.sql("ALTER TABLE d.a ADD body BLOB")
    spread = Spread(new_cluster(2), source, target.uri + "?transaction-atomicity=table", mode="all",
                    config={"memory_quota": 4 << 20}).catch_up()
    (deputy,) = spread.deputies
    spread.move("d.a", deputy)
    with ExitStack() as freeze:
        with locked(target, "LOCK TABLES d.a WRITE"):
            source.sql("USE d", "INSERT INTO a SELECT seq, RANDOM_BYTES(1024) FROM seq_1_to_8000")
            deputy.wait_for_log("is locked on the target")
            freeze.enter_context(frozen(deputy.pids()["broker"]))
        dirty_count = "SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED", "SELECT COUNT(*) FROM d.a"
        wait_for("the transaction to begin", lambda: target.value(*dirty_count) > 1)
        spread.move("d.a", spread.maintainer)
    spread.catch_up()
    assert target.count("d.a") == 8001
    assert "gets no more rows of an open transaction" in spread.maintainer.log


def test_an_online_schema_change_and_dropped_tables(source, target, new_cluster):
    create_orders(source)
    spread = Spread(new_cluster(2), source, target, mode="all", config={"online_ddl": True}).catch_up()
    (deputy,) = spread.deputies
    spread.move("shop.orders", deputy)
    gh_ost_begins(source, "ADD COLUMN extra INT DEFAULT 7")
    source.sql("INSERT INTO shop.orders VALUES (4, 4)")
    gh_ost_cuts_over(source)
    source.sql("DROP TABLE shop._orders_del", "INSERT INTO shop.orders VALUES (5, 5, 5)")
    spread.catch_up().wait_for_home("shop.orders", deputy)
    assert columns(target) == ["id", "n", "extra"]
    assert rows_differ(source, target, "shop.orders") is None

    source.sql("DROP DATABASE shop")
    wait_for("the progress rows to go", lambda: target.count("ringfeed_meta.progress") == 0)
    assert spread.places() == {}


def test_a_foreign_key_of_the_targets_own_joins_a_table_that_is_away(source, target, new_cluster):
    """The first DDL finds the key, and the second puts the parent into the child's group."""
    source.sql("CREATE DATABASE d", "USE d", "CREATE TABLE z (id INT PRIMARY KEY)", "INSERT INTO z VALUES (0)",
               "CREATE TABLE c (id INT PRIMARY KEY, n INT, FOREIGN KEY (n) REFERENCES c (id))")
    spread = Spread(new_cluster(2), source, target, mode="all").catch_up()
    spread.move("d.z", spread.deputies[0])
    target.sql("ALTER TABLE d.c ADD FOREIGN KEY (id) REFERENCES d.z (id) ON DELETE CASCADE")
    for column in "one", "two":
        source.sql(f"ALTER TABLE d.c ADD {column} INT")
        spread.catch_up()
    source.sql("INSERT INTO d.z VALUES (1)")
    assert spread.catch_up().runs == 1
    assert target.count("d.z") == 2
    places = spread.places()
    assert places["d.z"]["group"] == places["d.c"]["group"]


def test_a_deputy_tells_of_rows_without_names(source, target, new_cluster):
    create_tables(source, "a")
    rules = {"filter": {"event_filters": [{"matcher": ["d.a"], "ignore_event": ["add column"]}]}}
    spread = Spread(new_cluster(2), source, target, mode="all", config=rules).catch_up()
    spread.move("d.a", spread.deputies[0])
    source.sql("SET GLOBAL binlog_row_metadata = 'NO_LOG'")
    source.sql("INSERT INTO d.a VALUES (1)", "ALTER TABLE d.a ADD m INT FIRST")
    assert "would fall out of step" in spread.maintainer.wait_for_state(FEED, "failed")["error"]["message"]
    assert target.count("d.a") == 2


def test_it_follows_a_failover_of_the_source(source, replica, target, new_cluster):  # noqa: F811
    create_tables(source, "a")
    spread = Spread(new_cluster(2), source, target, mode="all").catch_up()
    (deputy,) = spread.deputies
    spread.move("d.a", deputy)
    source.sql("INSERT INTO d.a VALUES (1)")
    promote(source, replica)
    source.kill()
    replica.sql("INSERT INTO d.a VALUES (2)")
    replica.stop()
    own_port, replica.port = replica.port, source.port
    replica.start(f"--server-id={own_port}")
    spread.maintainer.wait_for_log("moves from the server")
    spread.wait_for_home("d.a", deputy)
    replica.sql("INSERT INTO d.a VALUES (3)")
    spread.cluster.catch_up(FEED, replica)
    assert_equal(replica, target)


def test_key_ranges_are_spread_and_come_home_to_be_merged(tidb, target, new_cluster):
    table = tidb.create("t")
    ids = range(0, 400, 10)
    tidb.write(table, notes(*ids))
    for number in ids[5::5]:
        tidb.split(key_of(table, number))
    scheduler = {"enable_table_across_nodes": True, "region_threshold": 2, "region_count_per_span": 2}
    cluster = new_cluster(2)
    spread = Spread(cluster, tidb.uri, target, mode="all", config={"scheduler": scheduler})
    for number in range(2):
        wait_for("two ranges on each", lambda: list(Counter(cluster.tables(FEED).values()).values()) == [2, 2])
        assert "is split into key ranges" in refusal(spread.order_move, "shop.t", spread.deputies[0].id)
        tidb.write(table, notes(*(at + number + 1 for at in ids)), delete=notes(*(at + number for at in ids[::2])))
        run(tidb.catalog.add_column(table, Column(f"more{number}", INT, default=1)))
        cluster.catch_up(FEED, tidb)
        assert_copied(tidb, target)
    assert spread.runs == 1


def test_kafka_gets_each_row_before_the_watermark_that_covers_it(source, new_cluster):
    tables = ["account", "seat", "parent"]
    config = {"sink": {"dispatchers": [{"matcher": ["*.*"], "topic": "rows.{table}", "partition": "index-value"}]}}
    with Kafka() as kafka:
        spread = Spread(new_cluster(2), source, kafka.uri("rest", "open-protocol"), config=config)
        (deputy,) = spread.deputies
        with Load(source) as load:
            load.wait_for_commits(50)
            spread.catch_up()
            for number, table in enumerate(tables * 2):
                spread.move(f"shop.{table}", deputy if number != 1 else spread.maintainer)
                load.wait_for_commits(20)
            assert spread.runs == 1
            deputy.replace_role("collector")
            wait_for("another run", lambda: spread.runs > 1)
            spread.wait_for_home("shop.account", deputy)
            load.wait_for_commits(20)
        spread.catch_up().maintainer.pause(FEED)
        topics = [kafka.read(f"rows.{table}") for table in tables]
    for messages in topics:
        assert_watermarks_hold(messages)
    events = open_protocol.all_events([message for messages in topics for message in messages])
    open_protocol.assert_rebuilds(events, source, "shop", tables)
    assert "may still be writing" not in spread.maintainer.log


def test_a_topic_that_must_be_one_tables_is_so_across_appliances(source, new_cluster):
    with Kafka() as kafka, Registry() as registry:
        spread = Spread(new_cluster(2), source, kafka.uri("one", "avro") + registry.parameter())
        source.sql("CREATE DATABASE d", "CREATE TABLE d.a (id INT PRIMARY KEY)", "INSERT INTO d.a VALUES (1)")
        spread.catch_up().move("d.a", spread.deputies[0])
        source.sql("INSERT INTO d.a VALUES (2)")
        spread.catch_up()
        source.sql("CREATE TABLE d.c (id INT PRIMARY KEY)", "INSERT INTO d.c VALUES (1)")
        assert "has the rows of `d`.`a`" in spread.maintainer.wait_for_state(FEED, "failed")["error"]["message"]


def test_a_sink_that_cannot_be_shared_says_so(source, new_cluster):
    create_tables(source, "a")
    spread = Spread(new_cluster(2), source, "blackhole://", mode="all").catch_up()
    assert "keeps all its tables on this appliance: only one appliance at a time" in spread.maintainer.log
    assert "are not spread" in refusal(spread.order_move, "d.a", spread.deputies[0].id)
    spread.wait_for_homes(spread.maintainer)
