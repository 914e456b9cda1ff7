"""Long lists of rows go in faster statement shapes. Each must keep every value, and stop where SQL would."""

import pytest
from canal import URI, print_to
from column_types import COLUMN_TYPES, SQL_MODE, ColumnType
from harness import PASSWORD, assert_equal
from scripts import run_script

ROWS = 600
NUMBERS = f"(WITH RECURSIVE n (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM n WHERE n < {ROWS}) SELECT n FROM n) numbers"
SHAPES = {
    "binlog": {},
    "load_data": {"binlog-statement": "false"},
    "plain": {"binlog-statement": "false", "load-data": "false"},
}
MORE_TYPES = (
    ColumnType("SMALLINT", ("-32768", "0", "32767")),
    ColumnType("DECIMAL(10,0)", ("-9999999999", "0", "1000000000")),
    ColumnType("DECIMAL(4,4)", ("-0.0001", "0", "0.9999")),
    ColumnType("DATETIME", ("'1000-01-01 00:00:00'", "'2024-02-29 23:59:59'")),
    ColumnType("TIMESTAMP(6)", ("'1970-01-02 00:00:00.000001'", "'2024-02-29 23:59:59.999999'")),
    ColumnType("TIME", ("'-838:59:59'", "'-00:00:01'", "'12:34:56'")),
    ColumnType("TIME(4)", ("'-00:00:00.0001'", "'-01:00:00.9999'", "'100:00:00.5'")),
    ColumnType("CHAR(255) CHARACTER SET utf8mb4", ("REPEAT('😀', 255)", r"'\\N'", "'NULL'", r"'a\tb\nc\r\\'")),
    ColumnType("TINYTEXT", (r"'\n'", "''")),
    ColumnType("LONGBLOB", ("x'090a5c4e00'", "''")),
    ColumnType("ENUM(" + ",".join(f"'e{n}'" for n in range(300)) + ")", ("1", "300")),
    ColumnType("SET('a','b','c','d','e','f','g','h','i')", ("'a,i'", "''")),
)


def counters(target):
    rows = target.sql("SHOW GLOBAL STATUS WHERE variable_name IN ('Com_binlog', 'Com_load')")
    return {name: int(value) for name, value in rows}


def statements_since(target, before):
    return {name: value - before[name] for name, value in counters(target).items()}


def fill(table, columns="n, n, 'a'"):
    return f"INSERT INTO {table} SELECT {columns} FROM {NUMBERS}"


def every_type(kinds):
    """A table for each type, filled and then updated, so that each value passes through both."""
    inserts, updates = [SQL_MODE], [SQL_MODE, "USE d"]
    for number, (declaration, values, _) in enumerate(kinds):
        values = (*values, "NULL")
        rows = ", ".join(f"({index}, {value})" for index, value in enumerate(values))
        inserts += [f"CREATE TABLE t{number} (id INT PRIMARY KEY, v {declaration} NULL)",
                    f"CREATE TEMPORARY TABLE v{number} LIKE t{number}",
                    f"INSERT IGNORE INTO v{number} VALUES {rows}",
                    f"INSERT IGNORE INTO t{number} SELECT n - 1, v FROM {NUMBERS} "
                    f"JOIN v{number} ON id = (n - 1) % {len(values)}"]
        updates.append(f"UPDATE IGNORE t{number} a JOIN (SELECT * FROM t{number} LIMIT {ROWS}) b "
                       "ON b.id = a.id + 1 SET a.v = b.v")
    return ";\n".join(inserts), ";\n".join(updates)


@pytest.fixture
def target(target):
    target.sql("SET GLOBAL local_infile = ON")
    return target


@pytest.mark.parametrize("shape", SHAPES)
def test_every_type_arrives(shape, source, target, new_appliance):
    kinds = [kind._replace(values=tuple(value for value in kind.values if "000)" not in value))
             for kind in (*COLUMN_TYPES, *MORE_TYPES)]
    appliance = new_appliance(source, target, sink_parameters=SHAPES[shape])
    before = counters(target)
    inserts, updates = every_type(kinds)
    for write in (lambda: run_script(source, inserts), lambda: source.script(updates)):
        write()
        appliance.catch_up()
        assert_equal(source, target)
    used = statements_since(target, before)
    assert "without BINLOG" not in appliance.log
    assert (used["Com_binlog"] > 1.8 * len(kinds)) == (shape == "binlog"), used
    assert shape == "binlog" or (used["Com_load"] > 0.7 * len(kinds)) == (shape == "load_data"), used
    target.wipe()
    target.sql("SET GLOBAL local_infile = ON")
    new_appliance(source, target, mode="all", sink_parameters=SHAPES[shape]).catch_up()
    assert_equal(source, target)


