"""Changing the table rules of a changefeed that has begun."""

import pytest
from canal import URI, assert_rebuilds, parse, print_to
from harness import Load, assert_equal, rows_differ
from harness.rules import config, rows, tables
from test_failover import promote, replica  # noqa: F401


def create_two(source):
    source.sql("CREATE DATABASE d", *(f"CREATE TABLE d.{name} (id INT PRIMARY KEY) SELECT 1 AS id" for name in "ab"))


def test_added_tables_are_copied_under_load_and_kills(source, target, new_appliance):
    load = Load(source, ddl=True)
    source.sql("CREATE VIEW shop.sums AS SELECT SUM(balance) AS n FROM shop.account")
    first = ["shop.mark", "shop.journal", "shop.parent", "shop.sums"]
    appliance = new_appliance(source, target, mode="all", config=config(first))
    with load:
        appliance.catch_up()
        assert tables(target) == set(first) - {"shop.sums"}
        target.sql("INSERT INTO shop.mark VALUES (-1)")  # a second copy would delete it
        load.wait_for_commits(100)
        appliance.config = config(["shop.*"])
        appliance.start().wait_for_log("has new table rules")
        appliance.replace_role("collector")
        appliance.wait_until("an added table", lambda: "shop.account" in tables(target))
        appliance.kill()
        appliance.start()
        load.wait_for_flow(target)
    appliance.stop()
    appliance.catch_up()
    assert -1 in rows(target, "shop.mark")
    target.sql("DELETE FROM shop.mark WHERE id = -1")
    assert_equal(source, target)


@pytest.mark.flavors("mariadb")
def test_what_happened_to_a_table_before_it_was_added_is_not_replayed(source, target, new_appliance):
    create_two(source)
    appliance = new_appliance(source, target, mode="all", config=config(["d.a"]))
    appliance.catch_up()
    source.sql("USE d", "ALTER TABLE b ADD n INT", "INSERT INTO b VALUES (2, 2)", "ALTER TABLE a ADD n INT",
               "INSERT INTO a VALUES (2, 2)", "CREATE TABLE gone SELECT 1 AS n", "DROP TABLE gone",
               "CREATE DATABASE e", "CREATE TABLE e.t SELECT 1 AS n", "CREATE PROCEDURE d.p() SELECT 1")
    with target.connect() as db:
        db.cursor().execute("LOCK TABLES d.a WRITE")
        appliance.config = config(["d.*"])
        appliance.start()
        appliance.wait_until("the rules to be recorded", lambda: "goes on from" in appliance.last_log)
        appliance.kill()
    appliance.config = config()
    appliance.catch_up()
    assert_equal(source, target)


@pytest.mark.flavors("mariadb")
def test_a_table_that_comes_back_is_copied_anew_but_not_over_the_old_one(source, target, service):
    create_two(source)
    service.create("feed", source, target, mode="all")
    service.catch_up("feed")
    for rules, number in (["d.a"], 2), (["d.*"], 3):
        service.pause("feed")
        source.sql(f"INSERT INTO d.a VALUES ({number})", f"INSERT INTO d.b VALUES ({number})")
        service.update("feed", config={"filter": {"rules": rules}})
        service.resume("feed")
        if number == 2:
            service.catch_up("feed")
    assert "the copy replaces its rows" in service.wait_for_state("feed", "failed")["error"]["message"]
    assert rows(target, "d.b") == [1]
    target.sql("DROP TABLE d.b")
    service.resume("feed")
    service.catch_up("feed")
    assert_equal(source, target)


@pytest.mark.flavors("mariadb")
def test_a_new_route_copies_to_the_new_name(source, target, new_appliance):
    create_two(source)
    appliance = new_appliance(source, target, mode="all")
    appliance.catch_up()
    source.sql("INSERT INTO d.b VALUES (2)")
    appliance.config = config(routes=[("d.b", "e", "c")])
    appliance.catch_up()
    source.sql("INSERT INTO d.b VALUES (3)")
    appliance.catch_up()
    assert (rows(target, "d.b"), rows(target, "e.c")) == ([1], [1, 2, 3])


