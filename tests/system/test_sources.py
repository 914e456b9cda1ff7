"""One changefeed with several sources, as the operator sees it."""

import json

import pytest
from harness import PASSWORD, ApiError, ringfeed, task_flags
from sight import Metrics, diagnosis, wait_for_verdict

pytestmark = pytest.mark.flavors("mariadb")


def create_table(server, database):
    server.sql(f"CREATE DATABASE {database}", f"CREATE TABLE {database}.t (id INT PRIMARY KEY)",
               f"INSERT INTO {database}.t VALUES (1)")


def ids(server, database):
    return [row[0] for row in server.sql(f"SELECT id FROM {database}.t ORDER BY id")]


def test_run_keeps_a_checkpoint_for_each_source(source, second_source, target, new_appliance):
    create_table(source, "east")
    create_table(second_source, "west")
    merge = new_appliance({"a": source, "b": second_source}, target, mode="all", flags=["--memory-quota", "32MiB"])
    merge.catch_up()
    assert "has caught up with each of its sources" in merge.last_log
    assert target.sql("SELECT changefeed FROM ringfeed_meta.checkpoint ORDER BY 1") == ((b"test@a",), (b"test@b",))

    alone = merge.command("verify", "-c", "test", "--source", f"a={source.uri}", "--sink-uri", target.uri, "--repair")
    assert "also has the rows of test@b" in alone.stderr

    merge.start().wait_until_normal()
    merge.replace_role("coordinator")
    source.sql("INSERT INTO east.t VALUES (2)")
    second_source.sql("INSERT INTO west.t VALUES (3)")
    merge.catch_up()
    assert (ids(target, "east"), ids(target, "west")) == ([1, 2], [1, 3])
    (feed,) = merge.status()["changefeeds"]
    assert (feed["id"], feed["memory"]["quota"]) == ("test", 32 << 20)
    assert [leg["memory"]["quota"] for leg in feed["sources"]] == [16 << 20, 16 << 20]

    target.sql("DROP TABLE west.t")
    second_source.sql("INSERT INTO west.t VALUES (4)")
    assert "changefeed test failed: source b: " in merge.expect_failure()


def states(service):
    return {leg["id"]: leg["state"] for leg in service.query("test")["sources"]}


def succeed(done):
    assert done.returncode == 0, done.stderr
    assert PASSWORD not in done.stdout + done.stderr
    return done.stdout


def checkpoints(target):
    return [row[0].decode() for row in target.sql("SELECT changefeed FROM ringfeed_meta.checkpoint ORDER BY 1")]


def test_one_source_fails_or_is_down_while_the_other_flows(source, second_source, target, service):
    service.create("test", {"a": source, "b": second_source}, target)
    create_table(source, "east")
    create_table(second_source, "west")
    service.catch_up("test")
    target.sql("ALTER TABLE west.t ADD n INT")
    second_source.sql("ALTER TABLE west.t ADD n INT")
    info = service.wait_for_state("test", "failed")
    assert info["error"]["message"].startswith("source b: ") and PASSWORD not in json.dumps(info)
    assert "ADD n INT" in info["sources"][1]["failed_ddl"]["statement"]
    source.sql("INSERT INTO east.t VALUES (2)")
    service.catch_up("test", {"a": source})

    found = diagnosis(service)
    assert (found["verdict"], found["summary"][:9], len(found["sources"])) == ("failed", "Source b:", 2)
    assert [feed["id"] for feed in service.api("GET", "/pipeline")["changefeeds"]] == ["test"]
    metrics = Metrics(service)
    assert [metrics.value("ticdc_owner_status", changefeed="test", source=name) for name in "ab"] == [0, 2]
    table = succeed(service.command("status")).splitlines()
    assert [line.split()[:2] for line in table[1:4]] == [["test", "failed"], ["a", "normal"], ["b", "failed"]]

    service.kill()
    service.start()
    assert states(service) == {"a": "normal", "b": "failed"}
    assert "has not failed at a DDL of that source" in service.cli("skip", "-c", "test", "--source-id", "a").stderr
    assert 'has no source "c"' in service.cli("skip", "-c", "test", "--source-id", "c").stderr
    assert "Source: b\nRecord: " in succeed(service.cli("skip", "-c", "test"))
    second_source.sql("INSERT INTO west.t VALUES (2, 2)")
    service.catch_up("test")
    assert (ids(target, "east"), ids(target, "west")) == ([1, 2], [1, 2])

    second_source.kill()
    assert service.wait_for_state("test", "warning")["error"]["message"].startswith("source b: ")
    source.sql("INSERT INTO east.t VALUES (3)")
    service.catch_up("test", {"a": source})
    assert wait_for_verdict(service, "source", "Source b: ")