def start_with_rows(source, target, new_appliance, shape):
    appliance = new_appliance(source, target, sink_parameters=SHAPES[shape])
    run_script(source, f"CREATE TABLE t (id INT PRIMARY KEY, v INT, w VARCHAR(20)); {fill('t')}")
    appliance.start().catch_up()
    return appliance


@pytest.mark.parametrize("shape", SHAPES)
def test_a_missing_row_stops_it(shape, source, target, new_appliance):
    appliance = start_with_rows(source, target, new_appliance, shape)
    target.sql("DELETE FROM d.t WHERE id = 300")
    source.sql("UPDATE d.t SET v = -v")
    assert "lacks a row that the source updated or deleted WHERE `id`=300" in appliance.expect_failure()
    assert target.value("SELECT MIN(v) FROM d.t") == 1


@pytest.mark.parametrize("shape", SHAPES)
def test_a_duplicate_key_stops_it(shape, source, target, new_appliance):
    appliance = start_with_rows(source, target, new_appliance, shape)
    target.sql("INSERT INTO d.t VALUES (1300, 0, '')")
    source.sql(fill("d.t", "n + 1000, n, 'b'"))
    assert "Duplicate entry '1300'" in appliance.expect_failure()
    assert target.count("d.t") == ROWS + 1


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("change", ["UPDATE d.t SET w = 'too long'", fill("d.t", "n + 1000, n, 'too long'"),
                                    "UPDATE d.t SET w = 'too long' WHERE id = 1"], ids=["update", "insert", "one_row"])
def test_a_value_that_the_target_would_cut_stops_it(shape, change, source, target, new_appliance):
    appliance = start_with_rows(source, target, new_appliance, shape)
    target.sql("ALTER TABLE d.t MODIFY w VARCHAR(3)")
    source.sql(change)
    assert "the target would alter a value: Data truncated for column 'w'" in appliance.expect_failure()
    assert target.sql("SELECT DISTINCT w FROM d.t") == (("a",),)


def test_events_do_not_follow_a_column_that_has_moved_on_the_target(source, target, new_appliance):
    appliance = start_with_rows(source, target, new_appliance, "binlog")
    target.sql("ALTER TABLE d.t ADD own INT INVISIBLE AFTER id, ADD own_text VARCHAR(20) AFTER own")
    source.sql("UPDATE d.t SET v = -v")
    appliance.catch_up()
    assert target.sql("SELECT SUM(v = -id), COUNT(own) FROM d.t") == ((ROWS, 0),)
    assert "`d`.`t` is written without BINLOG statements" in appliance.log


def test_events_are_not_used_once_the_target_would_pass_over_their_errors(flavor, source, target, new_appliance):
    appliance = start_with_rows(source, target, new_appliance, "binlog")
    variable = "slave_exec_mode" if flavor == "mariadb" else "replica_exec_mode"
    target.sql(f"SET GLOBAL {variable} = 'IDEMPOTENT'", "DELETE FROM d.t WHERE id = 300")
    source.sql("UPDATE d.t SET v = -v")
    assert "lacks a row" in appliance.expect_failure()


def test_an_account_without_the_privilege_does_without_events(source, target, new_appliance):
    target.sql(f"CREATE USER plain@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'", "GRANT ALL ON d.* TO plain@'127.0.0.1'",
               "GRANT ALL ON ringfeed_meta.* TO plain@'127.0.0.1'")
    appliance = new_appliance(source, target.uri_for("plain"))
    run_script(source, f"CREATE TABLE t (id INT PRIMARY KEY, v INT, w VARCHAR(20)); {fill('t')}")
    appliance.start().catch_up()
    target.sql("SET GLOBAL local_infile = OFF")
    source.sql(fill("d.t", "n + 1000, n, 'b'"), "UPDATE d.t SET v = -v")
    appliance.catch_up()
    assert_equal(source, target)