@pytest.mark.flavors("mariadb")
def test_incremental_mode_follows_an_added_table_but_refuses_a_gap(source, target, new_appliance):
    create_two(source)
    create_two(target)
    appliance = new_appliance(source, target, config=config(["d.a"]))
    appliance.catch_up()
    for rules, number in (["d.*"], 2), (["d.a"], 3):
        source.sql(f"INSERT INTO d.a VALUES ({number})", f"INSERT INTO d.b VALUES ({number})")
        appliance.config = config(rules)
        appliance.catch_up()
    assert rows(target, "d.b") == [1, 2] and not rows_differ(source, target, "d.a")
    appliance.config = config(["d.*"])
    assert "`d`.`b` was left out for a while" in appliance.expect_failure()


@pytest.mark.flavors("mariadb")
def test_a_sink_without_tables_gets_an_added_table_once(source, new_appliance):
    create_two(source)
    appliance = new_appliance(source, "blackhole://", mode="all", config=config(["d.a"]))
    appliance.catch_up()
    appliance.config = config(["d.*"])
    appliance.start().catch_up()
    appliance.wait_until("the added row", lambda: appliance.feed()["rows"] == 1)
    appliance.stop()
    appliance.start().catch_up()
    assert appliance.feed()["rows"] == 0 and "new table rules" not in appliance.last_log


@pytest.mark.flavors("mariadb")
def test_a_table_that_is_added_to_a_printed_stream_is_whole_after_a_kill(source, new_appliance, tmp_path):
    create_two(source)
    appliance = print_to(new_appliance(source, URI, mode="all", config=config(["d.a"])), tmp_path / "output")
    appliance.catch_up()
    source.sql("INSERT INTO d.a VALUES (2)", "INSERT INTO d.b VALUES (2)")
    appliance.config = config(["d.*"])
    appliance.start().wait_for_log("has new table rules")
    appliance.kill()
    source.sql("DELETE FROM d.a WHERE id = 1", "DELETE FROM d.b WHERE id = 1", "INSERT INTO d.b VALUES (3)")
    appliance.catch_up()
    source.sql("INSERT INTO d.b VALUES (4)")
    appliance.catch_up()
    messages = parse((tmp_path / "output").read_bytes())
    assert_rebuilds(messages, source, "d")
    assert [message["table"] for message in messages if message["type"] == "CREATE"].count("a") == 1


@pytest.mark.flavors("mariadb")
def test_a_failover_does_not_pass_over_the_creation_of_a_table(source, replica, target, new_appliance):  # noqa: F811
    create_two(source)
    appliance = new_appliance(source, target, mode="all", config=config(["d.a"]))
    appliance.catch_up()
    target.sql("CREATE TABLE d.b (id INT PRIMARY KEY) SELECT 7 AS id")
    appliance.config = config(["d.*"])
    assert "already exists" in appliance.expect_failure()
    promote(source, replica)
    appliance.source_uri = replica.uri
    assert "already exists" in appliance.expect_failure()
    assert rows(target, "d.b") == [7]
    target.sql("DROP TABLE d.b")
    replica.sql("INSERT INTO d.a VALUES (2)", "CREATE TABLE d.c SELECT 3 AS id", "CREATE DATABASE e",
                "CREATE TABLE e.t SELECT 4 AS id")
    appliance.catch_up()
    appliance.config = config()
    appliance.catch_up()
    assert_equal(replica, target)


@pytest.mark.flavors("mariadb")
def test_a_child_that_waited_for_its_parents_copy_has_no_gap_if_that_is_called_off(source, target, new_appliance):
    create_two(source)
    appliance = new_appliance(source, target, mode="all", config=config(["d.a"]))
    appliance.catch_up()
    source.sql("ALTER TABLE d.a ADD CONSTRAINT k FOREIGN KEY (id) REFERENCES d.b (id) ON DELETE CASCADE")
    assert "has a foreign key" in appliance.expect_failure()
    source.sql("INSERT INTO d.b VALUES (2)", "INSERT INTO d.a VALUES (2)")
    appliance.config = config(["d.*"])
    with target.connect() as db:
        db.cursor().execute("BEGIN")
        db.cursor().execute("SELECT * FROM d.a FOR UPDATE")
        end = source.position()
        appliance.start().wait_until("the checkpoint", lambda: (at := appliance.checkpoint()) and at >= end)
        appliance.kill()
    target.sql("ALTER TABLE d.a DROP FOREIGN KEY k")
    appliance.config = config(["d.a"])
    appliance.catch_up()
    assert rows(target, "d.a") == [1, 2]