def test_sources_are_paused_added_and_removed(source, second_source, target, service):
    create_table(source, "east")
    create_table(second_source, "west")
    succeed(service.cli("create", "-c", "test", "--source", f"a={source.uri}", "--sink-uri", target.uri))
    service.catch_up("test", {"a": source})
    update = ["update", "-c", "test", "--no-confirm"]
    assert "Pause it first" in service.cli(*update, "--source", f"b={second_source.uri}").stderr
    service.pause("test")
    assert "give --source ID=URI" in service.cli(*update, "--source", source.uri).stderr
    assert "a and b are one server" in service.cli(*update, "--source", f"b={source.uri}").stderr
    assert "+ source b: source_uri" in succeed(service.cli(*update, "--source", f"b={second_source.uri}"))
    assert states(service) == {"a": "stopped", "b": "stopped"}
    service.resume("test")
    both = {"a": source, "b": second_source}
    service.catch_up("test", both)
    assert ids(target, "west") == [1]

    succeed(service.cli("pause", "-c", "test", "--source-id", "a"))
    assert states(service) == {"a": "stopped", "b": "normal"}
    source.sql("INSERT INTO east.t VALUES (2)")
    with pytest.raises(ApiError, match="Name one with --source-id"):
        service.resume("test", start_at="now")
    service.resume("test", start_at="now", source_id="a")
    source.sql("INSERT INTO east.t VALUES (3)")
    service.catch_up("test", both)
    assert ids(target, "east") == [1, 3]

    service.pause("test")
    masked = [{"id": leg["id"], "source_uri": leg["source_uri"]} for leg in service.query("test")["sources"]]
    service.update("test", sources=masked[::-1])
    succeed(service.cli(*update, "--remove-source", "a"))
    assert checkpoints(target) == ["test@b"]
    assert "one or more" in service.cli(*update, "--remove-source", "b").stderr
    service.resume("test")
    second_source.sql("INSERT INTO west.t VALUES (2)")
    service.catch_up("test", {"b": second_source})
    assert ids(target, "west") == [1, 2]
    service.remove("test")
    assert (checkpoints(target), service.list()) == ([], {})


def test_an_update_keeps_the_masked_secrets_of_each_source(source, service):
    def config(secret):
        return {"sink": {"kafka_config": {"sasl_password": secret}}}

    sources = [{"id": name, "source_uri": source.uri, "replica_config": config(f"secret-of-{name}")} for name in "ab"]
    shown = service.api("POST", "/changefeeds", {"changefeed_id": "test", "sink_uri": "blackhole://",
                                                 "sources": sources})
    service.pause("test")
    masked = [{"id": leg["id"], "source_uri": leg["source_uri"], "replica_config": leg["config"]}
              for leg in shown["sources"]]
    assert "secret-of" not in json.dumps([shown, service.update("test", sources=masked[::-1])])
    stored = (service.data_dir / "changefeeds" / "test").read_bytes()
    assert b"secret-of-a" in stored and b"secret-of-b" in stored and b"xxxxx" not in stored
    with pytest.raises(ApiError, match="had no value before"):
        service.update("test", sources=[*masked, {**masked[0], "id": "c", "source_uri": source.uri}])


