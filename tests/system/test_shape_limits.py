"""Tables, values and server settings for which a fast statement shape might not do what plain SQL does."""

import pytest
from harness import assert_equal
from scripts import check_script, run_script
from test_shapes import NUMBERS, ROWS, SHAPES, counters, fill, statements_since

TABLE = "CREATE TABLE t (id INT PRIMARY KEY, v INT, w VARCHAR(20))"
# Each is filled with three columns, of which the second is then updated.
ODD_TABLES = {
    "parted": "(id INT PRIMARY KEY, v INT, w VARCHAR(20)) PARTITION BY HASH (id) PARTITIONS 3",
    "counted": "(id INT AUTO_INCREMENT PRIMARY KEY, v INT, w VARCHAR(20))",
    "prefixed": "(id VARCHAR(20), v INT, w VARCHAR(20), PRIMARY KEY (id(5)), UNIQUE (w(4)))",
    "late_key": "(id INT, v INT, w VARCHAR(20), PRIMARY KEY (w, id), KEY (v))",
    "checked": "(id INT PRIMARY KEY, v INT CHECK (v < 9999), w VARCHAR(20))",
    "`Odd ``näme`": "(id INT PRIMARY KEY, v INT, w VARCHAR(20))",
}
FLAVOR_TABLES = {
    "mariadb": {"hashed": "(id INT PRIMARY KEY, v INT, w TEXT, UNIQUE (w))"},
    "mysql": {"computed": "(id INT PRIMARY KEY, v INT, w VARCHAR(20), KEY ((v + LENGTH(w))))"},
}
WHOLE_VALUES = {
    "largest_reals": """
        SET sql_mode = '';
        CREATE TABLE t (id INT PRIMARY KEY, a FLOAT(10,2), b FLOAT(9,0), c DOUBLE(20,2), d DOUBLE(16,4),
                        e DOUBLE(5,3), f FLOAT(7,7), g DOUBLE(30,15), h FLOAT, i DOUBLE(7,6), j FLOAT(30,3));
        INSERT INTO t VALUES (1, 1e99, 1e99, 1e99, 1e99, 1e99, 1e99, 1e99, 1e99, 1e99, 1e99),
            (2, -1e99, -1e99, -1e99, -1e99, -1e99, -1e99, -1e99, -1e99, -1e99, -1e99)""",
    "value_that_names_a_column": """
        SET sql_mode = '';
        CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9), t INT, g DOUBLE AS (v + 0) STORED,
                        h INT AS (v) STORED);
        INSERT INTO t (id, v) VALUES (1, 'id')""",
    "empty_lines": f"CREATE TABLE t (v VARCHAR(9)); INSERT INTO t SELECT '' FROM {NUMBERS}",
}


@pytest.fixture
def target(target):
    target.sql("SET GLOBAL local_infile = ON")
    return target


@pytest.mark.parametrize("shape", ["binlog", "load_data"])
def test_odd_tables_arrive(shape, flavor, source, target, new_appliance):
    tables = ODD_TABLES | FLAVOR_TABLES[flavor]
    appliance = new_appliance(source, target, sink_parameters=SHAPES[shape])
    run_script(source, "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO';" + "".join(
        f"CREATE TABLE {name} {body}; {fill(name, 'n - 1, n, n')};" for name, body in tables.items()))
    appliance.start().catch_up()
    source.sql(*(f"UPDATE d.{name} SET v = -v" for name in tables))
    appliance.catch_up()
    assert_equal(source, target)
    assert {row[3] for row in target.sql("USE d", f"CHECK TABLE {', '.join(tables)}")} == {"OK"}
    assert "without BINLOG" not in appliance.log
    if flavor == "mysql":
        assert target.value("SELECT COUNT(*) FROM d.computed WHERE v + LENGTH(w) = -597") == 1


@pytest.mark.parametrize("name", WHOLE_VALUES)
def test_a_value_that_arrives_whole_stops_nothing(name, source, target, new_appliance):
    check_script(source, target, new_appliance, WHOLE_VALUES[name])


def test_replaced_rows_do_not_hide_one_that_is_skipped(source, target, new_appliance):
    run_script(source, TABLE)
    run_script(target, f"{TABLE} PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN ({ROWS})); "
                       f"INSERT INTO t VALUES (1, 0, '')")
    appliance = new_appliance(source, target, sink_parameters={"safe-mode": "true"})
    source.sql(fill("d.t"))
    appliance.start()
    assert "no partition" in appliance.expect_failure(10)


def test_a_replicas_filters_do_not_touch_the_rows(flavor, source, new_server, new_appliance):
    target = new_server(flavor, source=False, options=["--replicate-rewrite-db=d->other",
                                                       "--replicate-wild-ignore-table=%.t"])
    target.sql("CREATE DATABASE other CHARACTER SET utf8mb4", "USE other", TABLE)
    appliance = new_appliance(source, target)
    run_script(source, f"{TABLE}; {fill('t')}")
    appliance.catch_up()
    assert (target.count("d.t"), target.count("other.t")) == (ROWS, 0)
    assert (counters(target)["Com_binlog"] > 1) == (flavor == "mysql")
    if flavor == "mysql":
        return
    # MariaDB then goes on rewriting for BINLOG statements.
    target.sql("SET GLOBAL replicate_rewrite_db = ''", "INSERT INTO other.t SELECT * FROM d.t")
    for change in (fill("d.t", "n + 1000, n, 'b'"), f"UPDATE d.t SET v = -v WHERE id <= {ROWS}"):
        source.sql(change)
        appliance.catch_up()
        assert "did not put their rows into that table" in appliance.last_log
    assert target.sql("SELECT COUNT(*), MIN(v) FROM other.t") == ((ROWS, 1),)
    target.sql("DROP DATABASE other")
    assert_equal(source, target)


def test_events_wait_for_a_lock(source, target, appliance):
    run_script(source, f"{TABLE}; {fill('t')}")
    appliance.start().catch_up()
    with target.connect() as locker:
        locker.begin()
        locker.cursor().execute("SELECT * FROM d.t WHERE id = 300 FOR UPDATE")
        before = counters(target)
        source.sql("UPDATE d.t SET v = -v")
        appliance.wait_until("the table to count as locked", lambda: "is locked on the target" in appliance.log)
        assert statements_since(target, before)["Com_binlog"] > 0
    appliance.catch_up()
    assert_equal(source, target)
    assert "without BINLOG" not in appliance.log


@pytest.mark.flavors("mariadb")
def test_rows_that_the_source_did_not_check_arrive(source, target, appliance):
    run_script(source, f"""SET check_constraint_checks = 0;
        CREATE TABLE t (id INT PRIMARY KEY, v INT CHECK (v < 0), w JSON); {fill('t')}""")
    appliance.start().catch_up()
    source.sql("SET check_constraint_checks = 0", "UPDATE d.t SET v = 7 WHERE id = 1")
    appliance.catch_up()
    assert_equal(source, target)
    assert "without BINLOG" not in appliance.log


def test_events_find_a_table_whose_name_the_target_folds(flavor, source, new_server, new_appliance):
    folds = ["--lower-case-table-names=1"]
    target = new_server(flavor, source=False, options=folds, init_options=folds)
    appliance = new_appliance(source, target)
    source.sql("CREATE DATABASE Up", "USE Up", TABLE.replace(" t ", " Ät "), fill("Ät"))
    appliance.catch_up()
    assert target.count("up.ät") == ROWS
    assert counters(target)["Com_binlog"] > 1
    assert "without BINLOG" not in appliance.log
