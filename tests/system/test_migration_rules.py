"""`check`, `verify` and `cutover` keep to a changefeed's filters, routes and column selectors."""

import json
import threading

import pytest
from harness import ringfeed
from harness.rules import config

SCHEMA = ["CREATE DATABASE shop", "CREATE DATABASE other", "USE shop",
          "CREATE TABLE item (id INT AUTO_INCREMENT PRIMARY KEY, n INT)",
          "CREATE TABLE person (id INT PRIMARY KEY, pin INT UNIQUE, n INT)",
          "CREATE TABLE audit (id INT PRIMARY KEY)",
          "CREATE TABLE other.busy (id INT AUTO_INCREMENT PRIMARY KEY)", "CREATE TABLE other.keyless (n INT)",
          "INSERT INTO item VALUES (1, 1), (2, 2), (9, 9)", "DELETE FROM item WHERE id = 9",
          "INSERT INTO person VALUES (1, 1111, 1), (2, 2222, 2)", "INSERT INTO audit VALUES (1), (2)",
          "INSERT INTO other.busy VALUES (5)"]
CONFIG = {
    "filter": {"rules": ["shop.*"], "event-filters": [{"matcher": ["*.audit"], "ignore-insert-value-expr": "id = 2"}]},
    "sink": {"dispatchers": [{"matcher": ["shop.item"], "target-schema": "store", "target-table": "goods"},
                             {"matcher": ["shop.*"], "target-schema": "store"}],
             "column-selectors": [{"matcher": ["*.person"], "columns": ["*", "!pin"]}]},
}


@pytest.fixture
def copied(source, target, service):
    """Two changefeeds, of which `shop` has copied its tables."""
    source.sql(*SCHEMA)
    service.create("idle", source, "blackhole://")
    service.create("shop", source, target, mode="all", config=CONFIG)
    service.catch_up("shop")
    return service


def test_verify_and_repair_follow_the_changefeed(source, target, copied, tmp_path):
    target.sql("CREATE DATABASE own", "CREATE TABLE own.t (id INT)")
    assert "--changefeed-id" in copied.command("verify").stderr
    done = copied.command("verify", "--changefeed-id", "shop")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.splitlines() == [
        "skipped   `shop`.`audit` -> `store`.`audit`: an event filter drops some of its changes, so it is meant to "
        "differ",
        "equal     `shop`.`item` -> `store`.`goods`: 2 rows",
        "equal     `shop`.`person` -> `store`.`person`: 2 rows, without 1 column that a selector cuts",
        "", "Compared 4 rows in 2 tables.", "The compared tables are equal. Those that are skipped were not compared."]

    def damage_and_repair(verify):
        target.sql("USE store", "DELETE FROM goods WHERE id = 1", "INSERT INTO goods VALUES (7, 7)",
                   "UPDATE person SET n = 0 WHERE id = 2")
        assert verify().returncode == 1
        repaired = verify("--repair")
        assert "Repaired 3 rows" in repaired.stdout, repaired.stdout + repaired.stderr
        assert target.sql("SELECT * FROM store.goods") == ((1, 1), (2, 2))
        assert target.sql("SELECT * FROM store.person ORDER BY id") == ((1, None, 1), (2, None, 2))
        assert target.sql("SELECT * FROM store.audit") == ((1,),)

    damage_and_repair(lambda *flags: copied.command("verify", "-c", "shop", *flags))
    copied.pause("shop")
    damage_and_repair(lambda *flags: copied.command("verify", "-c", "shop", *flags))
    # With no appliance, the target knows the configuration.
    damage_and_repair(lambda *flags: ringfeed("verify", "--source", source.uri, "--sink-uri", target.uri, "-c", "shop",
                                              "--data-dir", tmp_path, *flags))


@pytest.mark.flavors("mariadb")
@pytest.mark.parametrize("rules, cause", [
    ({"ignore-txn-start-ts": [1]}, "ignore-txn-start-ts"),
    ({"event-filters": [{"matcher": ["d.*"], "ignore-event": ["truncate table"]}]}, "an event filter"),
    ({"event-filters": [{"matcher": ["d.*"], "ignore-sql": ["^truncate"]}]}, "an event filter"),
])
def test_repair_leaves_the_rows_that_a_filter_may_have_saved(rules, cause, source, target, tmp_path):
    source.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)")
    target.sql("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)", "INSERT INTO d.t VALUES (1)")
    (tmp_path / "feed.yaml").write_text(json.dumps({"filter": rules}))
    done = ringfeed("verify", "--source", source.uri, "--sink-uri", target.uri, "--data-dir", tmp_path, "--repair",
                    "--config", tmp_path / "feed.yaml")
    assert done.returncode == 1
    assert cause in done.stdout.partition("not repaired: ")[2]
    assert target.count("d.t") == 1