def test_refusals(source, target, service, tmp_path):
    one, two = f"a={source.uri}", f"b={source.uri}"
    for flags, words in [
        (["--source", one, "--source", one], "two sources have the id a"),
        (["--source", one, "--source", source.uri], "has no id"),
        (["--source", f"a b={source.uri}"], 'cannot be "a b"'),
        (["--source", one, "--source", two], "a and b are one server, and both take every table"),
        (["--source", one, "--source", two, "--sink-uri", "stdout://"], "cannot have several sources"),
        (["--source", one, "--target-ts", "5"], "cannot have a target ts"),
        (["--source", one, "--start-at", "binlog.000001:4"], "names none of the sources"),
        (["--source", one, "--start-at", "a=binlog.000001:4", "--mode", "all"], "a copy starts where it is made"),
        (["--source", one, "--changefeed-id", "x" * 127], "too long together"),
        (["--task", "task.yaml"], "without --source-config"),
        (["--task", "task.yaml", "--source", one], "Leave those out"),
    ]:
        flags = ["--sink-uri", target.uri, *flags]
        for done in ringfeed("run", "--data-dir", tmp_path / "run", *flags), service.cli("create", *flags):
            assert done.returncode == 1 and words in done.stderr and PASSWORD not in done.stderr, done.stderr

    service.create("plain", source, "blackhole://")
    with pytest.raises(ApiError, match="has its 256 changefeeds"):
        service.create("wide", {f"s{number}": source for number in range(256)}, "blackhole://")
    service.create("narrow", {"a": source, "b": source}, "blackhole://")
    service.pause("plain")
    with pytest.raises(ApiError, match="cannot get others"):
        service.update("plain", sources=[{"id": "a", "source_uri": source.uri}])
    assert service.list() == {"narrow": "normal", "plain": "stopped"}


TASK = """
name: test
task-mode: all
shard-mode: pessimistic
target-database: {target}
mysql-instances:
  - {source-id: a, route-rules: [orders]}
  - {source-id: b, route-rules: [orders]}
routes:
  orders: {schema-pattern: shop, table-pattern: "orders_*", target-schema: shop, target-table: orders EXTRACT}
"""
EXTRACT = ", extract-source: {source-regexp: '(.*)', target-column: origin}"


def create_shards(source, second_source, key="INT"):
    for server, numbers in (source, (0, 1)), (second_source, (2,)):
        server.sql("CREATE DATABASE shop")
        for number in numbers:
            server.sql(f"CREATE TABLE shop.orders_{number} (id {key} PRIMARY KEY, n INT)",
                       f"INSERT INTO shop.orders_{number} SELECT seq + {number} * 1000, 0 FROM mysql.seq_1_to_900")
    return {"a": source, "b": second_source}


def test_check_warns_of_shards_that_may_collide_or_differ(source, second_source, target, tmp_path):
    def check(extract=""):
        flags = task_flags(tmp_path, TASK.replace(" EXTRACT", extract), sources, target)
        return succeed(ringfeed("check", "--data-dir", tmp_path, *flags))

    sources = create_shards(source, second_source)
    report = check()
    assert "Source b:" in report and "`shop`.`orders` from 3 shards" in report and "shard keys" not in report
    second_source.sql("INSERT INTO shop.orders_2 VALUES (1500, 0)")
    assert "`shop`.`orders_1` of a and `shop`.`orders_2` of b have overlapping ranges of `id`" in check()
    target.sql("CREATE DATABASE shop", "CREATE TABLE shop.orders (id INT, n INT, origin CHAR(1), KEY (id), "
               "PRIMARY KEY (id, origin))")
    assert "shard keys" not in check(EXTRACT)
    source.sql(*(f"ALTER TABLE shop.orders_{number} MODIFY id INT AUTO_INCREMENT" for number in (0, 1)))
    assert "`shop`.`orders_0` of a and `shop`.`orders_1` of a each count up" in check(EXTRACT)
    second_source.sql("ALTER TABLE shop.orders_2 MODIFY n BIGINT")
    assert "but differ: column 2 is `n` int(11) against `n` bigint(20)" in check(EXTRACT)


