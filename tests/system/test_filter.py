"""Table rules, routes and event filters, in the copy and in the stream."""

from collections import Counter

import pytest
from harness import Load, rows_differ
from harness.rules import config, rows, tables


def test_only_wanted_tables_are_copied_and_streamed(source, target, new_appliance):
    source.sql("CREATE DATABASE d", "CREATE DATABASE other", "USE d", "CREATE TABLE other.t (id INT)",
               "CREATE TABLE tmp_a (id INT PRIMARY KEY)", "INSERT INTO tmp_a VALUES (1), (2)",
               "CREATE TABLE a (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES tmp_a (id))",
               "INSERT INTO a VALUES (1)",
               "CREATE VIEW good AS SELECT * FROM a", "CREATE VIEW bad AS SELECT * FROM tmp_a",
               "CREATE VIEW worse AS SELECT * FROM bad")
    appliance = new_appliance(source, target, mode="all", config=config(["d.*", "!d.tmp_*"]))
    with source.connect() as db:
        db.cursor().execute("LOCK TABLES other.t WRITE")
        appliance.catch_up()
    assert tables(target) == {"d.a", "d.good"}
    assert "`d`.`worse` is left out" in appliance.last_log
    source.sql("USE d", "INSERT INTO a VALUES (2)", "INSERT INTO tmp_a VALUES (3)", "INSERT INTO other.t VALUES (1)",
               "CREATE TABLE b (id INT, FOREIGN KEY (id) REFERENCES tmp_a (id))", "INSERT INTO b VALUES (3)",
               "CREATE TABLE c LIKE a", "CREATE TABLE tmp_c LIKE a", "DROP TABLE tmp_c, c, other.t",
               "RENAME TABLE a TO tmp_swap, b TO a, tmp_swap TO b", "DROP VIEW worse, bad",
               "CREATE TABLE leaves SELECT 1 AS n", "RENAME TABLE leaves TO tmp_left",
               "INSERT INTO tmp_left VALUES (2)")
    appliance.catch_up()
    assert tables(target) == {"d.a", "d.b", "d.good", "d.tmp_left"}
    assert (rows(target, "d.a"), rows(target, "d.b"), rows(target, "d.tmp_left")) == ([3], [1, 2], [1])


def test_routes_rename_rows_and_ddl(source, target, new_appliance):
    load = Load(source, ddl=True)
    source.sql("USE shop", "CREATE VIEW kin AS SELECT child.id FROM child JOIN parent ON parent.id = child.parent")
    routes = [("shop.parent", "dw", "père"), ("shop.*", "{schema}2", "s_{table}")]
    appliance = new_appliance(source, target, mode="all", config=config(routes=routes))
    with load:
        appliance.start().catch_up()
        load.wait_for_commits(100)
        appliance.replace_role("collector")
        load.wait_for_commits(100)
    source.sql("USE shop", "SET NAMES latin1", "ALTER TABLE parent ADD n INT", "CREATE TABLE twin LIKE parent",
               "CREATE VIEW later AS SELECT shop.parent.id FROM parent, kin", "INSERT INTO twin SELECT * FROM parent")
    appliance.stop()
    appliance.catch_up()
    names = {name: name.replace("shop.", "shop2.s_") for name in tables(source)} | {"shop.parent": "dw.père"}
    assert tables(target) == set(names.values())
    for old, new in names.items():
        assert Counter(source.sql(f"SELECT * FROM {old}")) == Counter(target.sql(f"SELECT * FROM {new}"))


@pytest.mark.flavors("mariadb")
def test_drop_database_spares_what_is_not_the_changefeeds(source, target, new_appliance):
    target.sql("CREATE DATABASE dw", "CREATE TABLE dw.report SELECT 7 AS n")
    appliance = new_appliance(source, target, config=config(routes=[("d.*", "dw", ""), ("e.*", "e2", "")]))
    for name in "de":
        source.sql(f"CREATE DATABASE {name}", f"CREATE TABLE {name}.t SELECT 1 AS n",
                   f"CREATE TABLE {name}.empty (n INT)")
    appliance.catch_up()
    source.sql("DROP DATABASE d", "DROP DATABASE e", "CREATE DATABASE d", "CREATE TABLE d.t SELECT 2 AS n")
    appliance.catch_up()
    assert tables(target) == {"dw.report", "dw.t"} and not target.sql("SHOW DATABASES LIKE 'e2'")
    assert (rows(target, "dw.report"), rows(target, "dw.t")) == ([7], [2])


@pytest.mark.flavors("mariadb")
@pytest.mark.parametrize("mode", ["all", "incremental"])
def test_two_tables_that_meet_by_accident_stop_it(mode, source, target, new_appliance):
    appliance = new_appliance(source, target, mode=mode, config=config(["e.*"]))
    appliance.catch_up()
    appliance.config = config(routes=[("d.a", "", "b")])
    source.sql("CREATE DATABASE d", "CREATE TABLE d.a (n INT)", "CREATE TABLE IF NOT EXISTS d.b (n INT)")
    assert "both `d`.`a` and `d`.`b` would go to `d`.`b`" in appliance.expect_failure()


