"""gh-ost and pt-online-schema-change under online-ddl."""

import json
import shutil
import subprocess

import pytest

from harness import PASSWORD, USER, ringfeed, rows_differ, task_flags
from harness.rules import rows, tables
from storage_reader import Folder, Reader


def online(rules=("*.*",)):
    return json.dumps({"online-ddl": True, "filter": {"rules": list(rules)}})


def create_orders(server, table="orders", ids=(1, 2, 3)):
    server.sql("CREATE DATABASE IF NOT EXISTS shop",
               f"CREATE TABLE shop.{table} (id INT AUTO_INCREMENT PRIMARY KEY, n INT)",
               *(f"INSERT INTO shop.{table} VALUES ({number}, {number})" for number in ids))


def columns(server, table="shop.orders"):
    return [row[0] for row in server.sql(f"SHOW COLUMNS FROM {table}")]


def run_pt(server, table, alter, *options):
    done = subprocess.run(["pt-online-schema-change", "--no-version-check", "--recursion-method=none", "--execute",
                           "--alter", alter, *options,
                           f"h=127.0.0.1,P={server.port},u={USER},p={PASSWORD},D=shop,t={table}"],
                          capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr


def gh_ost_begins(server, *alters):
    server.sql("USE shop", "drop /* gh-ost */ table if exists `shop`.`_orders_gho`",
               "drop /* gh-ost */ table if exists `shop`.`_orders_ghc`",
               "create /* gh-ost */ table `shop`.`_orders_ghc` (id serial, hint varchar(64), value text)",
               "create /* gh-ost */ table `shop`.`_orders_gho` like `shop`.`orders`",
               *(f"alter /* gh-ost */ table `shop`.`_orders_gho` {alter}" for alter in alters),
               "alter /* gh-ost */ table `shop`.`_orders_gho` AUTO_INCREMENT=100",
               "INSERT INTO _orders_ghc (hint, value) VALUES ('state', 'GhostTableMigrated')",
               "INSERT IGNORE INTO _orders_gho (id, n) SELECT id, n FROM orders")


def gh_ost_cuts_over(server):
    server.sql("USE shop", "REPLACE INTO _orders_gho (id, n) SELECT id, n FROM orders",
               "create /* gh-ost */ table `shop`.`_orders_del` (id int primary key) comment='ghost-cut-over-sentry'",
               "drop /* gh-ost */ table if exists `shop`.`_orders_del`",
               "rename /* gh-ost */ table `shop`.`orders` to `shop`.`_orders_del`, "
               "`shop`.`_orders_gho` to `shop`.`orders`",
               "drop /* gh-ost */ table if exists `shop`.`_orders_ghc`")


def test_pt_online_schema_change_becomes_its_alter(source, target, new_appliance):
    appliance = new_appliance(source, target, config=online())
    create_orders(source)
    source.sql("USE shop", "CREATE TABLE _notes_new (id INT PRIMARY KEY)", "INSERT INTO _notes_new VALUES (1)",
               "CREATE TABLE line (id INT PRIMARY KEY, o INT, FOREIGN KEY (o) REFERENCES orders (id))",
               "INSERT INTO line VALUES (1, 1)", "CREATE DATABASE other", "USE other",
               "CREATE TABLE shop._line_new SELECT * FROM shop.line")
    appliance.start()
    run_pt(source, "orders", "ADD lost INT", "--no-swap-tables", "--no-drop-new-table",
           "--alter-foreign-keys-method=none", "--force")
    run_pt(source, "orders", "ADD note VARCHAR(9) DEFAULT 'é'", "--charset=utf8",
           "--alter-foreign-keys-method=rebuild_constraints")
    source.sql("INSERT INTO shop.orders VALUES (4, 4, 'four')")
    source.sql("DROP TABLE shop._orders_new")
    appliance.catch_up()
    assert columns(target) == ["id", "n", "note"]
    assert tables(target) == tables(source)
    assert [rows_differ(source, target, table) for table in tables(source)] == [None] * 4
    assert appliance.feed()["rows"] == 7


@pytest.mark.flavors("mariadb")
@pytest.mark.parametrize("rules", [["shop.*"], ["shop.orders"]])
def test_gh_ost_outlasts_a_false_start_kills_and_a_lost_data_folder(rules, source, target, new_appliance):
    create_orders(source)
    appliance = new_appliance(source, target, mode="all", config=online(rules)).start()
    appliance.catch_up()
    gh_ost_begins(source, "add lost int")
    gh_ost_begins(source, "add a int default 7", "add key (a), add b int")
    appliance.catch_up()
    appliance.replace_role("collector")
    source.sql("UPDATE shop.orders SET n = 9", "UPDATE shop._orders_gho SET n = 9")
    appliance.catch_up()
    assert (tables(target), columns(target)) == ({"shop.orders"}, ["id", "n"])

    appliance.kill()
    shutil.rmtree(appliance.data_dir)
    gh_ost_cuts_over(source)
    source.sql("INSERT INTO shop.orders VALUES (4, 4, 4, 4)", "DROP TABLE shop._orders_del",
               "CREATE TABLE shop._orders_gho (id INT)", "INSERT INTO shop._orders_gho VALUES (8)")
    appliance.catch_up()
    assert columns(target) == ["id", "n", "a", "b"]
    assert rows_differ(source, target, "shop.orders") is None
    assert rules == ["shop.orders"] or rows(target, "shop._orders_gho") == [8]


@pytest.mark.flavors("mariadb")
def test_a_start_in_mid_migration_follows_the_shadow_or_stops(source, target, new_appliance):
    create_orders(source)
    gh_ost_begins(source, "add a int")
    whole = new_appliance(source, target, mode="all", config=online(), changefeed="whole")
    narrow = new_appliance(source, target, mode="all", changefeed="narrow", config=json.dumps(
        {"online-ddl": True, "filter": {"rules": ["shop.orders"]},
         "sink": {"dispatchers": [{"matcher": ["shop.*"], "target-schema": "narrow"}]}}))
    whole.catch_up()
    narrow.catch_up()
    gh_ost_cuts_over(source)
    source.sql("INSERT INTO shop.orders VALUES (4, 4, 4)")
    whole.catch_up()
    assert rows_differ(source, target, "shop.orders") is None
    assert "the changefeed did not see that online schema change begin" in narrow.expect_failure()

    target.sql("ALTER TABLE narrow.orders ADD a INT")
    config = json.loads(narrow.config)
    config["filter"]["event-filters"] = [{"matcher": ["shop.*"], "ignore-sql": ["^rename .*_orders_gho"]}]
    narrow.config = json.dumps(config)
    narrow.catch_up()
    assert rows(target, "narrow.orders") == [1, 2, 3, 4]


@pytest.mark.flavors("mariadb")
def test_a_table_that_only_looks_like_pts_stops_it_until_the_rules_say_so(source, target, new_appliance):
    appliance = new_appliance(source, target, config=online())
    source.sql("CREATE DATABASE shop", "CREATE TABLE `shop`.`_a_new` (\n  `id` int\n) ENGINE=InnoDB")
    appliance.catch_up()
    source.sql("INSERT INTO shop._a_new VALUES (1)")
    assert "has rows without that tool's triggers" in appliance.expect_failure()
    appliance.config = json.dumps({"online-ddl": True, "shadow-table-rules": ["^_(.+)_gho$"]})
    target.sql("CREATE TABLE shop._a_new (id INT)")
    appliance.catch_up()
    assert rows(target, "shop._a_new") == [1]


@pytest.mark.flavors("mariadb")
def test_files_get_the_alter_and_no_helper_table(source, target, new_appliance, tmp_path):
    folder = Folder(tmp_path / "files")
    appliance = new_appliance(source, folder.uri(protocol="canal-json"), config=online())
    create_orders(source)
    gh_ost_begins(source, "add a int")
    appliance.catch_up()
    gh_ost_cuts_over(source)
    source.sql("INSERT INTO shop.orders VALUES (4, 4, 4)")
    appliance.catch_up()
    Reader(folder, target).read()
    assert tables(target) == {"shop.orders"}
    assert rows_differ(source, target, "shop.orders") is None


@pytest.mark.flavors("mariadb")
def test_the_redo_log_carries_a_migration_that_began_before_the_checkpoint(source, target, new_appliance, tmp_path):
    storage = (tmp_path / "redo").as_uri()
    consistent = {"level": "eventual", "storage": storage, "flush-interval": 50, "meta-flush-interval": 50}
    appliance = new_appliance(source, target, config=json.dumps({"online-ddl": True, "consistent": consistent}))
    create_orders(source)
    gh_ost_begins(source, "add a int")
    appliance.catch_up()
    with target.connect() as locker:
        locker.query("LOCK TABLES shop.orders READ")
        source.sql("UPDATE shop.orders SET n = 9")
        gh_ost_cuts_over(source)
        source.sql("INSERT INTO shop.orders VALUES (4, 4, 4)")
        end = str(source.position())
        appliance.start().wait_until("the log", lambda: end in ringfeed("redo", "meta", "--storage", storage).stdout)
        appliance.kill()
    done = ringfeed("redo", "apply", "--storage", storage, "--sink-uri", target.uri)
    assert done.returncode == 0, done.stderr
    assert tables(target) == {"shop.orders"}
    assert rows_differ(source, target, "shop.orders") is None


SHARDS = """
name: test
task-mode: all
shard-mode: %s
target-database: {target}
mysql-instances: [{source-id: a, route-rules: [orders]}, {source-id: b, route-rules: [orders]}]
routes:
  orders: {schema-pattern: shop, table-pattern: "orders*", target-schema: shop, target-table: merged}
"""


@pytest.mark.flavors("mariadb")
@pytest.mark.parametrize("shard_mode", ["pessimistic", "optimistic"])
def test_each_shard_may_use_another_tool(shard_mode, source, second_source, target, new_appliance):
    create_orders(source, "orders", [1])
    create_orders(source, "orders_1", [2])
    create_orders(second_source, "orders_2", [3])
    appliance = new_appliance({"a": source, "b": second_source}, target, task=SHARDS % shard_mode).start()
    appliance.catch_up()
    gh_ost_begins(source, "ADD a INT")
    run_pt(source, "orders_1", "ADD a INT")
    source.sql("INSERT INTO shop.orders_1 VALUES (4, 4, 4)")
    gh_ost_cuts_over(source)
    second_source.sql("INSERT INTO shop.orders_2 VALUES (5, 5)")
    appliance.wait_until("the last shard's row", lambda: 5 in rows(target, "shop.merged"))
    assert shard_mode == "optimistic" or columns(target, "shop.merged") == ["id", "n"]

    appliance.replace_role("collector")
    second_source.sql("ALTER TABLE shop.orders_2 ADD a INT", "UPDATE shop.orders_2 SET a = 7 WHERE id = 3")
    appliance.catch_up()
    assert tables(target) == {"shop.merged"}
    assert target.sql("SELECT id, a FROM shop.merged ORDER BY id") == ((1, None), (2, None), (3, 7), (4, 4), (5, None))


@pytest.mark.flavors("mariadb")
def test_a_shards_unseen_migration_is_replaced_by_its_alter(source, second_source, target, service, tmp_path):
    create_orders(source, "orders", [1])
    create_orders(second_source, "orders_2", [2])
    gh_ost_begins(source, "ADD a INT")
    sources = {"a": source, "b": second_source}
    done = service.cli("create", *task_flags(tmp_path, SHARDS % "pessimistic", sources, target))
    assert done.returncode == 0, done.stderr
    service.catch_up("test", sources)
    gh_ost_cuts_over(source)
    source.sql("INSERT INTO shop.orders VALUES (3, 3, 3)")
    assert "did not see that online schema change" in service.wait_for_state("test", "failed")["error"]["message"]
    service.replace("test", "ALTER TABLE shop.merged ADD a INT")
    service.catch_up("test", sources)
    second_source.sql("ALTER TABLE shop.orders_2 ADD a INT", "UPDATE shop.orders_2 SET a = 2")
    assert "Duplicate column name" in service.wait_for_state("test", "failed", 15)["error"]["message"]
    service.skip("test")
    service.catch_up("test", sources, 15)
    assert target.sql("SELECT id, a FROM shop.merged ORDER BY id") == ((1, None), (2, 2), (3, 3))