@pytest.mark.flavors("mariadb")
def test_repair_leaves_the_rows_that_a_filtered_delete_did_not_cascade_to(source, target, tmp_path):
    for server, database in (source, "d"), (target, "e"):
        server.sql(f"CREATE DATABASE {database}", f"USE {database}", "CREATE TABLE a (id INT PRIMARY KEY)",
                   "CREATE TABLE b (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES a (id) ON DELETE CASCADE)",
                   "CREATE TABLE c (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES b (id) ON DELETE CASCADE)",
                   "CREATE TABLE plain (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES a (id))")
    target.sql(*(f"INSERT INTO e.{name} VALUES (1)" for name in ("a", "b", "c", "plain")))
    filters = [{"matcher": ["d.a"], "ignore-event": ["delete"]}]
    (tmp_path / "feed.yaml").write_text(config(routes=[("d.*", "e", "")], filters=filters))
    done = ringfeed("verify", "--source", source.uri, "--sink-uri", target.uri, "--data-dir", tmp_path, "--repair",
                    "--config", tmp_path / "feed.yaml", "--table", "d.c", "--table", "d.plain")
    assert done.returncode == 1 and "would have cascaded here" in done.stdout
    assert (target.count("e.c"), target.count("e.plain")) == (1, 0)


@pytest.mark.flavors("mariadb")
def test_check_holds_the_configuration_against_the_tables(source, target, tmp_path):
    def check(config):
        (tmp_path / "feed.yaml").write_text(json.dumps(config))
        return ringfeed("check", "--source", source.uri, "--sink-uri", target.uri, "--data-dir", tmp_path,
                        "--config", tmp_path / "feed.yaml")

    source.sql(*SCHEMA)
    target.sql("CREATE DATABASE shop", "CREATE TABLE shop.item (id INT)",
               "CREATE TRIGGER shop.own BEFORE INSERT ON shop.item FOR EACH ROW SET NEW.id = 1")
    done = check(CONFIG)
    assert done.returncode == 0, done.stdout
    assert "none is in the copy's way" in done.stdout and "`keyless`" not in done.stdout
    target.sql("CREATE DATABASE store", "CREATE TABLE store.goods (id INT)")
    assert "already has `store`.`goods`" in check(CONFIG).stdout
    assert "filter.rules match no table" in check({"filter": {"rules": ["shpo.*"]}}).stdout

    done = check({"filter": {"event-filters": [{"matcher": ["*.person"], "ignore-delete-value-expr": "pni = 1"}]},
                  "sink": {"dispatchers": [{"matcher": ["other.*"], "target-table": "all"}],
                           "column-selectors": [{"matcher": ["*.item"], "columns": ["n"]}]}})
    assert done.returncode == 1
    for fault in ('has no column "pni"', 'Did you mean "pin"?', "both go to `other`.`all`, but differ", "cuts `id`"):
        assert fault in done.stdout


@pytest.mark.flavors("mariadb")
def test_the_tables_of_an_online_schema_change_are_not_missed(source, target, new_appliance):
    appliance = new_appliance(source, target, mode="all", config="online-ddl = true")
    source.sql("CREATE DATABASE shop", "CREATE TABLE shop.orders (id SERIAL)")
    appliance.start().catch_up()
    source.sql("create /* gh-ost */ table shop._orders_ghc (id SERIAL)", "INSERT INTO shop._orders_ghc VALUES (5)")
    appliance.catch_up()
    assert "The target equals the source." in appliance.command("verify").stdout
    assert "The target is ready." in appliance.command("cutover", "--quiet-for", "100ms").stdout


def test_cutover_takes_only_its_tables_while_others_are_written(source, target, copied):
    source.sql("USE shop", "CREATE TRIGGER doubles BEFORE INSERT ON person FOR EACH ROW SET NEW.n = NEW.n * 2",
               "CREATE TRIGGER renamed AFTER DELETE ON person FOR EACH ROW DELETE FROM item",
               "CREATE TRIGGER reaches_out AFTER DELETE ON audit FOR EACH ROW DELETE FROM other.busy",
               "CREATE EVENT sweeps ON SCHEDULE EVERY 1 DAY DISABLE DO DELETE FROM audit",
               "USE other", "CREATE TRIGGER foreign_one BEFORE INSERT ON keyless FOR EACH ROW SET NEW.n = 0")

    def cut_over_during(statement, timeout):
        def write():
            with source.connect() as db:
                while not stop.wait(0.02):
                    db.query(statement)

        stop = threading.Event()
        writer = threading.Thread(target=write)
        writer.start()
        try:
            return copied.command("cutover", "-c", "shop", "--quiet-for", "500ms", "--timeout", timeout)
        finally:
            stop.set()
            writer.join()

    done = cut_over_during("UPDATE shop.item SET n = n + 1", "1ms")
    assert done.returncode == 1 and "writes to the changefeed's tables" in done.stderr
    done = cut_over_during("INSERT INTO other.busy VALUES ()", "30s")
    assert done.returncode == 0, done.stderr
    assert "Create `shop`.`renamed` on the target yourself" in done.stdout
    assert "Create `shop`.`reaches_out` on the target yourself" in done.stdout
    assert target.sql("SELECT trigger_schema, trigger_name FROM information_schema.triggers "
                      "WHERE trigger_schema <> 'sys'") == (("store", "doubles"),)
    assert target.sql("SELECT event_schema, event_name FROM information_schema.events") == (("store", "sweeps"),)
    assert target.value("INSERT INTO store.goods () VALUES ()", "SELECT LAST_INSERT_ID()") == 10
    assert "; 0 created now" in copied.command("cutover", "-c", "shop", "--quiet-for", "100ms").stdout