def test_a_cascade_from_an_unwanted_table_stops_it_until_that_is_added(source, target, new_appliance):
    source.sql("CREATE DATABASE d", "USE d", "CREATE TABLE parent (id INT PRIMARY KEY)",
               "CREATE TABLE child (id INT PRIMARY KEY)", "INSERT INTO parent VALUES (1), (2), (3)",
               "INSERT INTO child VALUES (1), (2), (3)")
    appliance = new_appliance(source, target, mode="all", config=config(["d.child"]))
    appliance.catch_up()
    source.sql("ALTER TABLE d.child ADD FOREIGN KEY (id) REFERENCES d.parent (id) ON DELETE CASCADE",
               "DELETE FROM d.parent WHERE id = 1")
    for _ in range(2):
        assert "`d`.`child` has a foreign key to `d`.`parent`" in appliance.expect_failure()
    appliance.config = config(["d.*"])
    appliance.catch_up()
    source.sql("DELETE FROM d.parent WHERE id = 2")
    appliance.catch_up()
    assert rows(target, "d.child") == rows(target, "d.parent") == [3]


@pytest.mark.flavors("mariadb")
def test_event_filters_drop_ddl_and_rows(source, target, new_appliance):
    source.sql("CREATE DATABASE d", "USE d", "CREATE TABLE t (id INT PRIMARY KEY, n INT)", "CREATE TABLE plain LIKE t",
               "INSERT INTO t VALUES (1, 0), (2, 0), (100, 0)")
    filters = [{"matcher": ["d.t"], "ignore-event": ["truncate table", "drop table", "delete"],
                "ignore-sql": ["add index"], "ignore-insert-value-expr": "id >= 100"}]
    appliance = new_appliance(source, target, mode="all", config=config(filters=filters))
    appliance.catch_up()
    appliance.start()
    source.sql("USE d", "ALTER TABLE t ADD INDEX i (n)", "DELETE FROM t WHERE id = 2", "TRUNCATE t",
               "INSERT INTO t VALUES (1, 5), (3, 0), (101, 0)", "INSERT INTO plain VALUES (101, 0)")
    appliance.catch_up()
    assert not rows_differ(source, target, "d.plain")
    source.sql("DROP TABLE d.t, d.plain")
    appliance.catch_up()
    assert tables(target) == {"d.t"} and not target.sql("SHOW INDEX FROM d.t WHERE key_name = 'i'")
    assert list(target.sql("SELECT * FROM d.t ORDER BY id")) == [(1, 5), (2, 0), (3, 0)]


@pytest.mark.flavors("mariadb")
def test_a_condition_that_no_longer_fits_stops_at_its_row(source, target, new_appliance):
    filters = [{"matcher": ["d.t"], "ignore-insert-value-expr": "n = 1"}]
    appliance = new_appliance(source, target, config=config(filters=filters))
    source.sql("CREATE DATABASE d", "USE d", "CREATE TABLE t (id INT PRIMARY KEY, n INT)",
               "INSERT INTO t VALUES (1, 1), (2, 2)", "ALTER TABLE t DROP n", "INSERT INTO t VALUES (3)")
    assert "could not filter the rows of `d`.`t` at " in appliance.expect_failure()
    assert rows(target, "d.t") == [2]
    appliance.config = config()
    appliance.catch_up()
    assert rows(target, "d.t") == [2, 3]


@pytest.mark.flavors("mariadb")
def test_dropped_tables_leave_no_progress_behind(source, target, appliance):
    def spans():
        return {row[0] for row in target.sql("SELECT CONVERT(span USING utf8mb4) FROM ringfeed_meta.progress")}

    source.sql("CREATE DATABASE d", "CREATE DATABASE e", "CREATE TABLE e.t SELECT 1 AS n",
               *(f"CREATE TABLE d.{name} SELECT 1 AS n" for name in "abc"),
               "DROP DATABASE e", "DROP TABLE d.a, d.c", "RENAME TABLE d.b TO d.z", "CREATE TABLE d.c SELECT 2 AS n")
    appliance.start().catch_up()
    appliance.wait_until("the progress rows to go", lambda: spans() == {"`d`.`c`"})
    source.sql("CREATE TABLE d.a SELECT 3 AS n")
    appliance.catch_up()
    assert [rows(target, f"d.{name}") for name in "acz"] == [[3], [2], [1]]
    assert "starts again" not in appliance.log


@pytest.mark.flavors("mariadb")
def test_a_table_that_a_route_leaves_out_inherits_its_databases_defaults(source, target, new_appliance):
    """Many databases, since each table's DDL must wait for one that it does not name."""
    text = '{"sink": {"dispatchers": [{"matcher": ["d*.*", "!d*.stays"], "target-schema": "e{schema}"}]}}'
    appliance = new_appliance(source, target, config=text)
    names = [f"d{number}" for number in range(12)]
    for name in names:
        source.sql(f"CREATE DATABASE {name} COLLATE latin2_bin", f"CREATE TABLE {name}.stays (s TEXT)",
                   f"CREATE TABLE {name}.goes (s TEXT)")
    appliance.catch_up()
    found = target.sql("SELECT table_schema, table_name, table_collation FROM information_schema.tables "
                       "WHERE table_name IN ('stays', 'goes')")
    assert set(found) == {(*table, "latin2_bin") for name in names for table in ((name, "stays"), (f"e{name}", "goes"))}