def test_check_compares_columns_by_position_without_row_metadata(source, target, tmp_path):
    source.sql("SET GLOBAL binlog_row_metadata = 'NO_LOG'", "CREATE DATABASE d", "CREATE TABLE d.t (a INT, b INT)")
    target.sql("CREATE DATABASE d")
    for columns, words in [("a INT, b INT", "alike in the 1 table"), ("b INT, a INT", "column 1 is `a`"),
                           ("a INT, b INT UNSIGNED", "column 2 is `b`"), ("a INT", "2 columns against 1")]:
        target.sql(f"CREATE OR REPLACE TABLE d.t ({columns})")
        done = ringfeed("check", "--data-dir", tmp_path, "--source", source.uri, "--sink-uri", target.uri,
                        "--mode", "incremental")
        assert words in done.stdout and done.returncode == (0 if "alike" in words else 1), done.stdout


def test_verify_compares_with_the_union_of_the_shards(source, second_source, target, tmp_path):
    sources = create_shards(source, second_source)
    create_table(second_source, "west")
    create_table(target, "west")
    target.sql("CREATE DATABASE shop", "CREATE TABLE shop.orders (id INT PRIMARY KEY, n INT, origin CHAR(1))",
               "INSERT INTO shop.orders SELECT seq, 0, IF(seq > 2000, 'b', 'a') FROM mysql.seq_1_to_2900 "
               "WHERE seq % 1000 BETWEEN 1 AND 900")
    verify = ["verify", "--data-dir", tmp_path,
              *task_flags(tmp_path, TASK.replace(" EXTRACT", EXTRACT), sources, target)]
    report = succeed(ringfeed(*verify))
    assert "equal     3 shards -> `shop`.`orders`: 2700 rows" in report
    assert "equal     `west`.`t` of b: 1 row" in report and "in 2 tables" in report
    assert "in 1 table." in succeed(ringfeed(*verify, "--table", "shop.orders_2"))
    assert "no table on either server matches" in ringfeed(*verify, "--table", "shop.none").stderr

    target.sql("UPDATE shop.orders SET n = 1 WHERE id = 1007", "DELETE FROM shop.orders WHERE id = 2007",
               "INSERT INTO shop.orders VALUES (950, 0, 'a')", "UPDATE shop.orders SET origin = 'b' WHERE id = 7",
               "DELETE FROM west.t")
    done = ringfeed(*verify, "--repair")
    assert done.returncode == 1
    for words in ("changed on the target: id=1007", "missing on the target: id=2007", "extra on the target: id=950",
                  "missing on the target: id=7\n", "not repaired: a merged table", "repaired  `west`.`t` of b"):
        assert words in done.stdout, done.stdout
    assert target.sql("SELECT COUNT(*) FROM shop.orders") == ((2700,),)


def test_a_task_is_created_and_loses_the_source_that_a_lock_awaits(source, second_source, target, service, tmp_path):
    sources = create_shards(source, second_source)
    task = TASK.replace(" EXTRACT", "")
    assert "AllTablesCount: 3" in succeed(service.cli("create", *task_flags(tmp_path, task, sources, target)))
    service.catch_up("test", sources)
    assert not service.api("GET", "/changefeeds/test/synced")["synced"]
    source.sql(*(f"ALTER TABLE shop.orders_{number} ADD note INT" for number in (0, 1)))
    service.wait_until("a lock", lambda: service.api("GET", "/changefeeds/test/shard_locks")["items"])
    service.pause("test")
    with pytest.raises(ApiError, match="has a configuration of its own"):
        service.update("test", config={"filter": {"rules": ["other.*"]}})
    added = service.cli("update", "-c", "test", "--no-confirm", "--source", f"c={second_source.uri}")
    assert "source c has no filters or routes" in added.stderr

    without_b = task.replace("  - {source-id: b, route-rules: [orders]}\n", "")
    flags = task_flags(tmp_path, without_b, {"a": source}, target)
    assert "- source b, and its checkpoint" in succeed(service.cli("update", "-c", "test", "--no-confirm", *flags))
    service.resume("test")
    service.catch_up("test", {"a": source})
    assert target.sql("SELECT COUNT(*), COUNT(note) FROM shop.orders") == ((2700, 0),)