@pytest.mark.parametrize("shape", SHAPES)
def test_updates_of_some_columns_keep_the_others(shape, source, target, new_appliance):
    columns = [f"c{number}" for number in range(300)]
    appliance = new_appliance(source, target, sink_parameters=SHAPES[shape])
    run_script(source, f"""
        CREATE TABLE t (id BIGINT PRIMARY KEY, {', '.join(f'{name} INT DEFAULT 0' for name in columns)},
                        at TIMESTAMP(6) DEFAULT '2001-01-01' ON UPDATE NOW(6));
        CREATE TABLE few (id BIGINT PRIMARY KEY, v INT, at TIMESTAMP(6) DEFAULT '2001-01-01' ON UPDATE NOW(6));
        INSERT INTO t (id) SELECT n FROM {NUMBERS};
        INSERT INTO few (id) SELECT n FROM {NUMBERS};
        CREATE TABLE huge_keys SELECT 9007199254740992 + id AS id, v FROM few;
        ALTER TABLE huge_keys ADD PRIMARY KEY (id)""")
    appliance.catch_up()
    source.sql("USE d", "BEGIN", "UPDATE t SET c299 = id, at = at WHERE id <= 250", "UPDATE few SET v = id, at = at",
               "UPDATE huge_keys SET v = id % 1000",
               *(f"UPDATE t SET c{key % 20} = id WHERE id = {key}" for key in range(251, ROWS)), "COMMIT")
    appliance.catch_up()
    assert_equal(source, target)


def test_a_target_logs_whole_rows_under_its_own_id(flavor, source, new_server, new_appliance, tmp_path):
    """So its own replicas, or another changefeed, can follow it."""
    middle = new_server(flavor, source=True)
    first = new_appliance(source, middle)
    second = print_to(new_appliance(middle, URI), tmp_path / "output")
    start = middle.position()
    run_script(source, f"CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, v INT, w VARCHAR(20)); {fill('t')}")
    first.catch_up()
    source.sql("UPDATE d.t SET v = -v")
    before = counters(middle)
    first.catch_up()
    assert statements_since(middle, before)["Com_binlog"] > 1
    second.catch_up()
    update = '"old":[{"id":"7","v":"7","w":"a"}],"data":[{"id":"7","v":"-7","w":"a"}]'
    assert update in (tmp_path / "output").read_text()
    with middle.connect(use_unicode=False) as db, db.cursor() as events:
        events.execute(f"SHOW BINLOG EVENTS IN '{start.file}' FROM {start.offset}")
        assert {event[3] for event in events} == {middle.port}
    assert middle.value("INSERT INTO d.t () VALUES ()", "SELECT LAST_INSERT_ID()") > ROWS


@pytest.mark.parametrize("fault", ["DELETE FROM d.t WHERE id = 2",
                                   "UPDATE ringfeed_meta.progress SET version = version + 1"])
def test_a_small_transaction_commits_in_its_packet_only_if_every_count_is_right(fault, source, target, new_appliance):
    appliance = start_with_rows(source, target, new_appliance, "binlog")
    source.sql("UPDATE d.t SET v = 0 WHERE id = 9")
    appliance.catch_up()
    target.sql(fault)
    source.sql("BEGIN", "INSERT INTO d.t VALUES (0, 0, '')", "UPDATE d.t SET v = 0 WHERE id = 2", "COMMIT")
    if "progress" in fault:
        appliance.catch_up()
        assert "another connection has moved" in appliance.log
        assert_equal(source, target)
    else:
        assert "lacks a row that the source updated or deleted WHERE `id`=2" in appliance.expect_failure()
        assert target.value("SELECT MIN(id) FROM d.t") == 1


def test_small_and_large_windows_take_turns_on_one_connection(source, target, new_appliance):
    appliance = new_appliance(source, target, sink_parameters={"worker-count": 1}).start()
    run_script(source, "CREATE TABLE t (id INT PRIMARY KEY, v INT, w VARCHAR(20)); INSERT INTO t (id) VALUES (0)")
    appliance.catch_up()
    target.sql("SET lock_wait_timeout = 1", "ALTER TABLE d.t COMMENT ''")  # the chained transaction holds no lock
    before = counters(target)
    source.sql(fill("d.t"))
    appliance.catch_up()
    assert statements_since(target, before)["Com_binlog"] > 1
    assert_equal(source, target)
